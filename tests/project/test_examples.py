import re
import runpy
from pathlib import Path
from unittest import mock

import pytest

import coin_envs
import coin_training

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def score_against_random(printed):
    return float(re.search(r"Against random: ([\d.]+)", printed)[1])


def test_the_self_play_loop_learns_and_saves_an_agent(run):
    assert score_against_random(run("sb3_self_play.py", 100_000)) > 0.6
    assert coin_envs.load_agent("my-agent.safetensors", "WhichCoin-v0").origin.id == "WhichCoin-v0"


def test_the_pettingzoo_loop_ends_in_the_champions_win(run):
    assert re.search(r"player_0: win .* reward \+1", run("pettingzoo_loop.py"))


def test_the_single_file_ppo_learns(run):
    assert score_against_random(run("single_file_ppo.py", 150_000)) > 0.7


@pytest.mark.parametrize(
    ("kind", "id", "mode"),
    [("recurrent", "WhichCoin-v0", "present"), ("convolutional", "TacticalGame6x6-v0", "planes")],
)
def test_the_recurrent_and_convolutional_loops_save_the_networks_that_they_trained(run, kind, id, mode):
    with mock.patch("coin_training.save_agent", wraps=coin_training.save_agent) as save_agent:
        run(f"{kind}_self_play.py", 4000)
    model = save_agent.call_args.args[0]
    assert model.logger.name_to_value["train/approx_kl"] > 0  # The update moved the policy.
    agent = coin_envs.load_agent(f"{kind}.onnx", id)
    saved, trained = (coin_envs.evaluate(id, spec, "random", 40, observation=mode) for spec in (agent, model))
    assert (saved.outcomes, saved.mean_turns) == (trained.outcomes, trained.mean_turns)
    assert agent.observation == mode and (agent.memory_size > 0) == (kind == "recurrent")


def test_the_sweep_prunes_weak_trials_and_names_the_best(run):
    printed = run("optuna_sweep.py", 6, 8192)
    assert int(re.search(r"(\d+) of 6 trials were pruned", printed)[1]) > 0
    assert coin_envs.load_agent(re.search(r"is in (.*)", printed)[1], "WhichCoinMini-v0")


def test_a_clone_of_the_grandmaster_learns_and_serves_as_init(run):
    clone, trained = map(float, re.findall(r"scores (0\.\d+)", run("clone_grandmaster.py", 6000, 64)))
    assert min(clone, trained) > 0.3  # Random play scores 0.12.
