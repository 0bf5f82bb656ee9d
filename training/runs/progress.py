"""Shows a run's progress, and handles Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

from coin_envs.utils.progress import Bar


class ProgressBar:
    def __init__(self, label: str, total_steps: int, is_shown: bool, opponent: str) -> None:
        self.is_interrupted = False
        self._bar = Bar("steps", label)
        self._total_steps = total_steps
        self._is_shown = is_shown
        self._opponent = opponent

    def show(self, steps: int, score: float | None) -> None:
        if self._is_shown:
            self._bar.show(steps, self._total_steps, "" if score is None else f"{score:.3f} against {self._opponent}")

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Close the bar after the block.

        The first Ctrl-C only sets `is_interrupted`, so that the block can save its work. KeyboardInterrupt is raised
        when the block ends, or at once on a second Ctrl-C.
        """

        def interrupt(*_details: Any) -> None:
            if self.is_interrupted:
                raise KeyboardInterrupt
            self.is_interrupted = True

        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt) or signal.SIG_DFL)
            stack.callback(self._bar.close)
            yield
        if self.is_interrupted:
            raise KeyboardInterrupt
