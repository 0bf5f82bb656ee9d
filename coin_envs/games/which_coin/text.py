"""Describes Which Coin's actions, events and rules in words. A `seat` of None is an onlooker who sees everything.

This module implements the `GameText` protocol.
"""

from typing import Any, cast

from ...core.position import Position
from ...core.status import DIE, FIRST
from ...rendering import phrases
from ...rendering.phrases import Event, Voice, listed
from .board import MINI, WhichCoinBase
from .state import COINS, NONE, NULL

SLOTS = "ABCDEF"
VALUES = ("null", "ace", "2", "3", "4", "5")
ACE = VALUES.index("ace")

_ODDS_TITLE = "Where your coin is"
_ACTION_WORDS = {
    "move": "move to space {space}",
    "land": "land on {0}",
    "pick": "pick {0} and {1}",
    "put_back": "put back",
    "swap": "swap",
}


def game_of(position: Position) -> WhichCoinBase:
    """Return the position's game, with its own type."""
    return cast(WhichCoinBase, position.game)


def slots_shown(game: WhichCoinBase, action: int) -> list[int]:
    """Return the slots, at most two, whose coins a move, landing or pick shows to the mover."""
    return [slot for slot in game.rules["shows"][0, action].tolist() if slot != NONE]


def action_parts(game: WhichCoinBase, action: int) -> dict[str, Any]:
    """Return an action's `type` and its parameters, as JSON values."""
    if action < len(game.board.spaces):
        return {"type": "move", "space": action}
    if action < game.first_pair:
        return {"type": "land", "slot": slots_shown(game, action)[0]}
    if action < game.put_back:
        return {"type": "pick", "slots": slots_shown(game, action)}
    return {"type": "put_back" if action == game.put_back else "swap"}


def action_words(game: WhichCoinBase, action: int) -> str:
    """Return a lower-case name for an action, which doesn't depend on the position."""
    parts = action_parts(game, action)
    slots = slots_shown(game, action) if action < game.put_back else []
    return _ACTION_WORDS[parts["type"]].format(*(SLOTS[slot] for slot in slots), **parts)


def action_here(position: Position, action: int) -> str:
    """Return a lower-case name for a legal action. In this game it is the same in every position."""
    return action_words(game_of(position), action)


def prompt(position: Position) -> str:
    """Return the text that asks the seat to act for its decision. It reveals nothing hidden from that seat."""
    roll = int(position.state["roll"])
    if position.state["holding"] != NONE:
        return "Put the two coins back, or swap them in secret."
    if roll == NULL:
        return "A null: pick two coins to look at."
    return f"Move the pawn exactly {roll} step{'s' * (roll > 1)}."


def landing_warning(position: Position, slot: int) -> str:
    """Return the warning shown before landing on `slot`. It reveals nothing hidden from the seat to act."""
    seat = position.seat
    target = VALUES[position.state["targets"][seat]]
    odds = hints(position, seat)[_ODDS_TITLE][SLOTS[slot]]
    return f"This ends the game. You win if {SLOTS[slot]} is the {target}, and else lose. Your odds: {odds:.0%}."


def events(before: Position, step: int, after: Position, seat: int | None) -> list[Event]:
    """Return the events that `seat` sees when `step`, an action or a chance outcome, leads from `before` to `after`."""
    seen = _chance_events(before, step, after, seat) if before.is_chance else [_action_event(before, step, seat)]
    return [*seen, phrases.end_event(after, seat)] if after.done else seen


def _chance_events(before: Position, outcome: int, after: Position, seat: int | None) -> list[Event]:
    kind = before.state["status"]["chance"]
    if kind == DIE:
        voice = Voice(after.seat, seat)
        face = f"{'an' if outcome == ACE else 'a'} {VALUES[outcome]}"
        return [voice.event("roll", f"{voice.does('roll')} {face}", roll=outcome)]
    if kind == FIRST:
        return [phrases.first_event(outcome, seat)]
    if kind != COINS:
        return []  # The `deal` event announces the targets, because Mini has no chance event for them.
    near = seat or 0
    targets = after.state["targets"].tolist()
    text = listed(f"{Voice(owner, seat).whose} target is the {VALUES[targets[owner]]}" for owner in (near, 1 - near))
    parts = {"own_target": targets[near], "opponent_target": targets[1 - near]}
    return [{"type": "deal", **parts, "text": phrases.sentence(text)}]


