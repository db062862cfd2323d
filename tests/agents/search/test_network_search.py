"""`dicefort.search`, and users' torch modules as agents."""

import pickle

import numpy as np
import pytest
import torch

import dicefort
from dicefort.agents.search import Expectimax, TreeSearch, gumbel
from dicefort.envs.core.simulator import Simulator
from dicefort.envs.core.tree import Moves
from helpers.examples import load_example
from helpers.variants import make

FORTRESS = make("fortress")


def knowing_nothing(game):
    return lambda seen, masks: (np.zeros(masks.shape), np.zeros(len(masks)))


def decisions(game, count=32, moves=6):
    batch = game.batch(count, seed=1)
    for _ in range(moves):
        batch.step(batch.random_actions())
    return batch.states


def module_for(game):
    torch.manual_seed(0)
    return load_example("alphazero.py").Network(game, 16)


@pytest.mark.parametrize("variant", ["fortress", "fortress-3", "fortify", "fortify-2v2"])
@pytest.mark.parametrize("sims", [1, 7, 40])
def test_it_gives_a_legal_policy_with_one_call_a_round(variant, sims):
    game, calls, made = make(variant), [], []

    def network(observations, masks):
        calls.append(len(observations))
        return np.where(masks, observations.sum(axis=1, keepdims=True), -np.inf), masks.mean(axis=1)

    class Counting(Simulator):
        count = staticmethod(made.append)

    states = decisions(game)
    found = dicefort.search(game, states, network, sims, simulator=Counting(game))
    masks = game.simulator().masks(states)
    assert masks[np.arange(32), found.actions].all()
    assert found.policy.sum(axis=1) == pytest.approx(np.ones(32), abs=1e-5)
    assert not (found.policy + found.visits)[masks == 0].any()
    assert (found.visits.sum(axis=1) == sims).all()
    assert (found.visits[np.arange(32), found.actions] == found.visits.max(axis=1)).all()
    assert len(calls) <= sims + 1 and max(calls) == 32 and sum(made) == 32 * sims
    assert found.seat_values.sum(axis=1) == pytest.approx(np.zeros(32), abs=1e-5)


def test_values_reach_the_true_ones_where_the_tree_is_small():
    position = {"to_move": 0, "walls": [[3], [5]], "monsters": [[4], [4]]}
    state = FORTRESS.from_position(position)
    judge = dicefort.load_agent("expectimax:depth=4", FORTRESS).evaluator
    found = dicefort.search(FORTRESS, [state], knowing_nothing(FORTRESS), 20_000, noise=False)
    assert found.values[0] == pytest.approx(judge.values(state.array[None].copy())[0, 0], abs=0.03)


def test_move_values_approach_those_of_a_deeper_search():
    states = decisions(FORTRESS)
    heuristic = dicefort.load_agent("heuristic", FORTRESS).evaluator
    moves = Moves(FORTRESS, states)
    shallow, deep = heuristic.move_values(moves), Expectimax(heuristic, 3).move_values(moves)
    found = TreeSearch(FORTRESS, 1000, leaves=heuristic).move_values(moves)
    assert np.abs(found - deep).mean() < 0.7 * np.abs(shallow - deep).mean()


@pytest.mark.parametrize("players", [2, 3])
def test_it_finds_a_win_that_the_prior_dislikes(players):
    game = dicefort.make_game("fortress", num_players=players)
    position = {"to_move": 1, "walls": [[2]] * players, "monsters": [[5]] * players}
    state = game.from_position(position)
    (win,) = [action for action in state.legal_actions() if "wall" in game.describe(action)]

    def network(observations, masks):
        return np.tile(-5.0 * (np.arange(72) == win), (len(masks), 1)), np.zeros(len(masks))

    found = dicefort.search(game, [state] * 20, network, 16, seed=0)
    assert (found.actions == win).all()
    assert found.values == pytest.approx(1 / (players - 1), abs=0.01)


def test_a_seed_fixes_it_and_noise_varies_equal_roots(monkeypatch):
    game = make("fortify")
    states, module = game.simulator().new(40, np.random.default_rng(0)), module_for(game)
    first = dicefort.search(game, states, module, 12, seed=3)
    assert len(set(first.actions)) > 5
    assert len(set(dicefort.search(game, states, module, 12, noise=False).actions)) == 1
    assert (first.actions != dicefort.search(game, states, module, 12, seed=4).actions).any()
    monkeypatch.setattr(gumbel, "_NODES_PER_SIMULATION", 0)  # The trees must then be moved.
    for ours, theirs in zip(first, dicefort.search(game, states, module, 12, seed=3), strict=True):
        assert (ours == theirs).all()


