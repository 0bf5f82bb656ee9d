"""Each id as an OpenSpiel game."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel

from ..core.game import PERFECT_RECALL, Game
from ..core.jit.compiling import Array
from ..core.position import action_number
from ..core.status import CHANCE, OVER
from ..envs.description import Fields
from ..registry import for_each_id, game_class, make_game
from ..utils import checks
from .nodes import Node, Resample, child, root

_STANDARD = "standard"
"""The parameter value that stands for an option of None, since OpenSpiel's parameters can't be None."""
_PLAYERS = {0: 0, 1: 1, CHANCE: int(pyspiel.PlayerId.CHANCE), OVER: int(pyspiel.PlayerId.TERMINAL)}


def _as_parameter(option: Any) -> Any:
    if isinstance(option, tuple):
        return " ".join(map(str, option))
    return _STANDARD if option is None else option


def _as_option(name: str, parameter: Any, default: Any) -> Any:
    """Convert a parameter to a rule option. Game strings reserve commas, so lists are written `1 2 3` or `0 1;2 0`."""
    if not (default is None or isinstance(default, tuple)):
        return parameter
    if parameter == _STANDARD:
        return None
    try:
        rows = [[int(number) for number in row.split()] for row in parameter.split(";")]
    except ValueError:
        raise ValueError(
            f"{name} must be whole numbers with spaces between, and ';' between rows; not {checks.shown(parameter)}"
        ) from None
    return rows if len(rows) > 1 else rows[0]


def _game_type(id: str) -> Any:
    kind = game_class(id)
    return pyspiel.GameType(
        short_name=id,
        long_name=kind.title,
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=2,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=PERFECT_RECALL in kind.modes,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={
            "observation": kind.modes[0],
            **{name: _as_parameter(default) for name, default in kind.defaults.items()},
        },
    )


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """One of our ids, with its rule options and `observation` as parameters. Each id has a subclass that sets `id`."""

    id: str

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        params = params or {}
        defaults = game_class(self.id).defaults
        options = {name: _as_option(name, value, defaults.get(name, "")) for name, value in params.items()}
        rules = make_game(self.id, **options)
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.action_count,
            max_chance_outcomes=rules.max_chance_outcomes,
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=rules.max_steps,
        )
        super().__init__(_game_type(self.id), info, params)
        self.rules = rules
        self.start = root(self.id, json.dumps(rules.options))

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (str(self),)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self, self.start)

    def make_py_observer(self, iig_obs_type: Any = None, params: dict[str, Any] | None = None) -> "_Observer":
        if isinstance(iig_obs_type, dict):  # When its caller gives no type, OpenSpiel passes only the parameters.
            params = iig_obs_type
            iig_obs_type = None
        if params:
            raise ValueError(f"{self.id}'s observers take no parameters, not {checks.shown(params)}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            raise ValueError(f"{self.id} can be observed only as one seat sees it, public and private parts together")
        return _RecallObserver(self.rules.with_perfect_recall()) if kind.perfect_recall else _Observer(self.rules)


class SpielState(pyspiel.State):  # type: ignore[misc]
    """A state of one of our games, with the methods of `pyspiel.State`."""

    def __init__(self, game: SpielGame, node: Node) -> None:
        super().__init__(game)
        self.node = node

    def current_player(self) -> int:
        return _PLAYERS[self.node.seat]

    def is_terminal(self) -> bool:
        return self.node.seat == OVER

    def returns(self) -> list[float]:
        return [self.node.reward, 0.0 - self.node.reward]

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.node.legal)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self.node.seat != CHANCE:
            raise ValueError("this is not a chance node")
        chance = 1 / len(self.node.legal)
        return [(outcome, chance) for outcome in self.node.legal]

    def _apply_action(self, action: int) -> None:
        self.node = child(self.node, action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"outcome {action}"
        rules = self.node.game
        return rules.text.action_words(rules, action_number(action, rules.action_count))

    def resample_from_infostate(self, player_id: int, probability_sampler: Callable[[], float]) -> "SpielState":
        """Draw a game that fits what the player to act knows, as `search` does. Its `history()` starts anew.

        One number from `probability_sampler` seeds the draw.
        """
        if player_id != self.node.seat or player_id < 0:
            raise ValueError(f"only the player to act can resample, and that is not {checks.shown(player_id)}")
        return SpielState(self.get_game(), child(self.node, Resample(int(probability_sampler() * 2**53))))

    def __str__(self) -> str:
        return " ".join(map(str, self.node.steps()))


class _Observer:
    """An OpenSpiel observer of the env's observation. Its string names the entries that are not zero."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._fields = Fields.of(game.layout)
        self.tensor: Any = np.zeros(game.observation_size, np.float32)
        whole = self.tensor.reshape(game.layout.shape)
        # OpenSpiel reports a tensor's shape as flat unless it has just one part, and convolutions need the planes.
        self.dict = {"planes": whole} if game.layout.plane else self._fields.split(whole)

    def _observe(self, state: SpielState, player: int) -> Array:
        games = state.node.position().games
        return np.asarray(games.observe(games.rows, checks.whole_number("player", player, 0, 1), self._game)[0][0])

    def set_from(self, state: SpielState, player: int) -> None:
        self.tensor[:] = self._observe(state, player).ravel()

    def string_from(self, state: SpielState, player: int) -> str:
        return " ".join(
            f"{name}{index}" + ("" if (value := part[tuple(index)]) == 1 else f"={value!s}")
            for name, part in self._fields.split(self._observe(state, player)).items()
            for index in np.argwhere(part).tolist()
        )


class _RecallObserver(_Observer):
    """An observer of the information state, which has a tensor only in a game with a perfect-recall mode."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        if game.observation != PERFECT_RECALL:
            self.tensor = None
            self.dict = {}

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is not None:
            super().set_from(state, player)

    def string_from(self, state: SpielState, player: int) -> str:
        return state.node.information_state(checks.whole_number("player", player, 0, 1))


def _load(game_string: str) -> Any:
    return pyspiel.load_game(game_string)


def _register(id: str) -> None:
    # OpenSpiel keeps each factory until after Python has shut down, so it is a class, which is never freed.
    pyspiel.register_game(_game_type(id), type(SpielGame.__name__, (SpielGame,), {"id": id}))


# The ids are registered on import, so that a process that unpickles a game or a state knows them too.
for_each_id(_register)
