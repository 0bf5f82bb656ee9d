"""Describes the Tactical Game's actions, events and rules in words. This module implements `GameText`.

A `seat` is the viewer. None is an onlooker who sees everything, in seat 0's frame.
"""

from typing import Any, cast

import numpy as np

from ...core.position import Position
from ...core.status import DIE, FIRST
from ...rendering import phrases
from ...rendering.phrases import Event, Voice, listed
from .board import TacticalBase, reach
from .layouts import COINS, STRIDE
from .state import (
    DIME,
    END_TURN,
    FIRST_ATTACK,
    FIRST_MOVE,
    FIRST_PUSH,
    KINDS,
    MAX_ATTACKS,
    NICKEL,
    NONE,
    OFFSET_COUNT,
    OFFSETS,
    SIGHT,
)

FILES = "abcdefgh"

Square = list[int]
"""Rank and file, in the viewer's frame."""

_PLURALS = ("pennies", "nickels", "dimes")


def game_of(position: Position) -> TacticalBase:
    """Return the position's game, with its own type."""
    return cast(TacticalBase, position.game)


def coin_name(coin: int) -> str:
    """Return the name of coin 0 to 5, such as "penny 0"."""
    return f"{KINDS[coin // 2]} {coin}"


def square_name(square: Square) -> str:
    """Return a square's name, such as "a1"."""
    return f"{FILES[square[1]]}{square[0] + 1}"


def is_setting_up(position: Position) -> bool:
    """Return whether some of the twelve coins are still to be placed."""
    return bool(position.state["placed"] < 2 * COINS)


def square_seen(position: Position, owner: int, coin: int, seat: int | None) -> Square | None:
    """Return the square on which `seat` sees one of `owner`'s coins, or None if it is off the board or hidden."""
    record = position.state["coins"][owner, coin]
    square = int(record["square"])
    if square == NONE or not (seat in (None, owner) or record["visible"]):
        return None
    return list(divmod(square if owner == (seat or 0) else int(position.game.rules["last_square"][0]) - square, STRIDE))


def turned_for(position: Position, square: Square, owner: int, seat: int | None) -> Square:
    """Convert a square from `owner`'s frame to that of the viewer `seat`."""
    return square if owner == (seat or 0) else [game_of(position).size - 1 - part for part in square]


def holds_centre(position: Position, owner: int, seat: int | None) -> bool:
    """Return whether `seat` sees `owner` in control of the centre. Coins that are hidden in fog don't count."""
    centre = int(position.game.rules["centre"][0])

    def is_there(player: int) -> bool:
        squares = (square_seen(position, player, coin, seat) for coin in range(COINS))
        return any(centre >> (square[0] * STRIDE + square[1]) & 1 for square in squares if square)

    return is_there(owner) and not (position.game.options["centre"] == "contested" and is_there(1 - owner))


def action_parts(game: TacticalBase, action: int) -> dict[str, Any]:
    """Return an action's `type` and its parameters, as JSON values."""
    if action < FIRST_MOVE:
        return {"type": "place", "file": action}
    if action < FIRST_ATTACK:
        coin, offset = divmod(action - FIRST_MOVE, OFFSET_COUNT)
        return {"type": "move", "coin": coin, "offset": list(OFFSETS[offset])}
    if action < END_TURN:
        coin, target = divmod(action - (FIRST_ATTACK if action < FIRST_PUSH else FIRST_PUSH), COINS)
        return {"type": "attack" if action < FIRST_PUSH else "push", "coin": coin, "target": target}
    return {"type": "end_turn"}


def action_words(game: TacticalBase, action: int) -> str:
    """Return a lower-case name for an action, which doesn't depend on the position."""
    parts = action_parts(game, action)
    if parts["type"] == "place":
        return f"place on file {FILES[parts['file']]}"
    if parts["type"] == "move":
        ways = zip(parts["offset"], (("back", "forward"), ("left", "right")), strict=True)
        return f"move {coin_name(parts['coin'])} " + " ".join(f"{way[by > 0]} {abs(by)}" for by, way in ways if by)
    if parts["type"] == "end_turn":
        return "end turn"
    return f"{parts['type']} {coin_name(parts['target'])} with {coin_name(parts['coin'])}"


