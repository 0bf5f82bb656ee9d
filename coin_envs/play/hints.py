"""An adviser's hint, computed only from what the seat to act knows."""

from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.networks.agent import NetworkAgent
from ..agents.networks.bayes import BayesNetwork
from ..agents.recall import replay
from ..core.game_batch import GameBatch
from ..core.position import Position
from ..records.game_record import GameRecord

HINTS_SHOWN = 3
# A move with a lower probability than this is not shown, since the adviser gives even a certain loss a little.
LEAST_CHANCE = 0.01
# The bayes agent drops the least likely arrangements of the coins, so it may give 0 to every slot that is still
# possible. This floor on its probabilities keeps their sum above zero.
_LEAST_READ_ODDS = 1e-9

Odds = dict[str, dict[str, float]]
"""Tables of probabilities, by title."""


def shown_value(adviser: Agent, games: GameBatch, seat: int) -> float | None:
    """Return the adviser's value of a single game, clipped to the range of rewards, or None if it has no values."""
    return float(adviser.values(games, games.rows, seat)[0].clip(-1, 1)) if adviser.has_values else None


def hint(adviser: Agent, record: GameRecord) -> dict[str, Any]:
    """Ask an agent what it would do next. One with a memory remembers the game as if it had been in that seat.

    Returns:
        JSON values: the `agent`'s name; the `actions` that it might take, likeliest first, each with its `action`,
        `label` and `chance` of being chosen; how many of them are `shown`; its `value` from -1 to 1, or None if it has
        none; the game's own `odds`; and `read_odds`, which has those tables of `odds` that the adviser can sharpen by
        reading the opponent's choices.
    """
    position = Position(record.game)
    for _ in replay(adviser, position, record.steps):
        pass
    seat = position.seat
    # The secrets are drawn again from what the seat knows, so the hint can't depend on the true ones.
    games = position.games.copy(position.games.rows, [0], resample=True)
    known = Position.at(games, 0)
    text = record.game.text
    # The value is read first, because asking for the probabilities advances the adviser's memory.
    value = shown_value(adviser, games, seat)
    probabilities = adviser.action_probabilities(games, games.rows, seat, remember=True)[0]
    odds = text.hints(known, seat)
    ranked = sorted(filter(probabilities.__getitem__, known.legal_actions()), key=lambda action: -probabilities[action])
    return {
        "agent": adviser.name,
        "actions": [
            {"action": action, "label": text.action_here(known, action), "chance": float(probabilities[action])}
            for action in ranked
        ],
        "shown": len([action for action in ranked[:HINTS_SHOWN] if probabilities[action] >= LEAST_CHANCE]),
        "value": value,
        "odds": odds,
        "read_odds": _read_odds(adviser, games, seat, odds),
    }


def _read_odds(adviser: Agent, games: GameBatch, seat: int, odds: Odds) -> Odds:
    """Return a `bayes` adviser's probability that each slot holds the seat's target, given the opponent's choices.

    The table has the title and the keys of the first table in `odds`, which ignores those choices.
    `games` must hold the adviser's memory after the seat's present decision. Any other adviser gives no table.
    """
    if not (isinstance(adviser, NetworkAgent) and isinstance(adviser.network, BayesNetwork)):
        return {}
    beliefs = adviser.game.public_beliefs
    title, plain = next(iter(odds.items()))
    memory = games.memory.read(games.records, games.rows, seat, adviser.memory_size)
    # The adviser's odds leave out the two coins that the seat has just looked at, so ruled-out slots are zeroed here.
    weights = np.maximum(beliefs.read_odds(memory)[0, 0], _LEAST_READ_ODDS) * (np.array(list(plain.values())) > 0)
    return {title: dict(zip(plain, (weights / weights.sum()).tolist(), strict=True))}
