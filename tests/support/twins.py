"""Pairs of games that differ only in one secret."""

from dataclasses import dataclass

from plain_tactical import END_TURN, move

import coin_envs
from coin_envs.registry import game_class


@dataclass
class Story:
    """A game up to one of the viewer's decisions. Pairs hold the viewer's part first, whichever seat it has."""

    actions: tuple[list[int], list[int]]
    dice: list[int]
    coins: list[int] | None = None

    def script(self, id, viewer):
        script = {"first": viewer, "dice": self.dice}
        if self.coins:
            script["coins"] = [value ^ viewer if value < 2 else value for value in self.coins]
        return script | ({"targets": [0, 1]} if "targets" in game_class(id).script_keys else {})


COINS, LINE, OTHER_LINE = [0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5], [5, 3, 1, 0, 2, 4]
ADVANCE = [*LINE, move(4, 2, 0), END_TURN, END_TURN]
TWINS = {
    "a swap": ("WhichCoin-v0", *(Story(([0, 2], [22, last, 3]), [3, 0, 1, 1, 1], COINS) for last in (37, 38))),
    "a swap in Mini": ("WhichCoinMini-v0", *(Story(([2], [6, last]), [1, 0, 1], [0, 1, 2]) for last in (9, 10))),
    "the opponent's looks": (
        "WhichCoin-v0",
        *(Story(([0, 3], [2, 4]), [3, 1, 1, 1, 2], coins) for coins in (COINS, [0, 5, 4, 3, 2, 1])),
    ),
    "the opponent's null": (
        "WhichCoin-v0",
        *(Story(([0], [36, 38]), [3, 0, 2], coins) for coins in (COINS, [0, 5, 4, 3, 2, 1])),
    ),
    "rolls to come": ("WhichCoin-v0", *(Story(([0], [2]), [3, 1, 1, face, face], COINS) for face in (0, 5))),
    **{
        f"set-up in {id}": (id, *(Story((LINE[:5], line), []) for line in (LINE, OTHER_LINE)))
        for id in coin_envs.IDS
        if id.startswith("Tactical")
    },
    "attack rolls to come": (
        "TacticalGame-v0",
        *(Story((ADVANCE[:-1], [*LINE, move(4, 2, 0), END_TURN]), [face] * 9) for face in (1, 6)),
    ),
    "a line-up in fog": (
        "TacticalGameFog-v0",
        *(Story((ADVANCE, [*line, END_TURN, END_TURN]), []) for line in (LINE, OTHER_LINE)),
    ),
    "how many moves in fog": (
        "TacticalGameFog-v0",
        Story((ADVANCE, [*LINE, END_TURN, END_TURN]), []),
        Story((ADVANCE, [*LINE, *(move(coin, 1, 0) for coin in range(6)), move(0, -1, 0), END_TURN]), []),
    ),
    "where a coin went in fog": (
        "TacticalGameFog-v0",
        *(Story((ADVANCE, [*LINE, move(4, 2, 0), END_TURN, move(4, -1, hidden), END_TURN]), []) for hidden in (-1, 2)),
    ),
}