def destination(position: Position, action: int) -> Square:
    """Return the square that a legal placement, move or attack aims at, in the frame of the seat to act."""
    parts = action_parts(game_of(position), action)
    seat = position.seat
    if parts["type"] == "place":
        return [0, parts["file"]]
    owner, coin = (seat, parts["coin"]) if parts["type"] == "move" else (1 - seat, parts["target"])
    square = square_seen(position, owner, coin, seat)
    assert square is not None
    return [at + by for at, by in zip(square, parts.get("offset", (0, 0)), strict=True)]


def action_here(position: Position, action: int) -> str:
    """Return a lower-case name for a legal action, which names the destination square of a placement or move."""
    return action_seen(position, action, position.seat)


def action_seen(position: Position, action: int, seat: int | None) -> str:
    """Name a legal action as `action_here` does, but with its square in the frame of the viewer `seat`."""
    parts = action_parts(game_of(position), action)
    if parts["type"] not in ("place", "move"):
        return action_words(game_of(position), action)
    square = square_name(turned_for(position, destination(position, action), position.seat, seat))
    if parts["type"] == "place":
        return f"place {coin_name(int(position.state['placed']) % COINS)} on {square}"
    return f"move {coin_name(parts['coin'])} to {square}"


def prompt(position: Position) -> str:
    """Return the text that asks the seat to act for its decision. It reveals nothing hidden from that seat."""
    if is_setting_up(position):
        return f"Place {coin_name(int(position.state['placed']) % COINS)} on your back row."
    # To keep the prompt short, a coin's second action takes the place of the general advice.
    again = _second_actions(position)
    if _can_win_by_centre(position):
        return "You hold the centre: end your turn still holding it, and you win."
    if threat := _threat(position):
        warning, remedy = threat
        return f"{warning} {again or remedy}".strip()
    if position.state["held_centre"]:
        return f"You no longer hold the centre. {again or 'Regain it before this turn ends, and you win.'}"
    return again or "Choose a coin to move or attack with, or end your turn."


def is_urgent(position: Position) -> bool:
    """Return whether the seat to act sees that the opponent could win on its next turn without rolling a die.

    The prompt is then a warning, which the web page highlights.
    """
    return not _can_win_by_centre(position) and _threat(position) is not None


def _can_win_by_centre(position: Position) -> bool:
    return bool(position.state["held_centre"]) and holds_centre(position, position.seat, position.seat)


def _threat(position: Position) -> tuple[str, str] | None:
    """Return a warning and a remedy if the seat to act sees that the opponent can win next turn, or else None."""
    if position.turn + 1 >= position.game.max_turns:
        return None
    runners = _runners(position)
    who = coin_name(runners[0]) if len(runners) == 1 else f"{len(runners)} coins"
    if holds_centre(position, 1 - position.seat, position.seat):
        if runners:
            return f"The opponent holds the centre, and its {who} can reach your back row!", ""
        is_contested = position.game.options["centre"] == "contested"
        remedy = "Enter it, or drive its coins out." if is_contested else "Drive its coins out."
        return "The opponent holds the centre and can win next turn!", remedy
    if runners:
        remedy = f"Block or remove {'it' if len(runners) == 1 else 'them'}."
        return f"The opponent's {who} can reach your back row and win!", remedy
    return None


def _runners(position: Position) -> list[int]:
    """Return the enemy coins that the seat to act sees to be one move from its back row."""
    seat = position.seat
    seen = {(owner, coin): square_seen(position, owner, coin, seat) for owner in (0, 1) for coin in range(COINS)}
    squares = {key: at[0] * STRIDE + at[1] for key, at in seen.items() if at}
    empty = np.uint64(int(position.game.rules["board"][0]) & ~sum(1 << square for square in squares.values()))
    back_row = 2**STRIDE - 1
    return [coin for (owner, coin), at in squares.items() if owner != seat and int(reach(at, empty)) & back_row]


def _second_actions(position: Position) -> str:
    """Return a sentence that names the coins that have attacked in this turn and can act again, or else ""."""
    coins = position.state["coins"][position.seat]
    able = {action_parts(game_of(position), action).get("coin") for action in position.legal_actions()}
    clauses = []
    for kind, full_attacks, words in ((NICKEL, 1, "may still move"), (DIME, MAX_ATTACKS, "may attack again")):
        pair = (2 * kind, 2 * kind + 1)
        if names := [coin_name(coin) for coin in pair if coin in able and coins[coin]["attacks_left"] < full_attacks]:
            clauses.append(f"{listed(names)} {words}")
    return phrases.sentence("your " + ", and ".join(clauses)) if clauses else ""


