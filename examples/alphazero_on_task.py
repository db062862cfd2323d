"""examples/alphazero.py as an algorithm of the suite. In a sweep: "alphazero_on_task:train"."""

import alphazero

import dicefort


def train(task, steps, seed, sims=8, **settings):
    """Of several boards, it learns on the first."""

    def on_any_board(agent):
        return lambda game, seed: dicefort.TorchAgent(agent.module, game)

    def on_update(moves, agent):
        task.count(moves - task.steps_taken)  # The simulator cannot tell moves from lookahead.
        task.report(on_any_board(agent))

    steps = min(steps, task.model_budget // (sims + 1))
    simulator = task.simulator()
    agent = alphazero.train(task.game, steps, seed, simulator, on_update, sims=sims, **settings)
    return on_any_board(agent)
