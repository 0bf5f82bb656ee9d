"""Follows one seat's expected score through a recorded game, and splits each change into three parts.

The score is 1 for a win, 0 for a loss and a half for a game with no winner. The parts are the cost of the seat's
decision, the luck that followed it, and the adviser's revision of its own estimate. A revision is what the adviser
finds by looking one decision ahead, and is near zero if its values are right.

Each decision is judged on what the seat knew. Its secrets and dice are drawn afresh many times, and in each draw both
the action that was played and the adviser's own choice are tried. The adviser then plays both seats: until the seat's
next decision if it gives values, and otherwise to the end.
"""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.recall import replay
from ..agents.search.beliefs import draw_worlds
from ..agents.search.rollouts import play_out, play_weighted
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.position import Position
from ..records.game_record import GameRecord
from ..records.scenes import VIEWS
from .hints import shown_value

DRAWS = 400
# A sampled game replays at most this many past turns, and plays about as many future ones, so that a longer game costs
# no more for each decision. An id whose games are longer by default gets its default `max_turns` instead.
WINDOW_TURNS = 200
# A change in the expected score is marked only if it is at least this large, and among the largest few.
LEAST_COST = 0.05
LEAST_LUCK = 0.1
LEAST_REVISION = 0.1
MOST_MARKED = 3
_MARKS = {
    "cost": ("is_costly", LEAST_COST),
    "luck": ("is_swing", LEAST_LUCK),
    "revision": ("is_revised", LEAST_REVISION),
}

# A cost within this many standard errors of zero may be only sampling noise, so it is reported as zero.
_STANDARD_ERRORS = 2
# The dice's seeds are offset from the worlds' by this much, so that the dice don't depend on the drawn secrets.
_DICE_SEEDS = 2**32
# One call of `work` runs for about this long, because the page's other requests wait for it.
_WORK_SECONDS = 0.3


@dataclass(frozen=True)
class _Decision:
    """One of the seat's decisions.

    Args:
        step: How many steps came before it.
        position: The game at the decision, with the adviser's memory.
        played: The action that was taken, or None for an illegal one, which lost the game.
    """

    step: int
    position: Position
    played: int | None

    def describe(self, action: int | None, viewer: int | None) -> dict[str, Any]:
        """Return an `action` and its `label`, in which any square is named as on the viewer's picture."""
        text = self.position.game.text
        if action is None:
            label = "an illegal action"
        elif hasattr(text, "action_seen"):
            label = text.action_seen(self.position, action, viewer)
        else:
            label = text.action_here(self.position, action)
        return {"action": action, "label": label}


@dataclass(frozen=True)
class _Estimate:
    """The adviser's choice at one decision, and the expected scores around it."""

    choice: int
    """The adviser's likeliest action, which is the played one if that is among the likeliest."""
    before: float
    after: float
    """The expected score once the action is chosen, but before its dice are rolled."""
    cost: float
    """How much higher that score would be after the adviser's choice."""


