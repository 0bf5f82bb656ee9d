"""Programs written for release 1, and files that it wrote, still work. The fixtures were made by commit 95b8f62."""

import json
import pickle
from pathlib import Path

import gymnasium as gym
import pytest
import released
from gymnasium.envs.registration import EnvSpec
from sb3_contrib import MaskablePPO

import coin_envs
from coin_training.settings.config import load_config

FOLDER = Path(__file__).parents[1] / "fixtures" / "release-1"
RELEASE = json.loads((FOLDER / "promises.json").read_text())
MINI = "WhichCoinMini-v0"


@pytest.mark.parametrize("name", RELEASE["names"])
def test_a_public_name_takes_the_arguments_that_it_took(name):
    then, now = RELEASE["names"][name], released.public_names()[name]
    assert [parameter for parameter in then if parameter not in now] == []
    by_position = [parameter for parameter in then if "POSITIONAL" in parameter[1]]
    assert now[: len(by_position)] == by_position
    assert all(default is not None or "VAR" in kind for _, kind, default in (p for p in now if p not in then))


@pytest.mark.parametrize("command", RELEASE["flags"])
def test_a_command_takes_the_flags_that_it_took(command):
    assert set(RELEASE["flags"][command]) <= set(released.flags()[command])


@pytest.mark.parametrize("preset", RELEASE["presets"])
def test_a_preset_keeps_its_settings(preset):
    then, now = dict(RELEASE["presets"][preset]), load_config(preset).model_dump()
    assert then.pop("league").items() <= now["league"].items()
    assert {key: now[key] for key in then} == then


@pytest.mark.parametrize("agent", released.FIXED_AGENTS)
@pytest.mark.parametrize("id", RELEASE["play"])
def test_a_built_in_agent_plays_seed_for_seed_as_it_did(tmp_path, id, agent):
    assert released.play_digest(id, agent, tmp_path) == RELEASE["play"][id][agent]


def test_a_saved_env_spec_makes_its_env():
    spec = EnvSpec.from_json((FOLDER / "env-spec.json").read_text())
    assert released.games_against(gym.make(spec)) == RELEASE["games"]["spec"]
    assert gym.make_vec(spec, 2).reset(seed=0)[0].shape[0] == 2


def test_a_pickled_pool_plays_as_it_did_and_takes_new_members():
    pool = pickle.loads((FOLDER / "pool.pickle").read_bytes())
    assert released.games_against(gym.make(MINI, opponent=pool)) == RELEASE["games"]["pool"]
    pool.add("random", name="new")
    assert pool.names[-1] == "new"


def test_a_zip_that_a_callback_wrote_from_our_trainer_opens():
    model = MaskablePPO.load(FOLDER / "callback.zip")
    observation, info = gym.make(MINI).reset(seed=0)
    assert model.predict(observation, action_masks=info["action_mask"], deterministic=True)[0] == RELEASE["action"]
    assert coin_envs.evaluate(MINI, model, "random", games=20).illegal_actions == [0, 0]
