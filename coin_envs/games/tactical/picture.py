"""Draws the Tactical Game in the viewer's frame, as shapes or as text. A `seat` of None shows everything.

This module implements the `GamePicture` protocol.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from ...core.position import Position
from ...rendering import widgets
from ...rendering.narration import NarratedPosition
from ...rendering.phrases import Event
from ...rendering.shapes import Box, Control, Disc, Drawing, Piece, Point, Shape, Text
from ...rendering.widgets import GOLD, INK, IVORY, LEGAL, MIDDLE, MUTED, PLATE_YS, SHADOW, SIDES, arrow, square, tag
from . import text as wording
from .layouts import COINS, STRIDE
from .state import DIME, KINDS, NONE
from .text import FILES, Square, coin_name, game_of, square_seen

_BOARD = 528
_SQUARES = ("#d9bd8d", "#f0dfb9")
_CENTRE = ("#dfa83e", "#f3c85f")
_FOG = ("#66747a", "#727f85")
_FRAME = "#5a3a22"
_TARGET = "#8f1408"
_PUSH = "#c2570c"
# The colours of the rim and the face, for each kind of coin.
_METALS = (("#8a4a22", "#dd9257"), ("#6d737a", "#c3c8cc"), ("#7f8890", "#f6f8fa"))
_RADII = (0.76, 0.86, 0.68)  # As with real coins, the nickel is the largest and the dime the smallest.
_WORTHS = ("1¢", "5¢", "10¢")
# `_PIPS` lists groups of pips, as x + yj from a die's centre, and `_PIPS_BY_ROLL` the groups on each face.
_PIPS = ((0,), (-1 - 1j, 1 + 1j), (-1 + 1j, 1 - 1j), (-1, 1))
_PIPS_BY_ROLL = {1: (0,), 2: (1,), 3: (0, 1), 4: (1, 2), 5: (0, 1, 2), 6: (1, 2, 3)}


def _centre(position: Position, at: Square) -> Point:
    size = game_of(position).size
    return MIDDLE[0] + _BOARD * ((at[1] + 0.5) / size - 0.5), MIDDLE[1] - _BOARD * ((at[0] + 0.5) / size - 0.5)


def _holds(squares: int, rank: int, file: int) -> bool:
    return bool(int(squares) >> (rank * STRIDE + file) & 1)


def _sees_all(position: Position, seat: int | None) -> bool:
    """Return whether the viewer's picture has no fog. The fog lifts when the game is over, to show how it ended."""
    return seat is None or position.done or not game_of(position).fog


def _square_shown(position: Position, owner: int, coin: int, seat: int | None) -> Square | None:
    if not position.done:
        return square_seen(position, owner, coin, seat)
    at = square_seen(position, owner, coin, owner)
    return at and wording.turned_for(position, at, owner, seat)


def _sight(position: Position, seat: int | None) -> int:
    """Return the squares that are clear of fog for the viewer, as a bitboard."""
    rules = position.game.rules[0]
    if _sees_all(position, seat):
        return int(rules["board"])
    sight = 2**STRIDE - 1 if wording.is_setting_up(position) else 0
    for at in position.state["coins"]["square"][seat].tolist():
        sight |= 0 if at == NONE else int(rules["sight"][at])
    return sight


def _remembered(position: Position, seat: int | None) -> Iterator[tuple[int, Square, int]]:
    """Yield each enemy coin that is out of sight, with the square where it was last seen and how many turns ago."""
    if seat is None or _sees_all(position, seat):
        return
    for coin, record in enumerate(position.state["coins"][1 - seat]):
        if not record["visible"] and record["seen_square"] != NONE:
            yield coin, list(divmod(int(record["seen_square"]), STRIDE)), position.turn - int(record["seen_turn"])


def _known_to_have_left(position: Position, seat: int) -> set[int]:
    """Return the hidden enemy coins that `seat` knows to have left the squares where it last saw them.

    The seat knows this once it has seen such a square without the coin, at this step or at an earlier one.
    """
    noted = position.notes[seat] if isinstance(position, NarratedPosition) and position.notes else set()
    remembered = list(_remembered(position, seat))
    sight = _sight(position, seat) if remembered else 0
    return {coin for coin, at, _ in remembered if coin in noted or _holds(sight, *at)}


def take_notes(position: Position) -> list[set[int]]:
    """Return, for each seat, the hidden enemy coins that it knows to have moved, which get no faded coin in the fog.

    The state doesn't record which squares a seat saw earlier, so the `Narrator` keeps these notes from step to step.
    """
    return [_known_to_have_left(position, seat) for seat in (0, 1)]


