"""Wherever a file or an agent's path is asked for, a path object does what its text does."""

import json
from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec
from sample_games import small_network
from tiny_runs import train

import coin_envs
import coin_training

MINI = "WhichCoinMini-v0"


class PathLike:
    """Is a path without being a `Path`, as a `coin_training.Run` is."""

    def __init__(self, text):
        self.text = text

    def __fspath__(self):
        return self.text


@pytest.fixture(params=[Path, PathLike])
def path(request, tmp_path, monkeypatch):
    """The kind of path. The working folder has a run folder named `greedy`, which as text would be the bot."""
    monkeypatch.chdir(tmp_path)
    small_network(MINI).save("greedy/best.safetensors")
    return request.param


def test_an_envs_spec_is_json_and_makes_the_same_env(path):
    env = coin_envs.RecordGames(gym.make(MINI, opponent=path("greedy")), path("games"))
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert again.get_wrapper_attr("opponent").digest == small_network(MINI).digest
    assert again.folder == Path("games").absolute()
    vector = gym.make_vec(MINI, 2, opponent=path("greedy"))
    assert json.loads(vector.spec.to_json())["kwargs"]["opponent"] == "./greedy"


def test_the_tools_take_paths_and_give_json(path):
    spec = path("greedy")
    digest = small_network(MINI).digest
    match = coin_envs.evaluate(MINI, spec, coin_envs.OpponentPool([spec]), 2, record=path("games"))
    table = coin_envs.tournament(MINI, {"a": spec, "b": "random"}, 2)
    comparison = coin_envs.compare(MINI, spec, [spec], 2, against=spec)
    for result in (match, table, comparison):
        assert json.loads(json.dumps(result.to_dict()))["agents"][0]["hash"] == digest
    assert coin_envs.exploitability(MINI, spec).agent_hash == digest
    assert coin_envs.save_agent(spec, path("copy.safetensors"), MINI).is_file()


def test_a_config_takes_paths_for_its_agents(path):
    spec = path("greedy")
    run = train(path("run"), "which-coin-mini", total_steps=256, eval_opponent=spec, league={"agents": [spec]})
    for copy in ("eval", "0"):
        assert coin_envs.load_agent(f"run/opponents/{copy}.safetensors", MINI).digest == small_network(MINI).digest
    assert coin_training.resume(path("run"), progress_bar=False).score == run.score


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_envs_spec_follows_a_change_of_opponent(path, make):
    env = make(MINI, opponent="cautious")
    for opponent, text in (("random", "random"), (path("greedy"), "./greedy")):
        env.set_opponent(opponent)
        assert json.loads(env.spec.to_json())["kwargs"]["opponent"] == text
    assert make(env.spec).opponent.digest == small_network(MINI).digest
