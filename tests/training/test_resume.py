"""A run resumes, however it was stopped."""

import copy
import errno
import itertools
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym  # noqa: F401 (a printed line uses it)
import joblib
import killed_runs
import numpy as np
import pytest
import safetensors.numpy
import torch
from commands import output_of
from pytorch_optimizer import SOAP
from sample_games import small_network
from stable_baselines3.common.callbacks import BaseCallback
from tiny_runs import TINY, TINY_FLAGS, at_each_step, train, weights

import coin_envs
import coin_training
from coin_training.commands import main as cli
from coin_training.settings.config import load_config

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


class Probe(BaseCallback):
    """Keeps the model's state at the start of each rollout."""

    def __init__(self):
        super().__init__()
        self.seen = {}

    def _on_rollout_start(self):
        model = self.model
        learner = self.locals["learner"]
        self.seen[model.num_timesteps] = {
            "weights": [parameter.detach().numpy().tobytes() for parameter in model.policy.parameters()],
            "average": learner.snapshot("average").digest,
            "optimiser": [
                {name: value.numpy().tobytes() for name, value in model.policy.optimizer.state[parameter].items()}
                for parameter in model.policy.parameters()
                if model.policy.optimizer.state.get(parameter)
            ],
            "pool": learner.context.league.shares(),
            "deals": learner.actor.games.state().tobytes(),
        }

    def _on_step(self):
        model = self.model
        self.seen[max(self.seen)]["schedules"] = model.policy.optimizer.param_groups[0]["lr"], model.ent_coef
        return True


def resume(folder, callback=None):
    return coin_training.resume(folder, callback, progress_bar=False)


def assert_whole(folder, steps):
    run = resume(folder)
    assert (run.finished, run.steps) == (True, steps)
    curve = [point["steps"] for point in json.loads((folder / "run.json").read_text())["curve"]]
    assert curve == sorted(set(curve))
    for spec in (folder, folder / "model.zip", *(folder / "snapshots").iterdir()):
        coin_envs.load_agent(spec, run.id)
    assert not list(folder.rglob("*.partial"))


def test_it_keeps_the_steps_optimiser_schedules_and_pool_and_deals_new_games(tmp_path):
    straight, resumed = Probe(), Probe()
    train(tmp_path / "straight", callback=straight, averaging=0.5)
    stopped = train(tmp_path / "stopped", callback=lambda point: point.steps < 1024, averaging=0.5)
    assert resume(stopped, resumed).steps == TINY["total_steps"]
    assert list(resumed.seen) == [1024, 1280, 1536, 1792]
    for part in ("weights", "average", "optimiser", "pool"):
        assert resumed.seen[1024][part] == straight.seen[1024][part]
    assert {"512", "1024"} < resumed.seen[1024]["pool"].keys()
    assert resumed.seen[1280]["schedules"] == straight.seen[1280]["schedules"] != straight.seen[256]["schedules"]
    assert resumed.seen[1024]["deals"] not in {seen["deals"] for seen in straight.seen.values()}


def test_a_finished_run_is_only_scored_again(tmp_path):
    run = train(tmp_path)
    kept = weights(run)
    assert (resume(run).score, weights(run)) == (run.score, kept)


def test_so_is_one_for_which_an_earlier_release_chose_another_snapshot(tmp_path):
    summary = train(tmp_path).folder / "run.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"best_steps": 512}))
    chosen = shutil.copy(min((tmp_path / "snapshots").iterdir()), tmp_path / "best.safetensors").read_bytes()
    assert (resume(tmp_path).best_steps, weights(tmp_path)) == (512, chosen)
    assert coin_training.resume(tmp_path, overrides={"total_steps": 2304}, progress_bar=False).best_steps == 2304


def test_a_named_opponent_may_have_gone(tmp_path):
    rival = small_network("WhichCoin-v0").save(tmp_path / "rival.safetensors")
    stopped = train(tmp_path / "run", callback=lambda point: False, **{"league.agents": [str(rival)]})
    rival.unlink()
    assert resume(stopped).finished


