"""Programs written for an earlier release, and the files that it wrote, still work.

Each folder `fixtures/release-N` holds files as that release wrote them, and a `promises.json` that says how they
played. The latest one's also has the names that its docs show. Releases 1, 2 and 3 are the commits 95b8f62, aae1cf1 and
7c6061b. Never write a release's files again.
"""

import json
import pickle
import re
import shutil
from pathlib import Path

import gymnasium as gym
import pytest
import released
from commands import output_of
from gymnasium.envs.registration import EnvSpec
from released import MINI
from sb3_contrib import MaskablePPO

import coin_envs
import coin_training

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIRST = FIXTURES / "release-1"
PROMISES = {folder: json.loads((folder / "promises.json").read_text()) for folder in sorted(FIXTURES.glob("release-*"))}
each_later_release = pytest.mark.parametrize("folder", [*PROMISES][1:], ids=lambda folder: folder.name)


def each_promise(section):
    """Run a test on each entry of this section of every release's promises."""
    cases = [
        pytest.param(folder, name, then, id=f"{folder.name}-{name}")
        for folder, promises in PROMISES.items()
        for name, then in promises.get(section, {}).items()
    ]
    assert cases
    return pytest.mark.parametrize(("folder", "name", "then"), cases)


def assert_kept(then, now, where=""):
    """Assert that a JSON value is unchanged, but for new keys, rounding, better intervals and a later version."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}/{key} is gone"
            if not key.endswith(("low", "high", "format_version")):
                assert_kept(value, now[key], f"{where}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_kept(value, now[index], f"{where}/{index}")
    else:
        assert now == (pytest.approx(then, rel=1e-4, abs=1e-7) if isinstance(then, float) else then), where


def assert_takes_the_same_arguments(then, now, where=""):
    """Assert that a call that was right still is. A parameter is its name, its kind, and whether it may be left out."""
    by_position = [[name, kind] for name, kind, _ in then if "POSITIONAL" in kind]
    assert [[name, kind] for name, kind, _ in now[: len(by_position)]] == by_position, where
    assert {name for name, kind, _ in then if "VAR" not in kind} <= {name for name, _, _ in now}, where
    assert {kind for _, kind, _ in then if "VAR" in kind} <= {kind for _, kind, _ in now}, where
    was_required = {name for name, _, is_optional in then if not is_optional}
    assert {name for name, _, is_optional in now if not is_optional} <= was_required, where


@pytest.fixture(scope="module")
def names():
    return released.public_names()


@each_promise("names")
def test_a_public_name_takes_the_arguments_that_it_took(names, folder, name, then):
    assert_takes_the_same_arguments(then, names[name])


@each_promise("members")
def test_an_object_keeps_its_documented_methods_and_attributes(folder, name, then):
    for member, parameters in then.items():
        assert_takes_the_same_arguments(parameters, released.member(name, member), member)


@each_promise("flags")
def test_a_command_takes_the_flags_that_it_took(folder, name, then):
    assert set(then) <= set(released.flags()[name])


@each_promise("presets")
def test_a_config_can_name_a_preset_as_its_base_and_gets_the_same_kind_of_network(tmp_path, folder, name, then):
    path = tmp_path / "mine.toml"
    path.write_text(f'base = "{name}"')
    assert released.preset_kind(path) == then


@each_promise("ids")
def test_an_id_keeps_its_options_and_observation_modes(folder, name, then):
    assert_kept(then, released.options_and_modes(name))


@each_promise("results")
def test_a_seeded_result_keeps_its_fields_and_figures(folder, name, then):
    assert_kept(then, released.results()[name].to_dict())


@pytest.mark.parametrize("agent", released.FIXED_AGENTS)
@each_promise("play")
def test_a_built_in_agent_plays_seed_for_seed_as_it_did(tmp_path, folder, name, then, agent):
    assert released.play_digest(name, agent, tmp_path) == then[agent]


@each_promise("agents")
def test_a_stored_network_keeps_its_hash_and_its_probabilities(folder, name, then):
    assert_kept(then, released.agent_file(folder / name))


@each_promise("models")
def test_a_zip_opens_in_stable_baselines3_and_predicts_as_it_did(folder, name, then):
    algorithm = coin_training.MaskableRecurrentPPO if name == "recurrent.zip" else MaskablePPO
    assert released.model_actions(algorithm.load(folder / name)) == then


@each_promise("pools")
def test_each_member_of_a_pickled_pool_plays_as_it_did(folder, name, then):
    pool = pickle.loads((folder / name).read_bytes())
    assert pool.names == then["names"]
    game = {"id": then["id"], **then.get("options", {})}
    digests = released.pool_digests(pool, **game)
    assert digests.keys() == set(then["names"])
    assert {member: digests[member] for member in then["play"]} == then["play"]

    assert released.pool_digests(pickle.loads(pickle.dumps(pool)), **game) == digests
    pool.add("random", name="new")
    assert pool.names[-1] == "new"


@each_promise("runs")
def test_a_stopped_run_resumes_from_its_weights(tmp_path, folder, name, then):
    copy = shutil.copytree(folder / name, tmp_path / "run")
    # With a learning rate of almost zero, the run must end with the weights that it resumed from.
    config = copy / "config.toml"
    config.write_text(re.sub(r"(?m)^learning_rate = .*", "learning_rate = 1e-12", config.read_text()))
    before = json.loads((copy / "run.json").read_text())
    run = coin_training.resume(copy, progress_bar=False)
    after = json.loads((copy / "run.json").read_text())

    assert [field for field in then if not hasattr(run, field)] == []
    assert (before["finished"], after["finished"]) == (False, True) and run.steps > before["steps"]
    assert_kept(before["curve"], after["curve"][: len(before["curve"])])
    assert released.field_names(before) <= released.field_names(after)
    old, new = (max((each / "snapshots").iterdir()) for each in (folder / name, copy))
    if name == "runs/psro":
        # Each of its iterations adds a newly initialised network, and weighs all of them again.
        assert coin_envs.evaluate(MINI, new, old, games=2).illegal_actions == [0, 0]
    else:
        assert_kept(*(released.probabilities(snapshot, **run.options) for snapshot in (old, new)))
    for path in (folder / name).glob("*/*.safetensors"):
        assert (copy / path.relative_to(folder / name)).read_bytes() == path.read_bytes()


@each_later_release
def test_a_folder_of_seeds_is_compared_and_extended(tmp_path, folder):
    copy = shutil.copytree(folder / "seeds", tmp_path / "seeds")
    before = json.loads((copy / "seeds.json").read_text())
    method = coin_envs.compare(MINI, copy, "random", games=2).methods[0]
    assert (len(method["runs"]), len(method["curves"])) == (2, 1)
    coin_training.resume_seeds(copy, jobs=1, overrides={"total_steps": 512}, progress_bar=False)
    assert json.loads((copy / "seeds.json").read_text()).keys() >= before.keys()
    assert [json.loads(path.read_text())["steps"] for path in copy.glob("seed-*/run.json")] == [512, 512]


@each_later_release
def test_a_record_is_replayed(capsys, folder):
    assert "greedy" in output_of(capsys, "replay", folder / "record.json")


@pytest.mark.parametrize("folder", PROMISES, ids=lambda folder: folder.name)
def test_a_saved_env_spec_makes_its_env(folder):
    spec = EnvSpec.from_json((folder / "env-spec.json").read_text())
    assert released.games_against(gym.make(spec)) == PROMISES[folder]["games"]["spec"]
    assert gym.make_vec(spec, 2).reset(seed=0)[0].shape[0] == 2


def test_loaded_agents_inside_a_users_bot_or_an_env_spec_play_as_new_ones_do():
    def games(pool, specs):
        envs = [gym.make(MINI, opponent=pool, max_turns=6), *(gym.make(spec, max_turns=6) for spec in specs)]
        return list(map(released.games_against, envs))

    stored = pickle.loads((FIXTURES / "release-3" / "loaded-agents.pickle").read_bytes())
    assert games(*stored) == games(*released.holding_loaded_agents())


def test_a_pool_of_the_first_release_plays_as_it_did_and_takes_new_members():
    pool = pickle.loads((FIRST / "pool.pickle").read_bytes())
    assert released.games_against(gym.make(MINI, opponent=pool)) == PROMISES[FIRST]["games"]["pool"]
    pool.add("random", name="new")
    assert pool.names[-1] == "new"


def test_a_zip_that_a_callback_wrote_in_the_first_release_opens():
    model = MaskablePPO.load(FIRST / "callback.zip", custom_objects=released.FIRST_ZIP_OBJECTS)
    observation, info = gym.make(MINI).reset(seed=0)
    action, _ = model.predict(observation, action_masks=info["action_mask"], deterministic=True)
    assert action == PROMISES[FIRST]["action"]
    assert coin_envs.evaluate(MINI, model, "random", games=20).illegal_actions == [0, 0]
