"""The `heuristic` agent, which looks one move ahead. It is a yardstick: its play is frozen."""

from dicefort.agents.base import Agent
from dicefort.agents.one_move_ahead import greedy_policy
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.core.policies import CompiledPolicy
from dicefort.envs.core.scoring import score_states
from dicefort.envs.core.tree import Moves, distinct_rows
from dicefort.envs.engine.compile import rule
from dicefort.support.arrays import Doubles, Ints


@rule
def _nothing_more(config: Ints, state: Ints, scratch: Ints, values: Doubles) -> None:
    """`values` arrives holding the reward so far."""


REWARD_SO_FAR = Heuristic(_nothing_more, before_roll=False)


class HeuristicEvaluator(Evaluator):
    may_put_off_wins = True

    def __init__(self, game: Game, heuristic: Heuristic) -> None:
        super().__init__(game)
        self.heuristic = heuristic

    def decision_values(self, states: Ints) -> Doubles:
        if self.heuristic.before_roll:
            return super().decision_values(states)
        return score_states(self.game, self.heuristic, states)

    def move_values(self, moves: Moves) -> Doubles:
        # Sibling decisions differ only in the roll, so they share most of their afterstates.
        firsts, copies = distinct_rows(moves.afterstates)
        return score_states(self.game, self.heuristic, moves.afterstates[firsts])[copies]

    def compiled_policy(self) -> CompiledPolicy:
        return greedy_policy(self.game, self.heuristic)


def heuristic_evaluator(game: Game) -> Evaluator:
    return HeuristicEvaluator(game, game.hooks.heuristic or REWARD_SO_FAR)


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("temperature")
    return GreedyAgent(heuristic_evaluator(game), seed, spec.number("temperature", 0.0))
