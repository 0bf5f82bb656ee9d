"""Runs the parts of one compiled call in several threads."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MAX_THREADS = 256


@functools.cache
def _executor(_process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked process has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "coin-envs")


def in_threads(work: Callable[[int], None], threads: int) -> None:
    """Call `work(0)` here and `work(1)` to `work(threads - 1)` in other threads, and wait for all."""
    others = [_executor(os.getpid()).submit(work, part) for part in range(1, threads)]
    try:
        work(0)
    finally:
        wait(others)
    for other in others:
        other.result()