@posix_only
def test_ctrl_c_leaves_a_run_that_resumes(tmp_path):
    program = "from coin_training.commands.main import main; main()"
    flags = ["run", "which-coin", "--out", str(tmp_path), *TINY_FLAGS, "--set=total_steps=1e9"]
    with subprocess.Popen([sys.executable, "-c", program, *flags], stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "checkpoint.safetensors").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith(f"coin-train resume {tmp_path}\n")
    assert process.returncode == 130
    reached = max(int(path.stem) for path in (tmp_path / "snapshots").iterdir())
    assert reached < resume(tmp_path, lambda point: False).steps <= reached + TINY["snapshot_every"]


@posix_only
def test_so_does_kill_9_in_the_middle_of_any_write(tmp_path):
    subprocess.run([sys.executable, killed_runs.__file__, tmp_path], check=True)
    unborn, *killed, _unharmed = sorted(tmp_path.glob("killed-*"))
    assert len(killed) >= 10
    for folder in killed:
        assert list(folder.rglob("*.partial"))
        assert_whole(folder, killed_runs.STEPS)
    assert train(unborn).finished  # It died writing its config, so its folder is still free


@pytest.mark.parametrize("writes", [1, 4, 6, 7, 8, 11])
def test_so_does_a_full_disk(tmp_path, monkeypatch, writes):
    count = itertools.count()

    def fsync(descriptor):
        if next(count) >= writes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match=f"No space left.*{tmp_path.name}"):
        patch.setattr(os, "fsync", fsync)
        train(tmp_path, total_steps=1024)
    assert_whole(tmp_path, 1024)


@pytest.mark.parametrize("preset", ["which-coin-mini", "which-coin-mini-nfsp"])
def test_so_does_a_disk_that_is_full_at_a_checkpoint_again_and_again(tmp_path, monkeypatch, preset):
    """NFSP's snapshots fall on other steps after each resume, so each failure leaves another one behind."""
    replace = Path.replace

    def fail_at_the_checkpoint(source, target):
        if Path(target).name == "checkpoint.safetensors":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(source, target)

    with monkeypatch.context() as patch:
        with pytest.raises(OSError):
            train(tmp_path, preset, callback=lambda _: patch.setattr(Path, "replace", fail_at_the_checkpoint))
        for _ in range(2):
            with pytest.raises(OSError):
                resume(tmp_path)
    assert weights(tmp_path) == min((tmp_path / "snapshots").iterdir()).read_bytes()
    run = resume(tmp_path)
    assert run.finished
    assert [int(path.stem) for path in sorted((tmp_path / "snapshots").iterdir())] == [p.steps for p in run.curve]


@pytest.mark.parametrize("preset", ["WhichCoin-v0", "which-coin-mini-bayes"])
def test_soaps_whole_state_is_restored(tmp_path, monkeypatch, preset):
    def watched_step(optimizer):
        states.append(copy.deepcopy(optimizer.state_dict()))
        step(optimizer)
        states.append(copy.deepcopy(optimizer.state_dict()))

    states = []
    step = SOAP.step
    monkeypatch.setattr(SOAP, "step", watched_step)
    changes = {"total_steps": 128, "snapshot_every": 64, "n_envs": 4, "eval_games": 2, "final_games": 2}
    changes |= {"n_steps": 4} if preset == "WhichCoin-v0" else {}
    run = coin_training.train(preset, tmp_path, 0, changes, lambda point: False, progress_bar=False)
    last = states.pop()
    states.clear()
    resume(run)
    assert states[0]["param_groups"][0]["step"] == last["param_groups"][0]["step"] > 1
    assert any(len(matrix) for state in last["state"].values() for matrix in state["Q"])
    torch.testing.assert_close(states[0]["state"], last["state"], rtol=0, atol=0)


def test_a_run_in_progress_is_not_resumed_twice(tmp_path):
    def intrude(point):
        with pytest.raises(ValueError, match="in use"):
            resume(tmp_path)
        return False

    assert train(tmp_path, callback=intrude).steps == 512


def test_a_damaged_or_newer_checkpoint_is_refused_by_name_and_nothing_is_lost(tmp_path):
    run = train(tmp_path, callback=lambda point: False)
    checkpoint, kept = tmp_path / "checkpoint.safetensors", weights(run)
    newer = safetensors.numpy.save({"a": np.zeros(1)}, {"coin_training": '{"format_version": 3}'})
    stray = safetensors.numpy.save({"a": np.zeros(1)})
    cut = checkpoint.read_bytes()[:-9]
    for content, cause in ((cut, "not a whole checkpoint"), (newer, "format version 3"), (stray, "not a checkpoint")):
        checkpoint.write_bytes(content)
        with pytest.raises(ValueError, match=f"checkpoint.safetensors: .*{cause}"):
            resume(tmp_path)
        assert (weights(run), load_config(tmp_path / "config.toml").total_steps) == (kept, TINY["total_steps"])