def _markers(position: Position, seat: int | None) -> dict[tuple[int, int], tuple[int, int]]:
    """Return, by square, the remembered coin that may still be there and its age in turns."""
    left = set() if seat is None else _known_to_have_left(position, seat)
    oldest_first = sorted(_remembered(position, seat), key=lambda memory: -memory[2])
    # Of two coins that were seen on one square, the earlier must have left, so the later replaces it.
    return {(rank, file): (coin, age) for coin, (rank, file), age in oldest_first if coin not in left}


def _is_spent(position: Position, owner: int, coin: int, seat: int | None) -> bool:
    """Return whether to dim a coin, which the viewer may know to have used up its actions in this turn."""
    record = position.state["coins"][owner, coin]
    is_shown = seat in (None, owner) and widgets.seat_to_play(position) == owner
    return is_shown and not (record["may_move"] or record["attacks_left"])


def _board(position: Position, seat: int | None) -> list[Shape]:
    size = game_of(position).size
    sight = _sight(position, seat)
    centre = position.game.rules["centre"][0]
    shapes: list[Shape] = [square(MIDDLE, widgets.PLAY_AREA, _FRAME, 12)]
    for rank, file in itertools.product(range(size), repeat=2):
        colours = _FOG if not _holds(sight, rank, file) else _CENTRE if _holds(centre, rank, file) else _SQUARES
        shapes.append(square(_centre(position, [rank, file]), _BOARD / size, colours[(rank + file) % 2]))
    shapes.append(square(MIDDLE, 2 * _BOARD / size + 2, "#8a5a12", 2, outline=3))
    holders = [owner for owner in (0, 1) if wording.holds_centre(position, owner, None if position.done else seat)]
    for number, owner in enumerate(holders):
        shapes.append(square(MIDDLE, 2 * _BOARD / size + 8 + 12 * number, SIDES[owner ^ (seat or 0)], 6, outline=6))
    for index in range(size):
        x, y = _centre(position, [index, index])
        shapes.append(Text(x, MIDDLE[1] + _BOARD / 2 + 9, FILES[index], 19, _SQUARES[1]))
        shapes.append(Text(MIDDLE[0] - _BOARD / 2 - 10, y, str(index + 1), 19, _SQUARES[1]))
    return shapes


def _metal(x: float, y: float, coin: int, radius: float) -> list[Shape]:
    kind = coin // 2
    rim, face = _METALS[kind]
    size = radius * _RADII[kind]
    edge = widgets.star(x, y, [size * 1.08, size * 0.92] * 20, rim) if kind == DIME else Disc(x, y, size, rim)
    worth = Text(x, y, _WORTHS[kind], radius * (0.56 if kind == DIME else 0.72), INK)
    return [edge, Disc(x, y, size * 0.88, face), worth]


def _coin(coin: int, side: int, radius: float, veil: str | None) -> tuple[Shape, ...]:
    shapes = [widgets.badge(1, 3, radius, side, SHADOW), widgets.badge(0, 0, radius, side), *_metal(0, 0, coin, radius)]
    shapes += [widgets.badge(0, 0, radius, side, veil)] if veil else []
    return (*shapes, *tag(radius * 0.68, radius * 0.68, str(coin), 21, INK))


def _age(x: float, y: float, turns: int, size: float) -> list[Shape]:
    """Draw a clock icon with a number of turns beside it."""
    width = size * (1.3 + 0.56 * len(str(turns)))
    hand = size * 0.1
    left = x - width / 2
    clock = left + size * 0.58
    return [
        Box(left, y - size * 0.58, width, size * 1.16, IVORY, size * 0.58),
        Disc(clock, y, size * 0.42, INK, outline=hand),
        Box(clock - hand / 2, y - size * 0.26, hand, size * 0.3, INK),
        Box(clock - hand / 2, y - hand / 2, size * 0.26, hand, INK),
        Text(left + size * 1.08, y, str(turns), size, INK, "start"),
    ]


def _last_seen(position: Position, seat: int | None, radius: float) -> Iterator[Shape]:
    """Draw a faded coin where each hidden enemy was last seen."""
    for at, (coin, age) in _markers(position, seat).items():
        shapes = (*_coin(coin, 1, radius * 0.85, _FOG[1] + "99"), *_age(-radius * 0.3, -radius * 0.75, age, 20))
        yield Piece(f"memory {coin}", *_centre(position, list(at)), shapes)


