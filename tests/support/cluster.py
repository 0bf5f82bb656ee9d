"""A Dask cluster of two worker processes on this machine that share no working folder."""

import contextlib
import logging
import os

import psutil
from distributed import Client, LocalCluster, WorkerPlugin


class _OwnFolder(WorkerPlugin):
    def setup(self, worker):
        os.chdir(worker.local_directory)


class Cluster:
    def __init__(self, client):
        self.client = client
        self.address = client.scheduler.address
        self.killed = []

    def kill_worker(self):
        """Kill one worker outright, as a power cut would. Dask starts another in its place."""
        pid = self.client.cluster.workers[0].pid
        psutil.Process(pid).kill()
        self.killed.append(pid)


@contextlib.contextmanager
def local_cluster(folder, threads=1):
    """Yield a `Cluster`; pass its `address` as `scheduler=`. The workers' folders are made inside `folder`."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # The scheduler serves its health page even with no dashboard
            scheduler_kwargs={"dashboard": False},
            local_directory=str(folder),
            memory_limit=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.register_plugin(_OwnFolder())
        yield Cluster(client)
