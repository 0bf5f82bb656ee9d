"""A user's own torch module gets all that the built-in networks get."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from commands import output_of, run_command
from distributed import LocalCluster
from own_methods import Noisy, Reinforce, Remembering
from stable_baselines3.common.callbacks import CheckpointCallback
from tiny_runs import TINY, TINY_FLAGS, train

import coin_envs
import coin_training
from coin_training.commands import main as cli

pytestmark = pytest.mark.filterwarnings("ignore:a network of your own doesn't use layers")

MINI = "WhichCoinMini-v0"
PRESET = "which-coin-mini"
FIXTURES = Path(__file__).parents[1] / "fixtures"
SHORT = {"total_steps": 1024}


def best(run):
    return (Path(run) / "best.onnx").read_bytes()


def last_weights(run):
    return coin_envs.load_agent(max(Path(run, "snapshots").iterdir()), MINI).module_weights


@pytest.fixture(scope="module")
def noisy_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("noisy"), PRESET, network=lambda *spaces: Noisy(*spaces), **SHORT)


@pytest.mark.parametrize("network", [Noisy, Remembering])
def test_it_learns_with_a_league_exploiters_and_averaging_across_a_resume(tmp_path, network):
    changes = {"total_steps": 4096, "snapshot_every": 2048, "learning_rate": 0.05, "averaging": 0.2}
    changes |= {"league.exploiters": 1, "league.exploiter_steps": 256, "eval_opponent": "random", "final_games": 1000}
    stopped = train(tmp_path, PRESET, callback=lambda point: False, network=network, **changes)
    assert not stopped.finished

    # The snapshot holds the average of the weights, and not the latest ones.
    saved = safetensors.torch.load_file(tmp_path / "checkpoint.safetensors")
    for name, array in last_weights(stopped).items():
        assert np.array_equal(array, saved[f"average/decision.module.{name}"])
        assert not np.array_equal(array, saved[f"weights/decision.module.{name}"])

    run = coin_training.resume(stopped, overrides={"network": network}, progress_bar=False)
    assert run.finished and run.low > 0.5
    agents = [*tmp_path.glob("best.*"), *tmp_path.glob("snapshots/*"), *tmp_path.glob("exploiters/*")]
    assert [path.suffix for path in agents] == [".onnx"] * 4
    agent = coin_envs.load_agent(run, MINI)
    assert (agent.observation, agent.memory_size) == (("present", 6) if network is Remembering else ("belief", 0))
    assert agent.has_values


def test_the_seed_fixes_its_dropout_and_torchs_generator_is_left_alone(tmp_path, noisy_run):
    torch.rand(1)
    before = torch.get_rng_state()
    assert best(train(tmp_path / "again", PRESET, network=Noisy, **SHORT)) == best(noisy_run)
    assert torch.equal(before, torch.get_rng_state())
    first, second = (train(tmp_path / name, PRESET, network=Noisy, **SHORT) for name in "ab")
    assert best(first) == best(second)


def test_it_is_in_training_mode_only_in_updates_and_is_traced_once(tmp_path, noisy_run, monkeypatch):
    modes = set()
    forward = Noisy.forward
    monkeypatch.setattr(Noisy, "forward", lambda self, x: modes.add((self.training, len(x) > 32)) or forward(self, x))
    monkeypatch.setattr(torch.onnx, "export", None)
    train(tmp_path, PRESET, network=Noisy, **SHORT)
    assert (True, True) in modes and (False, False) in modes and (True, False) not in modes


def test_seeds_of_a_lambda_on_a_cluster_equal_local_runs(tmp_path, noisy_run):
    overrides = TINY | SHORT | {"network": lambda *spaces: Noisy(*spaces)}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, dashboard_address=None) as cluster:
        seeds = coin_training.train_seeds(PRESET, [0, 1], tmp_path, overrides, scheduler=cluster.scheduler_address)
    assert best(seeds.runs[0]) == best(noisy_run) != best(seeds.runs[1])
    assert coin_training.resume_seeds(tmp_path, jobs=1, overrides={"network": Noisy}).score == seeds.score


def test_a_run_starts_from_its_weights(tmp_path, noisy_run):
    still = {"total_steps": 256, "learning_rate": 1e-12}
    run = train(tmp_path / "run", PRESET, seed=1, network=Noisy, init=noisy_run, **still)
    assert np.allclose(
        last_weights(run)["policy.weight"], coin_envs.load_agent(noisy_run, MINI).module_weights["policy.weight"]
    )
    assert (run.folder / "init.onnx").read_bytes() == best(noisy_run)


class Rectified(Noisy):
    def __init__(self, *spaces):
        super().__init__(*spaces)
        self.trunk[2] = torch.nn.ReLU()


@pytest.mark.parametrize(
    ("network", "init", "cause"),
    [
        ("mlp", None, "has a network of your own: set network"),
        (Remembering, None, "must come from the same network.*has no weight"),
        (Rectified, None, "doesn't play as that agent does"),
        (Noisy, "champion", "must come from the network python:own_methods:Noisy"),
    ],
)
def test_init_must_come_from_the_same_network(tmp_path, noisy_run, network, init, cause):
    with pytest.raises(ValueError, match=cause):
        train(tmp_path / "run", PRESET, network=network, init=init or noisy_run)
    assert not list(tmp_path.iterdir())


def test_it_is_exploited_and_exploits(tmp_path, noisy_run):
    overrides = TINY | {"network": Noisy, "init": noisy_run}
    with pytest.raises(ValueError, match=r"must name an \.onnx file"):
        coin_training.exploit(MINI, noisy_run, 10**12, 0, overrides, tmp_path / "response.safetensors")
    result = coin_training.exploit(MINI, noisy_run, 256, 0, overrides, tmp_path / "response.onnx", progress_bar=False)
    response = coin_envs.load_agent(tmp_path / "response.onnx", MINI)
    assert (result.steps, response.deterministic) == (256, result.deterministic)


def test_a_function_that_returns_the_same_module_each_time_has_it_left_as_it_is(tmp_path, noisy_run):
    games = coin_envs.make_batch(MINI, 1)
    module = Noisy(games.observation_space, games.action_space)
    before = module.policy.weight.clone()
    run = train(tmp_path, PRESET, network=lambda *spaces: module, total_steps=256)
    assert torch.equal(before, module.policy.weight)
    assert not np.array_equal(before.detach(), last_weights(run)["policy.weight"])


@pytest.mark.parametrize(
    ("network", "changes"),
    [
        (Noisy, {"leak_cost": 1.0}),
        (Noisy, {"league.both_seats": False}),
        (Noisy, {"algorithm": Reinforce}),
        (Remembering, {"aux_observation": "belief"}),
    ],
    ids=["leak_cost", "one seat", "own learner", "aux_observation"],
)
def test_settings_reach_its_training(tmp_path, network, changes):
    plain, changed = (
        train(tmp_path / str(len(each)), PRESET, network=network, total_steps=256, **each) for each in ({}, changes)
    )
    assert best(plain) != best(changed)


def test_a_zip_cannot_hold_it(tmp_path):
    with pytest.raises(ValueError, match="zip can't hold the network python:own_methods:Noisy"):
        train(tmp_path / "run", PRESET, network=Noisy, callback=CheckpointCallback(1, str(tmp_path)))


def test_the_command_takes_it_and_advises_how_to_give_it_again(tmp_path, capsys):
    code = ["--set", "network=python:own_methods:Noisy", "--set", "loss=python:own_methods:cautious_loss"]
    output_of(capsys, "run", PRESET, "--out", tmp_path, *TINY_FLAGS, "--set=total_steps=256", *code, main=cli.main)
    refusal = run_command("resume", tmp_path, main=cli.main)
    assert shlex.split(refusal.partition(", or with")[2]) == code
    assert "for 512 steps" in output_of(capsys, "resume", tmp_path, *code, "--set=total_steps=512", main=cli.main)


def test_a_stored_run_plays_without_its_code_and_resumes_with_it(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-v1-own-network", tmp_path / "run")
    assert coin_envs.evaluate(MINI, folder, "random", games=4).illegal_actions == [0, 0]
    with pytest.raises(ValueError, match=r'network=python:__main__:<lambda>.*overrides={"network": ...} in Python$'):
        coin_training.resume(folder)
    run = coin_training.resume(folder, overrides={"network": Noisy}, progress_bar=False)
    assert (run.finished, [point.steps for point in run.curve]) == (True, [256, 512])
    assert 'network = "python:own_methods:Noisy"' in (folder / "config.toml").read_text()


def test_a_stored_bayes_run_plays_and_resumes(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-v1-bayes", tmp_path / "run")
    before = coin_envs.load_agent(folder, MINI)
    run = coin_training.resume(folder, progress_bar=False)
    assert (before.kind, run.finished, [point.steps for point in run.curve]) == ("bayes", True, [8, 16])
    # Its learning rate is almost zero, so it must end with the weights that it resumed from.
    for name, array in coin_envs.load_agent(run, MINI).tensors.items():
        assert np.allclose(array, before.tensors[name], atol=1e-6)


@pytest.mark.parametrize("device", ["cuda:99", "meta", "gpu"])
def test_a_device_that_cannot_compute_is_refused_before_a_folder_is_made(tmp_path, device):
    with pytest.raises(ValueError, match=f"torch can't use device='{device}' here .*set device to cpu$"):
        train(tmp_path / "run", PRESET, device=device)
    assert not list(tmp_path.iterdir())


def test_a_run_from_a_gpu_resumes_on_the_cpu(tmp_path):
    stopped = train(tmp_path, PRESET, callback=lambda point: False, **SHORT)
    config = tmp_path / "config.toml"
    config.write_text(config.read_text().replace('device = "cpu"', 'device = "cuda:99"'))
    with pytest.raises(ValueError, match="set device to cpu"):
        coin_training.resume(stopped)
    assert coin_training.resume(stopped, overrides={"device": "cpu"}, progress_bar=False).finished