def events(before: Position, step: int, after: Position, seat: int | None) -> list[Event]:
    """Return the events that `seat` sees when `step`, an action or a chance outcome, leads from `before` to `after`."""
    if is_setting_up(before):
        return _setup_events(before, after, seat)
    status = before.state["status"]
    if before.is_chance and status["chance"] == FIRST:
        return [phrases.first_event(step, seat)]
    voice = Voice((int(status["first"]) + before.turn) % 2, seat)
    parts = action_parts(game_of(before), step)
    seen = []
    if before.is_chance and status["chance"] == DIE:
        seen = [_attack_event(before, before.game.die[step], after, voice), *_sight_events(before, after, seat)]
    elif parts["type"] == "move":
        seen = _move_events(before, parts["coin"], after, voice)
    # The event is the same whether the mover ended its turn or ran out of actions, because in fog the difference would
    # reveal hidden actions.
    for turn in range(before.turn, after.turn - after.done):
        ender = Voice((int(status["first"]) + turn) % 2, seat)
        seen.append(ender.event("end_turn", f"{ender.whose} turn ends"))
    return [*seen, phrases.end_event(after, seat)] if after.done else seen


def _setup_events(before: Position, after: Position, seat: int | None) -> list[Event]:
    owner, coin = divmod(int(before.state["placed"]), COINS)
    voice = Voice(owner, seat)
    seen = []
    if voice.is_private and (square := square_seen(after, owner, coin, seat)):
        text = f"{voice.does('place')} {coin_name(coin)} on {square_name(square)}"
        seen.append(voice.event("place", text, coin=coin, square=square))
    if not is_setting_up(after):
        enemy = Voice(1 - (seat or 0), seat)
        enemies = [square_seen(after, enemy.actor, number, seat) for number in range(COINS)]
        places = [f"{coin_name(number)} on {square_name(square)}" for number, square in enumerate(enemies) if square]
        text = f"All twelve coins stand, with {enemy.whose} {listed(places)}." if places else "All twelve coins stand."
        seen.append({"type": "line_up", "enemies": enemies, "text": text})
    return seen


def _move_events(before: Position, coin: int, after: Position, voice: Voice) -> list[Event]:
    start, end = (square_seen(position, voice.actor, coin, voice.listener) for position in (before, after))
    if start and end:
        way = f"from {square_name(start)} to {square_name(end)}"
    elif start:
        way = f"from {square_name(start)} out of sight"
    elif end:
        way = f"into sight on {square_name(end)}"
    else:
        return []
    moved = voice.event("move", f"{voice.whose} {coin_name(coin)} moves {way}", coin=coin, start=start, end=end)
    return [moved, *_sight_events(before, after, voice.listener)] if voice.is_private else [moved]


def _attack_event(before: Position, roll: int, after: Position, voice: Voice) -> Event:
    # No range is longer than sight, so both seats can see the attacker and the target.
    parts = action_parts(game_of(before), int(before.state["attack"]))
    seat = voice.listener
    victim = 1 - voice.actor
    coin = parts["coin"]
    target = parts["target"]
    aim, now = (square_seen(position, victim, target, seat) for position in (before, after))
    result = "removed" if after.state["coins"][victim, target]["gone"] else "missed" if now == aim else "pushed"
    told = "a miss" if result == "missed" else f"a hit, pushed to {square_name(now)}" if now else "a hit, removed"
    verb = "tries to push" if parts["type"] == "push" else "attacks"
    return voice.event(
        "attack",
        f"{voice.whose} {coin_name(coin)} {verb} {Voice(victim, seat).whose} {coin_name(target)} and rolls {roll}:"
        f" {told}",
        coin=coin,
        target=target,
        start=square_seen(before, voice.actor, coin, seat),
        end=aim,
        push=parts["type"] == "push",
        roll=roll,
        result=result,
        pushed_to=now if result == "pushed" else None,
    )


