"""Play each level against the one below, and print the table of docs/shipping.md.

python benchmarks/levels.py [--agent pretrained] [--games 1000] [BOARD ...]

Each BOARD is added to the usual maps, with sudden death. Seats rotate, and a figure is the share of
the decided games. The levels' constants were chosen on Fortress, the built-in boards, a world map
and other generated maps than these. A *gross* mistake gives up over 20 points of the chance of
winning, by the agent's own values.
"""

import argparse
import itertools

import networkx as nx
import numpy as np

import dicefort
from dicefort.agents.levels import LEVELS, at_level, lapse_rate, move_scores
from dicefort.agents.samples import sample_positions
from dicefort.envs.boards import generate_board, load_board

SEED = 1 << 50  # Far from the dice of training.
SUDDEN_DEATH = 20
GROSS = 0.4  # In reward, which is 20 points of the chance of winning.
LARGE = 100  # Nodes. A map of so many gets half the games.


def variants(extra):
    """Sudden death is for the maps on which games would stall."""
    maps = [
        ("`grid3x3`", "grid3x3", None),
        ("`petersen`", "petersen", None),
        ("`metro`", generate_board(18, 21, "metro"), None),
        ("Dense, 6 lines a node", nx.random_regular_graph(6, 22, 21), SUDDEN_DEATH),
        ("`marches`", "marches", None),
        ("`open`", generate_board(28, 21, "open"), None),
        ("`ring`", generate_board(36, 21, "ring"), SUDDEN_DEATH),
        ("`roads`", generate_board(60, 21, "roads"), SUDDEN_DEATH),
        ("`lattice`", generate_board(100, 21, "lattice"), SUDDEN_DEATH),
        ("`citadel`", generate_board(240, 21), None),
        *((board.name, board, SUDDEN_DEATH) for board in map(load_board, extra)),
    ]
    yield "Fortress", dicefort.make_game("fortress")
    for name, board, turns in maps:
        game = dicefort.make_game("fortify", board=board, sudden_death=turns)
        yield f"{name}, {game.num_nodes} nodes" + (", sudden death" if turns else ""), game


def gross_shares(agent, players):
    """Of each player's mistakes in sample positions, by the agent's own values."""
    states = sample_positions(agent.game, 1024)
    values = move_scores(agent, states)
    costs = values.max(axis=1, keepdims=True) - values
    policies = (player.probabilities(states) for player in players)
    return [policy[costs > GROSS].sum() / policy[costs > 1e-4].sum() for policy in policies]


def main(spec, games, extra):
    steps = [f"`{higher}` over `{lower}`" for lower, higher in itertools.pairwise(LEVELS)]
    print("| Game | Lapse rate |", " | ".join(steps), "| Unfinished |\n|---" + "|--:" * 5 + "|")
    gross = []
    for name, game in variants(extra):
        try:
            agent = dicefort.load_agent(spec, game)
        except ValueError as error:
            print(f"| {name} | {error} |")
            continue
        players = [at_level(agent, level, seed) for seed, level in enumerate(LEVELS)]
        count = games // 2 if game.num_actions > 2 * LARGE else games
        results = [
            dicefort.evaluate(higher, game, lower, count, SEED, luck=False)
            for lower, higher in itertools.pairwise(players)
        ]
        decided = [result.won + result.lost for result in results]
        shares = (f"{each.won / total:.0%}" for each, total in zip(results, decided, strict=True))
        cells = name, f"{lapse_rate(game):.2f}", *shares, f"{1 - np.mean(decided):.0%}"
        print("|", " | ".join(cells), "|", flush=True)
        gross.append(gross_shares(agent, [dicefort.load_agent("random", game), *players[:-1]]))
    for name, share in zip(["random", *LEVELS[:-1]], np.mean(gross, axis=0), strict=True):
        print(f"{share:.1%} of the mistakes of {name} are gross")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="*")
    parser.add_argument("--agent", default="pretrained")
    parser.add_argument("--games", type=int, default=1000)
    arguments = parser.parse_args()
    main(arguments.agent, arguments.games, arguments.boards)