def test_stopped_seeds_resume_as_a_whole(tmp_path, monkeypatch, capsys):
    folder, replace = tmp_path / "seeds", os.replace

    def interrupt_the_second(source, target):
        if Path(target).parts[-2:] == ("seed-1", "model.zip"):
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match=r"resume .*seeds$"):
        patch.setattr(Path, "replace", interrupt_the_second)
        coin_training.train_seeds("which-coin", range(3), folder, TINY, jobs=1, progress_bar=False)
    assert not (folder / "seed-2" / "best.safetensors").exists()
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    result = json.loads(output_of(capsys, "resume", str(folder), "--json", main=cli.main))
    assert [(run["seed"], run["finished"]) for run in result["runs"]] == [(0, True), (1, True), (2, True)]
    assert json.loads((folder / "seeds.json").read_text())["score"] == result["score"]
    assert weights(folder / "seed-2") == weights(train(tmp_path / "alone", seed=2))


def test_a_missing_snapshot_is_named(tmp_path):
    run = train(tmp_path / "run")
    shutil.rmtree(run.folder / "snapshots")
    with pytest.raises(FileNotFoundError, match=r"snapshots.*needs this snapshot"):
        coin_training.resume(run, progress_bar=False)


def test_a_finished_run_can_be_given_more_steps(tmp_path):
    run = train(tmp_path)
    with pytest.raises(ValueError, match="at least the 2,048"):
        coin_training.resume(run, overrides={"total_steps": 1000})
    with pytest.raises(ValueError, match="only total_steps, threads and device, not gamma"):
        coin_training.resume(run, overrides={"gamma": 0.5})
    assert coin_training.resume(run, overrides={"total_steps": 3072}, progress_bar=False).steps == 3072
    assert_whole(tmp_path, 3072)


@pytest.mark.parametrize("loss", ["checkpoint", "all but the best agent", "checkpoint put back from earlier"])
def test_a_better_trained_agent_is_never_replaced(tmp_path, capsys, monkeypatch, loss):
    monkeypatch.chdir(tmp_path)
    folder, early = tmp_path / "my run 🪙", []
    checkpoint = folder / "checkpoint.safetensors"
    kept = weights(train(folder, callback=lambda point: early.append(checkpoint.read_bytes())))
    checkpoint.unlink()
    if loss == "all but the best agent":
        shutil.rmtree(folder / "snapshots")
        (folder / "run.json").unlink()
    elif loss != "checkpoint":
        checkpoint.write_bytes(early[0])
    with pytest.raises(ValueError, match="would replace a better-trained agent") as refusal:
        resume(folder)
    assert weights(folder) == kept
    advice = shlex.split(str(refusal.value).split("`")[1])
    printed = output_of(capsys, *advice[1:], main=cli.main)
    assert eval(printed.split("Load it with: ")[1]).reset()


def test_a_run_resumes_after_its_init_has_gone(tmp_path):
    start = train(tmp_path / "start", total_steps=32)
    stopped = train(tmp_path / "run", callback=at_each_step(lambda locals: False), init=start.folder)
    shutil.rmtree(start.folder)
    assert resume(stopped).finished


def test_code_is_never_run_from_a_config_file(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "which-coin"\n[league]\nagents = ["python:released:first_legal"]')
    with pytest.raises(ValueError, match="can't come from a config file"):
        train(tmp_path / "a", tmp_path / "mine.toml")
    again = {"league.agents": ["python:released:first_legal"]}
    run = train(tmp_path / "b", callback=lambda point: False, **again)
    with pytest.raises(ValueError, match="can't come from a config file"):
        resume(run)
    assert coin_training.resume(run, overrides=again, progress_bar=False).finished


def test_runs_in_threads_equal_runs_made_one_by_one(tmp_path):
    def run(name, seed):
        return weights(train(tmp_path / f"{name}-{seed}", seed=seed, total_steps=512))

    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(run, "aaaa", range(4)))
    assert together == [run("alone", seed) for seed in range(4)]
