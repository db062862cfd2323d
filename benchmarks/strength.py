"""Measure the shipped agents, and print the tables of docs/pretrained.md.

python benchmarks/strength.py [perfect] [baselines] [variants] [unseen] [large]
"""

import sys
import time

import networkx as nx

import dicefort
from dicefort.envs.boards import generate_board
from dicefort.envs.core.registry import game_with

FIRST = "pretrained:version=1"
SEED = 1 << 50  # Far from the dice of training, and from those that chose checkpoints.


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def reward(agent, game, against, games):
    """The mean and half its 95% interval. Luck is measured exactly, or else by `pretrained`."""
    luck = game.fair_dice and (against == "perfect" or "pretrained")
    result = dicefort.evaluate(agent, game, against, games, SEED, luck)
    low, high = result.adjusted_interval if luck else result.interval
    return result.adjusted_reward if luck else result.mean_reward, (high - low) / 2


def points(agent, game, against, games):
    """As `reward`, on the scale of a two-sided game's wins, with an unfinished game as half."""
    mean, margin = reward(agent, game, against, games)
    return (1 + mean) / 2, margin / 2


def as_points(*match):
    mean, margin = points(*match)
    return f"{mean:.2%} ± {100 * margin:.2f}"


def as_reward(*match):
    return "{:+.3f} ± {:.3f}".format(*reward(*match))


def against_perfect(specs):
    solved = game_with("fortress", {}), game_with("fortify-petersen", {})
    heading("Against `perfect`", "Fortress", "Fortify on `petersen`")
    for spec, games in specs.items():
        row(f"`{spec}`", *(as_points(spec, game, "perfect", games) for game in solved))


def perfect():
    against_perfect({FIRST: 10_000, "pretrained": 40_000, "expectimax:net=pretrained": 4000})


def baselines():
    searches = {"expectimax:depth=2": 4000, "expectimax:depth=3": 1000, "mcts:sims=200": 1000}
    against_perfect({"random": 20_000, "heuristic": 20_000, **searches})


def variants():
    heading("Mean reward against", "Games", f"`{FIRST}`", "`heuristic`")
    fortress = ["fortress", "fortress-money", "fortress-3p", "fortress-3p-money"]
    cases = [(name, {}, 10_000) for name in fortress] + [("fortress-loaded", {}, 400_000)]
    cases += [("fortress", {"num_players": count}, 10_000) for count in (4, 5, 6)]
    cases += [("fortress", {"num_players": 6, "gambling": True}, 10_000)]
    cases += [("fortify", {}, 3000), ("fortify-petersen", {}, 2000)]
    cases += [("fortify-4p", {}, 600), ("fortify-teams", {}, 400)]
    cases += [("fortify", {"board": name}, 400) for name in ("grid3x3", "highlands", "realm")]
    cases += [("fortify", {"num_players": count}, 300) for count in (3, 5, 6)]
    cases += [("fortify", {"num_players": 6, "teams": count}, 200) for count in (2, 3)]
    for name, options, games in cases:
        game = game_with(name, options)
        has_first = game.name == "fortify" or game.num_players < 4
        first = as_reward("pretrained", game, FIRST, games) if has_first else ""
        row(game, f"{games:,}", first, as_reward("pretrained", game, "heuristic", games))


def unseen():
    sizes = [(16, "citadel"), (24, "citadel"), (32, "citadel"), (48, "citadel"), (24, "open")]
    boards = {f"{style}, {n} nodes": generate_board(n, 7, style) for n, style in sizes}
    heading("Map", f"Against `{FIRST}`", "Against `heuristic`")
    for name, board in (boards | {"A 4 by 4 grid": nx.grid_2d_graph(4, 4)}).items():
        game = dicefort.make_game("fortify", board=board)
        row(name, *(as_points("pretrained", game, each, 400) for each in (FIRST, "heuristic")))


def large():
    game = dicefort.make_game("fortify", board=generate_board(240, 7))
    heading("Playing itself on 240 nodes", "Seconds a game", "Microseconds a turn")
    for spec, games in (FIRST, 16), ("pretrained", 200):
        agent = dicefort.load_agent(spec, game)
        dicefort.evaluate(agent, game, agent, 2, luck=False, max_turns=2)  # Compiles.
        began = time.perf_counter()
        result = dicefort.evaluate(agent, game, agent, games, SEED, luck=False)
        seconds = (time.perf_counter() - began) / games
        row(f"`{spec}`", f"{seconds:.4f}", f"{1e6 * seconds / result.mean_turns:,.0f}")


if __name__ == "__main__":
    tables = {each.__name__: each for each in (perfect, baselines, variants, unseen, large)}
    for name in sys.argv[1:] or tables:
        tables[name]()