def _coins(position: Position, seat: int | None) -> Iterator[Shape]:
    near = seat or 0
    size = game_of(position).size
    radius = 0.43 * _BOARD / size
    yield from _last_seen(position, seat, radius)
    for owner, coin in itertools.product((0, 1), range(COINS)):
        side = owner ^ near
        if at := _square_shown(position, owner, coin, seat):
            if at[0] == (0 if side else size - 1):  # This coin has won the game, perhaps out of the viewer's sight.
                yield from _glow(_centre(position, at), radius)
            veil = "#20202880" if _is_spent(position, owner, coin, seat) else None
            yield Piece(f"coin {side} {coin}", *_centre(position, at), _coin(coin, side, radius, veil))
        x, y = 400 + 35 * coin, PLATE_YS[side]
        if position.state["coins"][owner, coin]["gone"]:
            yield from (Disc(x, y, 13, "#ffffff30", outline=2), _cross((x, y), 7, MUTED))
        else:
            yield from _metal(x, y, coin, 19)


def _glow(centre: Point, radius: float) -> Iterator[Shape]:
    yield square(centre, radius * 2.3, INK, 6)
    yield widgets.star(*centre, [radius * 1.26, radius * 1.05] * 12, GOLD, turn=1 / 24)


def _cross(centre: Point, size: float, colour: str) -> Shape:
    arm = (0.28, 0.85 + 0.57j, 0.57 + 0.85j)
    corners = (complex(*centre) + size * corner * 1j**quarter for quarter in range(4) for corner in arm)
    return widgets.polygon(corners, colour)


def _trace(position: Position, event: Event) -> list[Shape]:
    """Return the shapes that show a move or an attack. They go under the coins, so as to cover none of their labels."""
    if event["type"] not in ("move", "attack"):
        return []
    cell = _BOARD / game_of(position).size
    side = int(not event["own"])
    ends = [_centre(position, at) for at in (event["start"], event["end"]) if at]
    shapes: list[Shape] = [square(end, cell, SIDES[side] + "48") for end in ends]
    if event["type"] == "move":
        return shapes + ([arrow(ends[0], ends[1], 7, SIDES[side] + "c0", (0, cell * 0.46))] if ends[1:] else [])
    if event["result"] == "removed":
        shapes.append(widgets.star(*ends[1], [cell * 0.42, cell * 0.22] * 9, _TARGET))
    if event["pushed_to"]:
        shapes.append(arrow(ends[1], _centre(position, event["pushed_to"]), 9, _PUSH, (0, cell * 0.42)))
    gap = cell * (0.52 if event["result"] == "missed" else 0.2)  # Only a missed coin is still there.
    return [*shapes, arrow(ends[0], ends[1], 7, INK + "e0", (0, gap)), _roll(event, side)]


def _roll(attack: Event, side: int) -> Piece:
    """Draw an attack's die on the attacker's plate, with the result beside it."""
    pips = (complex(pip) * 11 for group in _PIPS_BY_ROLL[attack["roll"]] for pip in _PIPS[group])
    die = (*widgets.blank_die((0, 0), 44), *(Disc(pip.real, pip.imag - 1, 4.2, INK) for pip in pips))
    said, ink = {"missed": ("miss", INK), "removed": ("hit", _TARGET), "pushed": ("push", _PUSH)}[attack["result"]]
    return Piece(f"die {side} {attack['roll']}", 270, PLATE_YS[side], (*die, *tag(62, 0, said, 22, IVORY, ink)))


def _push(start: Square, aim: Square, spot: Callable[[Square], Point], cell: float) -> tuple[Square, tuple[Shape, ...]]:
    """Return the square that a push would send a coin to, and the shapes that show the push.

    The shapes stay inside that square, which is empty, so that they cover no label.
    """
    behind = [2 * far - near for near, far in zip(start, aim, strict=True)]
    ghost = Disc(*spot(behind), cell * 0.4, _PUSH, outline=4)
    gaps = (math.dist(spot(aim), spot(behind)) - cell * 0.38, -cell * 0.26)
    return behind, (ghost, arrow(spot(aim), spot(behind), 9, _PUSH, gaps))


