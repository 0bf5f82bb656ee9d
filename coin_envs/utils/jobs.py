"""Runs independent jobs in this process, in worker processes or on a Dask cluster, with the same results."""

import contextlib
import os
import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any, TypeVar

from . import checks

MAX_JOBS = 1024
_WATCH_SECONDS = 0.2

_Result = TypeVar("_Result")
_set_up_calls: dict[str, Callable[[], None]] = {}


def repeat_in_workers(name: str, call: Callable[[], None]) -> None:
    """Make every worker run `call` before each job. `register_game` uses this to register users' games there.

    A later call with the same `name` replaces this one. A worker that can't import what the call needs skips it.
    """
    _set_up_calls[name] = call


def run_jobs(
    function: Callable[..., _Result],
    argument_tuples: Iterable[tuple[Any, ...]],
    jobs: int = 1,
    scheduler: str | None = None,
    on_done: Callable[[int, _Result], None] | None = None,
) -> Iterator[_Result]:
    """Call a function once for each tuple of arguments, and yield the results in the same order.

    Args:
        function: The job. It and its arguments must be picklable by cloudpickle, unless it runs in this process.
        jobs: The number of worker processes, or 1 to run in this process. Workers stop when this process does, even if
            it is killed.
        scheduler: The address of a Dask scheduler whose cluster should run the jobs. Its workers need not share a file
            system with this process. A job whose worker dies is run again.
        on_done: Called in this process with each job's index and result when it finishes, which may be out of order.
    """
    jobs = checks.whole_number("jobs", jobs, 1, MAX_JOBS)
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        raise ValueError(f"scheduler must be a Dask address, as in tcp://HOST:PORT, not {checks.shown(scheduler)}")
    if jobs == 1 and scheduler is None:
        finished = ((index, function(*arguments)) for index, arguments in enumerate(argument_tuples))
        return _in_order(finished, on_done)
    return _in_order(_from_workers(function, argument_tuples, jobs, scheduler), on_done)


def _in_order(
    finished: Iterator[tuple[int, _Result]], on_done: Callable[[int, _Result], None] | None
) -> Iterator[_Result]:
    early: dict[int, _Result] = {}
    due = 0
    for index, result in finished:
        if on_done is not None:
            on_done(index, result)
        early[index] = result
        while due in early:
            yield early.pop(due)
            due += 1


def _from_workers(
    function: Callable[..., _Result], argument_tuples: Iterable[tuple[Any, ...]], jobs: int, scheduler: str | None
) -> Iterator[tuple[int, _Result]]:
    import joblib

    from . import dask_backend

    calls = (
        joblib.delayed(_run_pickled_job)(index, _pickle_job(function, arguments))
        for index, arguments in enumerate(argument_tuples)
    )
    with contextlib.ExitStack() as stack:
        backend = "loky" if scheduler is None else stack.enter_context(dask_backend.connect(scheduler))
        start = {"initializer": _start_worker, "initargs": (os.getpid(), uuid.uuid4())} if scheduler is None else {}
        parallel = joblib.Parallel(jobs, backend, return_as="generator_unordered", batch_size=1, **start)
        try:
            finished = parallel(calls)
            stack.callback(_cancel_remaining, finished)
            for index, result, refusal in finished:
                if refusal is not None:
                    raise refusal
                yield index, result
        except BrokenExecutor:
            raise ChildProcessError("a worker process died, perhaps for lack of memory; try fewer jobs") from None


def _start_worker(parent: int, _call: uuid.UUID) -> None:
    """Have a new worker end once its parent is gone. A parent that gets `kill -9` can't stop its workers itself.

    joblib reuses workers for as long as these arguments stay the same, and they would go on running the old code of a
    module that the user has since edited and reloaded. So each call of `run_jobs` passes an id of its own.
    """
    import psutil

    def watch() -> None:
        # `os.getppid` can't serve here, because on Windows it keeps returning the id of a parent that has died.
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _cancel_remaining(finished: Any) -> None:
    """Cancel any unfinished jobs, and suppress joblib's warning about their unused results."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        finished.close()


def _pickle_job(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    """Pickle a job, together with the set-up calls, as plain bytes.

    If joblib saw the arguments, it would memory-map large arrays as read-only, and Numba would compile its functions
    again for that array type.
    """
    import cloudpickle

    try:
        return pickle.dumps([cloudpickle.dumps(part) for part in (*_set_up_calls.values(), (function, arguments))])
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise ValueError(f"a job can't be sent to a worker ({error}); use jobs=1 and no scheduler") from error


def _run_pickled_job(index: int, pickled_job: bytes) -> tuple[int, Any, Exception | None]:
    """Return the index, the job's result, and its refusal if any. Raised by joblib, that would look like a failure."""
    *set_up_calls, job = pickle.loads(pickled_job)
    for call in set_up_calls:
        # If a module is missing on this worker, only the jobs that need it should fail.
        with contextlib.suppress(ImportError):
            pickle.loads(call)()
    function, arguments = pickle.loads(job)
    try:
        return index, function(*arguments), None
    except Exception as error:
        if not checks.is_refusal(error):
            raise
        return index, None, error
