"""Users' own code as agents: functions, objects with `predict`, and objects with `act`."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.batch_record import PLAYS_RANDOM, RAISES, UNLIMITED
from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.jit.compiling import Array
from ..core.position import View, action_number
from .agent import Agent, AgentError
from .blueprint import Blueprint
from .policy import name_of


class UserAgent(Agent):
    """A user's code that chooses the action itself, and so may choose an illegal one."""

    @property
    def code(self) -> Any:
        return self._blueprint.content

    @property
    def samples(self) -> bool | None:
        return None

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function that runs the user's code, and name the agent in any error."""
        try:
            return function(*arguments)
        except Exception as error:
            raise AgentError(f"agent {self.name!r} raised {type(error).__name__}: {error}") from error

    def _play_action(self, games: GameBatch, row: int, seat: int, action: int) -> bool:
        """Play an action, or treat an illegal one as the batch says. Return False if the caller must raise an error."""
        illegal = PLAYS_RANDOM if games.helps_maskless_agents and not self.takes_mask else games.illegal_for_agents
        if games.play_action(row, action, illegal):
            return True
        games.illegal_counts[seat] += 1
        return illegal != RAISES


class UnbatchedAgent(UserAgent):
    """A user's code that is called for one game at a time."""

    def play(self, games: GameBatch, rows: Array, seat: int, limit: int = UNLIMITED) -> None:
        for row in rows.tolist():
            decisions = 0
            while games.status["actor"][row] == seat and decisions < limit:
                decisions += 1
                answer = self._call(self._ask, games, row, seat)
                try:
                    action = action_number(answer, self.game.action_count)
                except ValueError as error:
                    raise AgentError(f"agent {self.name!r} returned an illegal action: {error}") from None
                if not self._play_action(games, row, seat, action):
                    advice = "use its mask" if self.takes_mask else "it takes no mask, so set illegal='random'"
                    raise AgentError(f"agent {self.name!r} returned the illegal action {action}; {advice}")

    @abstractmethod
    def _ask(self, games: GameBatch, row: int, seat: int) -> Any:
        """Call the user's code for one decision, and return its answer unchecked."""

    def _observe(self, games: GameBatch, row: int, seat: int) -> tuple[Array, Array]:
        observations, masks = games.observe(games.rows[row : row + 1], seat, self.game)
        return observations[0], masks[0].view(bool)


class FunctionAgent(UnbatchedAgent):
    """A function `(observation, mask) -> action`."""

    def _ask(self, games: GameBatch, row: int, seat: int) -> Any:
        return self.code(*self._observe(games, row, seat))


class ViewAgent(UnbatchedAgent):
    """An object with `act(view)`."""

    def _ask(self, games: GameBatch, row: int, seat: int) -> Any:
        return self.code.act(View(games, row, games.draw_seed(row, seat), self.game))


class PredictAgent(UnbatchedAgent):
    """An object with SB3's `predict`, whose recurrent state is kept for each game and seat."""

    def __init__(self, blueprint: Blueprint, game: Game) -> None:
        super().__init__(blueprint, game)
        if self.shape not in (None, self.game.layout.shape):
            raise ValueError(
                f"{self.name} takes observations of shape {self.shape}, but {game.id} with"
                f" observation={self.observation!r} has shape {self.game.layout.shape}"
            )
        parameters = inspect.signature(self.code.predict).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        keywords = ("state", "episode_start", "deterministic", "action_masks")
        self._keywords = [keyword for keyword in keywords if takes_any or keyword in parameters]
        self.takes_mask = "action_masks" in self._keywords

    @property
    def samples(self) -> bool:
        return not self.deterministic

    def _ask(self, games: GameBatch, row: int, seat: int) -> Any:
        observation, mask = self._observe(games, row, seat)
        game_number = int(games.records["game_number"][row])
        remembered_game, state = games.memory.states.get((row, seat), (None, None))
        is_new = remembered_game != game_number
        offered = {
            "state": None if is_new else state,
            "episode_start": np.array([is_new]),
            "deterministic": self.deterministic,
            "action_masks": mask,
        }
        action, state = self.code.predict(observation, **{keyword: offered[keyword] for keyword in self._keywords})
        games.memory.states[row, seat] = game_number, state
        return action


def predict_blueprint(code: Any) -> Blueprint:
    """Describe an object with `predict`, which may give its observations' shape as an SB3 model does."""
    shape = getattr(getattr(code, "observation_space", None), "shape", None)
    return Blueprint("predict", code, name_of(code), shape=None if shape is None else tuple(shape))
