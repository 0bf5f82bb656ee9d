"""Game records: an id, its options, and every chance outcome and action. `docs/formats.md` gives the format."""

import json
import uuid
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
from ..registry import game_class, make_game
from ..utils import checks, files, formats
from ..version import __version__

FORMAT_VERSION = 1
MAX_RECORD_BYTES = 16 * files.MEGABYTE

Step = dict[str, Any]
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
    """One game, finished or not. It holds both seats' secrets."""

    game: Game
    steps: tuple[int, ...]
    names: tuple[str, str]
    forfeited: bool = False
    """Whether the seat to act after the last step lost by an illegal action."""

    @classmethod
    def from_batch(cls, games: GameBatch, row: int, names: Sequence[str] = ("seat 0", "seat 1")) -> Self:
        """The game in a game whose logs have been kept since its deal."""
        if not games.log.size:
            raise ValueError("these games keep no logs, so their games can't be recorded")
        first, second = (name[: checks.MAX_NAME_LENGTH] for name in names)
        return cls(games.game, tuple(games.steps(row)), (first, second), bool(games.status["reason"][row] == FORFEIT))

    @classmethod
    def load(cls, path: files.StrPath) -> Self:
        """Read a record, and check every step against the rules."""
        text = files.read_text(path, MAX_RECORD_BYTES, "a record")
        with formats.blaming(path):
            stored = formats.parse(_File, formats.load_json(text), FORMAT_VERSION)
            for option in stored.options:
                checks.one_of("each of options", option, game_class(stored.id).defaults)
            if len(stored.names) != 2:
                raise ValueError(f"names must hold one name for each seat, not {checks.shown(stored.names)}")
            first, second = map(checks.agent_name, stored.names)
            position = Position(make_game(stored.id, **stored.options))
            steps = []
            for number, step in enumerate(stored.steps, 1):
                with formats.blaming(f"step {number}"):
                    steps += _take(position, step)
            claimed = stored.result and stored.result.model_dump()
            if claimed != _result(position):
                reached = json.dumps(_result(position)) if position.done else "an unfinished game"
                raise ValueError(f"step {len(stored.steps)} leaves {reached}, but the result is {json.dumps(claimed)}")
        return cls(position.game, tuple(steps), (first, second), len(steps) < len(stored.steps))

    def save(self, path: files.StrPath) -> Path:
        return files.write_atomically(path, self.to_json())

    def save_in(self, folder: files.StrPath) -> Path:
        """Save under a new name. Names sort by time, and processes that share a folder don't collide."""
        return self.save(Path(folder, f"game-{datetime.now():%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:6]}.json"))

    def to_json(self) -> str:
        """The file's text, with a line for each step."""
        position = Position(self.game)
        steps = ",\n".join(f"    {json.dumps(step)}" for step in self._played(position))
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

    def _played(self, position: Position) -> Iterator[Step]:
        for step in self.steps:
            yield {"chance": step} if position.is_chance else {"seat": position.seat, "action": step}
            position.advance(step)
        if self.forfeited:
            yield {"seat": position.seat, "forfeit": True}
            position.forfeit()


def _result(position: Position) -> dict[str, Any] | None:
    return {"winner": position.winner, "reason": position.reason} if position.done else None


def _take(position: Position, step: Any) -> list[int]:
    """Play a stored step, and return its number in a list; a forfeit has none."""
    if position.done:
        raise ValueError("the game is already over")
    keys = set(step) if isinstance(step, dict) else None
    if position.is_chance:
        if keys != {"chance"}:
            raise ValueError(f"a chance outcome is due, not {checks.shown(step)}")
        number = checks.whole_number("chance", step["chance"], 0, position.legal_actions()[-1])
    elif keys not in ({"seat", "action"}, {"seat", "forfeit"}) or step["seat"] != position.seat:
        raise ValueError(f"an action of seat {position.seat} is due, not {checks.shown(step)}")
    elif step.get("forfeit") is True:
        position.forfeit()
        return []
    else:
        number = checks.whole_number("action", step.get("action"), 0, position.game.action_count - 1)
    position.advance(number)
    return [number]