def test_without_a_seed_the_noise_is_fresh_and_the_best_move_is_not():
    states, network = decisions(FORTRESS), knowing_nothing(FORTRESS)
    first, second = (dicefort.search(FORTRESS, states, network, 4) for _ in range(2))
    assert (first.actions != second.actions).any()
    first, second = (dicefort.search(FORTRESS, states, network, 32, noise=False) for _ in range(2))
    assert (first.policy == second.policy).all()


def test_agents_made_without_a_seed_draw_apart():
    module, batch = Policy(), FORTRESS.batch(200)
    for make_agent in (
        lambda **seed: dicefort.TorchAgent(module, FORTRESS, 1, **seed),
        lambda **seed: dicefort.RecurrentAgent(None, FORTRESS, 1, **seed),
        lambda **seed: dicefort.Agent(FORTRESS, **seed),
    ):
        assert make_agent().rng.random() != make_agent().rng.random()
        assert make_agent(seed=3).rng.random() == make_agent(seed=3).rng.random()
    first, second = (dicefort.TorchAgent(module, FORTRESS, 1).act(batch) for _ in range(2))
    assert (first != second).any()


def test_search_improves_a_network_that_knows_nothing():
    agent = TreeSearch(FORTRESS, 64, leaves=knowing_nothing(FORTRESS))
    assert dicefort.evaluate(agent, games=300, luck=False).win_rate > 0.65


def test_mcts_with_a_network_plays_the_search():
    states = decisions(FORTRESS)
    agent = dicefort.load_agent("mcts:sims=20:net=pretrained", FORTRESS, seed=5)
    found = dicefort.search(FORTRESS, states, "pretrained", 20, seed=5, noise=False)
    played = pickle.loads(pickle.dumps(agent)).actions(states)
    assert (played == found.actions).all()


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (lambda seen, masks: masks * 1.0, r"must return \(logits, values\)"),
        (lambda seen, masks: (masks[:, 1:], masks[:, 0]), r"logits of shape \(32, 72\)"),
        (lambda seen, masks: (masks, masks), r"values of shape \(32,\)"),
        (lambda seen, masks: (masks + np.nan, masks[:, 0]), "NaN or infinite logits"),
        (lambda seen, masks: (masks, masks[:, 0] + np.inf), "NaN or infinite values"),
        (lambda seen, masks: 1 / 0, "raised ZeroDivisionError"),
        ("random", "does not judge positions"),
    ],
)
def test_a_networks_mistake_is_named(network, cause):
    with pytest.raises(ValueError, match=cause):
        dicefort.search(FORTRESS, decisions(FORTRESS), network)


def test_bad_arguments_are_refused():
    states, loaded = decisions(FORTRESS), make("fortress-loaded")
    with pytest.raises(ValueError, match="sims must be"):
        dicefort.search(FORTRESS, states, "heuristic", 0)
    with pytest.raises(ValueError, match="state 0 was altered"):
        dicefort.search(FORTRESS, states + 1, "heuristic")
    with pytest.raises(ValueError, match="needs fair dice"):
        dicefort.search(loaded, decisions(loaded), "heuristic")
    assert dicefort.search(FORTRESS, states[:0], "heuristic").policy.shape == (0, 72)


def test_a_torch_agent_knows_its_policy_and_leaves_the_module_as_it_was():
    module = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(76, 72)).double()
    state = FORTRESS.new_state(np.random.default_rng(0))
    seen = torch.from_numpy(state.observe(state.to_move)["observation"]).double()
    expected = (module[1](seen)[state.legal_actions()] / 0.5).softmax(0).tolist()
    agent = dicefort.TorchAgent(module, FORTRESS, temperature=0.5)
    assert list(agent.policy(state).values()) == pytest.approx(expected, abs=1e-5)
    assert module[0].training

    def rewards(player, seed):
        return dicefort.evaluate(player, FORTRESS, games=400, seed=seed, luck=False).mean_reward

    assert rewards(agent, 1) == rewards(agent, 1) != rewards(agent, 2)
    assert rewards(module, 1) == rewards(dicefort.TorchAgent(module, "fortress"), 1)


