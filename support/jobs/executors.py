"""The two executors of jobs: threads on this machine, and those of a Dask cluster.

Either kind of thread hands its job to a worker process. Jobs would otherwise share torch's random
generator, and keep a user's module from an earlier run.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from dicefort.support.checks import import_extra
from dicefort.support.errors import InputError
from dicefort.support.jobs.payload import Payload
from dicefort.support.jobs.sources import own_digest
from dicefort.support.jobs.workers import Reply, Run, end_run, run_in_worker
from dicefort.support.threads import usable_cores

CONNECT_SECONDS = 5
_RECONNECT_SECONDS = 10

Submit = Callable[[bytes], Future[Reply]]
"""An executor's `submit`, which lacks only the pickled call."""

_log = logging.getLogger(__name__)


@contextmanager
def local_executor(payload: Payload, workers: int) -> Iterator[Submit]:
    run = Run(secrets.token_hex(8), max(usable_cores() // workers, 1), is_remote=False)
    executor = ThreadPoolExecutor(workers, "dicefort-job")
    try:
        yield lambda call: executor.submit(run_in_worker, run, payload, call)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        end_run(run)


@contextmanager
def cluster_executor(payload: Payload, address: str) -> Iterator[Submit]:
    """Dask moves the jobs of a worker that is lost."""
    run = Run(secrets.token_hex(8), cores=1, is_remote=True)
    with _connect(import_extra("distributed", "cluster"), address) as client:
        if not client.nthreads():
            _log.warning("the scheduler at %s has no workers yet; waiting for one", address)
        # A task, not scattered data, so that the scheduler can supply it again after any loss.
        held = client.submit(lambda held: held, payload, key=f"payload-{run.id}")
        executor, own = client.get_executor(pure=False), own_digest()
        try:
            # With no timeout, jobs start in the order given.
            yield lambda call: executor.submit(_run_remotely, own, run, held, call, fifo_timeout=0)
        except CancelledError as error:
            raise ConnectionError(
                f"lost the Dask scheduler at {address!r}; run the same command again to continue"
            ) from error
        finally:
            if client.status == "running":
                with suppress(Exception):  # Tidying up must not hide why the run ended.
                    executor.shutdown(wait=False)
                    client.run(end_run, run, on_error="ignore", callback_timeout=CONNECT_SECONDS)


def _run_remotely(digest: str, run: Run, payload: Payload, call: bytes) -> Reply:
    if digest != own_digest():
        return Reply(
            error="a Dask worker has another version of dicefort; install the same one "
            "everywhere and restart the workers"
        )
    return run_in_worker(run, payload, call)


def _connect(distributed: Any, address: str) -> Any:
    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread has an event loop already.
            thread.submit(asyncio.run, _greet(distributed, address)).result()
        return distributed.Client(address, timeout=_RECONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # Another program's answer can raise anything.
        raise ConnectionError(
            f"cannot reach a Dask scheduler at {address!r} ({str(error) or 'no answer'}). "
            "Start one with `dask scheduler`, and give its address as tcp://HOST:PORT"
        ) from error


async def _greet(distributed: Any, address: str) -> None:
    """A `Client` would wait for ever on a port that accepts connections and says nothing."""
    if not address.strip():
        raise InputError("the address is empty")
    security = distributed.Security().get_connection_args("client")
    server = distributed.rpc(address, timeout=CONNECT_SECONDS, connection_args=security)
    async with server:
        identity = await asyncio.wait_for(server.identity(), CONNECT_SECONDS)
    if identity["type"] != "Scheduler":
        raise InputError(f"it is a {identity['type']}")