def _action_event(before: Position, action: int, seat: int | None) -> Event:
    game = game_of(before)
    voice = Voice(before.seat, seat)
    kind = action_parts(game, action)["type"]
    slots = slots_shown(game, action if action < game.put_back else int(before.state["holding"]))
    names = listed(SLOTS[slot] for slot in slots) if slots else ""
    if action >= game.put_back:
        swapped = kind == "swap" if voice.is_private else None
        text = f"{voice.does('swap')} {names}" if swapped else f"{voice.does('put')} {names} back"
        return voice.event("replace", text + ", swapped or not" * (swapped is None), slots=slots, swapped=swapped)

    values = before.state["coins"][slots].tolist() if voice.is_private or kind == "land" else None
    found = f": {listed(f'the {VALUES[value]}' for value in values)}" if values else ""
    if kind == "pick":
        return voice.event(kind, f"{voice.does('pick')} up {names}{found}", slots=slots, values=values)
    parts = {"slot": slots[0] if slots else None, "value": values[0] if values else None}
    if kind == "land":
        return voice.event(kind, f"{voice.does('land')} on {names}{found}", **parts)
    look = f" and {voice.verb('look')} at {names}{found}" if slots else ""
    return voice.event(kind, f"{voice.does('move')} to space {action}{look}", space=action, **parts)


def ending(position: Position, seat: int | None) -> str:
    """Return a sentence that tells `seat` who won a finished game, and why."""

    def reason(winner: Voice, loser: Voice) -> str:
        lander = winner if position.reason == "own_coin" else loser
        (slot,) = slots_shown(game_of(position), int(position.state["turns"][position.turn - 1]["action"]))
        who, whose = ("you", "your") if lander.actor == seat else (lander.whose.removesuffix("'s"), "its")
        verdict = "is" if lander is winner else "is not"
        value = VALUES[position.state["coins"][slot]]
        return f"{who} landed on {SLOTS[slot]}, the {value}, which {verdict} {whose} target"

    return phrases.ending(position, seat, reason)


def hints(position: Position, seat: int) -> dict[str, dict[str, float]]:
    """Return one titled table: the probability, as far as `seat` knows, that each slot holds its target."""
    slots = SLOTS[: len(game_of(position).board.slots)]
    odds = position.state["knowledge"][seat]["odds"][seat].tolist()
    return {_ODDS_TITLE: dict(zip(slots, odds, strict=False))}


def summary(game: WhichCoinBase) -> str:
    """Return a one-line description of the game for the web page's menu."""
    if game.standard_board is MINI:
        return "Three coins and a few turns: small enough to solve exactly."
    return "Peek, swap in secret, and be the first to land on your coin."


def rules(game: WhichCoinBase) -> list[str]:
    """Return short paragraphs that explain the rules and the picture to a player."""
    return [
        *_rules_alone(game),
        "The ace is drawn as a spiral, and a red ring marks the coins that you can land on.",
        "The board remembers for you: a coin that you can be sure of, by sight or by elimination, is drawn face up."
        " One that may have been swapped with a coin you know has a question mark, beside the one or two likeliest of"
        " the values you know. An eye marks a coin that your opponent has seen since you last picked it up.",
    ]


def written_rules(game: WhichCoinBase) -> list[str]:
    """Return short paragraphs that explain the rules and the picture's text."""
    neighbours = [
        f"space {number} beside {SLOTS[slot]}"
        for number, space in enumerate(game.board.spaces)
        for slot in game.board.slots_beside(space)
    ]
    return [
        *_rules_alone(game),
        "On the map, numbers are spaces, letters are coins, and o is the hole where the pawn starts. These spaces lie"
        f" beside a coin: {listed(neighbours)}.",
        "The list of coins gives each value that you can be sure of. Any other coin has a question mark, after the"
        " likeliest of the values that you have seen, if it may be one of them.",
    ]


def _rules_alone(game: WhichCoinBase) -> list[str]:
    coins = len(game.board.slots)
    rolls = "an ace" if len(game.die) == 2 else f"an ace to {game.die[-1]}"
    return [
        f"The {coins} coins lie shuffled and face down around the board. Each player has a target value, which both"
        " know, and wins by landing the shared pawn on that coin. Landing on any other coin loses.",
        f"The coins have the values {listed(VALUES[:coins])}, one each. Each turn starts with a roll of a die that has"
        f" the faces {listed(VALUES[face] for face in game.die)}. The ace counts as 1, and the null is 0.",
        f"On a roll of {rolls}, move the pawn exactly that many steps along rows and columns. It may turn and"
        " retrace its steps, but never cross a coin or go back into the hole. Its last step may land on a coin,"
        " which ends the game.",
        "If the pawn ends beside a coin, you see its value and your opponent does not.",
        "On a null the pawn stays. Pick two coins, see both, and put them back or swap them. Your opponent sees"
        " which two, but not their values or whether you swapped.",
        f"After {game.max_turns} turns in all, the game stops with no winner.",
    ]
