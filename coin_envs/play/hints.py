"""An adviser's hint, made from nothing but what the seat to act knows."""

from typing import Any

from ..agents.agent import Agent
from ..agents.recall import replayed
from ..core.position import Position
from ..records.game_record import GameRecord
from ..rendering.advice import Mark, draw_marks
from ..rendering.shapes import to_json

HINTS_MARKED = 3


def hint(adviser: Agent, record: GameRecord) -> dict[str, Any]:
    """Ask an agent what it would do. One with a memory remembers the game as if it had been in that seat.

    Args:
        adviser: An agent that gives probabilities.
        record: The game so far, with a seat to act.

    Returns:
        JSON values: the `agent`'s name; the `actions` that it might take, likeliest first, each with its `action`,
        `label` and `chance` of being chosen; `marks` that show the first few on the board; its `value` from -1 to 1,
        or None if it has none; and the game's own `odds`.
    """
    recalled = replayed(adviser, record.game, record.steps)
    # With the secrets drawn again, there is no true one for the hint to depend on.
    games, seat = recalled.games.copy(recalled.games.rows, [0], resample=True), recalled.seat
    known, text = Position.at(games, 0), record.game.text
    probabilities = adviser.action_probabilities(games, games.rows, seat)[0]
    values = adviser.values(games, games.rows, seat)
    ranked = sorted(filter(probabilities.__getitem__, known.legal_actions()), key=lambda action: -probabilities[action])
    marks = [Mark(action, str(rank)) for rank, action in enumerate(ranked[:HINTS_MARKED], 1)]
    return {
        "agent": adviser.name,
        "actions": [
            {"action": action, "label": text.action_here(known, action), "chance": float(probabilities[action])}
            for action in ranked
        ],
        "marks": to_json(draw_marks(known, seat, marks)),
        "value": None if values is None else min(max(float(values[0]), -1.0), 1.0),
        "odds": text.hints(known, seat),
    }
