import numpy as np
import pytest

import dicefort
from dicefort.envs import fortify_v0, fortress_v0
from helpers.variants import VARIANTS, make


def masked_out(env):
    return int(np.flatnonzero(env.game_state.mask() == 0)[0])


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_env_plays_game_0_of_a_batch_and_shows_its_states(variant):
    game = make(variant)
    env, batch = dicefort.make_aec_env(game, max_turns=25), game.batch(1, seed=4, max_turns=25)
    env.reset(seed=4)
    for _ in range(60):
        assert env.game_state == batch.state(0)
        for seat, agent in enumerate(env.agents):
            np.testing.assert_equal(env.observe(agent), env.game_state.observe(seat))
        actions = batch.random_actions()
        env.step(actions[0])
        _, terminated, truncated = batch.step(actions)
        assert env.last()[2:4] == (terminated[0], truncated[0])
        if terminated[0] or truncated[0]:
            env.reset()


def test_last_pays_each_seat_once_even_long_after_it_is_destroyed():
    env, rng = fortify_v0.env(num_players=4, board="grid3x3"), np.random.default_rng(0)
    for seed in range(10):
        env.reset(seed=seed)
        paid = dict.fromkeys(env.agents, 0)
        for agent in env.agent_iter():
            view, reward, terminated, truncated, _ = env.last()
            paid[agent] += reward
            ended = terminated or truncated
            env.step(None if ended else rng.choice(np.flatnonzero(view["action_mask"])))
        assert list(paid.values()) == env.game_state.returns()


def test_layouts_hold_the_same_view():
    envs = {layout: fortress_v0.env(layout=layout) for layout in ("dict", "rllib", "box")}
    for env in envs.values():
        env.reset(seed=0)
        env.step(env.game_state.legal_actions()[0])
    expected = envs["dict"].last()[0]
    rllib, (box, *_, info) = envs["rllib"].last()[0], envs["box"].last()
    np.testing.assert_equal([rllib["observations"], rllib["action_mask"]], [*expected.values()])
    np.testing.assert_equal([box, info["action_mask"]], [*expected.values()])


def test_arrays_are_fresh():
    env = fortress_v0.env()
    env.reset(seed=0)
    for array in env.last()[0].values():
        array[:] = 0
    view = env.last()[0]
    kept = {key: array.copy() for key, array in view.items()}
    env.step(np.flatnonzero(view["action_mask"])[0])
    np.testing.assert_equal(view, kept)


def test_an_illegal_action_forfeits_warns_once_and_is_counted():
    env = fortress_v0.env(num_players=3)
    with pytest.warns(UserWarning, match="forfeits") as warned:
        for seed in range(3):
            env.reset(seed=seed)
            culprit = env.agent_selection
            env.step(masked_out(env))
            assert env.rewards == {a: -1 if a == culprit else 0.5 for a in env.agents}
            assert env.infos == {a: {"illegal_actions": a == culprit} for a in env.agents}
    assert len(warned) == 1 and warned[0].filename == __file__


def test_a_refused_action_leaves_the_state_and_the_dice_untouched():
    env, twin = fortress_v0.env(on_illegal="raise"), fortress_v0.env()
    env.reset(seed=1)
    twin.reset(seed=1)
    for _ in range(4):
        for bad in (masked_out(env), -1, env.game.num_actions, 2**70, 1.0, True, None, "3", [1]):
            with pytest.raises(ValueError, match=r"illegal|outside the action space"):
                env.step(bad)
        action = env.game_state.legal_actions()[0]
        env.step(np.array(action))
        twin.step(action)
        assert env.game_state == twin.game_state


@pytest.mark.parametrize(
    "use",
    [
        lambda env: env.step(0),
        lambda env: env.last(),
        lambda env: env.observe("player_0"),
        lambda env: env.agent_iter(),
        lambda env: env.state(),
        lambda env: env.render(),
        lambda env: env.game_state,
    ],
)
def test_use_before_reset_is_refused(use):
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        use(fortress_v0.env())


def test_other_mistakes_of_order_are_refused():
    env = fortress_v0.env(max_turns=1)
    env.reset(seed=0)
    with pytest.raises(RuntimeError, match=r"call step\(\)"):
        list(env.agent_iter())
    with pytest.raises(ValueError, match="unknown agent"):
        env.observe("player_2")
    env.step(env.game_state.legal_actions()[0])
    with pytest.raises(ValueError, match="only valid action is None"):
        env.step(0)
    env.step(None)
    env.step(None)
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        env.step(None)


def test_parallel_env_names_the_mover_and_leaves_the_others_one_action():
    env = fortify_v0.parallel_env(num_players=3, layout="box", max_turns=5)
    _, infos = env.reset(seed=0)
    while env.agents:
        state = env.game_state
        mover = env.possible_agents[state.to_move]
        for agent, info in infos.items():
            assert list(info) == ["active_agent", "illegal_actions", "action_mask"]
            assert info["active_agent"] == state.to_move
            legal = np.flatnonzero(info["action_mask"]).tolist()
            assert legal == (state.legal_actions() if agent == mover else [0])
        with pytest.raises(ValueError, match=mover):
            env.step({})
        *_, infos = env.step({mover: state.legal_actions()[0]})
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        env.step({})
