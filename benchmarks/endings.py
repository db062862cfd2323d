"""How long Fortify's games last, with and without sudden death, for docs/reference/fortify.md.

python benchmarks/endings.py
"""

import networkx as nx
import numpy as np

import dicefort
from dicefort.envs.boards import generate_boards

GAMES_A_BOARD = 50
MAX_TURNS = 300
SUDDEN_DEATH = 20


def lengths(game: dicefort.Game, agent: str) -> np.ndarray:
    """The turns of each game of self-play; infinite if it did not end."""
    batch = game.batch(GAMES_A_BOARD, max_turns=MAX_TURNS, restart=False)
    player, has_ended = dicefort.load_agent(agent, game), np.zeros(GAMES_A_BOARD, np.bool_)
    while len(rows := np.flatnonzero(batch.to_move >= 0)):
        has_ended[rows] = batch.step(player.act(batch, rows), rows)[1]
    return np.where(has_ended, batch.turns, np.inf)


def main() -> None:
    boards = [*generate_boards(36, nodes=(20, 50), seed=0), nx.grid_2d_graph(7, 7)]
    print("| Self-play | Sudden death | Unfinished | Median turns | Of the slowest map | Longest |")
    for agent in ("heuristic", "pretrained"):
        for turns in (None, SUDDEN_DEATH):
            games = [dicefort.make_game("fortify", board=b, sudden_death=turns) for b in boards]
            found = np.array([lengths(game, agent) for game in games])
            figures = np.median(found), np.median(found, axis=1).max(), found.max()
            cells = [agent, str(turns), f"{np.isinf(found).mean():.0%}"]
            print("|", " | ".join([*cells, *(f"{each:.0f}" for each in figures)]), "|", flush=True)


if __name__ == "__main__":
    main()
