"""What the games' words share: who is spoken of, and how a game's start and end are told."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..core.position import Position

Event = dict[str, Any]
"""JSON values: `type`, `text`, and the event's own parts."""


@dataclass(frozen=True)
class Voice:
    """Speaks of the seat `actor` to the seat `listener`, or with None to an onlooker who sees everything."""

    actor: int
    listener: int | None

    @property
    def is_private(self) -> bool:
        """Whether the listener sees what only the actor sees."""
        return self.listener in (None, self.actor)

    @property
    def whose(self) -> str:
        if self.listener is None:
            return f"seat {self.actor}'s"
        return "your" if self.actor == self.listener else "the opponent's"

    def verb(self, verb: str) -> str:
        return verb if self.actor == self.listener else f"{verb}s"

    def does(self, verb: str) -> str:
        """Such as "you roll" or "the opponent rolls"."""
        subject = "you" if self.actor == self.listener else self.whose.removesuffix("'s")
        return f"{subject} {self.verb(verb)}"

    def event(self, type: str, text: str, **parts: Any) -> Event:
        """An event of the actor's. An onlooker is given `own` as seat 0 would be."""
        return {"type": type, "own": self.actor == (self.listener or 0), **parts, "text": sentence(text)}


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def first_event(first: int, seat: int | None) -> Event:
    voice = Voice(first, seat)
    return voice.event("first", voice.does("start"))


def ending(position: Position, seat: int | None, own_reason: Callable[[Voice, Voice], str]) -> str:
    """Why a game ended. `own_reason` words the game's own reasons, given voices for the winner and the loser."""
    if position.winner is None:
        return f"Nobody wins: the limit of {position.game.max_turns} turns is reached."
    winner, loser = Voice(position.winner, seat), Voice(1 - position.winner, seat)
    is_own = position.reason in position.game.own_reasons
    why = own_reason(winner, loser) if is_own else f"{loser.whose} action was illegal"
    return sentence(f"{winner.does('win')}: {why}")


def end_event(position: Position, seat: int | None) -> Event:
    outcome = "unfinished" if position.winner is None else "win" if position.winner == (seat or 0) else "loss"
    text = position.game.text.ending(position, seat)
    return {"type": "end", "outcome": outcome, "reason": position.reason, "text": text}
