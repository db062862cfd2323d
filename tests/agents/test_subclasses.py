"""A user's subclass of `Agent` keeps its own names, methods and generator."""

import random
from dataclasses import dataclass

import numpy as np
import pytest
import torch

import dicefort
from dicefort.agents.levels import ranked_moves
from dicefort.suite.kept import inputs_of


@pytest.fixture
def game():
    return dicefort.make_game("fortress")


@pytest.fixture
def state(game):
    return game.new_state(np.random.default_rng(0))


def linear(game):
    return torch.nn.Linear(game.observation_size, game.num_actions)


def reward(agent, game):
    return dicefort.evaluate(agent, game, "random", games=200, seed=1, luck=False).mean_reward


class Last(dicefort.Agent):
    def choose(self, state):
        return state.legal_actions()[-1]


class Uniform(dicefort.Agent):
    def probabilities(self, states):
        masks = self.game.masks(states)
        return masks / masks.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("name", ["network", "evaluator", "temperature"])
@pytest.mark.parametrize("is_set_first", [True, False])
def test_one_that_is_a_torch_module_reaches_its_own_layers(game, name, is_set_first):
    layer = linear(game)

    class Both(torch.nn.Module, Last):
        def __init__(self):
            torch.nn.Module.__init__(self)
            if is_set_first:
                setattr(self, name, layer)
            Last.__init__(self, game)
            if not is_set_first:
                setattr(self, name, layer)

    agent = Both()
    assert reward(agent, game) == reward(Last(game), game)
    assert getattr(agent, name) is layer


def test_a_dataclass_inherits_no_defaults(game):
    @dataclass(eq=False)
    class Fields(Last):
        network: object
        temperature: float
        depth: int

    assert reward(Fields("mine", 2.0, 3), game) == reward(Last(game), game)


def test_actions_may_call_the_default(game):
    class Logged(Uniform):
        def actions(self, states):
            return super().actions(states)

    assert reward(Logged(game), game) == reward(Uniform(game), game)


def test_a_network_named_policy_is_not_asked_for_probabilities(game, state):
    agent = Last(game)
    agent.policy = linear(game)
    assert dicefort.load_agent(agent).policy(state) == {state.legal_actions()[-1]: 1}


def test_its_rng_need_not_be_numpys(game):
    agent = Last(game)
    agent.rng = own = random.Random(0)
    assert reward(agent, game) == reward(Last(game), game)
    assert agent.rng is own


def test_matches_repeat_when_its_reseed_leaves_rng_alone(game):
    class Forgetful(Uniform):
        def reseed(self, seed):
            self.seen = seed

    assert len({reward(Forgetful(game), game) for _ in range(4)}) == 1


def test_a_match_puts_back_a_generator_that_reseed_replaced(game):
    class Replacing(Uniform):
        def reseed(self, seed):
            self.rng = np.random.default_rng(seed)

    agent = Replacing(game, seed=7)
    reward(agent, game)
    assert agent.rng.random() == np.random.default_rng(7).random()


def test_a_torch_agents_own_choose_is_called_and_its_logits_still_rank_moves(game, state):
    module = linear(game)
    plain = dicefort.TorchAgent(module, game)
    worst = ranked_moves(plain, state)[-1].action

    class Contrary(dicefort.TorchAgent):
        def choose(self, state):
            return worst

    agent = dicefort.load_agent(Contrary(module, game))
    assert agent.choose(state) == worst != plain.choose(state)
    assert ranked_moves(agent, state) == ranked_moves(plain, state)


@pytest.mark.parametrize("is_set_first", [True, False])
def test_a_torch_agent_may_name_its_module_network(game, is_set_first):
    module = linear(game)

    class Named(dicefort.TorchAgent):
        def __init__(self):
            if is_set_first:
                self.network = module
            super().__init__(module, game)
            if not is_set_first:
                self.network = module

    agent = Named()
    assert reward(agent, game) == reward(dicefort.TorchAgent(module, game), game)
    assert agent.network is module


def test_a_torch_agent_plays_the_module_that_it_now_has(game, state):
    agent, other = dicefort.TorchAgent(linear(game), game, temperature=1), linear(game)
    agent.module = other
    assert agent.policy(state) == dicefort.TorchAgent(other, game, temperature=1).policy(state)


def test_the_suite_describes_a_recurrent_agent_that_has_a_network(game):
    agent = dicefort.RecurrentAgent(lambda _, masks, memory: (masks.argmax(1), memory), game, 1)
    agent.network = linear(game)
    assert inputs_of(dicefort.load_agent(agent)) == "observation"
