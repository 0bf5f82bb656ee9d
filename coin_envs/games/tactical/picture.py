"""The Tactical Game as shapes and as text, in the viewer's frame; with `seat` None, everything is shown."""

import itertools
from collections.abc import Iterator, Sequence

from ...core.position import Position
from ...rendering import widgets
from ...rendering.phrases import Event
from ...rendering.shapes import Control, Disc, Drawing, Piece, Point, Shape, Text
from ...rendering.widgets import INK, LEGAL, MIDDLE, MUTED, PLATE_YS, SHADOW, SIDES, arrow, square, tag
from . import text as wording
from .layouts import COINS, STRIDE
from .state import DIME, KINDS, NONE
from .text import FILES, Square, coin_name, game_of, square_seen

_BOARD = 528
_SQUARES, _CENTRE, _FOG = ("#d9bd8d", "#f0dfb9"), ("#dfa83e", "#f3c85f"), ("#66747a", "#727f85")
_FRAME, _TARGET = "#5a3a22", "#8f1408"
_METALS = (("#8a4a22", "#dd9257"), ("#6d737a", "#c3c8cc"), ("#7f8890", "#f6f8fa"))  # Rim and face, by kind
_RADII = (0.76, 0.86, 0.68)  # Like the real coins, the nickel is largest and the dime smallest
_WORTHS = ("1¢", "5¢", "10¢")
_PIPS = ((0,), (-1 - 1j, 1 + 1j), (-1 + 1j, 1 - 1j), (-1, 1))
_PIPS_BY_ROLL = {1: (0,), 2: (1,), 3: (0, 1), 4: (1, 2), 5: (0, 1, 2), 6: (1, 2, 3)}


def _centre(position: Position, at: Square) -> Point:
    size = game_of(position).size
    return MIDDLE[0] + _BOARD * ((at[1] + 0.5) / size - 0.5), MIDDLE[1] - _BOARD * ((at[0] + 0.5) / size - 0.5)


def _holds(squares: int, rank: int, file: int) -> bool:
    return bool(int(squares) >> (rank * STRIDE + file) & 1)


def _sight(position: Position, seat: int | None) -> int:
    """The squares that are clear of fog, as bits."""
    rules = position.game.rules[0]
    if seat is None or not game_of(position).fog:
        return int(rules["board"])
    sight = 2**STRIDE - 1 if wording.is_setting_up(position) else 0
    for at in position.state["coins"]["square"][seat].tolist():
        sight |= 0 if at == NONE else int(rules["sight"][at])
    return sight


def _remembered(position: Position, seat: int | None) -> Iterator[tuple[int, Square]]:
    """The enemy coins out of sight, each with the square where it was last seen."""
    for coin, record in enumerate(() if seat is None else position.state["coins"][1 - seat]):
        if not record["visible"] and record["seen_square"] != NONE:
            yield coin, list(divmod(int(record["seen_square"]), STRIDE))


def _is_spent(position: Position, owner: int, coin: int, seat: int | None) -> bool:
    record = position.state["coins"][owner, coin]
    is_shown = seat in (None, owner) and widgets.seat_to_play(position) == owner
    return is_shown and not (record["may_move"] or record["attacks_left"])


def _board(position: Position, seat: int | None) -> list[Shape]:
    size, sight, centre = game_of(position).size, _sight(position, seat), position.game.rules["centre"][0]
    shapes: list[Shape] = [square(MIDDLE, widgets.PLAY_AREA, _FRAME, 12)]
    for rank, file in itertools.product(range(size), repeat=2):
        colours = _FOG if not _holds(sight, rank, file) else _CENTRE if _holds(centre, rank, file) else _SQUARES
        shapes.append(square(_centre(position, [rank, file]), _BOARD / size, colours[(rank + file) % 2]))
    shapes.append(square(MIDDLE, 2 * _BOARD / size + 2, "#8a5a12", 2, outline=3))
    for index in range(size):
        x, y = _centre(position, [index, index])
        shapes.append(Text(x, MIDDLE[1] + _BOARD / 2 + 10, FILES[index], 14, _SQUARES[1]))
        shapes.append(Text(MIDDLE[0] - _BOARD / 2 - 10, y, str(index + 1), 14, _SQUARES[1]))
    return shapes


