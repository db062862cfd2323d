"""The `perfect` agent."""

from dicefort.agents.base import Agent
from dicefort.agents.solvers import perfect_values
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import GreedyAgent
from dicefort.envs.core.game import Game


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("temperature")
    return GreedyAgent(perfect_values(game), seed, spec.number("temperature", 0.0))
