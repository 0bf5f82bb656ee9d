"""The trainer's hand-written gradient and advantages, against torch and against sums done by hand."""

import collections
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from coin_training.learners.league import League
from coin_training.learners.ppo import kernels
from coin_training.learners.ppo.rollout import Rollout, estimate_advantages
from coin_training.settings.schema import LeagueConfig

pytestmark = pytest.mark.property


def test_the_loss_gradient_is_autograds():
    rng, count, actions = np.random.default_rng(0), 200, 11
    masks = rng.random((count, actions)) < 0.5
    masks[:, 3] = True
    old_logits = rng.normal(size=masks.shape).astype(np.float32)
    targets = np.zeros(count, kernels.TARGET)
    targets["action"], targets["log_probability"] = kernels.sample_actions(old_logits, masks, rng)
    targets["value"], targets["advantage"] = rng.normal(size=(2, count))
    logits = torch.tensor(old_logits + 0.4 * rng.normal(size=masks.shape), dtype=torch.float32, requires_grad=True)
    values = torch.tensor(rng.normal(size=count), dtype=torch.float32, requires_grad=True)

    mask, taken = torch.tensor(masks), {name: torch.tensor(targets[name].copy()) for name in targets.dtype.names}
    log_probabilities = logits.masked_fill(~mask, -1e9).log_softmax(1)
    log_ratio = log_probabilities[torch.arange(count), taken["action"]] - taken["log_probability"]
    ratio = log_ratio.exp()
    surrogate = torch.min(ratio * taken["advantage"], ratio.clamp(0.8, 1.2) * taken["advantage"])
    loss = (
        -surrogate
        + 0.05 * (log_probabilities.exp() * log_probabilities).sum(1)
        - 0.07 * (log_probabilities * mask).sum(1) / mask.sum(1)
        + 0.3 * (ratio * log_ratio - (ratio - 1))
        + 0.5 * (values - taken["value"]) ** 2
    )
    loss.mean().backward()

    settings = SimpleNamespace(clip_range=0.2, ent_coef=0.05, barrier_coef=0.07, kl_coef=0.3, vf_coef=0.5)
    outputs = torch.column_stack([logits, values]).detach().numpy()
    ours, sums = kernels.loss_gradients(outputs, masks, targets, settings)
    totals = dict(zip(kernels.METRICS, sums, strict=True))
    assert 0 < totals["clip_fraction"] < count
    assert totals["policy_loss"] == pytest.approx(-surrogate.sum().item(), rel=1e-4)
    np.testing.assert_allclose(ours, torch.column_stack([logits.grad, values.grad]), atol=1e-7)


def test_actions_are_sampled_by_their_chances():
    count = 20_000
    logits = np.tile(np.log(np.array([1, 50, 3, 6], np.float32)), (count, 1))
    masks = np.tile(np.array([1, 0, 1, 1], bool), (count, 1))
    actions, log_probabilities = kernels.sample_actions(logits, masks, np.random.default_rng(0))
    chances = np.array([0.1, 0, 0.3, 0.6])
    np.testing.assert_allclose(np.bincount(actions) / count, chances, atol=0.01)
    np.testing.assert_allclose(np.exp(log_probabilities), chances[actions], rtol=1e-5)


def advantages_in_one_column(seats, values, rewards, ends, gamma=1.0, gae_lambda=1.0):
    """The last of `seats` and `values` are those after the rollout. Gives the advantages by their steps."""
    seats, values = torch.tensor(seats)[:, None], torch.tensor(values)[:, None]
    steps = range(len(seats) - 1)
    rollout = Rollout(
        **dict.fromkeys(("observations", "action_masks", "actions", "log_probabilities", "last_observations")),
        seats=seats[:-1],
        values=values[:-1],
        rewards=torch.tensor([[rewards.get(step, (0.0, 0.0))] for step in steps]),
        ends=torch.tensor([[step in ends] for step in steps]),
        last_seats=seats[-1],
        last_values=values[-1],
    )
    advantages, returns, rows = estimate_advantages(rollout, gamma, gae_lambda)
    np.testing.assert_allclose(returns - advantages, values[:-1, 0], atol=1e-6)
    return dict(zip(rows.tolist(), advantages[rows].tolist(), strict=True))


def test_each_seat_is_credited_with_its_own_result_and_the_waiting_seats_last_decision_is_left_out():
    seats, values = [0, 1, 1, 0, 1, 0, 1, 1], [0.1, 0.2, 0.3, 0, 0, 0, 0, 0.5]
    rewards = {2: (-1.0, 1.0), 4: (-0.25, -0.25)}  # Seat 1 wins, and then a game is left unfinished.
    expected = {0: -1.1, 1: 0.8, 2: 0.7, 3: -0.25, 4: -0.25, 6: 0.5}
    assert advantages_in_one_column(seats, values, rewards, ends={2, 4}) == pytest.approx(expected)


def test_a_reward_goes_to_its_seats_latest_decision_and_discounts_count_that_seats_decisions():
    seats, values = [0, 1, 0, 1, 0], [0.0, 0.0, 0.25, 0.5, 1.0]
    rewards = {0: (1.0, 100.0), 1: (2.0, 4.0), 2: (0.0, 8.0)}  # Seat 1 has not acted when it gets the first.
    expected = {0: 3 + 0.5 * 0.25 + 0.25 * 0.25, 1: 12 + 0.5 * 0.5, 2: 0.5 * 1.0 - 0.25}
    assert advantages_in_one_column(seats, values, rewards, (), gamma=0.5, gae_lambda=0.5) == pytest.approx(expected)


def test_a_share_can_be_reserved_for_the_bots():
    league = League(LeagueConfig(latest=0.5, reserved=0.4), {"bot": None})
    league.add_snapshot("snapshot", None)
    assert league.shares() == pytest.approx({"latest": 0.5, "bot": 0.35, "snapshot": 0.15})


def test_the_league_favours_opponents_that_still_win_and_drops_the_easiest():
    league = League(LeagueConfig(latest=0.4, snapshots=2), {"bot": None})
    league.add_snapshot("hard", None)
    league.add_snapshot("easy", None)
    names = np.array(["bot"] * 4 + ["hard"] * 4 + ["easy"] * 4, object)
    league.record(names, np.array([1, 1, -1, -1, -1, -1, -1, -1, 1, 1, 1, -1]))
    chances = league.shares()
    assert chances["latest"] == 0.4
    assert sum(chances.values()) == pytest.approx(1)
    assert chances["hard"] == pytest.approx(4 * chances["bot"]) == pytest.approx(16 * chances["easy"])
    rng, shares = np.random.default_rng(0), collections.Counter()
    for _ in range(2000):
        shares.update({name: weight / 2000 for name, weight in league.lineup(None, rng)[1].items()})
    assert shares == pytest.approx(chances, abs=0.005)
    league.add_snapshot("new", None)
    assert list(league.opponents) == ["bot", "hard", "new"]
