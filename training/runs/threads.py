"""Sets torch's number of threads for the duration of a run."""

import contextlib
import threading
from collections.abc import Iterator

import torch

from ..settings.schema import Config

_lock = threading.Lock()
_counts_before: list[int] = []
"""The original count, once for each run in progress. The setting is global, so only the last run to end restores it."""


@contextlib.contextmanager
def torch_threads(config: Config) -> Iterator[None]:
    with _lock:
        _counts_before.append(_counts_before[0] if _counts_before else torch.get_num_threads())
        torch.set_num_threads(config.threads)
    try:
        yield
    finally:
        with _lock:
            before = _counts_before.pop()
            if not _counts_before:
                torch.set_num_threads(before)
