"""Plays the learner's games against its league, and makes rollouts of them."""

from collections.abc import Callable, Mapping

import numpy as np
import torch

import coin_envs
from coin_envs.core.jit.compiling import Array

from ...networks.base import VALUE, LeaguePolicy, Player
from ...settings.schema import Config
from ..league import League
from . import kernels
from .luck import observed_luck, valued_luck
from .rollout import NO_SEAT, Rollout

Row = Mapping[str, Array]
"""One step of every game, under the names of `Rollout`'s fields."""
StepCallback = Callable[[Row, coin_envs.Step], bool]
"""Takes a step, and the games' `Step` after it. Returning False abandons the rollout."""

_SIGNS = np.array([1, -1], np.float32)


class Actor:
    """Holds games that carry on from one rollout to the next. `rng` decides their opponents and the actions.

    Attributes:
        statistics: Figures about the games that ended in the last rollout, for the log.
    """

    def __init__(
        self,
        config: Config,
        policy: LeaguePolicy,
        league: League,
        rng: np.random.Generator,
        keeps_states: bool,
        keeps_logits: bool,
    ) -> None:
        # The learner's actions are always legal, so `illegal` only affects opponents that take no action mask.
        self.games = coin_envs.make_batch(num_games=config.n_envs, illegal="random", **config.game_keywords())
        self.statistics: dict[str, float] = {}
        self._config = config
        self._policy = policy
        self._league = league
        self._rng = rng
        self._keeps_states = keeps_states
        self._keeps_logits = keeps_logits
        self._luck_slice = coin_envs.describe(**config.game_keywords()).slices.get("luck")
        self._aux_columns = config.aux_columns()
        self._rows = np.arange(config.n_envs)
        self._memory = np.zeros((config.n_envs, 2, policy.memory_size), np.float32)
        """The network's recurrent state, for each game and seat."""

    def deal(self) -> None:
        """Start the first games."""
        self._choose_opponents()
        self.step = self.games.reset(seed=int(self._rng.integers(2**63)))

    def collect(self, length: int, settings: Config, on_step: StepCallback) -> Rollout | None:
        """Play `length` steps in every game, with the policy's present weights. Gives None if `on_step` says stop."""
        self._choose_opponents()
        player = self._policy.player()
        rows = []
        opponent_names = []
        results = []
        for _ in range(length):
            row, self._memory[self._rows, self.step.seat] = self._decide(player)
            opponents = self.games.opponent_names()
            row["rewards"], row["ends"] = self._play(player, row["actions"], opponents, settings)
            rows.append(row)
            opponent_names.append(opponents[row["ends"]])
            results.append(self.step.rewards[row["ends"], 0])
            if not on_step(row, self.step):
                return None
        self._record(np.concatenate(opponent_names), np.concatenate(results), length)

        last, _ = self._decide(player)
        arrays = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
        arrays |= {f"last_{name}": last[name] for name in ("observations", "seats", "values", "states") if name in last}
        return Rollout(**{name: torch.from_numpy(array) for name, array in arrays.items()})

    def _choose_opponents(self) -> None:
        latest = None if self._league.config.both_seats else self._policy.agent("latest")
        self.games.set_opponents(*self._league.lineup(latest, self._rng))

    def _decide(self, player: Player) -> tuple[dict[str, Array], Array]:
        """Sample an action in each game. Returns the rollout's row so far, and the acting seats' next memory."""
        step = self.step
        memory = self._memory[self._rows, step.seat]
        outputs, next_memory = player(step.observation, step.action_mask, memory)
        actions, log_probabilities = kernels.sample_actions(outputs, step.action_mask, self._rng)
        row = {
            "observations": step.observation,
            "action_masks": step.action_mask,
            "actions": actions,
            "seats": np.where(self.games.finished(), NO_SEAT, step.seat.astype(np.int64)),
            "log_probabilities": log_probabilities,
            "values": outputs[:, VALUE].copy(),
        }
        if self._keeps_states:
            row["states"] = self.games.state()
        if self._keeps_logits:
            row["logits"] = outputs[:, :VALUE]
        if self._policy.memory_size:
            row["memory"] = memory
        if self._policy.onlooker is not None:
            row["opponent_observations"] = self.games.observe(1 - step.seat)
        if self._aux_columns:
            row["aux_targets"] = self.games.observe(step.seat, self._config.aux_observation)[:, self._aux_columns]
        return row, next_memory

    def _play(self, player: Player, actions: Array, opponents: Array, settings: Config) -> tuple[Array, Array]:
        """Step the games against the named `opponents`. Returns each seat's reward in training, and which ended."""
        luck = np.zeros(len(actions))
        if settings.luck_coef and self._luck_slice is None:
            luck = valued_luck(self.games, actions, player, self._memory)
        turns_before = self.games.turns()
        self.step = step = self.games.step(actions)
        if settings.luck_coef and self._luck_slice is not None:
            luck = observed_luck(step, self._luck_slice.start)

        ends = step.terminated
        self._memory[ends] = 0
        turns = np.where(ends, 0, self.games.turns() - turns_before)
        costs = settings.turn_cost * turns + settings.unfinished_penalty * step.truncated
        if self._league.exploiters:
            # An exploiter pays nothing for waiting. A learner that did would learn to attack it at bad odds.
            costs[np.isin(opponents, list(self._league.exploiters))] = 0
        rewards = step.rewards - costs[:, None] - np.outer(settings.luck_coef * luck, _SIGNS)
        return rewards.astype(np.float32), ends

    def _record(self, opponent_names: Array, results: Array, length: int) -> None:
        self._league.record(opponent_names, results)
        self.statistics = {}
        if len(results):
            self.statistics["unfinished"] = float(np.mean(results == 0))
            self.statistics["steps_per_game"] = length * self.games.num_games / len(results)
