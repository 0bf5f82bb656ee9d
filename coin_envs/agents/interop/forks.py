"""Lets a forked process use torch, as the workers of Gymnasium's async envs do when the opponent is a torch network.

On Linux, torch runs on OpenMP, whose threads don't survive a fork: the child waits for them for ever at its first
parallel operation. The remedy depends on which OpenMP torch was built with.

- GNU's, in pip's torch, ends its threads when it is paused. If that happens just before a fork, the parent and the
  child each start new ones when they need them, and neither has its number of threads changed.
- LLVM's, in conda-forge's torch, restarts itself in the child, unless `KMP_INIT_AT_FORK` turns that off.
  Importing joblib sets that variable. The child is then safe only if it keeps to one thread.
"""

import ctypes
import functools
import os
import sys

_OMP_PAUSE_SOFT = 1


@functools.cache
def make_forks_safe_for_torch() -> None:
    """Prepare torch's OpenMP threads at every later fork of this process, which must have imported torch."""
    if sys.platform == "linux":
        os.register_at_fork(before=_end_openmp_threads, after_in_child=_avoid_lost_llvm_threads)


def _end_openmp_threads() -> None:
    # torch loads OpenMP into the process's global symbols.
    pause = getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)
    if pause is not None:
        pause(_OMP_PAUSE_SOFT)


def _avoid_lost_llvm_threads() -> None:
    is_llvm = hasattr(ctypes.CDLL(None), "kmp_get_blocktime")  # GNU's OpenMP has no such function.
    if is_llvm and "KMP_INIT_AT_FORK" in os.environ:
        sys.modules["torch"].set_num_threads(1)
