"""Which Coin's hand-written bots.

Scores are reported against `greedy`, so any change to its play requires a new version of each id.
"""

from ...core.jit.compiling import Array, Record, compiled
from ...core.status import keep_best
from .state import NONE

_LANDING_THRESHOLD = 0.6  # `greedy` lands on a coin that is its target with a probability above this.
_TOLERANCE = 1e-6  # Probabilities that differ by less than this count as equal.

# These base scores are far enough apart that any action of one kind outranks every action of the kinds below it.
_LAND = 4.0
_LOOK = 2.0
_WANDER = 0.0
_NEVER = -1.0


@compiled
def greedy(state: Record, rules: Record, weights: Array) -> None:
    _choose(state, rules, weights, _LANDING_THRESHOLD + _TOLERANCE)


@compiled
def cautious(state: Record, rules: Record, weights: Array) -> None:
    """Play like `greedy`, but land on a coin only when it is certain to be the target."""
    _choose(state, rules, weights, 1 - _TOLERANCE)


@compiled
def _choose(state: Record, rules: Record, weights: Array, lands_above: float) -> None:
    """Score each legal action, and write equal probabilities for the best-scoring ones into `weights`."""
    status = state.status
    odds = state.knowledge[status.actor].odds[status.actor]
    for index in range(status.legal_count):
        action = status.legal[index]
        score = _WANDER
        if action < rules.spaces:
            slot = rules.shows[action, 0]
            if slot != NONE and _TOLERANCE < odds[slot] < 1 - _TOLERANCE:
                score = _LOOK - abs(odds[slot] - 0.5)
        elif action < rules.first_pair:
            score = _LAND if odds[rules.shows[action, 0]] > lands_above else _NEVER
        elif action < rules.put_back:
            score = odds[rules.shows[action, 0]] + odds[rules.shows[action, 1]]
        weights[index] = score
    keep_best(weights, status.legal_count, _TOLERANCE)
