"""The docs' figures come from far more games; these bounds hold their claims in place."""

import runpy
from pathlib import Path

import pytest

import coin_envs
from coin_envs.agents.loading import shipped_file
from coin_training.settings.agents import architecture_of
from coin_training.settings.config import load_config

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
WAITERS = runpy.run_path(str(BENCHMARKS / "waiters.py"))
CALIBRATION = runpy.run_path(str(BENCHMARKS / "calibration.py"))
RECIPES = {"WhichCoin-v0": "which-coin-grandmaster", "WhichCoinMini-v0": "which-coin-mini-grandmaster"}
LEAST_SCORES = {"TacticalGame-v0": (0.72, 0.93), "TacticalGame6x6-v0": (0.77, 0.92), "TacticalGameFog-v0": (0.71, 0.89)}
"""Against `champion`, and against `greedy`. The lower end of a score's interval must reach them."""


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_each_id_has_its_own_under_2_mb_with_its_presets_network(id):
    agent, config = coin_envs.load_agent("grandmaster", id), load_config(RECIPES.get(id, id))
    assert (agent.origin.id, agent.origin.options) == (id, coin_envs.describe(id).options)
    assert architecture_of(agent) == config.model_dump(include={"network", "layers", "activation", "observation"})
    assert shipped_file("grandmaster", id).stat().st_size < 2_000_000


@pytest.mark.parametrize("id", LEAST_SCORES)
def test_a_tactical_one_beats_the_yardsticks_and_a_defensive_line_and_finishes_its_games(id):
    champion = coin_envs.evaluate(id, "grandmaster", "champion", games=1000)
    greedy = coin_envs.evaluate(id, "grandmaster", "greedy", games=4000)
    assert champion.low > LEAST_SCORES[id][0] and greedy.low > LEAST_SCORES[id][1]
    assert coin_envs.evaluate(id, "grandmaster", WAITERS["DefensiveLine"](id), games=80).low > 0.5
    assert coin_envs.evaluate(id, "grandmaster", "grandmaster", games=200).unfinished < 10


def test_which_coins_beats_the_champion():
    assert coin_envs.evaluate("WhichCoin-v0", "grandmaster", "champion", games=30_000).low > 0.5


@pytest.mark.parametrize("id", LEAST_SCORES)
def test_a_tactical_ones_values_are_winning_chances_from_the_opening_on(id):
    games, chances, scores = CALIBRATION["self_play"](id, "grandmaster", 600, seed=0)
    assert abs(chances[: games.max() + 1].mean() - 0.5) < 0.04
    for chosen in (chances < 0.3, (chances >= 0.3) & (chances < 0.7), chances >= 0.7):
        assert abs((scores - chances)[chosen].mean()) < 0.04