def test_a_module_that_takes_masks_is_still_a_plain_function():
    class First(torch.nn.Module):
        def forward(self, observations, masks):
            return masks.argmax(axis=1)

    class Optional(torch.nn.Module):
        def forward(self, observations, masks=None):
            return masks.argmax(axis=1)

    state = FORTRESS.new_state(np.random.default_rng(0))
    for module in (First(), Optional()):
        assert dicefort.load_agent(module, FORTRESS).choose(state) == state.legal_actions()[0]


@pytest.mark.slow
def test_the_alphazero_example_learns():
    agent = load_example("alphazero.py").train(FORTRESS, 100_000)
    assert dicefort.evaluate(agent, against="heuristic", games=8000, luck=False).win_rate > 0.47


class Policy(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.policy, self.value = torch.nn.Linear(76, 72), torch.nn.Linear(76, 1)

    def forward(self, observations):
        return self.policy(observations), self.value(observations)


class Squeezing(Policy):
    def forward(self, observations):
        return tuple(each.squeeze() for each in super().forward(observations))


class WithHelpers(Policy):
    def act(self, observation): ...

    def predict(self, observation): ...


class WithAct(Policy):
    def act(self, observations, deterministic=False): ...


class WithAnOption(Policy):
    def forward(self, observations, state=None):
        return super().forward(observations)


@pytest.mark.parametrize("kind", [Squeezing, WithHelpers, WithAct, WithAnOption])
@pytest.mark.parametrize("count", [1, 2])
def test_modules_as_people_write_them_search_alike(kind, count):
    states = decisions(FORTRESS, count)
    ours, plain = (dicefort.search(FORTRESS, states, each(), 8, 0) for each in (kind, Policy))
    assert (ours.policy == plain.policy).all()


class Ending(Policy):
    def __init__(self, ending):
        super().__init__()
        self.ending = ending

    def forward(self, observations):
        logits, values = super().forward(observations)
        return self.ending(4 * logits), values


@pytest.mark.parametrize(
    "ending",
    [
        torch.nn.Softmax(1),
        torch.nn.LogSoftmax(1),
        lambda logits: logits.exp() / logits.exp().sum(1, keepdim=True),
        lambda logits: logits.softmax(1).bfloat16(),
        lambda logits: torch.distributions.Categorical(logits=logits),
    ],
)
def test_a_module_that_gives_probabilities_plays_its_own_policy(ending):
    states = decisions(FORTRESS)
    modules, rows = (
        (Ending(ending), Ending(torch.nn.Identity())),
        states,
    )
    ours, plain = (dicefort.TorchAgent(each, FORTRESS, 1).probabilities(rows) for each in modules)
    assert ours == pytest.approx(plain, abs=0.005)
    ours, plain = (dicefort.search(FORTRESS, states, each, 1, noise=False) for each in modules)
    assert ours.policy == pytest.approx(plain.policy, abs=0.01)


def test_a_prior_may_rule_out_legal_moves_but_not_all():
    def last_only(observations, masks):
        is_last = masks.cumsum(axis=1) == masks.sum(axis=1, keepdims=True)
        return np.where(is_last, 0, -np.inf), np.zeros(len(masks))

    states = decisions(FORTRESS)
    last = 71 - FORTRESS.simulator().masks(states)[:, ::-1].argmax(axis=1)
    assert (dicefort.search(FORTRESS, states, last_only, 8).actions == last).all()
    with pytest.raises(ValueError, match="infinite logits"):
        dicefort.search(FORTRESS, states, lambda seen, masks: (masks - np.inf, masks[:, 0]))


def test_a_factory_may_make_the_function(tmp_path, monkeypatch):
    source = (
        "def make(game, seed):\n    return lambda seen, masks: (masks * 0.0, masks[:, 0] * 0.0)"
    )
    (tmp_path / "flat_network.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    states = decisions(FORTRESS)
    agent = dicefort.load_agent("mcts:sims=8:net=py:flat_network:make", FORTRESS)
    found = dicefort.search(FORTRESS, states, knowing_nothing(FORTRESS), 8, noise=False)
    assert (agent.actions(states) == found.actions).all()
