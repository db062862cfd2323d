"""The one-move `heuristic` agents. They are yardsticks: their play is frozen."""

from dicefort.agents.base import Agent
from dicefort.agents.heuristics import fortify, fortress
from dicefort.agents.heuristics.judge import REWARD_SO_FAR, HeuristicEvaluator, Judge
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.game import Game

_JUDGES = {"fortress": fortress.JUDGE, "fortify": fortify.JUDGE}


def judge_of(game: Game) -> Judge:
    """A game without a judge of its own is judged by the reward so far."""
    return _JUDGES.get(game.name, REWARD_SO_FAR)


def heuristic_evaluator(game: Game) -> Evaluator:
    return HeuristicEvaluator(game, judge_of(game))


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("temperature")
    return GreedyAgent(heuristic_evaluator(game), seed, spec.number("temperature", 0.0))
