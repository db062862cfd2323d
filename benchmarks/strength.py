"""Measure the shipped agents, for the figures of docs/reference/pretrained.md.

python benchmarks/strength.py [--agent pretrained] [TABLE ...]

`unseen_maps/` has borders, railways, metros and game boards that no training has seen.
A model wrote them from memory, so a border may be wrong here and there.
`unseen_small_maps.g6` has generated boards of 9 nodes, none isomorphic to one that `pretrained`
trained on.
"""

import argparse
import time
from pathlib import Path

import networkx as nx
import numpy as np
from camper import Camper

import dicefort
from dicefort.envs.boards import generate_board, load_board
from dicefort.envs.core.registry import game_with

SECOND = "pretrained:version=2"
SEED = 1 << 50  # Far from the dice of training, and from those that chose checkpoints.
UNSEEN = sorted(Path(__file__).with_name("unseen_maps").iterdir())
UNSEEN_SMALL = Path(__file__).with_name("unseen_small_maps.g6")
SEATINGS = {
    **{f"{count} players": {"num_players": count} for count in (3, 4, 5, 6)},
    "2 against 2": {"num_players": 4, "teams": 2},
    "3 against 3": {"num_players": 6, "teams": 2},
    "3 teams of 2": {"num_players": 6, "teams": 3},
}


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def reward(agent, game, against, games, luck=None):
    """The mean and half its 95% interval. Luck is measured exactly, or else by `pretrained`."""
    if luck is None:
        luck = game.fair_dice and (against == "perfect" or "pretrained")
    result = dicefort.evaluate(agent, game, against, games, SEED, luck)
    low, high = result.adjusted_interval if luck else result.interval
    return result.adjusted_reward if luck else result.mean_reward, (high - low) / 2


def points(*match):
    """As `reward`, on the scale of a two-sided game's wins, with an unfinished game as half."""
    mean, margin = reward(*match)
    return (1 + mean) / 2, margin / 2


def mean_of(figures):
    """Of independent means, each with its margin."""
    means, margins = np.transpose(figures)
    return means.mean(), np.sqrt(np.square(margins).sum()) / len(margins)


def as_points(figure):
    return f"{figure[0]:.2%} ± {100 * figure[1]:.2f}"


def as_reward(figure):
    return "{:+.3f} ± {:.3f}".format(*figure)


def fortify(board, **options):
    return dicefort.make_game("fortify", board=board, **options)


def perfect(agent):
    solved = game_with("fortress", {}), game_with("fortify-petersen", {})
    heading("Against `perfect`", "Fortress", "Fortify on `petersen`")
    specs = {"random": 20_000, "heuristic": 20_000, "expectimax:depth=2": 4000}
    specs |= {"mcts:sims=200": 1000, agent: 40_000, f"expectimax:net={agent}": 4000}
    for spec, games in specs.items():
        row(f"`{spec}`", *(as_points(points(spec, game, "perfect", games)) for game in solved))


def variants(agent):
    heading("Mean reward against `heuristic`", "")
    cases = [("fortress", {"num_players": count}, 10_000) for count in (3, 6)]
    cases += [("fortify", {}, 3000), ("fortify-4p", {}, 600), ("fortify-teams", {}, 400)]
    cases += [("fortify", {"num_players": 6, "teams": 3}, 600), ("fortify-realm", {}, 400)]
    for name, options, games in cases:
        game = game_with(name, options)
        row(game, as_reward(reward(agent, game, "heuristic", games)))


def unseen(agent):
    heading("Map", "Nodes", "Lines", "`heuristic`", f"`{SECOND}`", "Camper", "Sudden death")
    scores = []
    for board in map(load_board, UNSEEN):
        game, closing = fortify(board), fortify(board, sudden_death=20)
        matches = [(game, "heuristic", 200), (game, SECOND, 200), (game, Camper(game), 100)]
        matches.append((closing, "heuristic", 1000))
        scores.append([points(agent, *match, False) for match in matches])
        row(Path(board.name).stem, len(board.nodes), len(board.edges), *map(as_points, scores[-1]))
    row("Mean", "", "", *(as_points(mean_of(each)) for each in zip(*scores, strict=True)))


def seatings(agent):
    heading("Mean reward against `heuristic`", "Unseen maps")
    for name, options in SEATINGS.items():
        games = [fortify(path, **options) for path in UNSEEN]
        row(
            name,
            as_reward(mean_of([reward(agent, each, "heuristic", 60, False) for each in games])),
        )


def small(agent):
    games = [fortify(graph) for graph in nx.read_graph6(UNSEEN_SMALL)]
    heading("Against `perfect`", "24 unseen boards of 9 nodes")
    for spec in "heuristic", SECOND, agent:
        row(f"`{spec}`", as_points(mean_of([points(spec, each, "perfect", 400) for each in games])))


def large(agent):
    heading("Map", "`heuristic`", f"`{SECOND}`", "Sudden death", "Milliseconds a turn")
    for nodes, style in (100, "roads"), (100, "metro"), (240, "citadel"), (240, "roads"):
        board = generate_board(nodes, 7, style)
        matches = [(fortify(board), each, 40) for each in ("heuristic", SECOND)]
        matches.append((fortify(board, sudden_death=20), "heuristic", 200))
        scores = [as_points(points(agent, *match, False)) for match in matches]
        began = time.process_time()
        result = dicefort.evaluate(agent, fortify(board), agent, 20, luck=False, max_turns=100)
        seconds = (time.process_time() - began) / (20 * result.mean_turns)
        row(f"`{style}`, {nodes} nodes", *scores, f"{1000 * seconds:.2f}")


def search(agent):
    heading("Against two plies of search over itself", "Unseen maps")
    searcher = f"expectimax:depth=2:net={agent}"
    for name, turns in ("The designer's rules, to 300 turns", None), ("Sudden death", 20):
        games = [fortify(path, sudden_death=turns) for path in UNSEEN]
        results = [
            dicefort.evaluate(agent, game, searcher, 30, SEED, luck=agent, max_turns=300)
            for game in games
        ]
        halves = [(each.adjusted_reward, np.ptp(each.adjusted_interval) / 2) for each in results]
        row(name, as_points(mean_of([((1 + mean) / 2, margin / 2) for mean, margin in halves])))


if __name__ == "__main__":
    tables = {
        each.__name__: each for each in (perfect, variants, unseen, seatings, small, large, search)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(tables)}")
    parser.add_argument("--agent", default="pretrained")
    given = parser.parse_args()
    for name in given.tables or tables:
        tables[name](given.agent)