def _sight_events(before: Position, after: Position, seat: int | None) -> list[Event]:
    """Report the enemy coins that came into or went out of sight because one of the seat's own moved or was removed."""
    if seat is None or not game_of(before).fog:
        return []
    enemy = Voice(1 - seat, seat)
    seen = []
    for coin in range(COINS):
        was, now = (square_seen(position, enemy.actor, coin, seat) for position in (before, after))
        name = f"{enemy.whose} {coin_name(coin)}"
        if now and not was:
            seen.append(enemy.event("sighted", f"you sight {name} on {square_name(now)}", coin=coin, square=now))
        elif was and not now and not after.state["coins"][enemy.actor, coin]["gone"]:
            text = f"you lose sight of {name} on {square_name(was)}"
            seen.append(enemy.event("lost_sight", text, coin=coin, square=was))
    return seen


def ending(position: Position, seat: int | None) -> str:
    """Return a sentence that tells `seat` who won a finished game, and why."""

    def reason(winner: Voice, loser: Voice) -> str:
        if position.reason == "far_row":
            ranks = position.state["coins"]["square"][winner.actor] // STRIDE
            return f"{winner.whose} {coin_name(int(ranks.argmax()))} reached the far row"
        if position.reason == "centre":
            return f"{winner.whose} coins controlled the centre at the start and the end of a turn"
        pairs_gone = position.state["coins"]["gone"][loser.actor].reshape(-1, 2).all(axis=1)
        return f"both of {loser.whose} {_PLURALS[pairs_gone.argmax()]} are gone"

    return phrases.ending(position, seat, reason)


def hints(position: Position, seat: int) -> dict[str, dict[str, float]]:
    """Return no tables, since the picture already shows this game's hit probabilities."""
    return {}


def summary(game: TacticalBase) -> str:
    """Return a one-line description of the game for the web page's menu."""
    if game.fog:
        return "You see only the enemy coins that are near your own."
    if game.size < STRIDE:
        return "The quick game: a small board, and a fight from the first turn."
    return "Reach the far row, hold the centre, or take a pair of coins."


def rules(game: TacticalBase) -> list[str]:
    """Return short paragraphs that explain the rules and the picture to a player."""
    fog = (
        "A faded coin in the fog is where you last saw it, unless you have seen that square without it since. Its"
        " clock says how many turns ago, counting both players' turns. The fog lifts when the game ends."
    )
    return [
        *_rules_alone(game),
        "To push, choose the penny and press its Push button; an arrow shows where the coin would go.",
        *[fog] * game.fog,
    ]


def written_rules(game: TacticalBase) -> list[str]:
    """Return short paragraphs that explain the rules and the picture's text."""
    return [
        *_rules_alone(game),
        f"The board has {game.size} by {game.size} squares, named from your side: row 1 is your back row, and row"
        f" {game.size} is your far row. Forward is towards row {game.size}, and left is towards file a.",
        "Coins 0 and 1 are pennies, 2 and 3 nickels, and 4 and 5 dimes. On the board, P0 is your penny 0, and d4 is the"
        " opponent's dime 4. An attack or a push names the opponent's coin first, and then yours.",
    ]


def _rules_alone(game: TacticalBase) -> list[str]:
    ranges = listed(f"{kind} {longest}" for kind, longest in zip(KINDS, game.options["ranges"], strict=True))
    control = "a coin of yours there and no enemy" if game.options["centre"] == "contested" else "a coin of yours there"
    placing = "you place in secret" if game.options["setup"] == "choose" else "start at random"
    return [
        "Win by reaching the far row; by removing both enemy coins of one kind; or by controlling the four centre"
        f" squares ({control}) at both the start and the end of your turn.",
        f"You have two pennies (1¢), two nickels (5¢) and two dimes (10¢), which {placing} on your back row.",
        "In your turn each coin may move or attack, once, in any order. A move is one or two king's steps over empty"
        " squares.",
        "An attack rolls a six-sided die. It hits on 3 or more from the next square, and on 5 or more from farther."
        f" Nothing blocks it. Ranges, in king's steps: {ranges}.",
        "A hit removes the coin. A nickel may still move after it attacks, and a dime may attack twice.",
        "A penny may push a coin next to it instead, on the same roll. A hit then moves that coin one square straight"
        " away from the penny, and that square must be empty. A coin pushed onto its far row wins for its owner.",
        *[f"You see only enemy coins within {SIGHT} squares of one of yours."] * game.fog,
        f"After {game.max_turns} turns in all, the game stops with no winner.",
    ]
