"""The Gymnasium env."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from ..core.batch_record import ENDED, ILLEGAL, NEXT_STEP, NO_BOT, RAISES, UNFINISHED
from ..core.jit.compiling import Array
from ..core.position import action_number
from ..utils import checks
from .common import FacesOpponents, metadata, observation_of, observation_space_of, state_space_of
from .stepper import REWARDS, Stepper


class CoinEnv(FacesOpponents, gym.Env[Any, Any]):
    """A Gymnasium env of one game. The learner is seat 0, and `opponent` plays seat 1 inside `reset` and `step`.

    `docs/envs.md` lists the options.
    """

    metadata = metadata()

    def __init__(self, game_id: str, **options: Any) -> None:
        self.stepper = Stepper(game_id, 1, **options)
        game = self.stepper.game
        self.render_mode = self.stepper.renderer.render_mode
        self.observation_space = observation_space_of(game, self.stepper.mask_in_observation)
        self.action_space = gym.spaces.Discrete(game.action_count)
        self.state_space = state_space_of(game)
        self._planes = game.layout.shape if len(game.layout.shape) > 1 else None
        self._action_count = game.action_count
        self._is_live = self._has_ended = False
        # A plain env has no option that needs extra work in a step, so it can take the fast path.
        self._is_plain = not (
            self._planes
            or self.stepper.events
            or self.stepper.state_in_info
            or self.stepper.results.is_numeric
            or self.stepper.mask_in_observation
            or self.render_mode == "human"
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start a new game. If the opponent starts, it plays up to the learner's first decision.

        Args:
            seed: The seed for the deals, the dice and the opponent's choices, in this game and in those after it.
            options: Chance outcomes to fix in this game, such as `{"first": 0, "dice": [3, 1]}`.
        """
        stepper = self.stepper
        # The usual reset, after a finished game against a compiled bot, needs no preparation.
        if not (self._has_ended and seed is None and options is None and stepper.opponents.bot != NO_BOT):
            script = stepper.script(options)
            if seed is not None:
                seed = checks.seed_or_entropy(seed)
                super().reset(seed=seed)
            stepper.prepare(stepper.games.rows, [seed], script)
        self._is_live = self._has_ended = False
        # Stepping a finished game deals the next one, and ignores the action.
        observation, mask, _ = stepper.advance_one(0, NEXT_STEP)
        self._is_live = True
        info = {"action_mask": mask}
        return observation if self._is_plain else self._apply_options(observation, info, 0), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an action, and let the opponent reply."""
        if not self._is_live:
            raise ResetNeeded("no game is in play: call reset() first")
        number = int(action) if type(action) is np.int64 else action
        if type(number) is not int or not 0 <= number < self._action_count:
            number = self._action_number(action)
        stepper = self.stepper
        self._is_live = False  # If the opponent raises an error, this stays false and the env must be reset.
        observation, mask, flags = stepper.advance_one(number, NEXT_STEP)
        info: dict[str, Any] = {"action_mask": mask}
        if not flags and self._is_plain:
            self._is_live = True
            return observation, 0.0, False, False, info
        self._has_ended = flags & ENDED != 0
        self._is_live = not self._has_ended
        if flags & ILLEGAL:
            if stepper.illegal == RAISES:
                raise stepper.refusal(0, number)
            self._warn_of_illegal_action()
        if self._is_plain:
            stepper.results.add(info, flags, stepper.opponents.seated_names[0])
        else:
            observation = self._apply_options(observation, info, flags)
        return observation, REWARDS[flags], self._has_ended, flags & UNFINISHED != 0, info

    def _action_number(self, action: Any) -> int:
        """Convert an action that is not a plain number of the action space, or raise ValueError."""
        return action_number(action, self._action_count)

    def _warn_of_illegal_action(self) -> None:
        self.stepper.warn_of_illegal_action(stacklevel=4)

    def _apply_options(self, observation: Array, info: dict[str, Any], flags: int) -> Any:
        self.stepper.results.add(info, flags, self.stepper.opponents.seated_names[0])
        info.update(self.stepper.extras(0))
        if self.render_mode == "human":
            self.render()
        if self._planes:
            observation = observation.reshape(self._planes)
        return observation_of(observation, info["action_mask"], self.stepper.mask_in_observation)

    def action_masks(self) -> Array:
        """Return a boolean for each action, true if it is legal. sb3-contrib's maskable algorithms call this."""
        return np.asarray(self.stepper.action_masks()[0])

    def state(self) -> Array:
        """Return the true state, including hidden information, as for a centralised critic."""
        return np.asarray(self.stepper.states()[0])

    def render(self) -> Any:
        """Show the game as the learner sees it."""
        self.stepper.check_ready()
        return self.stepper.renderer.render(0, 0)

    def close(self) -> None:
        self.stepper.renderer.close()
