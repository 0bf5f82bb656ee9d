"""Phrases that all games share: how to refer to a seat, and the events for the start and the end of a game."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..core.position import Position

Event = dict[str, Any]
"""Something that a viewer saw happen, as a dict of JSON values: `type`, `text`, and fields that depend on the type."""


@dataclass(frozen=True)
class Voice:
    """Chooses between "you", "the opponent" and "seat 0" when telling a listener about a seat.

    Args:
        actor: The seat that is spoken of.
        listener: The seat that is spoken to. None is an onlooker who sees everything.
    """

    actor: int
    listener: int | None

    @property
    def is_private(self) -> bool:
        """Whether the listener may see the actor's private information."""
        return self.listener in (None, self.actor)

    @property
    def whose(self) -> str:
        """The actor's possessive: "your", "the opponent's" or, for an onlooker, "seat 0's" or "seat 1's"."""
        if self.listener is None:
            return f"seat {self.actor}'s"
        return "your" if self.actor == self.listener else "the opponent's"

    def verb(self, verb: str) -> str:
        """Conjugate a verb for the actor, as in "roll" or "rolls"."""
        return verb if self.actor == self.listener else f"{verb}s"

    def does(self, verb: str) -> str:
        """Return the actor and the conjugated verb, as in "you roll" or "the opponent rolls"."""
        subject = "you" if self.actor == self.listener else self.whose.removesuffix("'s")
        return f"{subject} {self.verb(verb)}"

    def event(self, type: str, text: str, **parts: Any) -> Event:
        """Make an event for something that the actor did. `text` gets its capital and its full stop here.

        The event's `own` field says whether the listener is the actor. An onlooker counts as seat 0.
        """
        return {"type": type, "own": self.actor == (self.listener or 0), **parts, "text": sentence(text)}


def sentence(text: str) -> str:
    """Add a capital and a full stop to `text`."""
    return f"{text[0].upper()}{text[1:]}."


def listed(items: Iterable[str]) -> str:
    """Join one or more items, as in "A, B and C"."""
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def first_event(first: int, seat: int | None) -> Event:
    """Make the event that tells the viewer `seat` that the seat `first` starts."""
    voice = Voice(first, seat)
    return voice.event("first", voice.does("start"))


def ending(position: Position, seat: int | None, own_reason: Callable[[Voice, Voice], str]) -> str:
    """Return a sentence that says who won a finished game, and why.

    Args:
        seat: The viewer. None is an onlooker who sees everything.
        own_reason: Given voices for the winner and the loser, it describes a win for one of the game's `own_reasons`.
    """
    if position.winner is None and position.turn < position.game.max_turns:
        return "Nobody wins."
    if position.winner is None:
        return f"Nobody wins: the limit of {position.game.max_turns} turns is reached."
    winner = Voice(position.winner, seat)
    loser = Voice(1 - position.winner, seat)
    is_own = position.reason in position.game.own_reasons
    why = own_reason(winner, loser) if is_own else f"{loser.whose} action was illegal"
    return sentence(f"{winner.does('win')}: {why}")


def end_event(position: Position, seat: int | None) -> Event:
    """Make the event for a game's end. Its `outcome` is that of the viewer `seat`, or of seat 0 for an onlooker."""
    outcome = "unfinished" if position.winner is None else "win" if position.winner == (seat or 0) else "loss"
    text = position.game.text.ending(position, seat)
    return {"type": "end", "outcome": outcome, "reason": position.reason, "text": text}
