"""The named parts of the Tactical Game's observations. The flat layouts have the same size on both boards."""

from ...core.game import FULL_STATE
from ...core.layout import Layout, Part

COINS = 6
STRIDE = 8  # A square is numbered rank * STRIDE + file, on both boards

_BOTH = (2, COINS)
_TURN = (
    Part("setting_up", (1,), "1 until all twelve coins are placed"),
    Part("to_act", (1,), "1 if the seat is to act"),
    Part("held_centre", (1,), "1 if it is the seat's turn and it controlled the centre when the turn began"),
    Part("turn", (1,), "Turns played, divided by `max_turns`"),
)


def layouts(size: int) -> dict[str, Layout]:
    """Return the layout of each observation mode and of the full state, by name, for a board of `size` x `size`."""
    coins = Layout((
        Part("alive", _BOTH, "1 unless the coin is gone. In each part of two rows, the seat's own coins come first"),
        Part("visible", _BOTH, "1 if the coin is on the board and the seat can see it"),
        Part("recency", _BOTH, "1 / (1 + turns since the coin was last seen); 0 if gone or never seen"),
        Part("position", (*_BOTH, 2), "The rank and file where the coin was last seen, scaled to [0, 1]"),
        Part("rank", (*_BOTH, STRIDE), "The rank where the coin was last seen, one-hot"),
        Part("file", (*_BOTH, STRIDE), "The file where the coin was last seen, one-hot"),
        Part("in_centre", _BOTH, "1 if the seat sees the coin in the centre"),
        Part("danger", _BOTH, "The chance that the coin is hit if every visible coin in range shoots at it"),
        Part("hit_chance", (COINS, COINS), "The chance that an attack by each own coin would now hit each enemy"),
        Part("may_move", (COINS,), "1 if the own coin may still move this turn"),
        Part("attacks_left", (COINS,), "The attacks that the coin has left this turn, divided by 2"),
        *_TURN,
    ))  # fmt: skip
    planes = Layout((
        Part("own", (COINS,), "Each own coin's square"),
        Part("enemy", (COINS,), "Each visible enemy coin's square"),
        Part("remembered", (COINS,), "Where each enemy coin was last seen: 1 / (1 + turns since)"),
        Part("enemy_alive", (COINS,), "All 1 unless that enemy coin is gone"),
        Part("may_move", (1,), "Own coins that may still move this turn"),
        Part("attacks_left", (1,), "The attacks that the own coin on each square has left, divided by 2"),
        Part("centre", (1,), "The four middle squares"),
        Part("sight", (1,), "The squares on which the seat would see an enemy coin"),
        *_TURN,
    ), plane=(size, size))  # fmt: skip
    truth = Layout((
        Part("alive", _BOTH, "1 unless the coin is gone; seat 0's coins first"),
        Part("rank", (*_BOTH, STRIDE), "The coin's rank in seat 0's frame, one-hot"),
        Part("file", (*_BOTH, STRIDE), "The coin's file in seat 0's frame, one-hot"),
        Part("may_move", _BOTH, "1 if the coin may still move this turn"),
        Part("attacks_left", _BOTH, "The attacks that the coin has left this turn, divided by 2"),
        *_TURN[:2],
        Part("held_centre", (1,), "1 if the mover controlled the centre when the turn began"),
        _TURN[-1],
    ))  # fmt: skip
    return {"coins": coins, "planes": planes, FULL_STATE: truth}
