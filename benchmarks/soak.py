"""A billion random batch steps over every variant, checking invariants and that memory stays flat.

python benchmarks/soak.py [--steps 1e9]
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import psutil

import dicefort
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.envs.boards import generate_board
from dicefort.envs.core.batch import Batch
from dicefort.envs.engine.rules import DIE, MOVER, NOBODY, OUT

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.variants import VARIANTS, make

SIZE = 4096
MAX_TURNS = 300
STEPS_BETWEEN_AUDITS = 100
GAMES_REBUILT = 8
ALLOWED_GROWTH = 4 * 2**20


def require(condition: object, invariant: str) -> None:
    if not np.all(condition):
        raise SystemExit(f"Broken invariant: {invariant}")


def check_step(batch: Batch, paid: np.ndarray, terminated: np.ndarray, ended: np.ndarray) -> None:
    """`paid` has each seat's summed rewards in the current episode."""
    finals, returns = batch.final_states[ended], paid[ended]
    require((finals[:, MOVER] == NOBODY) == terminated[ended], "exactly finished games terminate")
    require(abs(returns - batch.game.returns(finals)) < 1e-5, "rewards add up to the returns")
    require(abs(returns[terminated[ended]].sum(axis=1)) < 1e-5, "a finished game sums to zero")
    require(batch.to_move >= 0, "every game has a mover")


def audit(batch: Batch, rng: np.random.Generator) -> None:
    game, states = batch.game, batch.states
    require(states[:, DIE] == 0, "no die is in the air")
    require(states[:, MOVER] == batch.to_move, "to_move is the state's")
    require(states[:, OUT] >> batch.to_move & 1 == 0, "the mover has not lost")
    require(batch.turns < MAX_TURNS, "no game passes the turn limit")
    require(batch.masks.any(axis=1), "every decision has a legal action")
    require(batch.masks == game.masks(states), "masks are those of the states")
    require(batch.observations == game.observations(states), "observations are the states'")
    require((batch.observations >= 0) & (batch.observations <= 1), "observations are in bounds")
    for row in rng.integers(SIZE, size=GAMES_REBUILT).tolist():
        # Reading a position checks the rules' own invariants, and finds its legal actions anew.
        rebuilt = game.from_position(batch.state(row).position())
        require(rebuilt.mask() == batch.masks[row], "legal actions follow from the position")


def audit_features(batch: Batch, network: SparseNetwork, rng: np.random.Generator) -> None:
    listed, starts = network.encode(batch.states, batch.to_move.astype(np.int64))
    require(np.diff(starts) <= network.features.most, "no state has too many features")
    require(listed.indices[: starts[-1]] < network.features.size, "features are in their tables")
    require(np.isfinite(listed.weights[: starts[-1]]), "features have finite weights")
    # The kernel's scratch memory must carry nothing from one state to the next.
    order = rng.permutation(SIZE)
    shuffled = network.values(batch.states[order])
    require(abs(shuffled - network.values(batch.states)[order]) < 1e-5, "values ignore the order")


def audit_simulator(batch: Batch, rng: np.random.Generator) -> None:
    sim, actions = batch.game.simulator(), batch.random_actions()
    states = batch.states
    require(sim.masks(states) == batch.masks, "the simulator's masks are the batch's")
    require(sim.observations(states) == batch.observations, "so are its observations")
    after, rewards, ended = sim.step(states, actions, rng)
    require(abs(sim.returns(states) + rewards - sim.returns(after)) < 1e-9, "steps pay returns")
    require(sim.masks(after).any(axis=1) != ended, "exactly finished games have no action")
    if batch.game.fair_dice:
        parents, chances, outcomes = sim.outcomes(states, actions)
        require(abs(np.bincount(parents, chances) - 1) < 1e-9, "a move's chances add up to 1")
        matches = np.bincount(parents, (outcomes == after[parents]).all(axis=1))
        require(matches == 1, "a step gives exactly one of the move's outcomes")


def soak(game: dicefort.Game, calls: int) -> tuple[int, int]:
    """Returns the episodes ended, and the growth of resident memory after the first tenth."""
    batch, rng = game.batch(SIZE, max_turns=MAX_TURNS), np.random.default_rng(0)
    batch.arrays.final_states.fill(0)  # Untouched pages would become resident as games end.
    paid = np.zeros((SIZE, game.num_players), np.float32)
    shapes = [
        NetworkShape(kind="sparse", any_board=each) for each in {False, game.name == "fortify"}
    ]
    networks = [SparseNetwork(shape, game, has_policy=False) for shape in shapes]
    for network in networks:
        network.randomise(rng)
    episodes = resident = 0
    for call in range(calls):
        rewards, terminated, truncated = batch.step(batch.random_actions())
        require(~(terminated & truncated), "truncation is never termination")
        paid += rewards
        ended = np.flatnonzero(terminated | truncated)
        check_step(batch, paid, terminated, ended)
        paid[ended] = 0
        episodes += len(ended)
        if call % STEPS_BETWEEN_AUDITS == 0:
            audit(batch, rng)
            audit_simulator(batch, rng)
            for network in networks:
                audit_features(batch, network, rng)
        if call == calls // 10:
            resident = psutil.Process().memory_info().rss
    growth = psutil.Process().memory_info().rss - resident
    require(growth < ALLOWED_GROWTH, f"memory stays flat (it grew by {growth:,} bytes)")
    return episodes, growth


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=float, default=1e9, help="over all variants together")
    games = {name: make(name) for name in VARIANTS}
    games["fortify-100-nodes"] = dicefort.make_game("fortify", board=generate_board(100, 0, "open"))
    calls = max(int(-(-parser.parse_args().steps // (SIZE * len(games)))), 1)
    began, results = time.perf_counter(), []
    for name, game in games.items():
        results.append(soak(game, calls))
        print(f"{name}: {results[-1][0]:,} episodes, {results[-1][1]:+,} bytes", flush=True)
    episodes, growths = zip(*results, strict=True)
    print(
        f"{calls * SIZE * len(games):,} steps and {sum(episodes):,} episodes over {len(games)} "
        f"variants in {time.perf_counter() - began:.0f} s. Every invariant held, and resident "
        f"memory grew by at most {max(growths) / 2**20:.1f} MiB in a variant."
    )
