"""A loss in plain torch takes the compiled one's place."""

import pytest
import torch
from own_methods import cautious_loss
from tiny_runs import train, weights

import coin_training

EVERY_TERM = {"kl_coef": 0.3, "barrier_coef": 0.1, "barrier_span": 1.0, "ent_coef": 0.1, "clip_range": 0.05}


@pytest.mark.parametrize(
    "changes", [{}, {"leak_cost": 0.5}, {"network": "lstm", "aux_observation": "present"}], ids=str
)
def test_the_compiled_loss_and_ppo_loss_have_the_same_gradients(tmp_path, monkeypatch, changes):
    """The two runs take several steps from the same start, so later minibatches have ratios that are clipped."""

    def keep_gradients(parameters, *arguments, **keywords):
        gradients.append([parameter.grad.clone() for parameter in parameters])
        return clip(parameters, *arguments, **keywords)

    gradients = []
    clip = torch.nn.utils.clip_grad_norm_
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", keep_gradients)
    changes = EVERY_TERM | {"total_steps": 256, "n_epochs": 2, "precision": "float32", "learning_rate": 0.02} | changes
    compiled = train(tmp_path / "compiled", **changes)
    train(tmp_path / "torch", loss=coin_training.ppo_loss, **changes)
    assert len(gradients) == 8 and compiled.curve[0].losses["clip_fraction"] > 0.05
    torch.testing.assert_close(gradients[:4], gradients[4:], rtol=1e-3, atol=1e-5)


def test_a_batch_holds_what_the_docs_say(tmp_path):
    def spy(batch):
        batches.append(batch)
        return cautious_loss(batch)

    batches = []
    run = train(tmp_path / "own", "tactical-6x6", loss=spy, observation="planes", total_steps=256)
    batch = batches[0]
    assert batch.observations.ndim == 4 and batch.action_masks.dtype == torch.bool
    assert batch.log_probabilities.shape == batch.old_log_probabilities.shape == batch.action_masks.shape
    assert (
        batch.actions.shape == batch.advantages.shape == batch.returns.shape == batch.values.shape == batch.seats.shape
    )
    assert 100 < len(batch.actions) <= 128 and batch.states is None
    assert batch.action_masks.gather(1, batch.actions[:, None]).all()
    assert weights(run) != weights(train(tmp_path / "plain", "tactical-6x6", observation="planes", total_steps=256))
    assert "loss" in run.curve[0].losses


def test_exploiters_only_try_to_win(tmp_path):
    class Counting(coin_training.PPOLearner):
        class Settings(coin_training.Learner.Settings):
            weight: float = 1.0

    def counted(batch):
        calls.append(1)
        return cautious_loss(batch)

    calls = []
    changes = {"total_steps": 512, "n_epochs": 2, "league.exploiters": 1, "league.exploiter_steps": 256}
    run = train(tmp_path, algorithm=Counting, loss=counted, **changes)
    assert (len(calls), len(list(run.folder.glob("exploiters/*")))) == (8, 1)
