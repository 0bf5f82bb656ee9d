"""What `Learner` and `PPOLearner` give to a subclass."""

import pytest
import safetensors.torch
import torch
from own_methods import Reinforce
from tiny_runs import train, weights

import coin_envs
import coin_training

MINI = "WhichCoinMini-v0"


@pytest.fixture
def run_of(tmp_path):
    def run_of(algorithm, name="run", preset="which-coin-mini", **changes):
        return train(tmp_path / name, preset, algorithm=algorithm, **changes)

    return run_of


@pytest.mark.parametrize("network", ["mlp", "lstm"])
def test_a_learner_of_two_methods_learns(run_of, network):
    changes = {"total_steps": 8192, "snapshot_every": 4096, "final_games": 1000, "learning_rate": 0.03}
    assert run_of(Reinforce, network=network, eval_opponent="random", **changes).low > 0.5


def test_every_network_and_kept_module_is_restored(run_of):
    class Three(Reinforce):
        def __init__(self, context):
            super().__init__(context)
            self.other = self.new_network("other")
            self.norm = self.keep("norm", torch.nn.BatchNorm1d(2))

        def update(self):
            step = self.games.current()
            self.other.minimise(self.other(step.observation, step.action_mask).values.mean(), 0.1)
            self.norm(torch.tensor([[1.0, 2.0], [3.0, 5.0]]))
            return super().update()

        def on_training_start(self):
            started.append({key: tensor.clone() for key, tensor in self.checkpoint().items()})

    started = []
    run = run_of(Three, callback=lambda point: False)
    saved = safetensors.torch.load_file(run.folder / "checkpoint.safetensors")
    assert coin_training.resume(run, overrides={"algorithm": Three}, progress_bar=False).finished
    fresh, restored = started
    assert not torch.equal(fresh["weights/action_net.weight"], fresh["other.weights/action_net.weight"])
    assert {"average/action_net.weight", "other.optimizer.state", "norm.weights/running_mean"} <= saved.keys()
    torch.testing.assert_close(restored, saved, rtol=0, atol=0)


def test_a_module_an_optimiser_and_a_scheduler_in_attributes_resume_without_being_kept(run_of):
    class Unkept(Reinforce):
        def __init__(self, context):
            super().__init__(context)
            self.modules = {"line": torch.nn.Linear(1, 1)}
            self.input = torch.nn.Parameter(torch.ones(1))
            self.optimizer = torch.optim.SGD([self.input, *self.modules["line"].parameters()], 0.1, momentum=0.9)
            self.scheduler = torch.optim.lr_scheduler.StepLR(self.optimizer, 5, 0.5)

        def update(self):
            self.optimizer.zero_grad()
            self.modules["line"](self.input).square().backward()
            self.optimizer.step()
            self.scheduler.step()
            return {"weight": self.modules["line"].weight, "input": self.input, "rate": self.scheduler.get_last_lr()[0]}

    whole = run_of(Unkept, "whole")
    stopped = run_of(Unkept, "stopped", callback=lambda point: False)
    resumed = coin_training.resume(stopped, overrides={"algorithm": Unkept}, progress_bar=False)
    assert [point.losses for point in resumed.curve] == [point.losses for point in whole.curve]


@pytest.mark.parametrize("kind", ["pool", "module"])
def test_a_run_whose_agent_its_checkpoint_lacks_is_not_resumed(run_of, kind):
    class Hidden(Reinforce):
        def __init__(self, context):
            super().__init__(context)
            self.shares = [1.0, 1.0]

        def update(self):
            self.shares[0] += 1
            return {}

        def snapshot(self, name):
            layer = torch.nn.Linear(32, 11)
            layer.load_state_dict({"weight": torch.zeros(11, 32), "bias": torch.arange(11) * self.shares[0] / 10})
            return layer if kind == "module" else coin_envs.OpponentPool(["greedy", "random"], weights=self.shares)

    stopped = run_of(Hidden, callback=lambda point: False)
    (best,) = stopped.folder.glob("best.*")
    kept = best.read_bytes()
    with pytest.raises(ValueError, match="Hidden has state that its checkpoint lacks"):
        coin_training.resume(stopped, overrides={"algorithm": Hidden}, progress_bar=False)
    assert best.read_bytes() == kept


def test_a_learner_trains_a_best_response(run_of):
    class Responds(coin_training.Learner):
        def collect(self, max_steps):
            self.agent = coin_training.train_response(self, "random", max_steps, overrides={"learning_rate": 0.03})
            return max_steps

        def update(self):
            return {}

        def snapshot(self, name):
            return self.agent

    assert coin_envs.evaluate(MINI, run_of(Responds, total_steps=4096), "random", 1000).low > 0.5


def test_a_subclass_of_ppo_learns_from_its_own_loss(run_of):
    class Idle(coin_training.PPOLearner):
        def loss(self, batch):
            return 0 * coin_training.ppo_loss(batch)

    short, long = (run_of(Idle, str(steps), total_steps=steps, averaging=0.0) for steps in (256, 512))
    assert weights(short) == weights(long)


class Tuned(Reinforce):
    class Settings(Reinforce.Settings):
        betas: tuple[float, float] = (0.9, 0.99)
        clip: float | None = 1.0
        floor: float | None = None

    def update(self):
        return super().update() | {"beta": self.settings.betas[1]}


@pytest.mark.parametrize(("changes", "beta"), [({}, 0.99), ({"learner.betas": (0.5, 0.25)}, 0.25)])
def test_a_setting_that_is_a_tuple_survives_a_resume(run_of, changes, beta):
    run = run_of(Tuned, total_steps=64, **changes)
    resumed = coin_training.resume(run, overrides={"algorithm": Tuned, "total_steps": 96}, progress_bar=False)
    assert [point.losses["beta"] for point in resumed.curve] == [beta, beta]


def test_a_none_that_would_turn_into_the_default_is_refused(run_of):
    with pytest.raises(ValueError, match=r"learner\.clip can be None only if"):
        run_of(Tuned, **{"learner.floor": None, "learner.clip": None})