def _metal(x: float, y: float, coin: int, radius: float) -> list[Shape]:
    kind = coin // 2
    (rim, face), size = _METALS[kind], radius * _RADII[kind]
    edge = widgets.star(x, y, [size * 1.08, size * 0.92] * 20, rim) if kind == DIME else Disc(x, y, size, rim)
    worth = Text(x, y, _WORTHS[kind], radius * (0.56 if kind == DIME else 0.72), INK)
    return [edge, Disc(x, y, size * 0.88, face), worth]


def _coin(coin: int, side: int, radius: float, veil: str | None) -> tuple[Shape, ...]:
    shapes = [widgets.badge(1, 3, radius, side, SHADOW), widgets.badge(0, 0, radius, side), *_metal(0, 0, coin, radius)]
    shapes += [widgets.badge(0, 0, radius, side, veil)] if veil else []
    return (*shapes, *tag(radius * 0.78, radius * 0.78, str(coin), 12, INK))


def _coins(position: Position, seat: int | None) -> Iterator[Shape]:
    near, radius = seat or 0, 0.43 * _BOARD / game_of(position).size
    for coin, last_seen in _remembered(position, seat):
        faded = (*_coin(coin, 1, radius * 0.8, _FOG[1] + "99"), *tag(-radius * 0.62, -radius * 0.62, "?", 12, INK))
        yield Piece(f"memory {coin}", *_centre(position, last_seen), faded)
    for owner, coin in itertools.product((0, 1), range(COINS)):
        side = owner ^ near
        if at := square_seen(position, owner, coin, seat):
            veil = "#20202880" if _is_spent(position, owner, coin, seat) else None
            yield Piece(f"coin {side} {coin}", *_centre(position, at), _coin(coin, side, radius, veil))
        x, y = 400 + 35 * coin, PLATE_YS[side]
        if position.state["coins"][owner, coin]["gone"]:
            yield from (Disc(x, y, 13, "#ffffff30", outline=2), _cross((x, y), 7, MUTED))
        else:
            yield from _metal(x, y, coin, 19)


def _cross(centre: Point, size: float, colour: str) -> Shape:
    arm = (0.28, 0.85 + 0.57j, 0.57 + 0.85j)
    corners = (complex(*centre) + size * corner * 1j**quarter for quarter in range(4) for corner in arm)
    return widgets.polygon(corners, colour)


def _trace(position: Position, event: Event) -> tuple[list[Shape], list[Shape]]:
    """What shows a move or an attack: the shapes under the coins, and those over them."""
    if event["type"] not in ("move", "attack"):
        return [], []
    cell, side = _BOARD / game_of(position).size, int(not event["own"])
    ends = [_centre(position, at) for at in (event["start"], event["end"]) if at]
    under: list[Shape] = [square(end, cell, SIDES[side] + "48") for end in ends]
    if event["type"] == "move":
        return under + ([arrow(ends[0], ends[1], 7, SIDES[side] + "c0", (0, cell * 0.46))] if ends[1:] else []), []
    pips = (complex(pip) * 11 for group in _PIPS_BY_ROLL[event["roll"]] for pip in _PIPS[group])
    die = (*widgets.blank_die((0, 0), 44), *(Disc(pip.real, pip.imag - 1, 4.2, INK) for pip in pips))
    over: list[Shape] = [
        Piece(f"die {side} {event['roll']}", 320, PLATE_YS[side], die),
        arrow(ends[0], ends[1], 6, INK + "e0", (cell * 0.3, cell * 0.3)),
    ]
    if event["result"] == "removed":
        under.append(widgets.star(*ends[1], [cell * 0.42, cell * 0.22] * 9, _TARGET))
    said = {"missed": "miss", "removed": "hit", "pushed": "push"}[event["result"]]
    away = cell * (0.44 if ends[0][1] < ends[1][1] else -0.44)  # Clear of the arrow's head
    return under, over + tag(ends[1][0], ends[1][1] + away, said, 14, INK if said == "miss" else _TARGET)


