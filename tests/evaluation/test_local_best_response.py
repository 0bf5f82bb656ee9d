import json

import numpy as np
import pytest
from commands import output_of
from twins import TWINS, Story

import coin_envs
from coin_envs.agents.search import beliefs
from coin_envs.core.game_batch import GameBatch, read_script
from coin_envs.evaluation.exploitability.local_best_response import Responder, play_game

ID, MINI = "WhichCoin-v0", "WhichCoinMini-v0"


class Stop(Exception):
    pass


def first_thoughts(id, agent, story, viewer):
    """The responder at the end of a story, with its choice there and that action's advantage."""

    class Stops(Responder):
        def choose(self):
            action = super().choose()
            raise Stop(action, self.advantage(action))

    agent = coin_envs.load_agent(agent, id)
    games, actions = GameBatch(agent.game, 1, logs=True), [iter(each) for each in story.actions]
    games.set_script(games.rows, read_script(agent.game, story.script(id, viewer)))
    games.deal(games.rows)
    while (action := next(actions[int(games.status["actor"][0] != viewer)], None)) is not None:
        assert games.play_action(0, action)
    responder = Stops(agent, viewer, 32, np.random.default_rng(0))
    with pytest.raises(Stop) as stop:
        play_game(games, responder)
    return responder.posterior, stop.value.args


@pytest.mark.parametrize("secret", [name for name, (id, *_) in TWINS.items() if id in (ID, MINI)])
@pytest.mark.parametrize("viewer", [0, 1])
def test_it_thinks_the_same_in_games_that_differ_by_a_secret(secret, viewer):
    id, *stories = TWINS[secret]
    (odds, thoughts), (twin_odds, twin_thoughts) = (first_thoughts(id, "champion", story, viewer) for story in stories)
    assert len(odds.weights) > 1
    assert odds.worlds.records.tobytes() == twin_odds.worlds.records.tobytes()
    assert (odds.weights.tolist(), thoughts) == (twin_odds.weights.tolist(), twin_thoughts)


def odds_of_own_coin(odds):
    states = odds.worlds.records["state"]
    return odds.weights @ (states["coins"] == states["targets"][:, [odds.seat]])


@pytest.mark.parametrize("most_worlds", [beliefs.MAX_EXACT_WORLDS, 1])
def test_random_play_gives_nothing_away_so_its_odds_are_those_of_the_belief_mode(monkeypatch, most_worlds):
    monkeypatch.setattr(beliefs, "MAX_EXACT_WORLDS", most_worlds)
    agent, own_odds, checked = coin_envs.load_agent("random", ID), coin_envs.describe(ID).slices["own_odds"], []
    games = GameBatch(agent.game, 1, logs=True)

    class Wanders(Responder):
        def choose(self):
            observations, masks = games.observe(games.rows, self.seat)
            assert odds_of_own_coin(self.posterior) == pytest.approx(observations[0, own_odds], abs=1e-6)
            checked.append(len(self.posterior.weights))
            legal = np.flatnonzero(masks[0])
            return self.rng.choice(legal[(legal < 16) | (legal > 21)])

        def advantage(self, action):
            return 0

    for seed in range(6):
        games.seed(games.rows, [seed])
        games.set_script(games.rows, ({}, [3, 0, 1, 0, 0, 0]))
        games.deal(games.rows)
        play_game(games, Wanders(agent, seed % 2, 1, np.random.default_rng(seed)))
    assert len(checked) > 20


class TellTale(coin_envs.Policy):
    """Never lands. At each null, it swaps only if it held its own coin at its null before."""

    memory_size = 1

    def decide(self, observations, action_masks, memory):
        parts = coin_envs.describe(ID).slices
        holding, weights = observations[:, parts["holding"]], np.ones(action_masks.shape)
        weights[:, 16:22], weights[:, 37], weights[:, 38] = 0, 1 - memory[:, 0], memory[:, 0]
        holds_its_own = (holding * observations[:, parts["own_odds"]]).sum(axis=1, keepdims=True)
        return weights, np.where(holding.any(axis=1, keepdims=True), holds_its_own, memory)


def test_it_reads_an_agent_through_that_agents_memory():
    # The responder sees its own coin in A. The agent holds E and F, then A and B, and the responder finds A changed.
    story = Story(([0, 2, 0], [36, 37, 22, 38, 1]), [3, 0, 1, 0, 1, 1, 1], [0, 2, 3, 4, 5, 1])
    odds, _ = first_thoughts(ID, TellTale(), story, 0)
    states = odds.worlds.records["state"]
    assert odds.weights @ (states["coins"] == 1) == pytest.approx([0, 0, 0, 0, 0, 1], abs=1e-6)


class Habits(coin_envs.Policy):
    """Strong opinions that depend on all that it has seen."""

    observation, memory_size = "present", 11

    def decide(self, observations, action_masks, memory):
        memory = memory + observations @ np.random.default_rng(0).normal(size=(observations.shape[1], 11))
        return np.exp(memory - memory.max(axis=1, keepdims=True)) + 1e-3, memory


@pytest.mark.parametrize("agent", ["random", "greedy", Habits()], ids=["random", "greedy", "memory"])
def test_on_mini_it_comes_near_the_exact_answer_and_never_passes_it(agent):
    exact = coin_envs.exploitability(MINI, agent)
    local = coin_envs.exploitability(MINI, agent, method="local", games=300, rollouts=64)
    assert (exact.lower_bound, local.lower_bound, local.estimates_agree) == (False, True, True)
    assert max(local.low, local.counted_low) <= exact.score
    assert local.exploitability > exact.exploitability / 2


def test_it_finds_the_champions_weakness_and_the_sum_of_advantages_is_the_narrower():
    result = coin_envs.exploitability(ID, "champion", games=60, rollouts=128)
    assert 0.5 < result.low < result.score < result.high
    assert result.estimates_agree
    assert result.high - result.low < (result.counted_high - result.counted_low) * 0.7


def test_it_warns_if_its_two_estimates_disagree(monkeypatch):
    monkeypatch.setattr(Responder, "advantage", lambda self, action: 0.3)
    with pytest.warns(UserWarning, match="counting wins gives"):
        result = coin_envs.exploitability(MINI, "greedy", method="local", games=60, rollouts=8)
    assert not result.estimates_agree


def test_the_command_gives_the_functions_result_for_any_number_of_jobs(capsys):
    shown = []
    expected = coin_envs.exploitability(
        ID, "greedy", games=9, rollouts=8, seed=3, progress=lambda *at: shown.append(at)
    )
    arguments = "exploitability", ID, "greedy", "--games", 9, "--rollouts", 8, "--seed", 3
    assert json.loads(output_of(capsys, *arguments, "--jobs", 2, "--json")) == expected.to_dict()
    assert f"scores {expected.score:.3f} (95% interval {expected.low:.3f}" in output_of(capsys, *arguments)
    assert shown == [(8, 10), (10, 10)]
