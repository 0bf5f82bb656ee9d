"""Draws Which Coin from one seat's point of view, as shapes or as text. A `seat` of None shows everything.

This module implements the `GamePicture` protocol.
"""

import cmath
import functools
import math
from collections import defaultdict
from collections.abc import Sequence

from ...core.position import Position
from ...rendering import widgets
from ...rendering.phrases import Event
from ...rendering.shapes import Box, Control, Disc, Drawing, Piece, Point, Polygon, Shape, Text
from ...rendering.widgets import DANGER, GOLD, INK, IVORY, LEGAL, MUTED, PLATE, PLATE_YS, SHADOW, SIDES, square, tag
from . import text as wording
from .board import Board, Cell, beside
from .knowledge import OPEN, value_in
from .state import NONE
from .text import ACE, SLOTS, VALUES, game_of

_WOOD = "#ecd5a5"
_WOOD_EDGE = "#a97f48"
_GRAIN = "#d5b97f"
_NUMBER = "#84683a"
_COIN_BACK = "#b9762f"
_COIN_RIM = "#7d4a18"
_SUIT = "#f4cd84"
_LARGEST_CELL = 108
_ACE_NAMED = ": ace"  # The ace is drawn as a spiral, so its label also names it.
_MAX_SUSPECTS = 2  # The tag on a coin has room for only this many possible values.