def _controls(position: Position) -> list[Control]:
    game, seat = game_of(position), position.seat
    cell, controls, ready = _BOARD / game.size, [], {}
    for action in position.legal_actions():
        parts, label = wording.action_parts(game, action), wording.action_here(position, action)
        if parts["type"] == "end_turn":
            controls.append(Control(label, action=action))
            continue
        to = wording.destination(position, action)
        x, y = centre = _centre(position, to)
        area, dot = square(centre, cell), (Disc(x, y, cell * 0.15, LEGAL),)
        if parts["type"] == "place":
            controls.append(Control(label, area, dot, action))
            continue
        at, name = square_seen(position, seat, parts["coin"], seat), coin_name(parts["coin"])
        assert at is not None
        ready[name] = at
        if parts["type"] == "move":
            controls.append(Control(label, area, dot, action, after=name))
            continue
        distance = max(abs(to[0] - at[0]), abs(to[1] - at[1]))
        odds = f"{game.rules['hit_chances'][0, parts['coin'] // 2, distance]:.0%}"
        if parts["type"] == "attack":
            marks = (square(centre, cell, _TARGET, 8, outline=4), *tag(x, y - cell * 0.4, odds, 18, _TARGET))
            controls.append(Control(f"{label} ({odds})", area, marks, action, after=name))
        else:
            controls.append(Control(f"{label} ({odds})", action=action, after=name))
    for name, at in ready.items():
        centre = _centre(position, at)
        ring = square(centre, cell, LEGAL, 6, outline=2)
        controls.append(Control(f"{name} on {wording.square_name(at)}", square(centre, cell), (ring,), selects=name))
    return controls


def draw(position: Position, seat: int | None, events: Sequence[Event] = ()) -> Drawing:
    """The table. `events`, the viewer's latest, add arrows and the die."""
    traces = [_trace(position, event) for event in events]
    shapes = (
        *widgets.background(position, seat),
        *_board(position, seat),
        *(shape for under, _ in traces for shape in under),
        *_coins(position, seat),
        *(shape for _, over in traces for shape in over),
    )
    return Drawing(shapes, tuple(_controls(position)) if position.seat == seat else ())


def text(position: Position, seat: int | None) -> str:
    size, near, sight = game_of(position).size, seat or 0, _sight(position, seat)
    centre = position.game.rules["centre"][0]
    marks = {
        (rank, file): "~" if not _holds(sight, rank, file) else "+" if _holds(centre, rank, file) else "."
        for rank, file in itertools.product(range(size), repeat=2)
    }
    for coin, last_seen in _remembered(position, seat):
        marks[last_seen[0], last_seen[1]] = f"{KINDS[coin // 2][0]}{coin}?"
    for owner, coin in itertools.product((0, 1), range(COINS)):
        if at := square_seen(position, owner, coin, seat):
            mark = f"{KINDS[coin // 2][0]}{coin}" + "*" * _is_spent(position, owner, coin, seat)
            marks[at[0], at[1]] = mark.upper() if owner == near else mark
    lines = [f"{rank + 1}  " + "".join(f"{marks[rank, file]:4}" for file in range(size)) for rank in range(size)][::-1]
    lines += ["   " + "".join(f"{file:4}" for file in FILES[:size]), ""]
    for owner, letters in ((near, "capitals"), (1 - near, "small letters")):
        gone = [coin_name(coin) for coin in range(COINS) if position.state["coins"][owner, coin]["gone"]]
        line = f"{widgets.seat_name(owner, seat)} ({letters}): {widgets.standing(position, owner)}"
        lines.append(f"{line}; gone: {', '.join(gone)}" if gone else line)
    lines.append("+ centre, * has acted" + ", ~ fog, ? last seen here" * game_of(position).fog)
    return "\n".join(line.rstrip() for line in lines) + "\n"
