"""The Gymnasium vector env, which steps all its games in one compiled call."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..core.batch_record import ENDED, ILLEGAL, NEXT_STEP, UNFINISHED
from ..core.jit.compiling import Array
from ..utils import checks
from .common import FacesOpponents, metadata, observation_of, observation_space_of, state_space_of
from .stepper import Frame, Stepper, rewards_of

Info = dict[str, Any]


class CoinVectorEnv(FacesOpponents, gym.vector.VectorEnv[Any, Array, Array]):
    """A Gymnasium vector env in which the learner is seat 0 of every game.

    After a reset with `seed`, env `i` plays the same games as a single env that is reset with `seed + i`.
    `docs/envs.md` lists the options.
    """

    _has_stepper = False

    def __init__(
        self, game_id: str, num_envs: int, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **options: Any
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            values = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(checks.one_of("autoreset_mode", autoreset_mode, values))
        self.stepper = Stepper(game_id, num_envs, **options)
        self._has_stepper = True
        game = self.stepper.game
        self.num_envs = self.stepper.count
        self.autoreset_mode = autoreset_mode
        self.metadata = {**metadata(), "autoreset_mode": autoreset_mode}
        self.render_mode = self.stepper.renderer.render_mode
        self.single_observation_space = observation_space_of(game, self.stepper.mask_in_observation)
        self.single_action_space = gym.spaces.Discrete(game.action_count)
        self.single_state_space = state_space_of(game)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.state_space = batch_space(self.single_state_space, self.num_envs)
        self._all_envs = np.ones(self.num_envs, bool)
        self._all_none = np.full(self.num_envs, None, object)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, Info]:
        """Start a new game in every env, or only in the envs marked by `options["reset_mask"]`.

        Args:
            seed: A number, which gives env `i` the seed `seed + i`, or a list with a seed for each env.
            options: Chance outcomes to fix in these games, such as `{"first": 0}`, or a list with one such dict for
                each env.
        """
        rows = self.stepper.games.rows
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            chosen = checks.array("reset_mask", options.pop("reset_mask"))
            if chosen.dtype != bool or chosen.shape != (self.num_envs,):
                raise ValueError(f"reset_mask must be {self.num_envs} booleans, not {chosen.dtype} {chosen.shape}")
            if not chosen.all():
                self.stepper.check_ready()
            rows = rows[chosen]
        seeds = self.stepper.seeds(seed)
        frame = self.stepper.reset(rows, [seeds[row] for row in rows.tolist()], options)
        if seeds[0] is not None:
            super().reset(seed=seeds[0])
        return self._observation(frame.observations, frame.masks), self._info(frame.masks, frame.flags, self._all_envs)

    def step(self, actions: Array) -> tuple[Any, Array, Array, Array, Info]:
        """Play an action in each env, and let the opponents reply."""
        stepper = self.stepper
        if self.autoreset_mode is AutoresetMode.DISABLED and stepper.games.records["reported"].any():
            raise ResetNeeded("a game has ended: call reset(options={'reset_mask': ...}) before the next step")
        frame = stepper.advance(stepper.checked(actions), NEXT_STEP)
        flags = frame.flags
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = self._redeal(frame)
        else:
            info = self._info(frame.masks, flags, self._all_envs)
        if np.count_nonzero(flags & ILLEGAL):
            stepper.warn_of_illegal_action()
        terminated = (flags & ENDED).astype(bool)
        truncated = (flags & UNFINISHED).astype(bool)
        return self._observation(frame.observations, frame.masks), rewards_of(flags), terminated, truncated, info

    def _observation(self, observations: Array, masks: Array) -> Any:
        return observation_of(observations, masks, self.stepper.mask_in_observation)

    def _redeal(self, frame: Frame) -> Info:
        """Replace the finished games, and return an `info` that has their last step as `final_obs` and `final_info`."""
        ended = (frame.flags & ENDED).astype(bool)
        rows = ended.nonzero()[0]
        finals = {}
        if len(rows) or self.stepper.results.is_numeric:
            last = self._final_observations(frame, rows)
            final_info = self._info(frame.masks * ended[:, None], frame.flags * ended, ended)
            finals = {"final_obs": last, "_final_obs": ended, "final_info": final_info, "_final_info": ended.copy()}
            self.stepper.redeal(rows, frame)
        return self._info(frame.masks, frame.flags * ~ended, self._all_envs) | finals

    def _final_observations(self, frame: Frame, rows: Array) -> Any:
        """Copy the observations of the finished games in `rows`. Other games get None, or zeros with `numeric_info`."""
        if self.stepper.results.is_numeric:
            observations = np.zeros_like(frame.observations)
            observations[rows] = frame.observations[rows]
            masks = np.zeros_like(frame.masks)
            masks[rows] = frame.masks[rows]
            return self._observation(observations, masks)
        finals = self._all_none.copy()
        finals[rows] = np.fromiter(map(self._observation, frame.observations[rows], frame.masks[rows]), object)
        return finals

    def _info(self, masks: Array, flags: Array, present: Array) -> Info:
        stepper = self.stepper
        info = {"action_mask": masks, "_action_mask": present.copy()}
        stepper.results.add_batch(info, flags, stepper.opponents.seated_names, present)
        if stepper.state_in_info:
            info.update(state=self.state() * present[:, None], _state=present.copy())
        if stepper.events:
            info.update(events=self._all_none.copy(), _events=present.copy())
            for row in present.nonzero()[0].tolist():
                info["events"][row] = stepper.renderer.events(row, 0)
        if self.render_mode == "human" and present is self._all_envs:
            self.render()
        return info

    def action_masks(self) -> Array:
        """Return the legal actions, as booleans of shape (envs, actions)."""
        return self.stepper.action_masks()

    def state(self) -> Array:
        """Return the true states, including hidden information, as for a centralised critic."""
        return self.stepper.states()

    def render(self) -> Any:
        """Show each game as the learner sees it. With "human", the window shows the first."""
        self.stepper.check_ready()
        if self.render_mode in (None, "human"):
            return self.stepper.renderer.render(0, 0)
        return tuple(self.stepper.renderer.render(row, 0) for row in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        if self._has_stepper:  # Gymnasium also closes an env whose `__init__` raised before it made the stepper.
            self.stepper.renderer.close()
