"""Saves a match's games as records. Workers send them back, since they may share no folder with the caller."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.game_batch import GameBatch
from ..utils import files

if TYPE_CHECKING:
    from ..records.game_record import GameRecord

_OUTCOME_WORDS = {1: "win", -1: "loss", 0: "unfinished"}


class Collector:
    """Gathers the records of one job's games, as its `GameCallback`. `losses_only` means the first agent's."""

    def __init__(self, names: tuple[str, str], losses_only: bool) -> None:
        self.names = names
        self.losses_only = losses_only
        self.games: list[tuple[int, int, GameRecord]] = []
        """Each game's index in the job, the first agent's outcome, and the record."""

    def __call__(self, games: GameBatch, row: int, pair: int, seat: int, outcome: int) -> None:
        from ..records.game_record import GameRecord

        if outcome < 0 or not self.losses_only:
            names = self.names[seat], self.names[1 - seat]
            self.games.append((2 * pair + seat, outcome, GameRecord.from_batch(games, row, names=names)))


class Recorder:
    """Writes `match<number>-game<index>-<outcome>.json`, with a number that no earlier match in the folder has."""

    def __init__(self, folder: Any, losses_only: bool) -> None:
        self.folder = files.output_folder("record", folder)
        self.losses_only = losses_only
        self.paths: list[str] = []
        taken = {path.name.partition("-")[0] for path in self.folder.iterdir()}
        self._prefixes = (prefix for number in itertools.count(1) if (prefix := f"match{number}") not in taken)
        self._prefix = next(self._prefixes)

    def save(self, collector: Collector, games_before: int) -> None:
        """Write the records of a job that came after `games_before` games, and add their paths to `paths`."""
        for index, outcome, record in sorted(collector.games, key=lambda game: game[0]):
            path = self._claim(f"game{games_before + index:07}-{_OUTCOME_WORDS[outcome]}.json")
            try:
                record.save(path)
            except BaseException:
                files.remove(path)
                raise
            self.paths.append(str(path))

    def _claim(self, ending: str) -> Path:
        """Create the file, so that a match that runs at the same time can't take its name."""
        while True:
            path = self.folder / f"{self._prefix}-{ending}"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                self._prefix = next(self._prefixes)
            else:
                return path
