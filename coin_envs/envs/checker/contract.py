"""Plays a game at random, and checks its status, observations, text and picture at every step."""

import json
from typing import Any

import numpy as np

from ...agents.bots import GAME_BOTS, games_for_bots
from ...core import status
from ...core.contract import no_secrets
from ...core.game import FULL_STATE, Game
from ...core.position import Position
from ...registry import make_game
from ...utils import checks
from .checked_game import REPEATS, CheckedGame, is_close
from .secrecy import SecrecyChecker

_MAX_GAMES = 1_000_000


def check_game(id: str, games: int = 20, seed: int = 0, **rule_options: Any) -> None:
    """Check that a game of your own follows the rules that the envs, agents and tools rely on.

    This plays random games, and checks their status, observations, bots, resampling, text and picture at every step,
    for both seats. The game's functions are compiled once more for this, with bounds checks.

    Args:
        id: A registered id, or `module:Id-v0`.

    Raises:
        ValueError: For the first fault found. The message lists the actions and chance outcomes that lead to it.
    """
    rng = np.random.default_rng(checks.seed_or_entropy(seed))
    count = checks.whole_number("games", games, 1, _MAX_GAMES)
    checker = _Checker(make_game(id, **rule_options))
    checker.check_actions()
    for _ in range(count):
        checker.play(rng)


class _Checker:
    def __init__(self, game: Game) -> None:
        self.checked = CheckedGame(game)
        self.game = game
        self.require = self.checked.require
        self.last_ending: Position | None = None
        self.states_by_view: dict[tuple[int, bytes], bytes] = {}

    def check_actions(self) -> None:
        game = self.game
        for name, describe in (("action_words", game.text.action_words), ("action_parts", game.text.action_parts)):
            described = {json.dumps(describe(game, action)).lower() for action in range(game.action_count)}
            self.require(len(described) == game.action_count, f"{name} must differ for each action")
        self.require(json.loads(json.dumps(game.options)) == game.options, "configure must return JSON values")

    def play(self, rng: np.random.Generator) -> None:
        checked = self.checked
        checked.steps = []
        position = checked.start()
        # This position plays the same steps in the state that the previous game left, as the rows of a batch do.
        reused = checked.start(self.last_ending)
        seats = [SecrecyChecker(checked, seat, rng) for seat in (0, 1)]
        rolled_first = False
        self.check_position(position, reused)
        while not position.done:
            if not position.is_chance:
                for seat in (position.seat, 1 - position.seat):
                    seats[seat].check(position)
                self.check_decision(position)
            rolled_first |= position.is_chance and position.state["status"]["chance"] == status.FIRST
            before = position
            step = int(rng.choice(position.legal_actions()))
            checked.steps.append(step)
            position = checked.after(before, step)
            reused = checked.after(reused, step)
            self.check_repeatable(before, step, position, reused)
            self.check_position(position, reused)
            for viewer in (0, 1, None):
                events = self.game.text.events(before, step, position, viewer)
                self.require(all({"type", "text"} <= event.keys() for event in events), "events need a type and a text")
            for secrecy in seats:
                secrecy.follow(before, step, position)
        self.last_ending = reused
        self.require(rolled_first, "who starts must be a chance event of the kind FIRST")
        self.check_ending(position)

    def check_repeatable(self, before: Position, step: int, after: Position, reused: Position) -> None:
        """Check that playing a step again gives the same state.

        If `reused` already differs from `after`, the rules may draw random numbers, so the step is repeated more often.
        """
        expected = after.state.tobytes()
        repeats = 1 if self.is_same(after, reused) else REPEATS
        self.require(
            all(self.checked.after(before, step).state.tobytes() == expected for _ in range(repeats)),
            "the rules must not draw random numbers, but ask for them with await_chance",
        )

    def is_same(self, first: Position, second: Position) -> bool:
        has_same_status = (first.seat, first.legal_actions()) == (second.seat, second.legal_actions())
        return has_same_status and np.array_equal(self.checked.everything(first), self.checked.everything(second))

    def check_position(self, position: Position, reused: Position) -> None:
        self.check_status(position)
        self.require(
            self.is_same(position, reused),
            "start must reset every field, but a game differs when it reuses another game's state",
        )
        self.checked.check_observe_default(position)

    def check_status(self, position: Position) -> None:
        game = self.game
        now = position.state["status"]
        legal = position.legal_actions()
        self.require(
            len(self.checked.steps) <= game.max_steps, "a game's steps must fit in opening_steps and steps_per_turn"
        )
        self.require(position.seat in (0, 1, status.CHANCE, status.OVER), "the seat to act must be 0 or 1")
        if position.done:
            is_cut = now["winner"] == status.NOBODY and now["reason"] == status.TURN_LIMIT
            is_won = now["winner"] in (0, 1) and status.OWN_REASONS <= now["reason"] < len(game.reasons)
            self.require(is_cut or is_won, "finish needs a seat and one of own_reasons, or NOBODY and TURN_LIMIT")
            return
        self.require(position.turn < game.max_turns, "a game must finish when status.turn reaches rules.max_turns")
        self.require(legal, "a decision must have a legal action, and a chance event must have an outcome")
        if position.is_chance:
            outcomes = {status.DIE: len(game.die), status.FIRST: 2}.get(int(now["chance"]), len(legal))
            self.require(
                0 <= now["chance"] < status.CHANCE_KINDS, "a game may define at most two kinds of chance event"
            )
            self.require(
                len(legal) == outcomes, "DIE must have an outcome for each face of die, and FIRST must have two"
            )
            self.require(len(legal) <= game.max_chance_outcomes, "no chance event may exceed max_chance_outcomes")
        else:
            self.require(legal == sorted(set(legal)), "actions must be allowed in ascending order")
            self.require(legal[-1] < game.action_count, "actions must be below action_count")

    def check_decision(self, position: Position) -> None:
        game = self.game
        seat = position.seat
        if game.functions.resample is no_secrets:
            state = self.checked.observe(position, 0, FULL_STATE).tobytes()
            self.require(
                self.states_by_view.setdefault((seat, self.checked.view(position, seat).tobytes()), state) == state,
                "resample=no_secrets requires perfect information, but two full states give the same observation",
            )
        if type(game).fill_states_for_bots is not Game.fill_states_for_bots:
            observations = self.checked.observe(position, seat, game.observation).reshape(1, *game.layout.shape)
            rebuilt = games_for_bots(game, observations, position.action_mask()[None]).records[0]["state"]
            for bot in GAME_BOTS:
                weights = (self.checked.bot_weights(state, bot) for state in (position.state, rebuilt))
                self.require(is_close(*weights), f"fill_states_for_bots must fill every field that {bot} reads")
        controls = game.picture.draw(position, seat).controls
        self.require(
            {control.action for control in controls} - {None} == set(position.legal_actions()),
            "draw must give a control for each legal action, and for no other",
        )
        self.require(game.picture.text(position, seat) and game.text.prompt(position), "text and prompt can't be empty")
        # An illegal action ends a game at any decision, without the rules having a say.
        forfeited = position.clone()
        forfeited.forfeit()
        self.checked.check_observe_default(forfeited)
        self.checked.everything(forfeited)

    def check_ending(self, position: Position) -> None:
        for viewer in (0, 1, None):
            self.require(self.game.text.ending(position, viewer), "ending must say how the game ended")
            self.game.picture.draw(position, viewer)
