"""Agents see neither loaded dice nor dice to come, and are told when a game restarts."""

import copy

import gymnasium
import numpy as np
import pytest

import dicefort
import dicefort.envs
from dicefort.envs.core.opponents import ask

WEIGHTS = [[1, 1, 1, 1, 1, 50], [50, 1, 1, 1, 1, 1]]
LOADED = dicefort.make_game("fortress", dice_weights=WEIGHTS)
POSITION = {"to_move": 0, "walls": [[6, 6], [6, 6]], "monsters": [[2, 2], [2, 3]]}


def dealt(seed):
    return LOADED.from_position(POSITION, np.random.default_rng(seed))


def future_of(state):
    action, rng = state.legal_actions()[0], np.random.default_rng(0)
    return state.array.tolist(), [state.step(action, rng)[0].position() for _ in range(20)]


class Chooser:
    def choose(self, state):
        self.saw = future_of(state)
        return state.legal_actions()[0]


class ChoosingAgent(Chooser, dicefort.Agent):
    pass


class Actor:
    def act(self, batch, rows):
        actions, ahead = batch.masks.argmax(axis=1), copy.deepcopy(batch)
        ahead.step(actions)
        self.saw = future_of(batch.state(0)), batch.dice_key(0), ahead.states.tolist()
        return actions[rows]


class ActingAgent(Actor, dicefort.Agent):
    pass


@pytest.mark.parametrize("kind", [Chooser, ChoosingAgent, Actor, ActingAgent])
def test_an_agent_sees_the_same_wherever_the_loaded_dice_lie(kind):
    assert len({str(future_of(dealt(seed))[1]) for seed in range(6)}) > 1
    spy, views = kind(LOADED) if issubclass(kind, dicefort.Agent) else kind(), set()
    for seed in range(6):
        batch = LOADED.batch(1, seed)
        batch.begin([0], dealt(seed))
        ask(dicefort.load_agent(spy, LOADED), batch, np.arange(1))
        views.add(str(spy.saw))
        assert (batch.states[0] == dealt(seed).array).all()
    assert len(views) == 1


@pytest.mark.parametrize(
    "make", [dicefort.make_aec_env, lambda game: gymnasium.make("dicefort/Game-v0", game=game)]
)
def test_an_envs_game_state_does_not_show_where_loaded_dice_lie(make):
    env, views = make(LOADED), set()
    for seed in range(6):
        env.reset(seed=seed, options={"position": POSITION})
        views.add(str(future_of(env.unwrapped.game_state)))
    assert len(views) == 1


def test_a_copy_of_the_batch_does_not_foretell_fair_dice():
    class Prophet:
        def act(self, batch, rows):
            actions, self.ahead = batch.random_actions(), copy.deepcopy(batch)
            self.ahead.step(actions)
            return actions

    prophet, batch = Prophet(), dicefort.make_game("fortress").batch(200)
    batch.step(ask(dicefort.load_agent(prophet, batch.game), batch, np.arange(200)))
    assert 0.1 < (prophet.ahead.states == batch.states).all(axis=1).mean() < 0.8


def test_the_simulator_deals_loaded_dice_afresh_at_each_step():
    simulator = LOADED.simulator()
    states = simulator.stack([dealt(seed) for seed in range(6)])
    assert (states == states[0]).all()
    actions = simulator.masks(states).argmax(axis=1)
    after = simulator.step(states.repeat(100, 0), actions.repeat(100), np.random.default_rng(0))[0]
    hands = np.array([simulator.state(row).position()["monsters"][0] for row in after])
    assert [(hands == face).any(axis=1).mean() for face in (1, 6)] == pytest.approx(
        [51 / 110] * 2, abs=0.07
    )
    with pytest.raises(ValueError, match="needs fair dice"):
        simulator.outcomes(states, actions)


def placing_counter(game):
    """Fortify's first decision is a placing, so the memory must be empty exactly then."""

    def step(observations, masks, memory):
        agent.is_new.append(memory[:, 0] == 0)
        return masks.argmax(axis=1), memory + 1

    class Counter(dicefort.RecurrentAgent):
        def act(self, batch, rows):
            self.is_placing.append(batch.turns[rows] == 0)
            for index, row in enumerate(rows):
                position = batch.state(row).position()
                self.is_placing[-1][index] = position["counters"][position["to_move"]] is None
            return super().act(batch, rows)

    agent = Counter(step, game, 1)
    agent.is_new, agent.is_placing = [], []
    return agent


def test_memory_is_each_seats_own_and_restarts_with_the_game():
    game = dicefort.make_game("fortify", num_players=3, board="grid3x3")
    agent = placing_counter(game)
    for seed in (0, 0):
        dicefort.evaluate("random", game, agent, games=12, luck=False, seed=seed)
    envs = [dicefort.make_sb3_vec_env(game, 4, opponent=agent, seed=0) for _ in range(2)]
    for env in envs:
        env.reset()
    for env in envs * 40:
        env.step(np.array(env.action_masks()).argmax(axis=1))
    is_new, is_placing = np.concatenate(agent.is_new), np.concatenate(agent.is_placing)
    assert (is_new == is_placing).all()
    assert 2 * 24 + 2 * 8 < is_new.sum() < len(is_new) / 2


def test_an_agent_with_memory_refuses_a_lone_position():
    agent = dicefort.RecurrentAgent(
        lambda seen, masks, memory: (masks.argmax(1), memory), LOADED, 4
    )
    with pytest.raises(ValueError, match="has memory"):
        agent.choose(dealt(0))


@pytest.mark.parametrize(
    "spec", ["random", "mcts:sims=3", "heuristic:temperature=1", "expectimax:temperature=1"]
)
def test_a_seed_fixes_any_opponent(spec):
    def play(seed):
        env = gymnasium.make_vec("dicefort/Fortress-v0", 64, opponent=spec)
        _, info = env.reset(seed=seed)
        for _ in range(12):
            observations, *_, info = env.step(info["action_mask"].argmax(axis=1))
        return observations

    assert (play(3) == play(3)).all()
    assert (play(3) != play(4)).any()


class Drawing:
    def __init__(self):
        self.rng = np.random.default_rng()


class DrawingObject(Drawing):
    def choose(self, state):
        return self.rng.choice(state.legal_actions())


class DrawingFunction(Drawing):
    def __call__(self, observations, masks):
        return (self.rng.random(masks.shape) * masks).argmax(axis=1)


@pytest.mark.parametrize("kind", [DrawingObject, DrawingFunction])
def test_a_seed_fixes_a_users_own_generator_and_a_match_gives_it_back(kind):
    def play(player):
        before = player.rng.bit_generator.state
        result = dicefort.evaluate(player, "fortress", games=40, luck=False)
        assert player.rng.bit_generator.state == before
        env = gymnasium.make_vec("dicefort/Fortress-v0", 16, opponent=player)
        return result, env.reset(seed=0)[0].tolist()

    assert play(kind()) == play(kind())
