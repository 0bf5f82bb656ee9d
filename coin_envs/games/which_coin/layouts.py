"""The named parts of Which Coin's observations, for each observation mode."""

from ...core.game import FULL_STATE
from ...core.layout import Layout, Part
from .board import Board

CLUES = ("passed", "idled", "picked", "left_to_land", "left_to_look", "placed")


def turn_layout(board: Board, faces: int) -> Layout:
    """Return the layout of one row of `turns`, the part of a `history` observation that lists the turns played."""
    coins = len(board.slots)
    return Layout((
        Part("turn_own", (1,), "1 if the turn was the seat's own"),
        Part("turn_roll", (faces,), "The turn's roll, one-hot"),
        Part("turn_space", (len(board.spaces),), "The space that the pawn ended on, one-hot"),
        Part("turn_slots", (coins,), "The slots looked at, picked or landed on"),
        Part("turn_values", (2, coins), "Those coins' values in slot order, one-hot, if the seat saw them"),
        Part("turn_swapped", (1,), "1 if the seat itself swapped those coins"),
    ))  # fmt: skip


def layouts(board: Board, faces: int, max_turns: int) -> dict[str, Layout]:
    """Return the layout of each observation mode, of the full state and of one row of `turns`, by name."""
    coins = len(board.slots)
    turn = turn_layout(board, faces)
    table = (
        Part("pawn", (len(board.places),), "The pawn's space, one-hot; the last is the hole"),
        Part("roll", (faces,), "The current roll, one-hot"),
        Part("holding", (coins,), "The two slots that the mover has picked up"),
        Part("own_target", (coins,), "The seat's target, one-hot"),
        Part("opponent_target", (coins,), "The opponent's target, one-hot"),
        Part("to_act", (1,), "1 if the seat is to act"),
        Part("turn", (1,), "Turns played, divided by `max_turns`"),
    )
    belief = (
        Part("own_odds", (coins,), "The chance that each slot holds the seat's target"),
        Part("opponent_odds", (coins,), "The seat's odds that each slot holds the opponent's target"),
        Part("odds_before_null", (coins,), "The earlier `own_odds` of the slots the opponent last picked, until seen"),
        Part("own_fresh", (coins,), "Slots that the seat has seen since the opponent last picked them"),
        Part("opponent_fresh", (coins,), "Slots that the opponent has seen since the seat last picked them"),
    )
    present = (
        Part("seen", (coins, coins), "For each slot, the value seen there since the last decision, one-hot"),
        Part("own_space", (len(board.spaces),), "Where the seat's last decision moved the pawn, one-hot"),
        Part("own_swapped", (1,), "1 if the seat's last decision was to swap"),
        Part("opponent_roll", (faces,), "The opponent's roll since the seat's last decision, one-hot"),
        Part("opponent_slots", (coins,), "The slots that the opponent then looked at, picked or landed on"),
    )
    clues = (
        Part("read_odds", (2, coins), "`own_odds` and `opponent_odds`, reweighted by the opponent's clues"),
        Part("given_away", (2, coins), "An onlooker's odds for both targets, from the seat's own clues alone"),
        Part("last_seen", (2, coins), "Where the seat last saw or put each target, until it finds the coin gone"),
        Part("has_seen", (2, coins), "The chance that the seat, then the opponent, has seen the coin now in each slot"),
        Part("knows", (2, coins), "The chance that the seat, then the opponent, knows the coin in each slot"),
        Part("clues", (2, len(CLUES), coins), "The seat's clues and then the opponent's, by kind and slot"),
        Part("luck", (1,), "0.5 + 0.5 * (expected reward of this roll's best landing - its mean over rolls)"),
    )
    without_targets = tuple(part for part in table if not part.name.endswith("_target"))
    history = (Part("turns", (max_turns, turn.size), "A row for each turn, oldest first; zeros for turns to come"),)
    truth = (Part("coins", (coins, coins), "Each slot's value, one-hot"),)
    return {
        "belief": Layout(table + belief),
        "history": Layout(table + history),
        "present": Layout(table + present),
        "clues": Layout(without_targets + belief[:2] + clues),
        FULL_STATE: Layout(table + truth),
        "turn": turn,
    }
