"""The docs' figures come from far more games; these bounds hold their claims in place."""

import runpy
from pathlib import Path

import pytest

import coin_envs
from coin_envs.agents.loading import shipped_file
from coin_envs.registry import SOLVABLE_ID

TACTICAL_IDS = [id for id in coin_envs.IDS if id.startswith("Tactical")]
WAITERS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "waiters.py"))


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_each_id_has_its_own_under_2_mb_in_the_default_mode(id):
    origin, names = coin_envs.load_agent("champion", id).origin, coin_envs.describe(id)
    assert (origin.id, origin.options, origin.observation) == (id, names.options, names.mode)
    assert (shipped_file("champion", id)).stat().st_size < 2_000_000


@pytest.mark.parametrize(
    ("id", "games", "least"),
    [("WhichCoin-v0", 100_000, 0.64), *((id, 20_000 if "Fog" in id else 2000, 0.8) for id in TACTICAL_IDS)],
)
def test_it_beats_greedy(id, games, least):
    assert coin_envs.evaluate(id, "champion", "greedy", games).score >= least


def test_the_mini_champion_is_a_tenth_as_exploitable_as_greedy():
    champion, greedy = (coin_envs.exploitability(SOLVABLE_ID, agent) for agent in ("champion", "greedy"))
    assert champion.exploitability <= greedy.exploitability / 10


@pytest.mark.parametrize("id", TACTICAL_IDS)
def test_it_attacks_and_beats_opponents_that_wait(id):
    passive = coin_envs.evaluate(id, "champion", WAITERS["only_ends_its_turn"], games=100)
    line = coin_envs.evaluate(id, "champion", WAITERS["DefensiveLine"](id), games=600)
    assert passive.wins >= 98
    assert line.low > 0.5
    assert line.unfinished <= 60
