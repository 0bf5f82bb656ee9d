"""Lets several threads share one compiled loop over the games of a batch.

Each thread repeatedly claims the next block of rows from a shared counter. A thread that starts late, or whose core is
busy, therefore just processes fewer blocks.
"""

import functools
import os
import queue
import threading
import time
from collections.abc import Callable

import numpy as np

from .jit.compiling import Array, compiled, without_gil
from .jit.intrinsics import atomic_add

MAX_THREADS = 256
BLOCK = 64

# The indices of the two counters in `progress`. They are a cache line apart to avoid false sharing.
_CLAIMED = 0
_DONE = 8
_ROWS_PER_THREAD = 256  # Fewer rows than this are finished before another thread can wake up.
_SPINS = 20_000  # Spinning this many times takes about as long as one block.


@compiled
def claim(progress: Array) -> int:
    """Claim the next block of rows, and return its first index. The index is past the end if no block is left."""
    return int(atomic_add(progress, _CLAIMED, BLOCK))


@compiled
def mark_done(progress: Array) -> None:
    atomic_add(progress, _DONE, BLOCK)


@without_gil
def _is_done_soon(progress: Array, rows: int) -> bool:
    """Spin for a short while, and return whether all rows were done within that time."""
    for _ in range(_SPINS):  # noqa: SIM110 (Numba has no generator expressions)
        if atomic_add(progress, _DONE, 0) >= rows:
            return True
    return False


@functools.cache
def _worker(_process: int, _number: int) -> queue.SimpleQueue[Callable[[], None]]:
    """Start a worker thread, and return its queue of calls.

    The arguments are only the cache's key. The process id is part of it because a forked process has none of its
    parent's threads, and must start its own.
    """
    calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            calls.get()()

    threading.Thread(target=serve, name="coin-envs", daemon=True).start()
    return calls


def share(loop: Callable[[Array], None], rows: int, threads: int) -> None:
    """Call `loop(progress)` in this thread and in up to `threads - 1` others, and return once all rows are done."""
    progress = np.zeros(2 * _DONE, np.int64)
    others = min(threads, rows // _ROWS_PER_THREAD) - 1
    if others < 1:
        loop(progress)
        return
    errors: list[Exception] = []

    def assist() -> None:
        try:
            loop(progress)
        except Exception as error:
            errors.append(error)

    for number in range(others):
        _worker(os.getpid(), number).put(assist)
    loop(progress)
    while not (errors or _is_done_soon(progress, rows)):
        time.sleep(0)
    if errors:
        raise errors[0]
