"""Game records: an id, its options, and every chance outcome and action. `docs/formats.md` gives the format."""

import json
import re
import uuid
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from ..core.game import Game
from ..core.game_batch import GameBatch
from ..core.position import Position
from ..core.status import FORFEIT
from ..registry import game_class, make_game, registered_id
from ..utils import checks, files, formats
from ..version import __version__

FORMAT_VERSION = 1
MAX_RECORD_BYTES = 16 * files.MEGABYTE
_NAME_IN_FILE = 30  # A file name uses this many characters from the end of an agent's name, where paths differ.
_FORMAT_NAME = "a game record"

StoredStep = dict[str, Any]
"""`{"chance": outcome}`, `{"seat": seat, "action": action}` or `{"seat": seat, "forfeit": true}`."""


class _Result(BaseModel):
    model_config = ConfigDict(strict=True)
    winner: int | None
    reason: str


class _File(BaseModel):
    model_config = ConfigDict(strict=True)
    id: str
    options: dict[str, Any]
    names: list[str]
    result: _Result | None
    steps: list[Any]


@dataclass(frozen=True)
class GameRecord:
    """The record of one game, finished or not. It includes both seats' hidden information.

    Args:
        steps: Every chance outcome and action, in order.
        names: The names of the players in seats 0 and 1.
        forfeited: Whether the seat to act after the last step lost by an illegal action.
    """

    game: Game
    steps: tuple[int, ...]
    names: tuple[str, str]
    forfeited: bool = False

    @classmethod
    def from_batch(cls, games: GameBatch, row: int, names: Sequence[str] = ("seat 0", "seat 1")) -> Self:
        """Record the game so far in one row of a batch, which must have kept logs since that game's deal."""
        if not games.has_whole_log(row):
            raise ValueError("this game can't be recorded, because the batch has not logged it since its deal")
        first, second = (name[: checks.MAX_NAME_LENGTH] for name in names)
        return cls(games.game, tuple(games.steps(row)), (first, second), bool(games.status["reason"][row] == FORFEIT))

    @classmethod
    def load(cls, path: files.StrPath) -> Self:
        """Read a record from a file, and check every step against the rules."""
        content = files.read_bytes(path, MAX_RECORD_BYTES, "a record")
        with formats.errors_naming(path):
            return cls.from_json(content)

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        """Make a record from the contents of a file, in UTF-8 or UTF-16, and check every step against the rules."""
        with formats.errors_naming(f"not {_FORMAT_NAME}"):
            data = formats.load_json(content)
        stored = formats.parse(_File, data, FORMAT_VERSION, _FORMAT_NAME)
        # Unlike `make_game`, this refuses `module:Id-v0`, so a file can't make us import code.
        id = registered_id(stored.id)
        for option in stored.options:
            checks.one_of("each of options", option, game_class(id).defaults)
        if len(stored.names) != 2:
            raise ValueError(f"names must hold one name for each seat, not {checks.shown(stored.names)}")
        first, second = map(checks.agent_name, stored.names)
        position = Position(make_game(id, **stored.options))
        steps = []
        for number, step in enumerate(stored.steps, 1):
            with formats.errors_naming(f"step {number}"):
                steps += _apply_stored_step(position, step)
        claimed = stored.result and stored.result.model_dump()
        if claimed != _result(position):
            reached = json.dumps(_result(position)) if position.done else "an unfinished game"
            raise ValueError(
                f"step {len(stored.steps)} leaves {reached}, but the stored result is {json.dumps(claimed)}"
            )
        return cls(position.game, tuple(steps), (first, second), len(steps) < len(stored.steps))

    @property
    def length(self) -> int:
        """The number of steps in the record's file, where a forfeit counts as one."""
        return len(self.steps) + self.forfeited

    def save(self, path: files.StrPath) -> Path:
        """Write the record to a file atomically, and return the file's path."""
        return files.write_atomically(path, self.to_json())

    def save_in(self, folder: files.StrPath) -> Path:
        """Save the record under a new name in `folder`, which is created if necessary, and return the file's path.

        The names sort by time, and have a random suffix so that several processes can share a folder.
        """
        return self.save(
            Path(files.user_path(folder), f"game-{datetime.now():%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:6]}.json")
        )

    def file_name(self) -> str:
        """Suggest an ASCII file name for a download: the id, the players, today's date and a checksum of the steps."""
        first, second = (re.sub(r"[^A-Za-z0-9]+", "-", name)[-_NAME_IN_FILE:].strip("-") for name in self.names)
        id = re.sub(r"[^\w-]", "-", self.game.id, flags=re.ASCII)
        digest = zlib.crc32(repr(self.steps).encode())
        return f"{id}-{first}-v-{second}-{datetime.now():%Y%m%d}-{digest:08x}.json"

    def to_json(self) -> str:
        """Return the contents of the record's file, with one line for each step."""
        position = Position(self.game)
        steps = ",\n".join(f"    {json.dumps(step)}" for step in self._stored_steps(position))
        head = {
            "format_version": FORMAT_VERSION,
            "coin_envs_version": __version__,
            "id": self.game.id,
            "options": self.game.options,
            "names": self.names,
            "result": _result(position),
        }
        fields = "".join(f'  "{name}": {json.dumps(value)},\n' for name, value in head.items())
        return f'{{\n{fields}  "steps": [\n{steps}\n  ]\n}}\n'

    def _stored_steps(self, position: Position) -> Iterator[StoredStep]:
        """Apply the record's steps to `position`, and yield each one in its stored form."""
        for step in self.steps:
            yield {"chance": step} if position.is_chance else {"seat": position.seat, "action": step}
            position.advance(step)
        if self.forfeited:
            yield {"seat": position.seat, "forfeit": True}
            position.forfeit()


def _result(position: Position) -> dict[str, Any] | None:
    return {"winner": position.winner, "reason": position.reason} if position.done else None


def _apply_stored_step(position: Position, step: Any) -> list[int]:
    """Check and apply one stored step. Return a list with its action or outcome, which is empty for a forfeit."""
    if position.done:
        raise ValueError("the game is already over")
    keys = set(step) if isinstance(step, dict) else None
    if position.is_chance:
        if keys != {"chance"}:
            raise ValueError(f"expected a chance outcome, not {checks.shown(step)}")
        number = checks.whole_number("chance", step["chance"], 0, position.legal_actions()[-1])
    elif keys not in ({"seat", "action"}, {"seat", "forfeit"}) or step["seat"] != position.seat:
        raise ValueError(f"expected an action of seat {position.seat}, not {checks.shown(step)}")
    elif step.get("forfeit") is True:
        position.forfeit()
        return []
    else:
        number = checks.whole_number("action", step.get("action"), 0, position.game.action_count - 1)
    position.advance(number)
    return [number]
