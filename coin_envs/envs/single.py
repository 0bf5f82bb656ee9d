"""The Gymnasium env."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from ..core.batch_record import ENDED, ILLEGAL, NEXT_STEP, NO_BOT, RAISES, REASON_SHIFT, TERMINATED, TRUNCATED
from ..core.compiling import Array
from ..core.position import action_number
from ..utils import checks
from .common import FacesOpponents, metadata, observation_space_of, state_space_of
from .stepper import REWARDS, Stepper, outcome_of


class CoinEnv(FacesOpponents, gym.Env[Array, Any]):
    """One game at a time: the learner is seat 0, and `opponent` plays seat 1 inside `reset` and `step`."""

    metadata = metadata()

    def __init__(self, game_id: str, **options: Any) -> None:
        self.batch = Stepper(game_id, 1, **options)
        game = self.batch.game
        self.render_mode = self.batch.renderer.render_mode
        self.observation_space = observation_space_of(game)
        self.action_space = gym.spaces.Discrete(game.action_count)
        self.state_space = state_space_of(game)
        self._shape = game.layout.shape
        self._is_live = self._has_ended = False
        self._has_extras = self.batch.events or self.batch.state_in_info or self.render_mode == "human"

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        batch = self.batch
        if seed is None and options is None and self._has_ended and batch.opponents.bot != NO_BOT:
            observation, mask, _ = self._step(0)  # A step at a finished game deals, and all in one compiled call
        else:
            script = batch.script(options)
            if seed is not None:
                seed = checks.seed_or_entropy(seed)
                super().reset(seed=seed)
            self._is_live = self._has_ended = False
            batch.reset(batch.games.rows, [seed], script)
            observation, mask = (array[0] for array in batch.look())
        self._is_live, self._has_ended = True, False
        info = {"action_mask": mask}
        if self._has_extras:
            self._add_extras(info)
        return observation, info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        batch = self.batch
        if not self._is_live:
            raise ResetNeeded("no game is in play: call reset() first")
        action_count = batch.game.action_count
        number = int(action) if type(action) is np.int64 else action
        if type(number) is not int or not 0 <= number < action_count:
            number = action_number(action, action_count)
        observation, mask, flags = self._step(number)
        info: dict[str, Any] = {"action_mask": mask}
        reward = 0.0
        if flags:
            reward = self._conclude(flags, number, info)
        if self._has_extras:
            self._add_extras(info)
        return observation, reward, flags & TERMINATED != 0, flags & TRUNCATED != 0, info

    def _step(self, action: int) -> tuple[Array, Array, int]:
        batch = self.batch
        game, games, bot = batch.game, batch.games, batch.opponents.bot
        observation, mask = np.empty(game.observation_size, np.float32), np.empty(game.action_count, np.int8)
        flags = game.loop.step_game(
            games.records, game.rules, games.dice, games.log, games.weights,
            0, action, batch.illegal, bot, NEXT_STEP, observation, mask,
        )  # fmt: skip
        if bot == NO_BOT:
            self._is_live = False  # Stays so if the opponent raises
            batch.opponents.reply(games.rows)
            self._is_live = True
            flags = game.loop.report_game(games.records, game.rules, 0, flags, observation, mask)
        return observation if len(self._shape) == 1 else observation.reshape(self._shape), mask, flags

    def _conclude(self, flags: int, action: int, info: dict[str, Any]) -> float:
        batch = self.batch
        if flags & ILLEGAL:
            if batch.illegal == RAISES:
                raise batch.refusal(0, action)
            info["illegal_action"] = True
        if flags & ENDED:
            self._is_live, self._has_ended = False, True
            info["outcome"] = outcome_of(flags)
            info["reason"] = batch.game.reasons[flags >> REASON_SHIFT]
            info["opponent"] = batch.opponents.name(0)
        if flags & ILLEGAL:
            batch.warn_of_illegal_action()
        return REWARDS[flags]

    def _add_extras(self, info: dict[str, Any]) -> None:
        info.update(self.batch.extras(0))
        if self.render_mode == "human":
            self.render()

    def action_masks(self) -> Array:
        """The legal actions, as booleans."""
        self.batch.check_ready()
        return np.asarray(self.batch.look()[1][0].view(bool))

    def state(self) -> Array:
        """The true position, secrets included, for a central critic."""
        self.batch.check_ready()
        return np.asarray(self.batch.games.full_states(self.batch.games.rows)[0])

    def render(self) -> Any:
        self.batch.check_ready()
        return self.batch.renderer.render(0, 0)

    def close(self) -> None:
        self.batch.renderer.close()
