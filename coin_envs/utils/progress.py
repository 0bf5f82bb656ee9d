"""The progress bar of matches and of training, on standard error."""

import contextlib
import multiprocessing
import sys

from tqdm import tqdm

from .escaping import printable

_LINES = 10
_BAR = "{l_bar}{bar}| {n:,}/{total:,} {unit} [{elapsed}<{remaining}{postfix}]"


def can_draw() -> bool:
    """Whether a line can be drawn over and over. Bars from several worker processes would overwrite each other."""
    is_on_screen = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return is_on_screen and multiprocessing.parent_process() is None


class Bar:
    """A bar in a terminal or a notebook, and otherwise, as in a log file, a line after each tenth of the work."""

    def __init__(self, unit: str, label: str = "", leave: bool = True) -> None:
        self._unit = unit
        self._label = printable(label)
        self._leave = leave
        self._drawn: tqdm | None = None
        self._lines_printed = 0

    def show(self, done: int, total: int, note: str = "") -> None:
        if can_draw():
            if self._drawn is None:
                # Starting from `done` keeps a resumed run's earlier steps out of the estimate of the time left.
                self._drawn = tqdm(
                    desc=self._label,
                    total=total,
                    initial=min(done, total),
                    unit=self._unit,
                    leave=self._leave,
                    bar_format=_BAR,
                )
            self._drawn.set_postfix_str(printable(note), refresh=False)
            self._drawn.update(min(done, total) - self._drawn.n)
        elif done * _LINES // total > self._lines_printed:
            self._lines_printed = done * _LINES // total
            line = f"{self._label}: {done:,} of {total:,} {self._unit}"
            with contextlib.suppress(OSError):  # The work goes on even if nobody reads about it any more.
                print(f"{line}, {printable(note)}" if note else line, file=sys.stderr)

    def close(self) -> None:
        if self._drawn is not None:
            self._drawn.close()
