"""Running packed jobs on a Dask cluster.

A Dask worker hands each job to a `JobProcess`, as a local run does. Its threads would otherwise
share torch's random generator, and keep a user's module from an earlier run.
"""

import asyncio
import functools
import logging
import secrets
import threading
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from dicefort.evaluation.workers.packing import Cargo, Reply
from dicefort.evaluation.workers.process import JobProcess
from dicefort.evaluation.workers.sources import own_digest
from dicefort.support.checks import import_extra

CONNECT_SECONDS = 5
_RECONNECT_SECONDS = 10

_log = logging.getLogger(__name__)

# On a Dask worker: for each of its threads, the run that it served last and that run's process.
_processes: dict[int, tuple[str, JobProcess]] = {}


def run_on_cluster(
    calls: Mapping[str, bytes], cargo: Cargo, address: str
) -> Generator[tuple[str, Reply], None, None]:
    """Each call's key and reply, as they finish. Dask moves the jobs of a worker that is lost."""
    distributed = import_extra("distributed", "cluster")
    run = secrets.token_hex(4)
    with _connect(distributed, address) as client:
        if calls and not client.nthreads():
            _log.warning("the scheduler at %s has no workers yet; waiting for one", address)
        # A task, not scattered data, so that the scheduler can supply it again after any loss.
        files = client.submit(_hold, Cargo(cargo.contents), key=f"cargo-{run}")
        submit = functools.partial(client.submit, _run, run, own_digest(), files)
        keys = {
            submit(call, key=f"dicefort-{run}{key}", priority=-place): key
            for place, (key, call) in enumerate(calls.items())
        }
        try:
            for future in distributed.as_completed(keys, loop=client.loop):
                yield keys[future], _reply_of(future, address)
        finally:
            if client.status == "running":
                with suppress(Exception):  # Tidying up must not hide why the run ended.
                    client.cancel(list(keys))
                    client.run(_close, run, on_error="ignore", callback_timeout=CONNECT_SECONDS)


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
        raise ValueError("the address is empty")
    security = distributed.Security().get_connection_args("client")
    server = distributed.rpc(address, timeout=CONNECT_SECONDS, connection_args=security)
    async with server:
        identity = await asyncio.wait_for(server.identity(), CONNECT_SECONDS)
    if identity["type"] != "Scheduler":
        raise ValueError(f"it is a {identity['type']}")


def _reply_of(future: Any, address: str) -> Reply:
    try:
        return Reply(*future.result())
    except Exception as error:
        if future.cancelled() or future.client.status != "running":
            raise ConnectionError(
                f"lost the Dask scheduler at {address!r}; run the same command again to continue"
            ) from error
        return Reply(error=f"{type(error).__name__}: {error}")


def _hold(cargo: Cargo) -> Cargo:
    return cargo


def _run(run: str, digest: str, cargo: Cargo, call: bytes) -> Reply:
    if digest != own_digest():
        return Reply(
            error="a Dask worker has another version of dicefort; install the same one "
            "everywhere and restart the workers"
        )
    thread = threading.get_ident()
    served, process = _processes.get(thread, (None, None))
    if process is None or served != run:
        if process is not None:
            process.close()
        process = JobProcess(cargo.contents, remote=True)
        _processes[thread] = run, process
    return process.run(call)


def _close(run: str) -> None:
    for served, process in list(_processes.values()):
        if served == run:
            process.close()
