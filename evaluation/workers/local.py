"""Running packed jobs on this machine."""

import queue
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

from dicefort.evaluation.workers.packing import Cargo, Reply
from dicefort.evaluation.workers.process import JobProcess


def run_locally(
    calls: Mapping[str, bytes], cargo: Cargo, workers: int
) -> Generator[tuple[str, Reply], None, None]:
    """Each call's key and reply, as they finish."""
    if not calls:
        return
    count = min(workers, len(calls))
    idle: queue.SimpleQueue[JobProcess] = queue.SimpleQueue()

    def run(key: str) -> tuple[str, Reply]:
        process = idle.get()
        try:
            if not cargo.is_current():
                process.prefer_copies()
            return key, process.run(calls[key])
        finally:
            idle.put(process)

    with ExitStack() as stack:
        threads = ThreadPoolExecutor(count, "dicefort-job")
        stack.callback(threads.shutdown, cancel_futures=True)
        for _ in range(count):
            process = JobProcess(cargo.contents)
            stack.callback(process.close)
            idle.put(process)
        for future in as_completed([threads.submit(run, key) for key in calls]):
            yield future.result()
