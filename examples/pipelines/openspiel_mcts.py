"""OpenSpiel's Python MCTS bot plays our agents. Its C++ MCTS crashes on any Python game."""

import numpy as np
from open_spiel.python.algorithms import mcts

import dicefort
from dicefort.envs.adapters import openspiel

GAME = dicefort.make_game("fortify", num_players=3, board="grid3x3")


def make_player(simulations=20, seed=0):
    game, rng = openspiel.load(GAME, max_turns=30), np.random.RandomState(seed)
    evaluator = mcts.RandomRolloutEvaluator(n_rollouts=1, random_state=rng)
    bot = mcts.MCTSBot(game, 1.0, simulations, evaluator, random_state=rng)
    return openspiel.BotPlayer(bot, game)


if __name__ == "__main__":
    for against in ("random", "heuristic"):
        print(dicefort.evaluate(make_player(), GAME, against, games=150))
