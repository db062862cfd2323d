"""The env of a small game and a fixed opponent, as sparse matrices."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dicefort.agents.solvers import require_two_player_perfect_information
from dicefort.agents.solvers.graph import GameGraph, graph_of
from dicefort.agents.solvers.policies import AgentPolicy, opponent_policy
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.envs.engine.rules import NOBODY
from dicefort.support.arrays import Doubles, Flags, Floats, Ints
from dicefort.support.errors import InputError

_MOST_REPLIES = 1000
_LEAST_CHANCE = 1e-18
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class TabularMDP:
    """An env as matrices. A state is a decision of the learner's, and a step lasts to its next one.

    - `transitions` has a SciPy sparse matrix for each action, of shape (states, states), with the
      chance of going from the row's state to the column's. What a row lacks of 1 is the chance that
      the episode ends. An illegal action's row is empty.
    - `rewards` has each step's expected reward, with shape (states, num_actions). It is 0 for an
      illegal action.
    - `masks` has the same shape, and is True for each legal action.
    - `start` has each state's chance of being an episode's first, with the learner in a random
      seat.
    - `observations` has what the env shows in each state, with shape (states, observation_size).
    - `states` has each state's row, which solvers, simulators and agents take.
    """

    transitions: list[sparse.csr_array]
    rewards: Doubles
    masks: Flags
    start: Doubles
    observations: Floats
    states: Ints

    def __repr__(self) -> str:
        return f"<MDP of {len(self.start):,} states and {len(self.transitions)} actions>"


def tabular_mdp(game: Game | str, against: object = "random") -> TabularMDP:
    """Return the Gymnasium env of a small game as a `TabularMDP`, with no turn limit.

    `game` is a `Game` or a name. It must have two players, fair dice and at most 1.1 million
    states. `against` is the opponent, and is anything that `load_agent` takes.

    The MDP has every state that any play can reach. States that look alike are merged, unless the
    opponent treats them differently.
    """
    game = as_game(game)
    require_two_player_perfect_information(game)
    graph = graph_of(game)
    policy = opponent_policy(against, game)
    onward = [_until_decision(graph, policy, seat) for seat in (0, 1)]
    # A row for each seat and afterstate. Each seat's last row is for the opening.
    following = sparse.vstack(onward, format="csr")
    earned = np.concatenate([each @ graph.returns[:, seat] for seat, each in enumerate(onward)])
    movers, height = graph.movers[graph.parents], len(graph.afterstates) + 1
    rows = movers * height + graph.targets
    rewards = earned[rows] - graph.returns[graph.parents, movers]

    decisions = np.flatnonzero(graph.movers != NOBODY)
    following = following[:, decisions]
    observations = game.observations(graph.states.rows[decisions])

    def by_action(by_move: np.ndarray, illegal: float) -> np.ndarray:
        table = np.full((len(graph.states), game.num_actions), illegal, by_move.dtype)
        table[graph.parents, graph.actions] = by_move
        return table[decisions]

    as_bytes = observations.view(f"V{observations[0].nbytes}").ravel()
    _, kept, numbers = np.unique(as_bytes, return_index=True, return_inverse=True)
    # States may merge if a backup of random values gives them the same results.
    values = np.random.default_rng(0).random(len(kept))[numbers]
    backed_up = by_action(rewards + (following @ values)[rows], -np.inf)
    if not np.allclose(backed_up, backed_up[kept[numbers]], rtol=0, atol=_ROUNDING):
        kept = numbers = np.arange(len(decisions))
    following = following @ sparse.eye_array(len(kept), format="csr")[numbers]
    following.sort_indices()

    # The env deals again if the game ends before the learner's first decision.
    start = following[[height - 1, -1]].sum(axis=0)
    empty = following.shape[0]
    following.resize(empty + 1, len(kept))
    rows_by_action = by_action(rows, empty)[kept]
    return TabularMDP(
        transitions=[following[each] for each in rows_by_action.T],
        rewards=by_action(rewards, 0)[kept],
        masks=rows_by_action != empty,
        start=start / start.sum(),
        observations=observations[kept],
        states=graph.states.rows[decisions[kept]],
    )


def _until_decision(graph: GameGraph, opponent: AgentPolicy, seat: int) -> sparse.csr_array:
    """Where the seat next decides or the game ends: after each afterstate, and then the opening."""
    is_own = np.bincount(graph.targets, graph.movers[graph.parents] == seat) > 0
    opening = sparse.csr_array(graph.openings[None])
    first = sparse.vstack([_only(is_own) @ graph.outcomes, opening], format="csr")
    replies = graph.steps(graph.chances(opponent, 1 - seat)) @ graph.outcomes
    stops, reached = _only(graph.movers != 1 - seat), _only(first.sum(axis=0) > 0)
    settled = reached @ stops
    for _ in range(_MOST_REPLIES):
        reached = reached @ replies
        if reached.data.max(initial=0) < _LEAST_CHANCE:
            return first @ settled
        settled += reached @ stops
    raise InputError(
        f"agent {opponent.agent.name!r} can make over {_MOST_REPLIES:,} moves in a row, "
        "so a step of the env need never end"
    )


def _only(flags: Flags) -> sparse.csr_array:
    """A diagonal matrix, by which a product keeps just those rows or columns."""
    return sparse.diags_array(flags.astype(np.float64), format="csr")
