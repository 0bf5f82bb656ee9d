"""A learner that owes nothing to PPO gets snapshots, a curve, resuming and `exploit` from the interface alone."""

import ast
import json
import tomllib
from pathlib import Path

import pytest
import torch
from tiny_runs import at_each_step

import coin_envs
import coin_training
from coin_training.learners import table
from coin_training.learners.base import Learner
from coin_training.settings import presets
from coin_training.settings.schema import Count, Table, key

ID = "WhichCoinMini-v0"
SETTINGS = {"algorithm": "counter", "total_steps": 10, "snapshot_every": 4, "eval_games": 4, "final_games": 4}


class Counter(Learner):
    """Its one weight is the number of steps that it has learned from, and its agent's value shows that weight."""

    class Settings(Table):
        stride: Count = key(2, "The steps in each update", ge=1)

    def __init__(self, context):
        super().__init__(context)
        self.count = torch.zeros(1)

    def collect(self, max_steps):
        self.collected = min(self.settings.stride, max_steps)
        return self.collected

    def update(self):
        self.count += self.collected
        return {"count": self.count.item()}

    def snapshot(self, name):
        game = coin_envs.describe(ID)
        (inputs,) = game.observation.shape
        tensors = {
            "policy.0.weight": torch.zeros(game.action_count, inputs),
            "policy.0.bias": torch.zeros(game.action_count),
            "value.0.weight": torch.zeros(1, inputs),
            "value.0.bias": self.count,
        }
        return coin_envs.network_agent(ID, "mlp", {name: tensor.numpy() for name, tensor in tensors.items()}, name)

    def checkpoint(self):
        return {"count": self.count}

    def restore(self, tensors):
        self.count = tensors["count"]


@pytest.fixture(autouse=True)
def counter(monkeypatch):
    monkeypatch.setitem(table.LEARNERS, "counter", Counter)


class Population(Counter):
    """Each snapshot is a pool of greedy and the counter's network, whose weight is its count."""

    def snapshot(self, name):
        return coin_envs.OpponentPool(["greedy", super().snapshot(name)], weights=[2, self.count.item()])


def test_a_learner_whose_snapshots_are_pools_leaves_a_folder_that_is_a_pool(tmp_path, monkeypatch):
    monkeypatch.setitem(table.LEARNERS, "counter", Population)
    run = coin_training.resume(train(tmp_path / "run", lambda point: False), progress_bar=False)
    assert coin_envs.load_agent(run, ID).weights == pytest.approx([2 / 12, 10 / 12])
    assert coin_envs.exploitability(ID, run).exploitability > 0


def count_of(spec):
    return coin_envs.load_agent(spec, ID).tensors["value.0.bias"].item()


def train(out, callback=None, **changes):
    return coin_training.train("which-coin-mini", out, 0, SETTINGS | changes, callback, progress_bar=False)


def test_it_is_stopped_and_resumed_and_its_last_snapshot_is_its_best(tmp_path):
    stopped = train(tmp_path, lambda point: False, **{"learner.stride": 3})
    assert (stopped.steps, stopped.finished, count_of(stopped)) == (6, False, 6)
    run = coin_training.resume(stopped, progress_bar=False)
    assert (run.finished, run.best_steps, count_of(run)) == (True, 10, 10)
    assert [point["steps"] for point in json.loads((tmp_path / "run.json").read_text())["curve"]] == [6, 9, 10]
    assert not (tmp_path / "model.zip").exists()


def test_its_own_keys_are_recorded_with_their_defaults(tmp_path):
    train(tmp_path)
    assert tomllib.loads((tmp_path / "config.toml").read_text())["learner"] == {"stride": 2}


@pytest.mark.parametrize(
    ("changes", "callback", "cause"),
    [
        ({"learner.strid": 3}, None, "no key 'strid' in .learner.*did you mean 'stride'"),
        ({"learner.stride": 0}, None, "stride: .*greater than or equal to 1"),
        ({"algorithm": "ppo", "learner.stride": 3}, None, "the ppo algorithm has no key 'stride'"),
        ({"algorithm": "pop"}, None, "algorithm must be one of ppo, exact"),
        ({}, at_each_step(print), "the counter algorithm plays no games"),
    ],
)
def test_a_mistake_is_refused_before_a_folder_is_made(tmp_path, changes, callback, cause):
    with pytest.raises(ValueError, match=cause):
        train(tmp_path / "run", callback, **changes)
    assert not list(tmp_path.iterdir())


def test_an_attacker_is_chosen_for_the_kind_of_target_that_it_declares(tmp_path, monkeypatch):
    attacker = tmp_path / "counting.toml"
    attacker.write_text(f'role = "attacker"\ntargets = ["mlp"]\nid = "{ID}"\nalgorithm = "counter"')
    paths = presets._preset_paths() | {"counting": attacker}
    monkeypatch.setattr(presets, "_preset_paths", lambda: paths)

    def steps_against(target, **changes):
        overrides = {"n_envs": 8, "final_games": 2} | changes
        return coin_training.exploit(ID, target, 5, overrides=overrides, progress_bar=False).steps

    assert steps_against("champion") == 5
    assert steps_against("greedy") == steps_against("champion", algorithm="ppo") == 8  # PPO steps all its games


def test_the_trainers_folders_import_in_one_direction():
    order = ["settings", "networks", "sb3", "learners", "runs", "commands"]
    root = Path(coin_training.__file__).parent
    edges = set()
    for path in root.glob("*/**/*.py"):
        parts = path.relative_to(root).parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                edges.add((parts[0], node.module.partition(".")[0]))
    assert ("runs", "learners") in edges
    assert [(user, used) for user, used in edges if order.index(used) > order.index(user)] == []