class Analysis:
    """The opinion that an agent which gives probabilities has of one seat's play, in a game that may be unfinished."""

    def __init__(self, record: GameRecord, adviser: Agent, seat: int) -> None:
        self._adviser = adviser
        self._seat = seat
        self._record = record
        self._window: int = max(WINDOW_TURNS, record.game.defaults["max_turns"])
        self._decisions: list[_Decision] = []
        self._estimates: list[_Estimate] = []
        self._answered: set[int] = set()
        """The steps of those decisions after which the opponent acted before the seat's next one."""
        position = Position(record.game)
        for number, step in enumerate(replay(adviser, position, record.steps)):
            self._note(position, number, step)
        if record.forfeited:
            self._note(position, len(record.steps), None)
            position.forfeit()
        self._score = (position.reward(seat) + 1) / 2 if position.done else None

    def work(self, view: str | None = None) -> dict[str, Any]:
        """Judge further decisions for a moment. Call it again until the result `is_done`.

        Args:
            view: The key in `VIEWS` of the picture whose names for squares to use. The default is the seat's own.

        Returns:
            JSON values. `points` has each decision judged so far: its `step`, the `expected` score before it, its
            `cost` against the adviser's choice, the adviser's `revision`, the `luck` that followed (dice, secrets and,
            if it `is_answered`, the opponent's play), and the actions `played` and `advised`. The next point's score is
            `expected - cost + revision + luck`. `is_costly`, `is_revised` and `is_swing` mark the largest few of each
            part. `score` is how the game ended for the seat; None if the record stops short.
        """
        deadline = time.monotonic() + _WORK_SECONDS
        for decision in self._decisions[len(self._estimates) :]:
            self._estimates.append(self._estimate(decision))
            if time.monotonic() > deadline:
                break
        is_done = len(self._estimates) == len(self._decisions)
        last = self._score if is_done else None
        following = [*(estimate.before for estimate in self._estimates[1:]), last]
        viewer = self._seat if view is None else VIEWS[view]
        points: list[dict[str, Any]] = [
            {
                "step": decision.step,
                "expected": estimate.before,
                "cost": estimate.cost,
                "revision": estimate.after + estimate.cost - estimate.before,
                "luck": 0.0 if next_score is None else next_score - estimate.after,
                "is_answered": decision.step in self._answered,
                "played": decision.describe(decision.played, viewer),
                "advised": decision.describe(estimate.choice, viewer),
            }
            for decision, estimate, next_score in zip(self._decisions, self._estimates, following, strict=False)
        ]
        _mark_largest(points)
        return {
            "steps": self._record.length,
            "decisions": len(self._decisions),
            "points": points,
            "score": self._score,
            "is_done": is_done,
        }

    def _note(self, position: Position, step: int, played: int | None) -> None:
        """Take in one step of the record, given the position before it."""
        if position.seat == self._seat:
            self._decisions.append(_Decision(step, position.clone(), played))
        elif not position.is_chance and self._decisions:
            self._answered.add(self._decisions[-1].step)

    def _estimate(self, decision: _Decision) -> _Estimate:
        games = decision.position.games
        # The value is read first, because asking for the probabilities advances the adviser's memory.
        value = shown_value(self._adviser, games, self._seat)
        probabilities = self._adviser.action_probabilities(games, games.rows, self._seat, remember=True)[0]
        choice = int(probabilities.argmax())
        if decision.played is not None and np.isclose(probabilities[decision.played], probabilities[choice]):
            choice = decision.played
        seeds = decision.step * DRAWS + np.arange(DRAWS)
        worlds = draw_worlds(self._adviser, games, np.zeros(DRAWS, np.int64), seeds, self._window)
        dice = seeds + _DICE_SEEDS
        certain = np.eye(len(probabilities))
        played = np.zeros(DRAWS) if decision.played is None else self._scores(worlds, dice, certain[decision.played])
        cost = 0.0
        if choice != decision.played:
            gains = self._scores(worlds, dice, certain[choice]) - played
            if gains.mean() > _STANDARD_ERRORS * gains.std() / np.sqrt(DRAWS):
                cost = float(gains.mean())
        before = self._scores(worlds, dice, probabilities).mean() if value is None else (value + 1) / 2
        return _Estimate(choice, float(before), float(played.mean()), cost)

    def _scores(self, worlds: GameBatch, seeds: Array, probabilities: Array) -> Array:
        """Roll out an action sampled from `probabilities` in a copy of each world. Equal seeds give equal dice."""
        games = worlds.copy(worlds.rows, seeds)
        weights = np.tile(probabilities.astype(float), (DRAWS, 1))
        play_weighted(self._adviser, games, games.rows, self._seat, weights)
        returns = play_out(self._adviser, games, self._seat, horizon=0, limit=self._window // 2 + 1)
        return np.asarray((returns.clip(-1, 1) + 1) / 2)


def _mark_largest(points: list[dict[str, Any]]) -> None:
    """Flag the largest few of each part, and the main cause of the graph's largest drop even if that cause is small."""
    for part, (flag, least) in _MARKS.items():
        order = np.argsort([-abs(point[part]) for point in points], kind="stable")[:MOST_MARKED]
        for index, point in enumerate(points):
            point[flag] = bool(index in order and abs(point[part]) >= least)
    changes = [{"cost": -point["cost"], "luck": point["luck"], "revision": point["revision"]} for point in points]
    totals = [sum(change.values()) for change in changes]
    if totals and min(totals) <= -LEAST_COST:
        worst = int(np.argmin(totals))
        flag, _ = _MARKS[min(changes[worst], key=changes[worst].__getitem__)]
        points[worst][flag] = True
