"""Checks that a game shows each seat only what that seat knows, and that `resample` draws all the rest afresh.

A sample from `resample` must look the same to the seat as the true game. That finds a leak, but only of what `resample`
does draw again. A secret that it keeps is found with twins: games that took one step differently, unseen by the seat.
"""

from typing import Any, NamedTuple

import numpy as np

from ...agents.bots import GAME_BOTS
from ...core.contract import no_secrets
from ...core.game import FULL_STATE
from ...core.position import Position
from .checked_game import REPEATS, CheckedGame, is_close

_MAX_TWINS = 3
# At each step, at most this many other steps are tried in search of a twin. More chance outcomes are tried than
# actions, because few other deals give the seat the same observation.
_OTHER_OUTCOMES = 64
_OTHER_ACTIONS = 2
_DRAWS_FOR_VARIETY = 1000


class _Twin(NamedTuple):
    position: Position
    fork: str
    """Words for the step at which it left the true game."""


class SecrecyChecker:
    """Follows one game from its start, on behalf of one seat."""

    def __init__(self, checked: CheckedGame, seat: int, rng: np.random.Generator) -> None:
        self._checked = checked
        self._game = checked.game
        self._seat = seat
        self._rng = rng
        self._twins: list[_Twin] = []
        self._last_sample: Position | None = None

    def follow(self, before: Position, step: int, after: Position) -> None:
        """Advance the twins by a step of the game, drop those that the seat can tell apart, and seek another."""
        checked = self._checked
        view = checked.view(after, self._seat)

        def is_twin(other_before: Position, other_step: int, other: Position) -> bool:
            if self._public_status(other) != self._public_status(after):
                return False
            if not np.array_equal(checked.view(other, self._seat), view):
                return False
            # With `no_secrets`, the default events tell every step, so comparing them would rule out every twin.
            events = self._game.text.events
            return self._game.functions.resample is no_secrets or (
                events(other_before, other_step, other, self._seat) == events(before, step, after, self._seat)
            )

        twins = []
        for position, fork in self._twins:
            if step in position.legal_actions() and is_twin(position, step, other := checked.after(position, step)):
                twins.append(_Twin(other, fork))
        others = [] if before.seat == self._seat else [other for other in before.legal_actions() if other != step]
        for other_step in self._rng.permutation(others)[: _OTHER_OUTCOMES if before.is_chance else _OTHER_ACTIONS]:
            other = checked.after(before, int(other_step))
            if other.state.tobytes() != after.state.tobytes() and is_twin(before, int(other_step), other):
                twins.append(_Twin(other, f"step number {len(checked.steps)} was {other_step} instead of {step}"))
                break
        if len(twins) > _MAX_TWINS:
            del twins[self._rng.integers(len(twins))]
        self._twins = twins

    def _public_status(self, position: Position) -> tuple[int, int, list[int]]:
        """Return what a twin must share with the true game. The other seat's legal actions may be secret."""
        is_known = position.seat != 1 - self._seat
        return position.seat, position.turn, position.legal_actions() if is_known else []

    def check(self, position: Position) -> None:
        """Check a position in which either seat is to act."""
        checked = self._checked
        seat = self._seat
        seed = int(self._rng.integers(2**63))
        sample = checked.resample(position, seat, seed)
        is_to_act = position.seat == seat
        checked.require(
            not is_to_act or self._public_status(sample) == self._public_status(position),
            "resample must keep the turn, the seat to act and its legal actions",
        )
        for mode in self._game.modes:
            checked.require(
                is_close(checked.observe(sample, seat, mode), checked.observe(position, seat, mode)),
                f"observe shows hidden information in {mode!r}, or resample changes what the seat knows, for seat"
                f" {seat} {'as it acts' if is_to_act else 'as it waits'}",
            )
        if is_to_act:
            checked.check_observe_default(sample)
            self._check_choices(position, sample)
            self._check_resample(position, sample, seed + 1)

    def _check_choices(self, position: Position, sample: Position) -> None:
        """Check that the bots and the seat's screen are the same in the true game as in a sample."""
        checked = self._checked
        for bot in GAME_BOTS:
            weights = (checked.bot_weights(each.state, bot) for each in (position, sample))
            checked.require(is_close(*weights), f"{bot} must not read hidden information")
        on_sample = self._screen(sample)
        for name, shown in self._screen(position).items():
            checked.require(shown == on_sample[name], f"{name} must not show hidden information")

    def _screen(self, position: Position) -> dict[str, Any]:
        game = self._game
        return {
            "the picture's text": game.picture.text(position, self._seat),
            "draw": game.picture.draw(position, self._seat),
            "prompt": game.text.prompt(position),
            "action_here": [game.text.action_here(position, action) for action in position.legal_actions()],
            "hints": game.text.hints(position, self._seat),
        }

    def _check_resample(self, position: Position, sample: Position, seed: int) -> None:
        """Check that one seed gives one sample, from any game that looks the same to the seat."""
        checked = self._checked
        seat = self._seat
        expected = checked.everything(checked.resample(position, seat, seed))

        def gives_the_same(source: Position, used: Position | None = None) -> bool:
            return is_close(checked.everything(checked.resample(source, seat, seed, used)), expected)

        is_repeatable = all(gives_the_same(position) for _ in range(1 if self._last_sample else REPEATS))
        checked.require(is_repeatable, "resample must take its random numbers from the stream alone")
        checked.require(gives_the_same(position, self._last_sample), "resample must set every field of drawn")
        checked.require(gives_the_same(sample), "resample must not read hidden information")
        self._last_sample = sample
        truth = checked.observe(position, 0, FULL_STATE)
        for twin, fork in self._twins:
            unseen = f"seat {seat} can't tell this game from one in which {fork}"
            if self._game.functions.resample is no_secrets:
                checked.require(gives_the_same(twin), f"resample=no_secrets requires perfect information, but {unseen}")
            checked.require(gives_the_same(twin), f"resample keeps hidden information instead of drawing it: {unseen}")
            if not is_close(checked.observe(twin, 0, FULL_STATE), truth):
                checked.require(self._varies(position, seed), f"resample always gives the same game, but {unseen}")

    def _varies(self, position: Position, seed: int) -> bool:
        checked = self._checked
        samples = (checked.resample(position, self._seat, seed + number) for number in range(_DRAWS_FOR_VARIETY))
        states = (checked.observe(sample, 0, FULL_STATE) for sample in samples)
        first = next(states)
        return not all(is_close(state, first) for state in states)
