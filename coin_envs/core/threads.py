"""Lets several threads share one compiled loop over a batch's games.

Each thread claims a block of rows at a time. So one that starts late, or whose core is busy, just does less.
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

_CLAIMED, _DONE = 0, 8  # Indices into `progress`, a cache line apart
_ROWS_PER_THREAD = 256  # With fewer, they are done before another thread has woken
_SPINS = 20_000  # About as long as a block takes


@compiled
def claim(progress: Array) -> int:
    """The start of a block that no other thread has. It lies past the end when none is left."""
    return int(atomic_add(progress, _CLAIMED, BLOCK))


@compiled
def mark_done(progress: Array) -> None:
    atomic_add(progress, _DONE, BLOCK)


@without_gil
def _is_done_soon(progress: Array, rows: int) -> bool:
    for _ in range(_SPINS):  # noqa: SIM110 (Numba has no generator expressions)
        if atomic_add(progress, _DONE, 0) >= rows:
            return True
    return False


@functools.cache
def _worker(_process: int, _number: int) -> queue.SimpleQueue[Callable[[], None]]:
    """Start a thread, and give its queue. A forked process has none of its parent's threads, so it starts its own."""
    calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            calls.get()()

    threading.Thread(target=serve, name="coin-envs", daemon=True).start()
    return calls


def share(loop: Callable[[Array], None], rows: int, threads: int) -> None:
    """Call `loop(progress)` here and in other threads, and return once all its rows are done."""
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
