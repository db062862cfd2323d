"""`solve(against=)`, `solve(agent=, against=)` and `tabular_mdp`, against the env itself."""

import pickle
from functools import partial

import gymnasium
import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents.solvers.fortress import solution as fortress
from dicefort.envs.fortify.game import Fortify
from dicefort.evaluation.exact import best_response, exact_match
from helpers.discounted import response_values
from helpers.examples import load_example
from helpers.gifts import Gifts
from helpers.known import KNOWN


def fortify(board, **options):
    return dicefort.make_game("fortify", board=board, **options)


PAW = fortify(nx.lollipop_graph(3, 1))
HOUSE = fortify(nx.house_graph())


class Lopsided(dicefort.Agent):
    """Takes the lowest action in seat 0, and favours high ones in seat 1."""

    def probabilities(self, states):
        masks, ranks = self.game.masks(states), np.arange(self.game.num_actions)
        weights = np.where(states[:, [0]], masks * (1 + ranks), ranks == masks.argmax(1)[:, None])
        return weights / weights.sum(axis=1, keepdims=True)


def lowest(observations, masks):
    return masks.argmax(axis=1)


def highest(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


GAMES = {
    "house": lambda: HOUSE,
    "sudden death": lambda: fortify(nx.lollipop_graph(3, 1), sudden_death=2),
    "two boards": lambda: dicefort.make_game("fortify", boards=[nx.cycle_graph(3), PAW.board]),
    "pig": lambda: load_example("pig.py").Pig(12),
    "early rewards": lambda: Gifts(2, 2),
}


@pytest.fixture(params=GAMES)
def game(request):
    return GAMES[request.param]()


def make_envs(game, opponent, size, **options):
    return gymnasium.make_vec(
        "dicefort.envs:dicefort/Game-v0", size, game=game, opponent=opponent, **options
    )


def assert_predicts_the_env(values, opponent, choose, size=2000):
    """In each seat, Q is the mean of the reward and the next V, and the first V of the return."""
    for seat in range(2):
        envs = make_envs(values.game, opponent, size, seat=seat, max_turns=None)
        envs.reset(seed=seat)
        errors, going = -values.state_values(envs.unwrapped.states), np.ones(size, bool)
        surprises = []
        while going.any():
            assert len(surprises) < 1000
            states, actions = envs.unwrapped.states, np.zeros(size, int)
            live = states[:, 0] >= 0
            actions[live] = choose(states[live])
            expected = values.q_values(states)[np.arange(size), actions]
            _, rewards, ended, _, _ = envs.step(actions)
            found = rewards + values.state_values(envs.unwrapped.states)
            surprises.append((found - expected)[going])
            errors += rewards * going
            going &= ~ended
        for samples in errors, np.concatenate(surprises):
            assert abs(samples.mean()) < 4 * samples.std() / len(samples) ** 0.5 + 1e-6


def test_the_best_response_earns_its_values_in_the_env(game):
    best = dicefort.solve(game, against=Lopsided(game))
    assert_predicts_the_env(best, Lopsided(game), best.best_actions)


def test_a_policy_earns_its_values_in_the_env(game):
    agent = Lopsided(game, seed=0)
    values = dicefort.solve(game, agent=agent, against="random")
    assert_predicts_the_env(values, "random", agent.actions)


def test_the_values_are_those_of_the_envs_compiled_heuristic():
    game = fortify(nx.lollipop_graph(4, 2))
    best = dicefort.solve(game, against="heuristic")
    assert_predicts_the_env(best, "heuristic", best.best_actions)
    with pytest.raises(AssertionError):
        assert_predicts_the_env(best, "random", best.best_actions)


@pytest.mark.slow
def test_fortress_values_are_those_of_the_env():
    best = dicefort.solve("fortress", against="random")
    assert (1 + best.mean_reward) / 2 == pytest.approx(
        KNOWN["fortress"]["best_response_to_random_wins"], abs=1e-9
    )
    assert_predicts_the_env(best, "random", best.best_actions, size=10_000)


@pytest.mark.parametrize("stakes", [{}, {"stakes": [27, 42]}])
def test_fortress_endgames_match_an_independent_solver(stakes, monkeypatch):
    monkeypatch.setattr(fortress, "value_tables", partial(fortress.value_tables, wall_dice=2))
    game = dicefort.make_game("fortress", gambling=bool(stakes), stake_unit=3)
    position = {"to_move": 0, "walls": [[5], [6]], "monsters": [[1], [2]]} | stakes
    best = dicefort.solve(game, against=Lopsided(game))
    for seat in range(2):
        expected = response_values([game.from_position(position)], seat, Lopsided(game))
        own = [state for state in expected if state.to_move == seat]
        for found in best.state_values(own), best.q_values(own).max(axis=1):
            assert found == pytest.approx([expected[state] for state in own], abs=1e-6)
    for unreachable in [[3, 42], [28, 42], [27, 999]] if stakes else []:
        with pytest.raises(ValueError, match="no game reaches"):
            best.q_values([game.from_position(position | {"stakes": unreachable})])


@pytest.mark.parametrize("game", ["sudden death", "pig", "early rewards"], indirect=True)
def test_every_value_matches_an_independent_solver(game):
    best = dicefort.solve(game, against=Lopsided(game))
    for seat in range(2):
        expected = response_values([state for _, state in game.openings()], seat, Lopsided(game))
        own = [state for state in expected if state.to_move == seat]
        assert best.values(own)[:, seat] == pytest.approx([expected[s] for s in own], abs=1e-6)


def iterate(mdp, choose):
    values = np.zeros(len(mdp.start))
    for _ in range(10_000):
        q = mdp.rewards + np.stack([each @ values for each in mdp.transitions], axis=1)
        values, before = choose(q), values
        if np.abs(values - before).max() < 1e-12:
            return values, np.where(mdp.masks, q, -np.inf)
    raise AssertionError("the values did not settle")


@pytest.mark.parametrize("against", ["random", highest, Lopsided])
def test_value_iteration_on_the_mdp_gives_the_same_values(game, against):
    against = Lopsided(game) if against is Lopsided else against
    mdp = dicefort.tabular_mdp(game, against=against)
    assert (mdp.masks == game.masks(mdp.states)).all()
    values, q = iterate(mdp, lambda q: np.where(mdp.masks, q, -np.inf).max(axis=1))
    best = dicefort.solve(game, against=against)
    np.testing.assert_allclose(best.q_values(mdp.states), q, atol=1e-8)
    if game.name == "fortify":
        assert mdp.start @ values == pytest.approx(best_response(against, game).mean_reward)

    values, q = iterate(mdp, lambda q: q.mean(axis=1, where=mdp.masks))
    uniform = dicefort.solve(game, agent="random", against=against)
    np.testing.assert_allclose(uniform.q_values(mdp.states), q, atol=1e-8)
    np.testing.assert_allclose(uniform.state_values(mdp.states), values, atol=1e-8)


@pytest.mark.parametrize("game", ["house", "pig"], indirect=True)
def test_the_mdp_starts_and_steps_as_the_env_does(game):
    mdp, envs = dicefort.tabular_mdp(game, "heuristic"), make_envs(game, "heuristic", 20_000)
    numbers = {seen.tobytes(): number for number, seen in enumerate(mdp.observations)}
    assert len(numbers) == len(mdp.start)

    def assert_drawn_from(chances, observations):
        counts = np.bincount([numbers[seen.tobytes()] for seen in observations], None, len(numbers))
        assert not counts[chances == 0].any()
        assert counts / envs.num_envs == pytest.approx(chances, abs=0.012)

    observations, info = envs.reset(seed=0)
    assert_drawn_from(mdp.start, observations)
    observations, _, ended, _, _ = envs.step(info["action_mask"].argmax(axis=1))
    first = mdp.masks.argmax(axis=1)
    after = sum(mdp.start * (first == action) @ each for action, each in enumerate(mdp.transitions))
    assert_drawn_from(after, observations[~ended])


def test_a_seat_that_matters_in_one_position_is_noticed():
    game = fortify(nx.lollipop_graph(4, 2))
    rare = game.from_position({"to_move": 0, "roll": 6, "counters": ["5", "0"], "forts": {"0": 1}})
    before = game.from_position({"to_move": 1, "roll": 6, "counters": ["5", "0"], "forts": {}})

    class Quirky(dicefort.Agent):
        def actions(self, states):
            masks = game.masks(states)
            is_rare = (states == rare.array).all(axis=1)
            return np.where(is_rare, highest(None, masks), lowest(None, masks))

    best = dicefort.solve(game, against=Quirky(game))
    assert best.q_values([before])[0, -1] != pytest.approx(
        dicefort.solve(game, against=lowest).q_values([before])[0, -1], abs=1e-4
    )


def test_play_that_never_ends_is_worth_nothing():
    triangles = fortify(nx.barbell_graph(3, 0))

    def homebody(observations, masks):
        home = np.where(observations[:, :3].any(axis=1, keepdims=True), [1, 0], [0, 1])
        ranks = np.hstack([3 * home.repeat(3, axis=1) + 1, np.ones((len(masks), 7))])
        return (masks * ranks).argmax(axis=1)

    values = dicefort.solve(triangles, agent=homebody, against=homebody)
    state = triangles.from_position({"to_move": 1, "roll": 2, "counters": ["0", "5"], "forts": {}})
    assert values.value(state) == 0
    best = dicefort.solve(triangles, against=homebody)
    assert best.value(state) > 0.1
    # With `boards`, the same game has its states listed, and shares no table with the above.
    listed = dicefort.make_game("fortify", boards=[triangles.board])
    for found, agent in (values, homebody), (best, None):
        other = dicefort.solve(listed, agent=agent, against=homebody)
        assert other.going_first == pytest.approx(found.going_first, abs=1e-9)


def test_endless_play_after_a_reward_is_refused():
    class Paying(Fortify):
        def returns(self, states):
            return super().returns(states) + np.array([0.1, -0.1])

    with pytest.raises(ValueError, match="for ever after paying"):
        dicefort.solve(Paying(boards=[nx.barbell_graph(3, 0)]), against="random")


def test_values_stay_those_of_the_agent_as_it_was():
    rule = [lowest]
    first = dicefort.solve(HOUSE, agent=lambda *seen: rule[0](*seen), against="heuristic")
    rule[0] = highest
    states = dicefort.tabular_mdp(HOUSE).states
    expected = dicefort.solve(HOUSE, agent=lowest, against="heuristic")
    assert (first.state_values(states) == expected.state_values(states)).all()
    assert (first.q_values(states) == expected.q_values(states)).all()
    assert first.mean_reward == pytest.approx(exact_match(lowest, HOUSE, "heuristic").mean_reward)


@pytest.mark.parametrize("agent", ["heuristic:temperature=1", Lopsided(PAW)])
def test_an_agents_generator_is_left_as_it_was(agent):
    agent = dicefort.load_agent(agent, PAW) if isinstance(agent, str) else agent
    before = agent.rng.bit_generator.state
    assert dicefort.solve(PAW, agent=agent, against=agent).mean_reward == pytest.approx(0)
    assert agent.rng.bit_generator.state == before


def test_only_a_built_in_opponent_is_remembered():
    assert dicefort.solve(PAW, against="random") is dicefort.solve(PAW, against="random")
    rule = [lowest]

    def learning(observations, masks):
        return rule[0](observations, masks)

    before = dicefort.solve(HOUSE, against=learning).mean_reward
    rule[0] = highest
    after = dicefort.solve(HOUSE, against=learning).mean_reward
    assert after == dicefort.solve(HOUSE, against=highest).mean_reward != before


@pytest.mark.parametrize("options", [{}, {"against": "heuristic"}])
def test_q_values_take_states_in_any_form(options):
    values = pickle.loads(pickle.dumps(dicefort.solve(HOUSE, **options)))
    envs = make_envs(HOUSE, "heuristic", 200)
    _, info = envs.reset(seed=0)
    for _ in range(3):
        _, _, ended, _, info = envs.step(info["action_mask"].argmax(axis=1))
    rows, states = envs.unwrapped.states, envs.call("game_state")
    q = values.q_values(rows)
    assert (values.q_values(states) == q).all() and (np.array(envs.call("states")) == rows).all()
    assert ended.any() and (q[ended] == -np.inf).all()
    assert (np.isfinite(q) == info["action_mask"])[~ended].all()
    assert values.state_values(states) == pytest.approx(np.where(ended, 0, q.max(axis=1)))
    for state, row in zip(states[:20], q, strict=False):
        assert values.action_values(state) == {a: row[a] for a in state.legal_actions()}
    assert values.q_values([]).shape == (0, HOUSE.num_actions)
    with pytest.raises(ValueError, match="not a state of"):
        values.q_values(PAW.batch(2).states)
    with pytest.raises(ValueError, match="int64 rows"):
        values.q_values(HOUSE.observations(rows))
    with pytest.raises(ValueError, match="single one in a list"):
        values.q_values(states[0])


def test_a_table_of_reachable_states_is_told_that_it_needs_a_default():
    mdp = dicefort.tabular_mdp(HOUSE)
    table = dict(zip(map(bytes, mdp.observations), mdp.masks.argmax(axis=1), strict=True))

    def look_up(observations, masks):
        return [table[bytes(seen)] for seen in observations]

    with pytest.raises(ValueError, match="no game reaches, so a table needs a default"):
        dicefort.solve(HOUSE, agent=look_up, against="random")


class Impatient:
    def act(self, batch, rows):
        masks = batch.masks[rows]
        return np.where(batch.turns[rows] > 4, highest(None, masks), lowest(None, masks))


def exploring(share):
    rng = np.random.default_rng(0)

    def play(observations, masks):
        is_random = rng.random(len(masks)) < share
        return np.where(is_random, highest(None, masks), lowest(None, masks))

    return play


def remembering(observations, masks, memory):
    return masks.argmax(axis=1), memory


@pytest.mark.parametrize("solve", [dicefort.solve, dicefort.tabular_mdp])
@pytest.mark.parametrize(
    ("against", "reason"),
    [
        (Impatient(), "differently each time"),
        (exploring(0.001), "differently each time"),
        ("mcts:sims=32", "differently each time"),
        (dicefort.RecurrentAgent(remembering, HOUSE, 1), "memory"),
        ({"heuristic": 1, "random": 1}, "mixture"),
    ],
)
def test_an_opponent_that_is_no_function_of_the_state_is_refused(solve, against, reason):
    with pytest.raises(ValueError, match=reason):
        solve(HOUSE, against=against)


@pytest.mark.parametrize(
    ("solve", "game", "reason"),
    [
        (dicefort.solve, "fortress-loaded", "fair dice"),
        (dicefort.solve, "fortress-3p", "two players"),
        (dicefort.solve, "fortify", "up to 10 nodes"),
        (dicefort.solve, fortify("petersen", sudden_death=20), "too many states"),
        (dicefort.tabular_mdp, "fortress-loaded", "fair dice"),
        (dicefort.tabular_mdp, "fortress", "too many states"),
        (dicefort.tabular_mdp, "fortify", "too many states"),
    ],
)
def test_other_games_are_refused_before_the_opponent_is_loaded(solve, game, reason):
    with pytest.raises(ValueError, match=reason):
        solve(game, against="nobody")


def test_an_agent_needs_an_opponent_and_a_position_must_be_reachable():
    with pytest.raises(ValueError, match="against="):
        dicefort.solve(HOUSE, agent="random")
    pig = GAMES["pig"]()
    with pytest.raises(ValueError, match="no game reaches"):
        dicefort.solve(pig, against="random").value(
            pig.from_position({"to_move": 0, "scores": [1, 0], "pot": 0})
        )
