"""Agents that look ahead."""

from dicefort.agents.search.expectimax import Expectimax
from dicefort.agents.search.mcts import TreeSearch

__all__ = ["Expectimax", "TreeSearch"]
