"""Every algorithm. Each is one file, with its settings and a subclass of `Learner`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from dicefort.training.learner import Learner


class Algorithm(NamedTuple):
    learner: str
    """As `module:class`. It is imported when it is first used, since some need torch."""
    table: str
    """Where a recipe has its settings: under its own name, or another algorithm's."""


ALGORITHMS = {
    "ppo": Algorithm("dicefort.training.ppo:PpoLearner", "ppo"),
    "td": Algorithm("dicefort.training.td:TdLearner", "td"),
    "maskable-ppo": Algorithm("dicefort.training.maskable_ppo:MaskablePpoLearner", "ppo"),
}
TABLES = tuple(dict.fromkeys(each.table for each in ALGORITHMS.values()))


def learner_class(algorithm: str) -> "type[Learner]":
    found: type[Learner] = resolve_name(ALGORITHMS[algorithm].learner)
    return found
