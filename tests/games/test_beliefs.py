"""The public belief of the `bayes` agent equals a plain sum over every deal and every history of swaps."""

import collections
import itertools

import numpy as np
import pytest

from coin_envs.games.which_coin.bayes import beliefs
from coin_envs.registry import make_game

pytestmark = pytest.mark.property

# The third board has its coins in other places, so a belief that didn't read the game's tables would fail on it.
BOARDS = [
    ("WhichCoin-v0", {}),
    ("WhichCoinMini-v0", {"max_turns": 20}),
    ("WhichCoin-v0", {"layout": [[0, 3], [2, 6], [4, 5], [6, 3], [4, 0], [2, 1]]}),
]
NEVER = beliefs.NEVER_SEEN


def code(seat_type):
    return beliefs.type_code(*seat_type)


class BruteForce:
    """Every order of all the coins, with both seats' types. Seat 0 wants coin 0, and seat 1 coin 1."""

    def __init__(self, game):
        self.game = game
        self.mover = 0
        blank = (NEVER, NEVER, 0)
        self.games = {(order, (blank, blank)): 1.0 for order in itertools.permutations(range(len(game.board.slots)))}

    def worlds(self):
        """The probability of each world, from the side of the mover."""
        mover, worlds = self.mover, collections.Counter()
        total = sum(self.games.values())
        for (order, types), weight in self.games.items():
            worlds[order.index(mover), order.index(1 - mover), code(types[mover]), code(types[1 - mover])] += (
                weight / total
            )
        return worlds

    def play(self, roll, action, policy_of):
        game, mover = self.game, self.mover
        is_null = action >= game.first_pair
        option = action - game.first_pair if is_null else action
        shown = game.board.pairs[option] if is_null else game.board.slots_beside(game.board.spaces[action])
        odds = collections.defaultdict(lambda: np.zeros((2, 6)))
        for (order, types), weight in self.games.items():
            odds[types[mover]][[0, 1], [order.index(mover), order.index(1 - mover)]] += weight
        could_deceive = any(slot in shown for _, types in self.games for slot in types[1 - mover][:2])

        after = collections.Counter()
        for (order, types), weight in self.games.items():
            own = types[mover]
            policy = policy_of[code(own)]
            weight *= policy["options"][roll, option] + 0.002
            true_slots = [order.index(mover), order.index(1 - mover)]
            known = []
            for target, (slot, before) in enumerate(zip(true_slots, own, strict=False)):
                elsewhere = np.where(np.isin(range(6), shown), 0, odds[own][target])
                known.append(slot if slot in shown else int(elsewhere.argmax()) if before in shown else before)
            holds_target = is_null and any(slot in shown for slot in true_slots)
            chance = 0.5 if is_null else 0.0
            if holds_target:
                chance = (policy["swaps"][option, beliefs.finding_of(*true_slots, *shown)] + 0.002) / 1.004
            for swaps, share in ((False, 1 - chance), (True, chance)):
                if share:
                    moved = dict(zip(shown, reversed(shown), strict=True)) if swaps else {}
                    new_order = tuple(order[moved.get(slot, slot)] for slot in range(len(order)))
                    flag = int(swaps and could_deceive) if holds_target else own[2]
                    new = (*(moved.get(slot, slot) for slot in known), flag)
                    after[new_order, (new, types[1]) if mover == 0 else (types[0], new)] += weight * share
        self.games, self.mover = after, 1 - mover


def worlds_of(belief):
    codes = belief["types"]["code"]
    return {
        (*world["slots"].tolist(), int(codes[0, world["types"][0]]), int(codes[1, world["types"][1]])): world["weight"]
        for world in belief["worlds"][: belief["world_count"]]
    }


def random_policies(rng):
    policies = np.zeros(beliefs.TYPE_CODES, beliefs.POLICY)
    for field in ("options", "swaps"):
        policies[field] = rng.random(policies[field].shape) ** 3
    return policies


@pytest.mark.parametrize(("id", "options"), BOARDS)
def test_each_step_gives_the_worlds_and_weights_of_a_sum_over_all_deals_and_swaps(id, options):
    game = make_game(id, **options)
    rules, rng, most_worlds = game.rules[0], np.random.default_rng(0), 0
    for _ in range(2):
        (belief, child), plain = np.zeros(2, beliefs.BELIEF), BruteForce(game)
        beliefs.deal(belief, rules)
        while belief["world_count"] <= beliefs.MAX_WORLDS and belief["turn"] < 12:
            roll = 0 if rng.random() < 0.5 else int(rng.integers(1, len(game.die)))
            legal = [
                action for action in range(game.put_back) if int(rules["moves"][belief["pawn"], roll]) >> action & 1
            ]
            action = int(rng.choice([each for each in legal if not rules["spaces"] <= each < game.first_pair]))
            policy_of = random_policies(rng)
            policy = policy_of[belief["types"]["code"][0]]
            beliefs.step(
                belief, rules, roll, action, policy, policy, child, np.zeros((beliefs.MAX_WORLDS, 2), np.int16)
            )
            plain.play(roll, action, policy_of)
            belief, child = child, belief
            assert worlds_of(belief) == pytest.approx(dict(plain.worlds()), rel=1e-4, abs=1e-11)
            most_worlds = max(most_worlds, belief["world_count"])
    assert most_worlds > (20 if "Mini" in id else 100)
