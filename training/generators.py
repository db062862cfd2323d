"""Torch and Stable-Baselines3 draw from global generators, so runs in threads take turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LOCK = threading.RLock()


@contextmanager
def holding_generators() -> Iterator[None]:
    """For whatever seeds them or draws from them. Making or loading a torch network does both."""
    with _LOCK:
        yield
