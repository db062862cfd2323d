"""A batch's rows and a simulator's are one kind, which everything takes and checks."""

import numpy as np
import pytest

import dicefort
from helpers.variants import make


def played(game, size=8, moves=5):
    batch = game.batch(size, seed=1)
    for _ in range(moves):
        batch.step(batch.random_actions())
    return batch


def takers(game):
    """Each function of rows, by name."""
    simulator, heuristic = game.simulator(), dicefort.load_agent("heuristic", game)

    def begun(rows):
        batch = game.batch(len(rows))
        batch.begin(np.arange(len(rows)), rows)
        return batch.observations

    def network(observations, masks):
        return np.zeros(masks.shape), np.zeros(len(masks))

    return {
        "observations": game.observations,
        "masks": game.masks,
        "returns": game.returns,
        "to_move": simulator.to_move,
        "State": lambda rows: [dicefort.State(game, row).to_move for row in rows],
        "begin": begun,
        "actions": heuristic.actions,
        "values": dicefort.solve(game).values,
        "random": dicefort.load_agent("random", game).probabilities,
        "function": dicefort.load_agent(lambda seen, masks: masks.argmax(axis=1), game).actions,
        "search": lambda rows: dicefort.search(game, rows, network, sims=4, seed=0).policy,
    }


@pytest.mark.parametrize("variant", ["fortress", "fortify"])
def test_a_position_has_one_row_whoever_made_it(variant):
    game, rng = make(variant), np.random.default_rng(0)
    batch, simulator = played(game), game.simulator()
    read = [game.from_position(batch.state(row).position()) for row in range(len(batch))]
    assert (simulator.stack(read) == batch.states).all()
    before, actions = batch.states.copy(), batch.random_actions()
    parents, _, outcomes = simulator.outcomes(before, actions)
    ended = batch.step(actions)[1]
    stepped = simulator.step(before, actions, rng)[0]
    for after in stepped, np.where(ended[:, None], batch.final_states, batch.states):
        assert (np.bincount(parents, (outcomes == after[parents]).all(axis=1)) == 1).all()


def test_everything_takes_both_and_refuses_an_altered_or_foreign_row():
    game, rng = make("fortress"), np.random.default_rng(0)
    rows = np.concatenate([played(game).states, game.simulator().new(8, rng)])
    foreign = played(make("fortress-money")).states
    assert foreign.shape[1] == rows.shape[1]
    for name, take in takers(game).items():
        assert len(take(rows)) == len(rows), name
        for word in range(rows.shape[1]):
            altered = rows.copy()
            altered[3, word] ^= 1 << rng.integers(63)
            with pytest.raises(ValueError, match="was altered"):
                take(altered)
        with pytest.raises(ValueError, match="not a state of this fortress"):
            take(foreign)


def test_states_that_a_caller_holds_stay_sound_and_cannot_be_edited():
    game = make("fortress")
    batch = played(game)
    held, endings = batch.states, batch.final_states
    while not batch.step(batch.random_actions())[1][0]:
        assert (game.masks(held) == batch.masks).all()
    assert dicefort.State(game, endings[0]).is_over
    actions = batch.random_actions()
    held[2, 3] = 1 << 40
    for use in (lambda: batch.step(actions), lambda: game.masks(batch.states)):
        with pytest.raises(ValueError, match="state 2 was altered"):
            use()
    with pytest.raises(ValueError, match="was altered"):
        batch.state(2)


def test_a_simulator_tells_nothing_of_the_loaded_dice_in_a_batchs_rows():
    game = make("fortress-loaded")
    batch, simulator = played(game, 64), game.simulator()
    true, dealt_again = batch.states, game.hide(batch.states)
    assert (true != dealt_again).any()
    actions = batch.random_actions()
    first, second = (
        simulator.step(rows, actions, np.random.default_rng(0))[0] for rows in (true, dealt_again)
    )
    assert (first == second).all()
    assert (np.array([simulator.state(row).array for row in true]) == dealt_again).all()
