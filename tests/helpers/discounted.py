"""A slow solver that shares nothing with the package's: strategy iteration with a discount.

A discount makes the Bellman equation's solution unique, and worth 0 for endless play. As it nears
1, values near those of the game itself.

A game is a list of nodes `(sign, actions)`. The chooser maximises `sign` times the value, and an
action is `(reward, {node: chance})`.
"""

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import spsolve

DISCOUNT = 1 - 1e-10
LEAST_GAIN = 1e-13


def discounted_values(nodes):
    actions = [action for _, own in nodes for action in own]
    rewards = np.array([reward for reward, _ in actions], float)
    rows, columns, chances = zip(
        *((row, *each) for row, (_, ways) in enumerate(actions) for each in ways.items()),
        (0, 0, 0.0),
        strict=True,
    )
    shape = len(actions), len(nodes)
    moves = DISCOUNT * scipy.sparse.csr_array((chances, (rows, columns)), shape, float)
    signs = np.array([sign for sign, _ in nodes])
    starts = np.cumsum([0, *(len(own) for _, own in nodes)])
    owners = np.repeat(np.arange(len(nodes)), np.diff(starts))
    picks = starts[:-1].copy()
    for _ in range(1000):
        system = scipy.sparse.eye_array(len(nodes)) - moves[picks]
        values = spsolve(system.tocsc(), rewards[picks])
        scores = (rewards + moves @ values) * signs[owners]
        best = np.lexsort((-scores, owners))[starts[:-1]]
        better = scores[best] > scores[picks] + LEAST_GAIN
        if not better.any():
            return values
        # The maximiser changes its plan only once the minimiser has a best reply to it.
        replies = better & (signs < 0)
        picks = np.where(replies if replies.any() else better, best, picks)
    raise AssertionError("strategy iteration did not settle")


def response_values(starts, seat, agent):
    """{state: the seat's value} for its best response to `agent`, through the public `outcomes`."""
    states = list(dict.fromkeys(starts))
    numbers = {state: number for number, state in enumerate(states)}

    def action_of(state, mixture):
        reward, ways = 0.0, {}
        for action, share in mixture.items():
            for chance, after in state.outcomes(action):
                if after.is_over:
                    reward += share * chance * after.returns()[seat]
                    continue
                if after not in numbers:
                    numbers[after] = len(states)
                    states.append(after)
                ways[numbers[after]] = ways.get(numbers[after], 0) + share * chance
        return reward, ways

    nodes = []
    for state in states:
        if state.to_move == seat:
            mixtures = [{action: 1} for action in state.legal_actions()]
        else:
            mixtures = [agent.policy(state)]
        nodes.append((1, [action_of(state, mixture) for mixture in mixtures]))
    return dict(zip(states, discounted_values(nodes), strict=True))
