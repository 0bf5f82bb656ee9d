"""A run does what its config asks, or says that it won't. It keeps every outside agent, and reports to callbacks."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
import torch
from commands import output_of
from models import new_model
from sample_games import small_network
from stable_baselines3.common.callbacks import BaseCallback
from tiny_runs import TINY, TINY_FLAGS, at_each_step, train

import coin_envs
import coin_training
from coin_training.commands import main as cli

MINI = "WhichCoinMini-v0"
PRESET = "which-coin-mini"
ONNX = Path(__file__).parents[1] / "fixtures" / "agent-v1.onnx"


class Watch(BaseCallback):
    """Keeps the league's opponents, as they are when training starts."""

    def _on_training_start(self):
        self.opponents = self.locals["learner"].context.league.opponents

    def _on_step(self):
        return True


@pytest.mark.parametrize(
    ("wanted", "total_steps", "snapshot_every", "names"),
    [
        (3, 1024, 10_000, ["256", "512", "768"]),
        (3, 512, 512, ["256", "256-2", "512"]),
        (2, 256, 256, ["256", "256-2"]),
    ],
)
def test_exactly_the_exploiters_that_were_asked_for_are_trained(tmp_path, wanted, total_steps, snapshot_every, names):
    changes = {"total_steps": total_steps, "snapshot_every": snapshot_every, "league.exploiter_steps": 64}
    stopped = train(tmp_path, PRESET, callback=lambda point: False, **changes, **{"league.exploiters": wanted})
    assert not stopped.finished
    assert coin_training.resume(stopped, progress_bar=False).finished
    files = list(tmp_path.glob("exploiters/*"))
    assert sorted(path.stem.lstrip("0") for path in files) == names
    assert len({path.read_bytes() for path in files}) == wanted

    watch = Watch()
    coin_training.resume(stopped, watch, overrides={"total_steps": total_steps + 32}, progress_bar=False)
    assert [name.split()[1] for name in watch.opponents if name.startswith("exploiter")] == names


def write_agent(kind, folder):
    if kind == "onnx":
        return shutil.copy(ONNX, folder / "rival.onnx")
    if kind == "run with onnx":
        return shutil.copy(ONNX, folder / "best.onnx").parent
    if kind == "pool":
        return coin_envs.save_agent(coin_envs.OpponentPool(["greedy", ONNX]), folder / "pool.safetensors", MINI)
    if kind == "recurrent zip":
        new_model(coin_training.MaskableRecurrentPPO, coin_training.make_vec_env(MINI, 2)).save(folder / "model.zip")
        return folder / "model"
    return small_network(MINI).save(folder / "rival.safetensors")


@pytest.mark.parametrize(
    ("kind", "prefix"),
    [
        ("onnx", ""),
        ("run with onnx", ""),
        ("pool", ""),
        ("recurrent zip", ""),
        ("ours", "search:2:"),
        ("onnx", "search:2:"),
    ],
)
def test_a_resumed_run_meets_the_same_agents_after_their_files_have_gone(tmp_path, kind, prefix):
    (tmp_path / "agents").mkdir()
    spec = f"{prefix}{write_agent(kind, tmp_path / 'agents')}"
    digest = coin_envs.load_agent(spec, MINI).digest
    changes = {"league.bots": [spec], "league.agents": [spec], "eval_opponent": spec, "total_steps": 768}
    stopped = train(tmp_path / "run", PRESET, callback=lambda point: False, **changes)
    shutil.rmtree(tmp_path / "agents")
    watch = Watch()
    assert coin_training.resume(stopped, watch, progress_bar=False).finished
    assert digest and [watch.opponents[name].digest for name in (f"bot {spec}", "agent 0")] == [digest, digest]


def test_live_agents_are_kept_if_a_file_can_hold_them_and_otherwise_asked_for_again(tmp_path):
    pool = coin_envs.OpponentPool(["greedy", "champion"], weights=[1, 3])
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Softsign(), torch.nn.Linear(32, 11))
    again = {"eval_opponent": lambda observation, mask: mask.argmax()}
    stopped = train(tmp_path, PRESET, callback=lambda point: False, **{"league.agents": [pool, module]}, **again)
    with pytest.raises(ValueError, match="<function> was given as an object"):
        coin_training.resume(stopped)
    watch = Watch()
    assert coin_training.resume(stopped, watch, overrides=again, progress_bar=False).finished
    assert watch.opponents["agent 0"].weights == pytest.approx([0.25, 0.75])
    assert (watch.opponents["agent 1"].module_weights["2.bias"] == module[2].bias.detach().numpy()).all()


def test_resume_takes_no_code_that_the_run_did_not_have(tmp_path):
    run = train(tmp_path, PRESET, total_steps=32)
    for changes in ({"loss": coin_training.ppo_loss}, {"eval_opponent": "python:released:first_legal"}):
        with pytest.raises(ValueError, match=f"can change only .*, not {next(iter(changes))}"):
            coin_training.resume(run, overrides=changes)


def test_a_key_that_nothing_would_read_gets_a_warning(tmp_path):
    changes = {"total_steps": 8, "n_envs": 8, "eval_games": 2, "final_games": 2, "league.exploiters": 2, "gamma": 0.9}
    with pytest.warns(UserWarning, match=r"^the bayes algorithm doesn't use gamma, league.exploiters$"):
        coin_training.train("which-coin-mini-bayes", tmp_path, overrides=changes, progress_bar=False)
    with pytest.warns(UserWarning, match=r"^a best response doesn't use league.bots$"):
        coin_training.exploit(MINI, "random", 32, overrides=TINY | {"league.bots": ["search"]}, progress_bar=False)


def test_seeds_get_the_threads_that_were_asked_for(tmp_path):
    overrides = TINY | {"total_steps": 32, "threads": 2}
    coin_training.train_seeds(PRESET, [0], tmp_path, overrides, jobs=1, progress_bar=False)
    assert tomllib.loads((tmp_path / "seed-0" / "config.toml").read_text())["threads"] == 2


def test_callbacks_of_both_kinds_mix_and_functions_get_the_curve_with_its_losses(tmp_path):
    points = []
    steps = []
    watch = Watch()
    callbacks = [
        lambda point: point.steps < 1024,
        watch,
        points.append,
        at_each_step(lambda scope: steps.append(scope["n_steps"])),
    ]
    run = train(tmp_path, callback=callbacks)
    assert (run.steps, watch.num_timesteps, len(steps)) == (1024, 1024, 32)
    assert points == run.curve and [point.steps for point in points] == [512, 1024]
    assert points[0].losses.keys() == {"policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction"}
    assert points[0].losses != points[1].losses
    assert coin_training.resume(run, progress_bar=False).curve[:2] == points


@pytest.mark.parametrize("callback", [[print, 3], Watch])
def test_what_is_no_callback_is_refused(tmp_path, callback):
    with pytest.raises(ValueError, match="callback must be a function, an instance"):
        train(tmp_path / "run", callback=callback)


def test_the_command_prints_the_curve_as_json(tmp_path, capsys):
    printed = output_of(capsys, "run", PRESET, "--out", tmp_path, *TINY_FLAGS, "--json", main=cli.main)
    assert json.loads(printed)["curve"] == json.loads((tmp_path / "run.json").read_text())["curve"]
