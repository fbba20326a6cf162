"""Getting a Dask client: for a cluster on this machine, or for one that is running."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import dask
from dask.utils import parse_bytes
from distributed import Client, LocalCluster

from forehint.cluster.tasks import ClusterError
from forehint.core.errors import InputError, needs_extra

LOOPBACK: Final = "127.0.0.1"
MEMORY: Final = "2GB"
LEAST_MEMORY: Final = "300MB"
"""An idle worker takes about half of this."""
CONNECT_SECONDS: Final = 15

_SETTINGS: Final = {
    # Dask always opens HTTP ports, which ask for no key. They are left with no pages.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Most of a worker's memory is for the task at hand, so what waits goes to disk early. A worker that paused while
    # holding nothing that it could spill would never go on.
    "distributed.worker.memory.target": 0.15,
    "distributed.worker.memory.spill": 0.6,
    "distributed.worker.memory.pause": False,
    # These feed only the dashboard, and take their time from the workers' cores.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.disk": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}
_IGNORE_CTRL_C: Final = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
"""A terminal interrupts every process. The client then stops the workers, which would each print a traceback."""


@contextmanager
def local_cluster(workers: int, memory: str | None = None) -> Iterator[Client]:
    """Yield the client of so many worker processes, each capped at `memory`, by default 2 GB.

    Dask runs any code that it is sent, so the cluster listens on loopback alone, and takes only connections that have
    its throw-away TLS key. It spills into an owner-only temporary folder, which goes when the block ends.
    """
    if workers < 1:
        raise InputError(f"A cluster needs at least one worker, not {workers}.")
    try:
        limit = parse_bytes(memory or MEMORY)
    except ValueError:
        limit = 0
    if limit < parse_bytes(LEAST_MEMORY):
        raise InputError(f"A worker's memory must be a size of at least {LEAST_MEMORY}, such as 4GB, not {memory!r}.")
    with needs_extra("cluster"):
        import cryptography  # noqa: F401 (Dask makes the key with it)
    with (
        tempfile.TemporaryDirectory(prefix="forehint-") as folder,
        dask.config.set({**_SETTINGS, "temporary-directory": folder}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=limit,
            host=LOOPBACK,
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
            preload=[_IGNORE_CTRL_C],
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def connect(address: str) -> Client:
    """Return a client of the scheduler at an address such as `tcp://10.0.0.5:8786`. Dask's own settings give TLS."""
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(f"Cannot connect to a Dask scheduler at {address}: {error}") from error
