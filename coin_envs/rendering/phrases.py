"""What the games' words share: who is spoken of, and how a game's start and end are told."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..core.position import Position

Event = dict[str, Any]
"""JSON values: `type`, `text`, and the event's own parts."""


@dataclass(frozen=True)
class Voice:
    """Speaks of one seat to a listener.

    Args:
        actor: The seat that is spoken of.
        listener: The seat that is spoken to. None is an onlooker who sees everything.
    """

    actor: int
    listener: int | None

    @property
    def is_private(self) -> bool:
        """Whether the listener sees what only the actor sees."""
        return self.listener in (None, self.actor)

    @property
    def whose(self) -> str:
        """ "your", "the opponent's" or, to an onlooker, such as "seat 0's"."""
        if self.listener is None:
            return f"seat {self.actor}'s"
        return "your" if self.actor == self.listener else "the opponent's"

    def verb(self, verb: str) -> str:
        """Make a verb agree with the actor.

        Args:
            verb: In its plain form.

        Returns:
            Such as "roll" or "rolls".
        """
        return verb if self.actor == self.listener else f"{verb}s"

    def does(self, verb: str) -> str:
        """Put the actor before a verb.

        Args:
            verb: In its plain form.

        Returns:
            Such as "you roll" or "the opponent rolls".
        """
        subject = "you" if self.actor == self.listener else self.whose.removesuffix("'s")
        return f"{subject} {self.verb(verb)}"

    def event(self, type: str, text: str, **parts: Any) -> Event:
        """Make an event of the actor's.

        Args:
            type: The kind of event.
            text: The words, with no full stop.
            parts: Its other fields, as JSON values.

        Returns:
            The event. Its `own` says whether the listener acted; an onlooker counts as seat 0.
        """
        return {"type": type, "own": self.actor == (self.listener or 0), **parts, "text": sentence(text)}


def sentence(text: str) -> str:
    """Make words a sentence.

    Args:
        text: The words, with no full stop.

    Returns:
        The words, with a capital and a full stop.
    """
    return f"{text[0].upper()}{text[1:]}."


def listed(items: Iterable[str]) -> str:
    """Join words as a list.

    Args:
        items: One or more.

    Returns:
        Such as "A, B and C".
    """
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def first_event(first: int, seat: int | None) -> Event:
    """Tell who starts.

    Args:
        first: The seat that starts.
        seat: The viewer. None is an onlooker who sees everything.

    Returns:
        The event.
    """
    voice = Voice(first, seat)
    return voice.event("first", voice.does("start"))


def ending(position: Position, seat: int | None, own_reason: Callable[[Voice, Voice], str]) -> str:
    """Say why a game ended.

    Args:
        position: A finished game.
        seat: The viewer. None is an onlooker who sees everything.
        own_reason: Words the game's own reasons, given voices for the winner and the loser.

    Returns:
        A sentence.
    """
    if position.winner is None:
        return f"Nobody wins: the limit of {position.game.max_turns} turns is reached."
    winner, loser = Voice(position.winner, seat), Voice(1 - position.winner, seat)
    is_own = position.reason in position.game.own_reasons
    why = own_reason(winner, loser) if is_own else f"{loser.whose} action was illegal"
    return sentence(f"{winner.does('win')}: {why}")


def end_event(position: Position, seat: int | None) -> Event:
    """Tell a game's end.

    Args:
        position: A finished game.
        seat: The viewer. None is an onlooker who sees everything.

    Returns:
        The event. Its `outcome` is the viewer's; an onlooker counts as seat 0.
    """
    outcome = "unfinished" if position.winner is None else "win" if position.winner == (seat or 0) else "loss"
    text = position.game.text.ending(position, seat)
    return {"type": "end", "outcome": outcome, "reason": position.reason, "text": text}
