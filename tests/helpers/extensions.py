"""Two kinds of network and an algorithm, as docs/reference/developers/architecture.md says."""

import numpy as np

from dicefort.agents.base import sample, softmax
from dicefort.agents.networks.compiled import CompiledNetwork, aligned_zeros
from dicefort.agents.networks.modules import Mlp
from dicefort.agents.networks.torch_networks import TorchNetwork
from dicefort.agents.networks.vectors import LANES
from dicefort.envs.engine.rules import MOVER
from dicefort.training.learner import Learner
from dicefort.training.ppo import PpoSettings


class WideNetwork(TorchNetwork):
    @staticmethod
    def make_module(shape, game, for_values):
        wider = shape.model_copy(update={"hidden": [2 * width for width in shape.hidden]})
        return Mlp(wider, game, values_every_seat=for_values)


class LinearNetwork(CompiledNetwork):
    """A policy and a critic, whichever algorithm trains it."""

    def __init__(self, shape, game, has_policy):
        super().__init__(shape, game, has_policy=True)
        self.sizes = game.observation_size + 1, game.num_actions + game.num_players
        self.parameters = aligned_zeros(-(-np.prod(self.sizes) // LANES) * LANES)
        self.first_layer_size = len(self.parameters)

    def arrays(self):
        return {"weights": self.parameters[: np.prod(self.sizes)].reshape(self.sizes)}

    def randomise(self, rng):
        self.arrays()["weights"][:] = rng.normal(0, 0.01, self.sizes)

    def forward(self, states, picks):
        inputs = np.pad(self.game.observations(states), [(0, 0), (0, 1)], constant_values=1)

        def backward(by_output, gradient):
            gradient.values[: np.prod(self.sizes)] += (inputs.T @ by_output).ravel()
            gradient.touched[:] = True

        return inputs @ self.arrays()["weights"], backward


class Reinforce(Learner):
    Settings = PpoSettings

    def learn_once(self, rng):
        ((games, network, _),) = self.choose_variants(rng)
        games.begin_rollout(rng)
        steps = []
        for _ in range(self.settings.rollout):
            states = games.batch.states.copy()
            policy = softmax(network.logits(states), 1.0)
            actions = sample(policy, rng)
            steps.append((states, policy, actions, games.step(actions)))
        returns = 0
        for states, policy, actions, result in reversed(steps):
            returns = result.rewards + returns * ~result.ended[:, None]
            rows, movers = np.arange(len(states)), states[:, MOVER]
            policy[rows, actions] -= 1
            by_logit = policy * returns[rows, movers, None] / self.steps_per_update
            gradient = np.pad(by_logit, [(0, 0), (0, games.game.num_players)]).astype(np.float32)
            self.optimiser.add_gradient(network, states, movers, lambda _, at, g=gradient: g[at])
        self.optimiser.step(self.learning_rate)
        return {}
