"""Which Coin in words. A `seat` of None is an onlooker who sees everything."""

from typing import Any, cast

from ...core.position import Position
from ...core.status import DIE, FIRST
from ...rendering import phrases
from ...rendering.phrases import Event, Voice, listed
from .board import MINI
from .game import WhichCoin
from .state import COINS, NONE, NULL

SLOTS = "ABCDEF"
VALUES = ("null", "ace", "2", "3", "4", "5")

_ACTION_WORDS = {
    "move": "move to space {space}",
    "land": "land on {0}",
    "pick": "pick {0} and {1}",
    "put_back": "put back",
    "swap": "swap",
}


def game_of(position: Position) -> WhichCoin:
    return cast(WhichCoin, position.game)


def slots_shown(game: WhichCoin, action: int) -> list[int]:
    """The slots whose coins a move, landing or pick shows to the mover."""
    return [slot for slot in game.rules["shows"][0, action].tolist() if slot != NONE]


def action_parts(game: WhichCoin, action: int) -> dict[str, Any]:
    if action < len(game.board.spaces):
        return {"type": "move", "space": action}
    if action < game.first_pair:
        return {"type": "land", "slot": slots_shown(game, action)[0]}
    if action < game.put_back:
        return {"type": "pick", "slots": slots_shown(game, action)}
    return {"type": "put_back" if action == game.put_back else "swap"}


def action_words(game: WhichCoin, action: int) -> str:
    parts = action_parts(game, action)
    slots = slots_shown(game, action) if action < game.put_back else []
    return _ACTION_WORDS[parts["type"]].format(*(SLOTS[slot] for slot in slots), **parts)


def action_here(position: Position, action: int) -> str:
    """A legal action as its seat would say it at the table."""
    return action_words(game_of(position), action)


def prompt(position: Position) -> str:
    """What the seat to act is asked to do."""
    roll = int(position.state["roll"])
    if position.state["holding"] != NONE:
        return "Put the two coins back, or swap them in secret."
    if roll == NULL:
        return "A null: pick two coins to look at."
    return f"Move the pawn exactly {roll} step{'s' * (roll > 1)}."


def events(before: Position, step: int, after: Position, seat: int | None) -> list[Event]:
    """What a seat saw of one step."""
    seen = _chance_events(before, step, after, seat) if before.is_chance else [_action_event(before, step, seat)]
    return [*seen, phrases.end_event(after, seat)] if after.done else seen


def _chance_events(before: Position, outcome: int, after: Position, seat: int | None) -> list[Event]:
    kind = before.state["status"]["chance"]
    if kind == DIE:
        voice = Voice(after.seat, seat)
        face = f"{'an' if outcome == 1 else 'a'} {VALUES[outcome]}"
        return [voice.event("roll", f"{voice.does('roll')} {face}", roll=outcome)]
    if kind == FIRST:
        return [phrases.first_event(outcome, seat)]
    if kind != COINS:
        return []  # The targets are told with the deal, since the Mini game doesn't draw them
    near = seat or 0
    targets = after.state["targets"].tolist()
    text = listed(f"{Voice(owner, seat).whose} target is the {VALUES[targets[owner]]}" for owner in (near, 1 - near))
    parts = {"own_target": targets[near], "opponent_target": targets[1 - near]}
    return [{"type": "deal", **parts, "text": phrases.sentence(text)}]


def _action_event(before: Position, action: int, seat: int | None) -> Event:
    game, voice = game_of(before), Voice(before.seat, seat)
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
    def reason(winner: Voice, loser: Voice) -> str:
        if position.reason == "own_coin":
            return "the pawn landed on the right coin"
        return f"{loser.whose} move landed on the wrong coin"

    return phrases.ending(position, seat, reason)


def hints(position: Position, seat: int) -> dict[str, dict[str, float]]:
    """GameBatch of chances, by title, from the seat's own knowledge."""
    slots = SLOTS[: len(game_of(position).board.slots)]
    odds = position.state["knowledge"][seat]["odds"][seat].tolist()
    return {"Where your coin is": dict(zip(slots, odds, strict=False))}


def summary(game: WhichCoin) -> str:
    if game.standard_board is MINI:
        return "Three coins and a few turns: small enough to solve exactly."
    return "Peek, swap in secret, and be the first to land on your coin."


def rules(game: WhichCoin) -> list[str]:
    rolls = "an ace" if len(game.die) == 2 else "an ace (1) to 5"
    return [
        f"The {len(game.board.slots)} coins lie face down around the board. Each player has a target value, and wins by"
        " landing the shared pawn on that coin. Landing on any other coin loses.",
        f"On a roll of {rolls}, move the pawn exactly that many steps along rows and columns. It may turn and"
        " retrace its steps, but never cross a coin or go back into the hole.",
        "If the pawn ends beside a coin, you see its value and your opponent does not.",
        "On a null the pawn stays. Pick two coins, see both, and put them back or swap them. Your opponent sees"
        " which two, but not their values or whether you swapped.",
        f"After {game.max_turns} turns in all, the game stops with no winner.",
        "The board remembers for you: a coin that you are sure of is drawn face up, and a question mark tags one"
        " that may have been swapped. An eye marks a coin that your opponent has seen since you last picked it up.",
    ]
