"""Which Coin's bots. `greedy` is the ids' fixed yardstick: changing it makes a new version of each id."""

from ...core.jit.compiling import Array, Record, compiled
from ...core.status import keep_best
from .state import NONE

_SURE_ENOUGH = 0.6
_ROUNDING = 1e-6  # Odds this close are equal

# Each kind of move outranks all moves of the kinds below it.
_LAND = 4.0
_LOOK = 2.0
_WANDER = 0.0
_NEVER = -1.0


@compiled
def greedy(state: Record, rules: Record, weights: Array) -> None:
    _choose(state, rules, weights, _SURE_ENOUGH + _ROUNDING)


@compiled
def cautious(state: Record, rules: Record, weights: Array) -> None:
    """Lands only when it is certain."""
    _choose(state, rules, weights, 1 - _ROUNDING)


@compiled
def _choose(state: Record, rules: Record, weights: Array, lands_above: float) -> None:
    status = state.status
    odds = state.knowledge[status.actor].odds[status.actor]
    for index in range(status.legal_count):
        action = status.legal[index]
        score = _WANDER
        if action < rules.spaces:
            slot = rules.shows[action, 0]
            if slot != NONE and _ROUNDING < odds[slot] < 1 - _ROUNDING:
                score = _LOOK - abs(odds[slot] - 0.5)
        elif action < rules.first_pair:
            score = _LAND if odds[rules.shows[action, 0]] > lands_above else _NEVER
        elif action < rules.put_back:
            score = odds[rules.shows[action, 0]] + odds[rules.shows[action, 1]]
        weights[index] = score
    keep_best(weights, status.legal_count, _ROUNDING)
