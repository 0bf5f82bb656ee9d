"""A mistake in a user's network, loss or learner names their code, and the run can go on once it is mended."""

import functools
import sys

import pytest
import torch
from own_methods import Noisy, Reinforce, cautious_loss
from tiny_runs import train

import coin_training

pytestmark = pytest.mark.filterwarnings("ignore:a network of your own doesn't use layers")

PRESET = "which-coin-mini"


def answering(change):
    class Mistaken(Noisy):
        def forward(self, observations):
            return change(*super().forward(observations))

    def make(observation_space, action_space):
        return Mistaken(observation_space, action_space)

    return make


def forgets_to_return(observation_space, action_space):
    torch.nn.Linear(1, 1)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"network": answering(lambda logits, values: logits)}, r"make \(Mistaken\) gives no values"),
        (
            {"network": answering(lambda logits, values: (values, logits))},
            r"make.*logits of shape \(3, 11\), not \(3, 1\)",
        ),
        ({"network": answering(lambda logits, values: (logits, logits))}, r"make.*values of shape \(3,\)"),
        ({"network": answering(lambda logits, values: (logits / 0, values))}, "make.*NaN or infinite logits"),
        ({"network": answering(lambda *outputs: outputs if outputs[0].sum() else None)}, "make.*torch can't export it"),
        ({"network": forgets_to_return}, "forgets_to_return must return a torch module, not None"),
        ({"network": torch.nn.Linear(1, 1)}, "is a module itself"),
        ({"network": "python:own_methods:Nosy"}, "did you mean 'Noisy'"),
        ({"network": "python:own_methods:torch"}, "must be a function or a class"),
        ({"network": "mpl"}, "did you mean 'mlp'"),
        ({"network": "python:own_methods:Remembering", "observation": "belief"}, "takes observation='present'"),
        ({"network": "python:own_methods:Remembering", "leak_cost": 0.1}, "needs a network without memory"),
        ({"network": Noisy, "aux_observation": "present"}, "Noisy has none"),
        ({"network": "python:own_methods:Remembering", "aux_observation": "present"}, "parts which observation lacks"),
        ({"network": Noisy, "algorithm": "bayes"}, "the bayes algorithm can't use network=python:own_methods:Noisy"),
        ({"loss": "cautious_loss"}, "loss must be a function or python:MODULE:NAME"),
        ({"loss": cautious_loss, "algorithm": Reinforce}, "Reinforce algorithm can't use loss="),
        ({"algorithm": cautious_loss}, "must be a subclass of coin_training.Learner"),
    ],
)
def test_a_mistake_that_a_trial_shows_is_refused_before_a_folder_is_made(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=cause):
        train(tmp_path / "run", PRESET, **changes)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("key", ["network", "loss", "algorithm"])
def test_a_file_never_imports_code(tmp_path, monkeypatch, key):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "planted.py").write_text("code = print")
    (tmp_path / "config.toml").write_text(f'base = "{PRESET}"\n{key} = "python:planted:code"')
    with pytest.raises(ValueError, match="can't come from a config file"):
        train(tmp_path / "run", tmp_path / "config.toml")
    with pytest.raises(ValueError, match=f"can't come from a config file.*--set {key}=python:planted:code"):
        coin_training.resume(tmp_path)
    assert "planted" not in sys.modules


def assert_named_and_resumed(folder, cause, broken, mended, kind=ValueError):
    """`broken` is a list, which a callback fills at the first snapshot."""
    with pytest.raises(kind, match=cause) as error:
        train(folder, PRESET, callback=broken.append, total_steps=1024, **mended)
    assert error.value.__notes__[-1].startswith("If the fault is in your code, mend it and go on with")
    broken.clear()
    run = coin_training.resume(folder, overrides=mended, progress_bar=False)
    assert (run.finished, [point.steps for point in run.curve]) == (True, [512, 1024])


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda batch: batch.values, r"must be a scalar, not of the shape \(\d+,\)"),
        (lambda batch: batch.values.mean().item(), "must be a scalar tensor"),
        (lambda batch: batch.returns.mean(), "has no gradient"),
        (lambda batch: batch.values.mean() * torch.nan, "is NaN"),
        (lambda batch: (batch.values * 0).sqrt().mean(), "is NaN or infinite"),
    ],
)
def test_a_loss_that_fails_midway(tmp_path, mistake, cause):
    def my_loss(batch, broken):
        return mistake(batch) if broken else coin_training.ppo_loss(batch)

    broken = []
    assert_named_and_resumed(tmp_path, f"the loss {cause}", broken, {"loss": functools.partial(my_loss, broken=broken)})


def test_a_network_that_fails_midway(tmp_path, monkeypatch):
    def forward(self, observations):
        logits, values = working(self, observations)
        return logits, values * torch.nan if broken else values

    broken = []
    working = Noisy.forward
    monkeypatch.setattr(Noisy, "forward", forward)
    assert_named_and_resumed(tmp_path, "Noisy gave NaN or infinite values", broken, {"network": Noisy})


@pytest.mark.parametrize(
    ("method", "mistake", "cause"),
    [
        ("collect", lambda self: None, "Mine.collect must return the number of steps"),
        ("update", lambda self: self.loss, "Mine.update must return a dict"),
        ("update", lambda self: {"loss": torch.ones(2)}, "Mine.update must give a finite number for 'loss'"),
        ("update", lambda self: {"loss": self.loss * torch.nan}, "Mine.update must give a finite number"),
        ("update", lambda self: self.network.minimise(self.loss * torch.nan, 0.1), "the gradient of the loss is NaN"),
        ("snapshot", lambda self: None, "an agent must be"),
        ("checkpoint", lambda self: {"count": 3}, "Mine.checkpoint must return a dict of tensors"),
    ],
)
def test_a_learner_that_fails_midway(tmp_path, method, mistake, cause):
    class Mine(Reinforce):
        pass

    def failing(self, *arguments):
        return mistake(self) if broken else getattr(Reinforce, method)(self, *arguments)

    broken = []
    failing.__qualname__ = f"Mine.{method}"
    setattr(Mine, method, failing)
    assert_named_and_resumed(tmp_path, cause, broken, {"algorithm": Mine})


def test_a_learner_that_forgets_its_base_class_or_a_method(tmp_path):
    class Forgetful(Reinforce):
        def __init__(self, context):
            pass

    class Partial(coin_training.Learner):
        def update(self):
            return {}

    with pytest.raises(ValueError, match=r"Forgetful.__init__ must call super\(\).__init__"):
        train(tmp_path / "a", PRESET, algorithm=Forgetful)
    with pytest.raises(TypeError, match=r"Partial.*collect"):
        train(tmp_path / "b", PRESET, algorithm=Partial)


def test_a_users_own_exception_keeps_its_type_and_its_traceback(tmp_path):
    def my_loss(batch):
        return 1 / 0 if broken else coin_training.ppo_loss(batch)

    broken = []
    assert_named_and_resumed(tmp_path / "a", "division", broken, {"loss": my_loss}, ZeroDivisionError)
    with pytest.raises(ZeroDivisionError) as error:
        train(tmp_path / "b", PRESET, network=answering(lambda *outputs: 1 / 0))
    assert error.traceback[-1].path.name == "test_own_mistakes.py"