def controls(position: Position, seat: int | None) -> tuple[Control, ...]:
    """Return a control for each legal action, and a control that selects each coin that can act.

    `seat` is the viewer of the picture: either the seat to act or None.
    """
    game = game_of(position)
    actor = position.seat
    cell = _BOARD / game.size
    controls = []
    ready = {}

    def spot(at: Square) -> Point:
        return _centre(position, wording.turned_for(position, at, actor, seat))

    for action in position.legal_actions():
        parts = wording.action_parts(game, action)
        label = wording.action_here(position, action)
        if parts["type"] == "end_turn":
            controls.append(Control(label, action=action))
            continue
        to = wording.destination(position, action)
        x, y = centre = spot(to)
        area = square(centre, cell)
        dot = (Disc(x, y, cell * 0.15, LEGAL),)
        if parts["type"] == "place":
            controls.append(Control(label, area, dot, action))
            continue
        at = square_seen(position, actor, parts["coin"], actor)
        name = coin_name(parts["coin"])
        assert at is not None
        ready[name] = at
        if parts["type"] == "move":
            controls.append(Control(label, area, dot, action, after=name))
            continue
        distance = max(abs(to[0] - at[0]), abs(to[1] - at[1]))
        odds = f"{game.rules['hit_chances'][0, parts['coin'] // 2, distance]:.0%}"
        if parts["type"] == "attack":
            marks = (square(centre, cell, _TARGET, 8, outline=4), *tag(x, y - cell * 0.4, odds, 20, _TARGET))
            controls.append(Control(f"{label} ({odds})", area, marks, action, after=name))
        else:
            behind, shown = _push(at, to, spot, cell)
            label = f"push {coin_name(parts['target'])} to {wording.square_name(behind)} ({odds})"
            warning = "On a hit, that coin reaches its far row and you lose." if behind[0] == 0 else None
            controls.append(Control(label, None, shown, action, after=name, warning=warning))
    for name, at in ready.items():
        ring = square(spot(at), cell, LEGAL, 6, outline=2)
        controls.append(Control(f"{name} on {wording.square_name(at)}", square(spot(at), cell), (ring,), selects=name))
    return tuple(controls)


def draw(position: Position, seat: int | None, events: Sequence[Event] = ()) -> Drawing:
    """Draw the game as `seat` sees it, with controls if that seat is to act.

    Moves and attacks among `events` are shown by arrows and a die.
    """
    traces = [shape for event in events for shape in _trace(position, event)]
    shapes = (*widgets.background(position, seat), *_board(position, seat), *traces, *_coins(position, seat))
    return Drawing(shapes, controls(position, seat) if position.seat == seat else ())


def text(position: Position, seat: int | None) -> str:
    """Draw the game as `seat` sees it, in lines of text for a terminal."""
    size = game_of(position).size
    near = seat or 0
    sight = _sight(position, seat)
    centre = position.game.rules["centre"][0]
    marks = {
        (rank, file): "~" if not _holds(sight, rank, file) else "+" if _holds(centre, rank, file) else "."
        for rank, file in itertools.product(range(size), repeat=2)
    }
    for place, (coin, _) in _markers(position, seat).items():
        marks[place] = f"{KINDS[coin // 2][0]}{coin}?"
    for owner, coin in itertools.product((0, 1), range(COINS)):
        if at := _square_shown(position, owner, coin, seat):
            mark = f"{KINDS[coin // 2][0]}{coin}" + "*" * _is_spent(position, owner, coin, seat)
            marks[at[0], at[1]] = mark.upper() if owner == near else mark
    lines = [f"{rank + 1}  " + "".join(f"{marks[rank, file]:4}" for file in range(size)) for rank in range(size)][::-1]
    lines += ["   " + "".join(f"{file:4}" for file in FILES[:size]), ""]
    for owner, letters in ((near, "capitals"), (1 - near, "small letters")):
        gone = [coin_name(coin) for coin in range(COINS) if position.state["coins"][owner, coin]["gone"]]
        line = f"{widgets.seat_name(owner, seat)} ({letters}): {widgets.standing(position, owner)}"
        lines.append(f"{line}; gone: {', '.join(gone)}" if gone else line)
    for coin, last_seen, age in _remembered(position, seat):
        when = f"{age} turn{'s' * (age > 1)} ago" if age else "this turn"
        lines.append(f"Last seen: {coin_name(coin)} on {wording.square_name(last_seen)}, {when}")
    lines.append("+ centre, * has acted" + ", ~ fog, ? last seen here" * game_of(position).fog)
    return "\n".join(line.rstrip() for line in lines) + "\n"
