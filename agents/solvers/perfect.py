"""The `perfect` agent."""

from dicefort.agents.base import Agent
from dicefort.agents.solvers import solve
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import GreedyAgent
from dicefort.envs.core.game import Game
from dicefort.support.arrays import Ints


class PerfectAgent(GreedyAgent):
    """Plays a best move, and never one that only puts off a game that it stands to win."""

    def __init__(self, game: Game, seed: int | None = 0, temperature: float = 0.0) -> None:
        self.solution = solve(game)
        super().__init__(self.solution, seed, temperature)

    def actions(self, states: Ints) -> Ints:
        if self.temperature:
            return super().actions(states)
        return self.solution.best_actions(states)


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("temperature")
    return PerfectAgent(game, seed, spec.number("temperature", 0.0))