class _Grid:
    """Converts board cells to picture coordinates, with the board centred between the two players' name plates."""

    def __init__(self, board: Board) -> None:
        self.rows, self.columns = (range(min(at), max(at) + 1) for at in zip(*board.places, *board.slots, strict=True))
        self.cell = min(_LARGEST_CELL, widgets.PLAY_AREA // max(len(self.rows), len(self.columns)))
        self.coin_radius = self.cell * 0.4

    def centre(self, cell: Cell) -> Point:
        x = widgets.MIDDLE[0] + self.cell * (cell[1] - (self.columns[0] + self.columns[-1]) / 2)
        return x, widgets.MIDDLE[1] + self.cell * (cell[0] - (self.rows[0] + self.rows[-1]) / 2)


def _belief(position: Position, seat: int | None, slot: int) -> tuple[int | None, list[int]]:
    """Return what the viewer believes about the coin in a slot.

    Returns:
        `(value, [])` if the viewer is certain of the coin. Otherwise `(None, suspects)`, where the suspects are the
            likeliest of the values that the viewer has seen.
    """
    state = position.state
    if seat is None:
        return None if state["coins"][slot] == NONE else int(state["coins"][slot]), []
    knowledge = state["knowledge"][seat]
    unseen = [value for value in range(len(game_of(position).board.slots)) if not knowledge["known"] >> value & 1]
    in_open_slot = unseen[0] if len(unseen) == 1 else OPEN  # The last unseen value is known by elimination.
    weights: dict[int, float] = defaultdict(float)
    for places, weight in state["guesses"][: knowledge["guess_count"], seat][["places", "weight"]].tolist():
        value = value_in(places, slot)
        weights[in_open_slot if value == OPEN else value] += weight
    ranked = sorted(weights.keys() - {OPEN}, key=lambda value: (-round(weights[value], 4), value))
    return (ranked[0], []) if ranked and len(weights) == 1 else (None, sorted(ranked[:_MAX_SUSPECTS]))


def _latest_turn(position: Position) -> tuple[int, int, int] | None:
    """Return the mover, roll and action of the turn in progress, or of the previous turn if none is in progress.

    The action is NONE until it has been chosen. All three values are public.
    """
    state = position.state
    number = position.turn - int(state["roll"] == NONE)
    if number < 0:
        return None
    turn = state["turns"][number]
    return (int(state["status"]["first"]) + number) % 2, int(turn["roll"]), int(turn["action"])


def _pawn_cell(position: Position) -> Cell:
    game = game_of(position)
    latest = _latest_turn(position)
    if latest and position.reason in game.own_reasons:
        return game.board.slots[wording.slots_shown(game, latest[2])[0]]
    return game.board.places[int(position.state["pawn"])]


def _has_seen(position: Position, owner: int, slot: int) -> bool:
    return bool(position.state["knowledge"][owner]["fresh"] >> slot & 1)


def _face(x: float, y: float, value: int, size: float) -> Shape:
    """Draw a piecepack value. The ace is a spiral. The null is blank on a real piecepack, so it is written out."""
    if value != ACE:
        return Text(x, y, VALUES[value], size * (1 if value else 0.56), INK)
    angles = [step * math.tau / 20 for step in range(46)]
    edges = [[cmath.rect(size * (0.027 * angle + out), angle) for angle in angles] for out in (0.0, 0.095)]
    return widgets.polygon((complex(x, y) + point for point in edges[0] + edges[1][::-1]), INK)


def _board(board: Board, grid: _Grid) -> list[Shape]:
    cell = grid.cell
    centres = [grid.centre(space) for space in board.spaces]
    shapes: list[Shape] = [square((x, y + 7), cell + 4, "#12302a", 7) for x, y in centres]
    shapes += [square((x, y + 3), cell + 2, _WOOD_EDGE, 5) for x, y in centres]
    shapes += [square(centre, cell, _GRAIN) for centre in centres]
    shapes += [square(centre, cell - 3, _WOOD, 3) for centre in centres]
    shapes += [
        Text(x - cell / 2 + 9, y - cell / 2 + 18, str(number), 20, _NUMBER, "start")
        for number, (x, y) in enumerate(centres)
    ]
    shapes.append(Disc(*grid.centre(board.hole), cell * 0.3, PLATE))
    for slot in board.slots:  # A notch points from a space to the coin that can be seen from it.
        for space in sorted(set(beside(slot)) & set(board.spaces)):
            start, end = complex(*grid.centre(space)), complex(*grid.centre(slot))
            spots = (0.39 + 0.08j, 0.39 - 0.08j, 0.47)
            shapes.append(widgets.polygon((start + (end - start) * spot for spot in spots), _WOOD_EDGE))
    return shapes


def _coin(value: int | None, radius: float) -> list[Shape]:
    shapes: list[Shape] = [Disc(1, 4, radius, SHADOW), Disc(0, 0, radius, _COIN_RIM)]
    if value is None:
        shapes += [
            Disc(0, 0, radius - 3, _COIN_BACK),
            widgets.star(0, 0, [radius * 0.68, radius * 0.42] * 12, _SUIT),
            Disc(0, 0, radius * 0.34, _COIN_BACK, outline=2),
        ]
    else:
        shapes += [Disc(0, 0, radius - 3, IVORY), _face(0, 0, value, radius * 1.15)]
    return shapes


def _labels(position: Position, seat: int | None, slot: int, centre: Point, radius: float) -> list[Shape]:
    """Draw a coin's labels: its suspected values, its slot's letter, and an eye for each other seat that saw it."""
    x, y = centre
    near = seat or 0
    suspects = _belief(position, seat, slot)[1]
    doubt = "/".join(VALUES[suspect] for suspect in suspects) + "?"
    shapes = tag(x, y + radius * 0.76, doubt, 20, IVORY, INK) if suspects else []
    for owner in (0, 1):
        if owner != seat and _has_seen(position, owner, slot):
            shapes += _eye(x + radius * 0.82, y + radius * (0.82 if owner == near else -0.82), owner ^ near)
    return shapes + tag(x - radius * 0.82, y - radius * 0.82, SLOTS[slot], 22, PLATE)


def _eye(x: float, y: float, side: int) -> list[Shape]:
    lid = [complex(across, 5 * (1 - (across / 8) ** 2)) for across in range(-8, 8, 2)]
    white = widgets.polygon((complex(x, y) + point for point in lid + [-point for point in lid]), IVORY)
    return [widgets.badge(x, y, 11, side), white, Disc(x, y, 3, INK)]


def _pawn(size: float) -> tuple[Shape, ...]:
    def figure(grown: float, colour: str) -> list[Shape]:
        neck = 0.07 * size + grown
        foot = 0.19 * size + grown
        body = ((-neck, -0.12 * size), (neck, -0.12 * size), (foot, 0.24 * size), (-foot, 0.24 * size))
        base = Box(-0.25 * size - grown, 0.2 * size - grown, size / 2 + 2 * grown, 0.12 * size + 2 * grown, colour, 5)
        return [Polygon(body, colour), base, Disc(0, -0.19 * size, 0.15 * size + grown, colour)]

    return (*figure(2, IVORY), *figure(0, "#33284f"), Disc(-0.05 * size, -0.24 * size, 0.04 * size, "#ffffff88"))


def _plates(position: Position, seat: int | None) -> list[Shape]:
    shapes: list[Shape] = []
    latest = _latest_turn(position)
    for owner, target in enumerate(position.state["targets"].tolist()):
        y = PLATE_YS[owner ^ (seat or 0)]
        if target != NONE:
            shapes += [
                Text(538, y, "target" + _ACE_NAMED * (target == ACE), 19, MUTED, "end"),
                square((570, y + 2), 44, _WOOD_EDGE, 4),
            ]
            shapes += [square((570, y - 1), 44, _WOOD, 4), _face(570, y - 1, target, 34)]
        if latest and latest[0] == owner:
            die = (*widgets.blank_die((0, 0), 44), _face(0, -1, latest[1], 34))
            shapes += [Text(308, y, "roll" + _ACE_NAMED * (latest[1] == ACE), 19, MUTED, "end")]
            shapes.append(Piece(f"die {owner} {latest[1]}", 340, y, die))
    return shapes


def _landing(position: Position, grid: _Grid, slot: int, action: int) -> Control:
    """Make the control for landing on a coin. Landing ends the game, so it has a distinct look and asks to confirm."""
    x, y = centre = grid.centre(game_of(position).board.slots[slot])
    ring = (Disc(x, y, grid.cell * 0.51, IVORY, outline=9), Disc(x, y, grid.cell * 0.51 - 1.5, DANGER, outline=6))
    is_face_down = _belief(position, position.seat, slot)[0] is None
    # The tag must not cover the value of a face-up coin.
    word = tag(x, y + grid.cell * (-0.04 if is_face_down else 0.38), "land", 20, DANGER)
    marks = (*ring, *word, *_labels(position, position.seat, slot, centre, grid.coin_radius))
    area = square(centre, grid.cell, radius=grid.cell / 2)
    label = wording.action_here(position, action)
    return Control(label, area, marks, action, warning=wording.landing_warning(position, slot))


def controls(position: Position, seat: int | None) -> tuple[Control, ...]:
    """Return a control for each legal action, and controls that select the first coin of a pair.

    `seat` is the viewer of the picture: either the seat to act or None.
    """
    game = game_of(position)
    grid = _Grid(game.board)
    cell = grid.cell
    controls = []

    @functools.cache
    def on_slot(slot: int) -> tuple[Box, tuple[Shape, ...]]:
        centre = grid.centre(game.board.slots[slot])
        ring = Disc(*centre, cell * 0.47, GOLD, outline=3)
        labels = _labels(position, position.seat, slot, centre, grid.coin_radius)
        return square(centre, cell, radius=cell / 2), (ring, *labels)

    if game.first_pair in position.legal_actions():
        for slot in range(len(game.board.slots)):
            controls.append(Control(f"pick {SLOTS[slot]}", *on_slot(slot), selects=SLOTS[slot]))
    for action in position.legal_actions():
        parts = wording.action_parts(game, action)
        label = wording.action_here(position, action)
        if parts["type"] == "move":
            centre = grid.centre(game.board.spaces[action])
            marks = (square(centre, cell - 8, LEGAL, 6, outline=3), Disc(*centre, cell * 0.11, LEGAL))
            marks_shown = marks[:1] if action == position.state["pawn"] else marks
            controls.append(Control(label, square(centre, cell, radius=4), marks_shown, action))
        elif parts["type"] == "land":
            controls.append(_landing(position, grid, parts["slot"], action))
        elif parts["type"] == "pick":
            for one, other in (parts["slots"], parts["slots"][::-1]):
                controls.append(Control(label, *on_slot(other), action, after=SLOTS[one]))
        else:
            controls.append(Control(label, action=action))
    return tuple(controls)


def draw(position: Position, seat: int | None, events: Sequence[Event] = ()) -> Drawing:
    """Draw the game as `seat` sees it, with controls if that seat is to act.

    The coins that `events` mention are highlighted.
    """
    board = game_of(position).board
    grid = _Grid(board)
    radius = grid.coin_radius
    shapes = widgets.background(position, seat) + _plates(position, seat) + _board(board, grid)
    for event in events:
        for slot in event.get("slots", [event.get("slot")]):
            if slot is not None:
                shapes.append(Disc(*grid.centre(board.slots[slot]), radius + 7, SIDES[not event["own"]]))
    for slot in range(len(board.slots)):
        coin = _coin(_belief(position, seat, slot)[0], radius) + _labels(position, seat, slot, (0, 0), radius)
        shapes.append(Piece(f"slot {slot}", *grid.centre(board.slots[slot]), tuple(coin)))
    x, y = grid.centre(_pawn_cell(position))
    if _pawn_cell(position) in board.slots:  # On a coin, the pawn is smaller and off-centre so that the value shows.
        shapes.append(Piece("pawn", x - radius * 0.85, y + radius * 0.5, _pawn(grid.cell * 0.62)))
    else:
        shapes.append(Piece("pawn", x, y, _pawn(grid.cell)))
    return Drawing(tuple(shapes), controls(position, seat) if position.seat == seat else ())


def text(position: Position, seat: int | None) -> str:
    """Draw the game as `seat` sees it, in lines of text for a terminal."""
    board = game_of(position).board
    state = position.state
    grid = _Grid(board)
    marks = {board.hole: "o", **{space: str(number) for number, space in enumerate(board.spaces)}}
    marks |= dict(zip(board.slots, SLOTS, strict=False))
    marks[_pawn_cell(position)] = f"[{marks[_pawn_cell(position)]}]"
    lines = ["".join(f"{marks.get((row, column), ''):^4}" for column in grid.columns).rstrip() for row in grid.rows]
    coins = [
        f"{SLOTS[slot]}={'/'.join(VALUES[each] for each in suspects) + '?' if value is None else VALUES[value]}"
        for slot, (value, suspects) in enumerate(_belief(position, seat, slot) for slot in range(len(board.slots)))
    ]
    lines += ["", f"Coins: {'  '.join(coins)}   (the pawn is in brackets)"]
    for owner in (seat or 0, 1 - (seat or 0)):
        line = f"{widgets.seat_name(owner, seat)}: {widgets.standing(position, owner)}"
        if state["targets"][owner] != NONE:
            line += f", target {VALUES[state['targets'][owner]]}"
        if position.seat == owner:
            line += f", roll {VALUES[state['roll']]}"
            if state["holding"] != NONE:
                held = wording.slots_shown(game_of(position), int(state["holding"]))
                line += f", holding {SLOTS[held[0]]} and {SLOTS[held[1]]}"
        lines.append(line)
    return "\n".join(lines) + "\n"
