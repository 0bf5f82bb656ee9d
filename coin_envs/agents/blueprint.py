"""What an agent is made from, as data that belongs to no game."""

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import cloudpickle

from ..core.game import Game
from ..core.jit.compiling import Array

_FUNCTION_KINDS = ("function", "text")
_OBJECT_KINDS = ("policy", "predict", "act")


@dataclass(frozen=True)
class Origin:
    """The id, rule options and observation mode that a network was trained on."""

    id: str
    options: dict[str, Any]
    observation: str

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(game.id, game.options, game.observation)


@dataclass(frozen=True, eq=False)
class Blueprint:
    """A spec once it has been read: its file is in memory, its module imported, and its network copied.

    A pool holds these, since it can serve any game. Pickled pools store them by `to_data`, so the fields, the kinds and
    the form of each kind's content are a stored format. `docs/formats.md` lists them.
    """

    kind: str
    content: Any
    name: str
    observation: str | None = None
    names_observation: bool = False
    """Whether the agent's file or class fixes `observation`, so that a caller can't choose another mode."""
    shape: tuple[int, ...] | None = None
    """The shape of one observation, if the agent accepts only that shape."""
    origin: Origin | None = None
    deterministic: bool = False
    rollouts: int = 0
    """The N of `search:N:AGENT`, where the other fields describe AGENT; or 0 for the agent itself."""

    @property
    def is_user_code(self) -> bool:
        if self.kind == "pool":
            return any(member.is_user_code for member, _ in self.content)
        return self.kind in _FUNCTION_KINDS + _OBJECT_KINDS

    def fits(self, game: Game) -> bool:
        """Whether it can take the game's observations, as they are or flattened."""
        return self.shape in (None, game.layout.shape, (game.observation_size,))

    def in_mode(self, mode: str) -> Self:
        """Choose the observation mode, unless the agent names its own."""
        return self if self.names_observation else replace(self, observation=mode)

    def in_mode_of(self, game: Game) -> Self:
        """Take the game's observation mode, if there is none yet and that one fits."""
        return self.in_mode(game.observation) if self.observation is None and self.fits(game) else self

    def own_view(self, game: Game) -> Game:
        """Return the rules in the agent's observation mode, else the one mode that has its shape, else the default."""
        mode = self.observation
        if mode not in game.modes:
            if self.names_observation:
                source = f"; it was trained on {self.origin.id}" if self.origin else ""
                modes = ", ".join(game.modes)
                raise ValueError(f"{self.name} takes observation={mode!r}, but {game.id} has only {modes}{source}")
            fitting = [each for each in game.modes if self.shape and game.layout_of(each).shape == self.shape]
            mode = fitting[0] if len(fitting) == 1 else None
        return game.with_observation(mode)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_data, (self.to_data(),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return replace(self, content=copy.deepcopy(self.content, memo)) if self.is_user_code else self

    def to_data(self) -> dict[str, Any]:
        """Return the fields in a form that names no class of ours."""
        content = self.content
        if self.kind == "pool":
            content = [(member.to_data(), weight) for member, weight in content]
        elif self.kind in _FUNCTION_KINDS:
            content = cloudpickle.dumps(content)  # pickle can't find a pool's copy of a function by its name.
        return vars(self) | {"content": content, "origin": self.origin and asdict(self.origin)}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        content = data["content"]
        if data["kind"] == "pool":
            content = [(cls.from_data(member), weight) for member, weight in content]
        elif data["kind"] in _FUNCTION_KINDS and isinstance(content, bytes):
            content = cloudpickle.loads(content)
        return replace(cls(**data), content=content, origin=data["origin"] and Origin(**data["origin"]))


def network_blueprint(
    name: str,
    architecture: Mapping[str, Any],
    tensors: Mapping[str, Array],
    shape: tuple[int, ...],
    origin: Origin | None = None,
) -> Blueprint:
    """Describe a network of one of our own kinds, whose architecture and tensors are as in its file."""
    content = {"architecture": dict(architecture), "tensors": dict(tensors)}
    mode = None if origin is None else origin.observation
    return Blueprint("network", content, name, mode, origin is not None, shape, origin)
