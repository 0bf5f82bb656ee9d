"""MMD, PSRO and NFSP: each follows its paper, learns, resumes, and works on any id."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tiny_runs import train, weights

import coin_envs
import coin_training
from coin_training.learners.baselines.episodes import play_games, td_targets
from coin_training.learners.baselines.nfsp import Reservoir
from coin_training.learners.baselines.psro import nash_strategy
from coin_training.learners.league import League
from coin_training.learners.loops import learn
from coin_training.learners.table import learner_class
from coin_training.settings.config import load_config

MINI = "WhichCoinMini-v0"
LIARS_DICE = "LiarsDice-v0"
SMALL = {
    "mmd": {"learner.magnet_rate": 0.5},
    "psro": {"learner.oracle_steps": 200, "learner.payoff_deals": 8},
    "nfsp": {"learner.replay_size": 300, "learner.reservoir_size": 50, "learner.anticipation": 0.5},
}
pytestmark = pytest.mark.filterwarnings("ignore:.*defines no greedy bot", "ignore:.*doesn't use n_steps")


@pytest.fixture(scope="module", autouse=True)
def liars_dice(own_registry):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "examples")
        importlib.import_module("liars_dice")
    yield
    del sys.modules["liars_dice"]


def train_small(out, method, preset="which-coin-mini", **changes):
    return train(out, f"{preset}-{method}", **SMALL[method] | changes)


def new_learner(method, steps=0, **changes):
    overrides = {"n_envs": 32, "n_steps": 8, "layers": [16], "batch_size": 128, "threads": 1, "total_steps": 2000}
    config = load_config(f"which-coin-mini-{method}", overrides | SMALL[method] | changes)
    league = League(config.league, {})
    return learner_class(config)(
        coin_training.Context(config=config, league=league, should_stop=lambda: False, steps=steps)
    )


def trained_learner(method, **changes):
    learner = new_learner(method, **changes)
    learn(learner, lambda losses: None)
    return learner


@pytest.mark.parametrize("id", [*coin_envs.IDS, LIARS_DICE])
@pytest.mark.parametrize("method", SMALL)
def test_a_run_on_any_id_is_a_spec(tmp_path, method, id):
    changes = {"id": id, "options.max_turns": 4, "n_envs": 8, "total_steps": 512, "final_games": 2, "eval_games": 2}
    run = train_small(tmp_path, method, "which-coin", **changes)
    assert run.finished
    assert coin_envs.evaluate(id, run, "random", games=2, illegal="raise", max_turns=4).games == 2


@pytest.mark.parametrize("method", SMALL)
def test_a_stopped_run_resumes(tmp_path, method):
    stopped = train_small(tmp_path, method, callback=lambda point: point.steps < 1000)
    stopped_weights = weights(stopped)
    assert not stopped.finished
    resumed = coin_training.resume(tmp_path, progress_bar=False)
    assert resumed.finished and weights(resumed) != stopped_weights


@pytest.mark.parametrize("method", SMALL)
def test_a_checkpoint_restores_the_agent_and_all_that_was_saved(method):
    learner = trained_learner(method)
    restored = new_learner(method, learner.steps)
    restored.restore({key: tensor.clone() for key, tensor in learner.checkpoint().items()})
    torch.testing.assert_close(restored.checkpoint(), learner.checkpoint(), rtol=0, atol=0)
    digests = {coin_envs.load_agent(each.snapshot("agent"), MINI).digest for each in (learner, restored)}
    assert len(digests) == 1 and None not in digests


@pytest.mark.parametrize(
    ("method", "changes"),
    [("mmd", {}), ("psro", {"learner.oracle_steps": 5000, "learner.payoff_deals": 100}), ("nfsp", {})],
)
def test_it_learns(tmp_path, method, changes):
    overrides = {"total_steps": 40_000, "snapshot_every": 40_000, "n_envs": 128, "batch_size": 256, "layers": [32]}
    run = train(tmp_path, f"which-coin-mini-{method}", **overrides, **changes, id=LIARS_DICE)
    before, after = (coin_envs.exploitability(LIARS_DICE, agent).exploitability for agent in ("random", run))
    assert after < before - 0.1


def test_the_preset_for_games_with_secrets_asks_for_an_id_and_then_learns(tmp_path):
    with pytest.raises(ValueError, match=r"\bid\b"):
        coin_training.train("secrets", tmp_path)
    overrides = {"id": LIARS_DICE, "total_steps": 200_000, "snapshot_every": 200_000, "final_games": 2, "threads": 1}
    run = coin_training.train("secrets", tmp_path, overrides=overrides, progress_bar=False)
    assert coin_envs.exploitability(LIARS_DICE, run).exploitability < 0.55  # Random play has 0.78.


@pytest.mark.parametrize("method", SMALL)
def test_a_network_with_a_memory_is_refused_before_anything_is_written(tmp_path, method):
    with pytest.raises(ValueError, match="without a memory"):
        train_small(tmp_path / "run", method, network="lstm")
    assert not (tmp_path / "run").exists()


def test_the_loss_of_mmd_is_least_at_the_papers_closed_form():
    temperature = 0.5
    step_size = 3.0
    settings = {"temperature": temperature, "final_temperature": temperature, "step_size": step_size}
    learner = new_learner("mmd", learner=settings)
    # One information state, in which the previous policy took its three actions in exactly these proportions.
    actions = torch.tensor([0, 1, 1, 2, 2, 2, 2, 2])
    previous = actions.bincount() / len(actions)
    magnet = torch.tensor([0.6, 0.3, 0.1])
    q = torch.tensor([0.3, -0.4, 0.1])
    learner.magnet = lambda observations, masks: SimpleNamespace(log_probabilities=magnet.log())

    def gradient_at(logits):
        logits = logits.clone().requires_grad_()
        batch = coin_training.Minibatch(
            observations=torch.zeros(8, 1),
            action_masks=torch.ones(8, 3, dtype=torch.bool),
            actions=actions,
            advantages=q[actions],
            returns=torch.zeros(8),
            values=torch.zeros(8),
            log_probabilities=logits.log_softmax(0).expand(8, 3),
            old_log_probabilities=previous.log().expand(8, 3),
            settings=None,
        )
        return torch.autograd.grad(learner.loss(batch), logits)[0].abs().max()

    pull = temperature * step_size
    assert gradient_at((previous.log() + pull * magnet.log() + step_size * q) / (1 + pull)) < 1e-6
    assert gradient_at((previous.log() + step_size * q) / (1 + pull)) > 0.01


@pytest.mark.parametrize("rate", [0.0, 0.25])
def test_the_magnet_starts_as_the_policy_and_moves_towards_it_at_its_rate(rate):
    def vector(network):
        return torch.nn.utils.parameters_to_vector(network.module.parameters())

    first = vector(new_learner("mmd").network)
    learner = trained_learner("mmd", total_steps=256, **{"learner.magnet_rate": rate})
    assert not vector(learner.network).equal(first)
    torch.testing.assert_close(vector(learner.magnet), first.lerp(vector(learner.network), rate))


def test_the_meta_solver_finds_the_equilibrium_and_leaves_out_a_dominated_member():
    payoffs = np.array([[0, -1, 2, 1], [1, 0, -3, 1], [-2, 3, 0, 1], [-1, -1, -1, 0]])
    assert nash_strategy(payoffs) == pytest.approx([3 / 6, 2 / 6, 1 / 6, 0])


def test_psro_adds_an_oracle_for_each_share_of_the_steps_and_its_table_agrees_with_matches():
    changes = {"learner.oracle_steps": 3000, "learner.payoff_deals": 1000, "total_steps": 8000}
    learner = trained_learner("psro", id=LIARS_DICE, **changes | {"learner.exploration": 0.2})
    assert (learner.steps, len(learner.population)) == (8000, 4)
    reward = 2 * coin_envs.evaluate(LIARS_DICE, learner.population[1], "random", games=4000).score - 1
    assert reward > 0.15
    assert learner.payoffs[1, 0] == -learner.payoffs[0, 1] == pytest.approx(reward, abs=0.07)
    assert learner.snapshot("agent").weights == pytest.approx(nash_strategy(learner.payoffs))


def test_psro_never_gives_random_as_its_agent():
    learner = trained_learner("psro", total_steps=200)
    learner.meta_strategy = nash_strategy(np.array([[0, 1], [-1, 0]]))
    assert learner.snapshot("agent").digest == learner.population[1].digest


def test_nfsp_imitates_only_the_best_response():
    learner = new_learner("nfsp", n_envs=1000, **{"learner.anticipation": 0.2})
    steps = learner.collect(1)
    learner.update()
    assert learner.reservoir.seen / steps == pytest.approx(0.2, abs=0.04)


def test_the_reservoir_is_a_uniform_sample_of_all_that_it_has_seen():
    reservoir = Reservoir(1000, np.dtype(int), np.random.default_rng(0))
    for numbers in np.array_split(np.arange(10_000), 7):
        reservoir.add(numbers)
    assert len(set(reservoir.decisions)) == 1000
    assert np.bincount(reservoir.decisions // 2000) == pytest.approx([200] * 5, abs=40)


def test_whole_games_give_each_seats_decisions_in_order_with_its_own_reward():
    def lowest_action(observations, action_masks):
        return action_masks.argmax(axis=1)

    def highest_action(observations, action_masks):
        return action_masks.cumsum(axis=1).argmax(axis=1)

    # Player 0 always raises by the least, and player 1 by the most, or calls when it can.
    games = coin_envs.make_batch(LIARS_DICE, 2, autoreset=False, first=0)
    games.reset(seed=0)
    decisions = play_games(games, [lowest_action, highest_action], np.array([[0, 0], [0, 1]]))
    assert decisions["action"].tolist() == [0, 2, 4, 6, 8, 10, 12, 1, 3, 5, 7, 9, 11, 0, 12]
    assert decisions["player"].tolist() == [0] * 14 + [1]
    assert decisions["is_last"].nonzero()[0].tolist() == [6, 12, 13, 14]
    rewards = decisions["final_reward"][decisions["is_last"]]
    assert decisions["final_reward"].tolist() == np.repeat(rewards, [7, 6, 1, 1]).tolist()
    assert abs(rewards).all() and not rewards.reshape(2, 2).sum(1).any()

    targets = td_targets(decisions, np.full(len(decisions), 3.0), SimpleNamespace(gamma=1.0, turn_cost=0.25))
    turns = np.array([2, 2, 2, 2, 2, 2, 1, 2, 2, 2, 2, 2, 2, 2, 1])
    assert targets == pytest.approx(np.where(decisions["is_last"], decisions["final_reward"], 3) - 0.25 * turns)
