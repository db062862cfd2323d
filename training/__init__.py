"""Learning algorithms, recipes and run folders."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dicefort.training.in_memory import learn as learn


def __getattr__(name: str) -> Any:
    """`learn` loads on first use, so that importing a part of this package stays cheap."""
    if name != "learn":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from dicefort.training.in_memory import learn

    return learn
