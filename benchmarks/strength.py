"""Measure the shipped agents, and print the tables of docs/pretrained.md.

python benchmarks/strength.py [perfect] [heuristic] [unseen] [levels]
"""

import sys

import networkx as nx

import dicefort
from dicefort.envs.boards import generate_board

SEARCH = "expectimax:depth=2:net=pretrained"


def share(value, interval):
    return f"{value:.1%} ± {max(50 * (interval[1] - interval[0]), 0.1):.1f}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def perfect():
    heading("Wins against `perfect`", "Fortress", "Fortify on `petersen`")
    for spec, games in [
        ("random", 20_000),
        ("heuristic", 20_000),
        ("expectimax:depth=2", 4000),
        ("expectimax:depth=3", 1000),
        ("mcts:sims=200", 1000),
        ("pretrained", 10_000),
        (SEARCH, 2000),
    ]:
        results = [
            dicefort.evaluate(spec, game, "perfect", games)
            for game in ("fortress", "fortify-petersen")
        ]
        row(f"`{spec}`", *(share(r.adjusted_win_rate, r.adjusted_win_interval) for r in results))


def matches(cases):
    heading("Game", "Agent", "Against", "Games", "Wins", "Mean reward", "Truncated")
    for name, game, spec, against, games in cases:
        result = dicefort.evaluate(spec, game, against, games, luck=False)
        reward = f"{result.mean_reward:+.3f} ± {(result.interval[1] - result.interval[0]) / 2:.3f}"
        wins = share(result.win_rate, result.win_interval)
        row(name, f"`{spec}`", f"`{against}`", f"{result.games:,}", wins, reward, result.truncated)


def heuristic():
    fortress = ["fortress-3p", "fortress-money", "fortress-3p-money", "fortress-loaded"]
    fortify = {"fortify": 3000, "fortify-4p": 1000, "fortify-teams": 1000}
    cases = [
        (f"`{task}`", task, "pretrained", "heuristic", games)
        for task, games in (dict.fromkeys(fortress, 30_000) | fortify).items()
    ]
    matches([*cases, ("`fortify`", "fortify", SEARCH, "expectimax:depth=2", 1000)])


def unseen():
    boards = {
        "`highlands`": "highlands",
        "`realm`": "realm",
        "`grid3x3`": "grid3x3",
        "Generated: 20 nodes, seed 1": generate_board(20, 1, "open"),
        "Generated: 28 nodes, seed 2, citadel": generate_board(28, 2, "citadel"),
        "A 4 by 4 grid": nx.grid_2d_graph(4, 4),
    }
    games = {name: dicefort.make_game("fortify", board=board) for name, board in boards.items()}
    matches([(name, game, "pretrained", "heuristic", 400) for name, game in games.items()])


def levels():
    heading("Wins against `heuristic`", "Fortress", "Fortify")
    for level in ("easy", "medium", "hard", "expert"):
        results = [
            dicefort.evaluate(f"pretrained:level={level}", game, "heuristic", games, luck=False)
            for game, games in (("fortress", 20_000), ("fortify", 600))
        ]
        row(f"`{level}`", *(share(result.win_rate, result.win_interval) for result in results))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (perfect, heuristic, unseen, levels)}
    for name in sys.argv[1:] or tables:
        tables[name]()
