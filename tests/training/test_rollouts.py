"""A subclass of `PPOLearner` can read each rollout, and change its rewards and values."""

import runpy
from pathlib import Path

import pytest
import safetensors.torch
import torch
from tiny_runs import train, weights

import coin_envs
import coin_training


def rollouts_and_batches(folder, preset="which-coin", change=lambda rollout: None, **changes):
    class Watched(coin_training.PPOLearner):
        keeps_states = True

        def prepare(self, rollout):
            change(rollout)
            rollouts.append(rollout)

        def loss(self, batch):
            batches.append(batch)
            return coin_training.ppo_loss(batch)

    rollouts = []
    batches = []
    train(folder, preset, algorithm=Watched, **{"total_steps": 512, "league.latest": 1.0} | changes)
    return rollouts, batches


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_rollout_holds_the_games_in_the_order_of_play(tmp_path, id):
    (first, second), batches = rollouts_and_batches(tmp_path, id)
    for name in ("actions", "seats", "log_probabilities", "ends", "values"):
        assert getattr(first, name).shape == (8, 32)
    assert first.rewards.shape == (8, 32, 2)
    assert first.states.shape == (8, 32, *coin_envs.make_batch(id, 1).state_space.shape)
    assert first.action_masks.gather(2, first.actions[..., None]).all()
    for name in ("observations", "seats", "states"):
        assert torch.equal(getattr(first, f"last_{name}"), getattr(second, name)[0])
    assert batches[0].states.shape[1:] == first.states.shape[2:] and len(batches[0].states) == len(batches[0].seats)


def test_each_turn_costs_both_seats_and_so_does_an_unfinished_game(tmp_path):
    changes = {"turn_cost": 0.125, "unfinished_penalty": 0.5, "options.max_turns": 3}
    (rollout, _), _ = rollouts_and_batches(tmp_path, **changes)
    seen = set(map(tuple, rollout.rewards[rollout.ends].tolist()))
    assert seen == {(1, -1), (-1, 1), (-0.5, -0.5)}
    passes_the_turn = rollout.seats != torch.cat([rollout.seats[1:], rollout.last_seats[None]])
    assert (rollout.rewards + 0.125 * passes_the_turn[..., None])[~rollout.ends].eq(0).all()


def test_every_decision_that_is_learned_from_has_a_return_made_of_the_changed_rewards_and_values(tmp_path):
    def change(rollout):
        rollout.rewards = 7.0 * rollout.ends[..., None].expand(-1, -1, 2)
        rollout.values.fill_(7)
        rollout.last_values = torch.full((32,), 7.0, requires_grad=True)

    _, batches = rollouts_and_batches(tmp_path / "changed", change=change)
    assert all((batch.returns == 7).all() for batch in batches)
    _, batches = rollouts_and_batches(tmp_path / "plain", precision="float32", batch_size=256)
    assert (batches[0].returns - batches[0].values).abs().min() > 1e-6


def test_a_subclass_that_only_reads_trains_the_same_agent(tmp_path):
    class Reads(coin_training.PPOLearner):
        keeps_states = True

    assert weights(train(tmp_path / "reads", algorithm=Reads)) == weights(train(tmp_path / "plain"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rollout: setattr(rollout, "rewards", rollout.values), r"rewards must have the shape \(8, 32, 2\)"),
        (lambda rollout: rollout.values.fill_(torch.nan), "values holds NaN"),
    ],
)
def test_a_change_that_could_not_be_learned_from_is_refused(tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        rollouts_and_batches(tmp_path, change=change)


@pytest.mark.parametrize(
    ("example", "name", "preset"),
    [("rnad", "RNaD", "WhichCoinMini-v0"), ("privileged_critic", "PrivilegedCritic", "tactical-fog")],
)
def test_an_examples_method_changes_the_agent_and_resumes_with_its_own_network(tmp_path, example, name, preset):
    method = runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{example}.py"))[name]
    settings = {"learner.anchors": 1} if example == "rnad" else {}
    stopped = train(tmp_path / "own", preset, algorithm=method, callback=lambda point: False, **settings)
    assert weights(stopped) != weights(train(tmp_path / "plain", preset, callback=lambda point: False))
    saved = safetensors.torch.load_file(stopped.folder / "checkpoint.safetensors")
    assert any(key.startswith(("anchor.weights", "self.critic.weights")) for key in saved)
    assert coin_training.resume(stopped, overrides={"algorithm": method}, progress_bar=False).finished
