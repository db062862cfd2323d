"""The machine that a run ran on, which is recorded beside its score."""

import functools
import platform
import re
from importlib.metadata import version
from pathlib import Path

import dicefort

_LIBRARIES = ("numpy", "numba", "torch", "sb3-contrib", "gymnasium")


@functools.cache
def machine() -> dict[str, str]:
    """The hardware, and the versions of what runs on it."""
    facts = Path("/proc/cpuinfo")  # On Linux, `platform` does not know the processor's name.
    named = facts.exists() and re.search(r"model name\s*: (.*)", facts.read_text())
    processor = named[1] if named else platform.processor()
    return {
        "hardware": f"{processor} ({platform.system()} {platform.machine()})".strip(),
        "dicefort": dicefort.__version__,
        "python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
    }
