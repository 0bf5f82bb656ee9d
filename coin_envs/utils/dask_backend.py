"""A joblib backend for a Dask cluster.

joblib's own Dask backend has three problems for us. It waits forever on a job that keeps killing its workers. It runs
everything locally if the cluster has one thread. And it stores large arguments on a single worker, so they are lost if
that worker dies.
"""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from joblib.parallel import ParallelBackendBase

from ..version import __version__
from . import checks

_CONNECT_SECONDS = 3
_WAIT_FOR_WORKERS_SECONDS = 20


class _Backend(ParallelBackendBase):  # type: ignore[misc]
    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        self.client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, sum(self.client.nthreads().values()))

    def submit(self, job: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        future = self.client.submit(job, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        return future.result()


@contextlib.contextmanager
def connect(address: str) -> Iterator[ParallelBackendBase]:
    """Connect to the Dask scheduler at `address`, and yield a joblib backend that runs jobs on its cluster.

    Leaving the block cancels any unfinished jobs.
    """
    distributed = checks.import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Dask scheduler answers at {address} ({error})") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
        except TimeoutError:
            raise ConnectionError(f"the Dask scheduler at {address} has no workers") from None
        _check_versions(client)
        try:
            yield _Backend(client)
        except distributed.KilledWorker:
            raise ChildProcessError("a job killed every Dask worker that ran it, perhaps for lack of memory") from None
        except CancelledError:
            raise ConnectionError(f"the Dask scheduler at {address} went away, or cancelled a job") from None


def _check_versions(client: Any) -> None:
    """Require the same coin-envs version on the whole cluster, since versions may differ in seeded play."""

    # A nested function is pickled by value, so it also runs on a machine that lacks this module.
    def installed() -> str:
        try:
            return str(__import__("coin_envs").__version__)
        except ImportError:
            return "none"

    found = {"scheduler": client.run_on_scheduler(installed), **client.run(installed, on_error="ignore")}
    for place, version in found.items():
        if version != __version__:
            raise ValueError(f"the Dask cluster needs coin-envs {__version__} throughout, but {place} has {version}")
