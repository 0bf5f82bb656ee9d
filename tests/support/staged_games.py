"""Positions that are hard for the page to show: an id, a script, the opponent's actions and then the person's."""

from plain_tactical import END_TURN, attack, move

from coin_envs.core.game_batch import GameBatch, read_script
from coin_envs.records.game_record import GameRecord
from coin_envs.records.scenes import Story
from coin_envs.registry import make_game

LINE = [0, 1, 2, 3, 4, 5]
PICK_AB, PICK_AC, PICK_CD, PICK_DE, PUT_BACK, SWAP = 22, 23, 31, 34, 37, 38


def which_coin(dice, replies, own):
    return "WhichCoin-v0", {"first": 0, "dice": dice, "coins": LINE, "targets": [0, 1]}, replies, own


def tactical(replies, own, id="TacticalGame-v0", dice=()):
    return id, {"first": 0, "dice": list(dice)}, [*LINE, *replies], [*LINE, *own]


def turns(*moves):
    return [action for each in moves for action in (*each, END_TURN)]


TWO_UP = [move(3, 2, 0)]
RUN = [[move(0, 2, 0)], [move(0, 2, 0)], [move(0, 1, 0)]]  # Their penny goes from h8 to h3.
STAGES = {
    "a null": which_coin([0, 1, 1], [], []),
    "a landing": which_coin([3, 1, 1], [], []),
    "five coins seen": which_coin(
        [0] * 6 + [3], [PICK_AB, PUT_BACK] * 3, [PICK_AB, PUT_BACK, PICK_CD, PUT_BACK, PICK_DE, PUT_BACK]
    ),
    "two nulls against you": which_coin(
        [0, 0, 1, 0, 4], [PICK_AC, PUT_BACK, PICK_CD, PUT_BACK], [PICK_AB, PUT_BACK, 3]
    ),
    "your coin in reach": which_coin([0, 0, 3], [PICK_CD, PUT_BACK], [PICK_AB, SWAP]),
    "lined up": tactical([], []),
    "you hold the centre": tactical(turns([], []), turns(TWO_UP, [move(3, 1, 0)])),
    "you left the centre": tactical(turns([], []), [*turns(TWO_UP, [move(3, 1, 0)]), move(3, -1, 0)]),
    "they hold the centre": tactical(turns(TWO_UP, [move(3, 1, 0)]), turns([], [])),
    "they hold the centre unseen": tactical(turns(TWO_UP, [move(3, 1, 0)]), turns([], []), "TacticalGameFog-v0"),
    "a push": tactical(turns([move(5, 2, 0)], [move(5, 2, 0)]), turns([move(1, 2, 0)], []), dice=[6]),
    # Their coin 4 is seen on d6. It makes way for their coin 5, unseen, and ours walks up and back again.
    "two coins seen on a square": tactical(
        turns([move(4, 2, 0)], [move(4, -2, 0), move(5, 2, -1)], [], [], []),
        turns(TWO_UP, [move(3, -1, 0)], [move(3, 1, 0)], [move(3, -1, 0)], []),
        "TacticalGameFog-v0",
    ),
    "you walked away from a square that its coin left": tactical(
        turns([move(4, 2, 0)], [move(4, -2, 0)], []), turns(TWO_UP, [], [move(3, -2, 0)]), "TacticalGameFog-v0"
    ),
    "a runner": tactical(turns(*RUN), turns([], [], [])),
    # Their penny is one move from our back row, and too far from our coins to be seen.
    "a runner in fog": tactical(turns(*RUN), turns([move(4, 1, -2), move(5, 1, -2)], [], []), "TacticalGameFog-v0"),
    "two coins that may act again": tactical(
        turns([move(5, 2, 0), move(0, 2, 0)], [move(5, 2, 0), move(0, 2, 0)], [move(0, 1, 0)]),
        [*turns([move(coin, 1, 0) for coin in (2, 3, 4, 5)], [], []), *(attack(coin, 5) for coin in (2, 3, 4, 5))],
        dice=[1] * 6,
    ),
    "a runner in a blocked lane": tactical(turns(*[[move(5, 2, 0)]] * 2, [move(5, 1, 0)]), turns([], [], [])),
    "a runner and the centre": tactical(turns(RUN[0], RUN[1] + TWO_UP, [*RUN[2], move(3, 1, 0)]), turns([], [], [])),
    "a losing push": tactical(
        turns(*RUN[:2], [move(0, 2, 1)]), turns([move(1, 2, 2)], [move(1, 0, 2)], [move(1, 0, 1)]), dice=[6]
    ),
    "coins in range": tactical(
        turns([move(5, 2, 0)], [move(5, 2, 0)]), turns([move(3, 1, 0), move(4, 1, 0)], []), dice=[1, 1, 1]
    ),
    "a coin left your sight": tactical(
        turns([move(4, 2, 0)], [move(4, -2, 0)]), turns(TWO_UP, []), "TacticalGameFog-v0"
    ),
}


def staged(name):
    """The stage's position, with seat 0 to act."""
    id, script, replies, own = STAGES[name]
    games, left = GameBatch(make_game(id), 1, logs=True), [list(own), list(replies)]
    games.seed(games.rows, [0])
    games.set_script(games.rows, read_script(games.game, script))
    games.deal(games.rows)
    while actions := left[games.status["actor"][0]]:
        assert games.play_action(0, actions.pop(0))
    assert left == [[], []] and games.status["actor"][0] == 0
    return Story.of(GameRecord.from_batch(games, 0), 0).position
