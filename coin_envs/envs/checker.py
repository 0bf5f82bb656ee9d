"""`check_game`: plays a game at random, and checks it against the contract at every step."""

import json
from typing import Any

import numpy as np

from ..core import status
from ..core.batch_record import CAUTIOUS, GREEDY
from ..core.contract import no_secrets
from ..core.game import FULL_STATE, Game
from ..core.jit.compiling import Array
from ..core.position import Position, Simulation
from ..registry import make_game
from ..utils import checks

_SPARE = 4096  # Observations are written into a buffer with this many extra values, to catch a write past the end.
_TOLERANCE = 1e-4
_MAX_GAMES = 1_000_000


def check_game(id: str, games: int = 20, seed: int = 0, **rule_options: Any) -> None:
    """Check that a game of your own follows the rules that the envs, agents and tools rely on.

    This plays random games, and checks their status, observations, bots, resampling, text and picture at every step.

    Args:
        id: A registered id, or `module:Id-v0`.
        games: How many games to play.
        seed: The seed for those games.
        **rule_options: The game's rule options.

    Raises:
        ValueError: For the first fault found. The message lists the actions and chance outcomes that lead to it.
    """
    checker = _Checker(make_game(id, **rule_options))
    rng = np.random.default_rng(checks.seed_or_entropy(seed))
    checker.check_actions()
    for _ in range(checks.whole_number("games", games, 1, _MAX_GAMES)):
        checker.play(rng)


class _Checker:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.modes = {mode: game.with_observation(mode) for mode in game.modes}
        self.steps: list[int] = []
        self.reused = Position(game)
        """A second position that plays the same steps but is reused between games, as a batch's rows are."""
        self.states_by_view: dict[tuple[int, bytes], bytes] = {}

    def require(self, holds: Any, rule: str) -> None:
        if not holds:
            where = f", after the steps {self.steps}" if self.steps else ""
            raise ValueError(f"{self.game.id} fails a check: {rule}{where}")

    def check_actions(self) -> None:
        game = self.game
        for name, describe in (("action_words", game.text.action_words), ("action_parts", game.text.action_parts)):
            described = {json.dumps(describe(game, action)).lower() for action in range(game.action_count)}
            self.require(len(described) == game.action_count, f"{name} must differ for each action")
        self.require(json.loads(json.dumps(game.options)) == game.options, "configure must return JSON values")

    def play(self, rng: np.random.Generator) -> None:
        position = Position(self.game)
        self.steps = []
        rolled_first = False
        self.game.loop.start(self.reused.games.records, self.game.rules)
        self.check_status(position)
        while True:
            views = self.views(position)
            is_same = all(np.array_equal(view, views[key]) for key, view in self.views(self.reused).items())
            self.require(
                is_same and position.legal_actions() == self.reused.legal_actions(),
                "start must reset every field, but a game differs when it reuses another game's state",
            )
            if position.done:
                break
            if not position.is_chance:
                self.check_decision(position, views, int(rng.integers(2**63)))
            rolled_first |= position.is_chance and position.state["status"]["chance"] == status.FIRST
            before = position.clone()
            step = int(rng.choice(position.legal_actions()))
            position.advance(step)
            self.reused.advance(step)
            self.steps.append(step)
            self.check_status(position)
            for seat in (0, 1, None):
                events = self.game.text.events(before, step, position, seat)
                self.require(all({"type", "text"} <= event.keys() for event in events), "events need a type and a text")
        self.require(rolled_first, "who starts must be a chance event of the kind FIRST")
        self.require(self.game.text.ending(position, 0), "ending must say how the game ended")
        self.game.picture.draw(position, None)

    def check_status(self, position: Position) -> None:
        game = self.game
        now = position.state["status"]
        legal = position.legal_actions()
        self.require(len(self.steps) <= game.max_steps, "a game's steps must fit in opening_steps and steps_per_turn")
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
        else:
            self.require(legal == sorted(set(legal)), "actions must be allowed in ascending order")
            self.require(legal[-1] < game.action_count, "actions must be below action_count")

    def views(self, position: Position) -> dict[tuple[str, int], Array]:
        """Return each seat's observation in each mode, and the full state, keyed by (mode, seat)."""
        game = self.game
        games = position.games
        views = {}
        wanted = [
            (mode, each.rules, each.observation_size, seat) for mode, each in self.modes.items() for seat in (0, 1)
        ]
        for mode, rules, size, seat in [*wanted, (FULL_STATE, game.state_rules, game.state_layout.size, 0)]:
            out = np.empty((1, size + _SPARE), np.float32)
            masks = np.empty((1, status.MAX_ACTIONS), np.int8)
            game.loop.observe_rows(games.records, rules, games.rows, seat, out, masks)
            self.require(not out[0, size:].any(), f"observe wrote past the end of the layout of {mode!r}")
            self.require(out.min() >= 0 and out.max() <= 1, f"observe must write numbers from 0 to 1 in {mode!r}")
            views[mode, seat] = out[0, :size]
        return views

    def check_decision(self, position: Position, views: dict[tuple[str, int], Array], seed: int) -> None:
        game = self.game
        seat = position.seat
        drawn = Simulation.draw(position.games, 0, seat, seed)
        self.require(
            (drawn.seat, drawn.legal_actions()) == (seat, position.legal_actions()),
            "resample must keep the seat to act and its legal actions",
        )
        drawn_views = self.views(drawn)
        for mode in game.modes:
            self.require(
                np.allclose(drawn_views[mode, seat], views[mode, seat], atol=_TOLERANCE),
                f"observe shows hidden information in {mode!r}, or resample changes what the seat knows",
            )
        # The true game and the sampled one differ only in hidden information. If `resample` reads none of that, the
        # same seed must sample the same game from both.
        from_true, from_drawn = (Simulation.draw(source.games, 0, seat, seed + 1) for source in (position, drawn))
        states = [self.views(each)[FULL_STATE, 0] for each in (from_true, from_drawn)]
        self.require(np.allclose(states[0], states[1], atol=_TOLERANCE), "resample must not read hidden information")
        if game.functions.resample is no_secrets:
            view = b"".join(views[mode, seat].tobytes() for mode in game.modes)
            state = views[FULL_STATE, 0].tobytes()
            self.require(
                self.states_by_view.setdefault((seat, view), state) == state,
                "resample=no_secrets requires perfect information, but two full states give the same observation",
            )
        for name, bot in (("greedy", GREEDY), ("cautious", CAUTIOUS)):
            own, on_drawn = (self.probabilities(each, bot) for each in (position, drawn))
            self.require(own.min() >= 0 and abs(own.sum() - 1) < _TOLERANCE, f"the weights of {name} must add up to 1")
            self.require(np.allclose(own, on_drawn, atol=_TOLERANCE), f"{name} must not read hidden information")
        controls = game.picture.draw(position, seat).controls
        self.require(
            {control.action for control in controls} - {None} == set(position.legal_actions()),
            "draw must give a control for each legal action, and for no other",
        )
        self.require(game.picture.text(position, seat) and game.text.prompt(position), "text and prompt can't be empty")

    def probabilities(self, position: Position, bot: int) -> Array:
        games = position.games
        probabilities = np.zeros((1, self.game.action_count))
        self.game.loop.bot_probabilities(games.records, self.game.rules, games.weights, games.rows, bot, probabilities)
        return probabilities
