"""Our self-play learners, `ppo` and `td`, as algorithms of the suite."""

import functools
from collections.abc import Mapping
from typing import Any

from dicefort.agents.base import Agent
from dicefort.agents.networks.kinds import AnyNetwork, new_network
from dicefort.envs.core.game import Game
from dicefort.suite.counting import charged, count_steps
from dicefort.suite.trial import Trial
from dicefort.training.in_memory import learning_recipe, make_learner
from dicefort.training.learner import Learner
from dicefort.training.warm_start import warm_start

_USUAL_CALLS_PER_STEP = 50


def train(algorithm: str, task: Trial, steps: int, seed: int, **settings: Any) -> object:
    """Of several boards, `td` learns on all; `ppo` learns on the first."""
    if algorithm == "td":  # The recipe sizes its updates by the steps.
        steps = max(task.model_budget // _USUAL_CALLS_PER_STEP, 1)
    settings = _with_boards(algorithm, task.games, settings)
    learner = make_learner(learning_recipe(task.game, algorithm, steps, seed, **settings))

    def portable() -> object:
        agent: Any = learner.agent()
        return functools.partial(_on_board, agent.network) if algorithm == "ppo" else agent

    _charge(learner, task)
    warm_start(learner, quiet=True)
    while task.spent < 1:
        figures = learner.update(task.spent)
        task.log(figures)
        task.report(portable())
    return portable()


def _charge(learner: Learner, task: Trial) -> None:
    learner.count_model_calls = task.count_model_calls
    for games in learner.games:
        count_steps(games, task.counters[0], is_batch=True)
        games.opponents.agents = [charged(each, *task.counters) for each in games.opponents.agents]


def check_settings(algorithm: str, games: tuple[Game, ...], settings: Mapping[str, Any]) -> None:
    learning_recipe(games[0], algorithm, 1, 0, **_with_boards(algorithm, games, settings))


def _with_boards(
    algorithm: str, games: tuple[Game, ...], settings: Mapping[str, Any]
) -> dict[str, Any]:
    if algorithm == "td" and len(games) > 1:
        return {"boards": [game.options["board"] for game in games], **settings}
    return dict(settings)


def _on_board(network: AnyNetwork, game: Game, seed: int) -> Agent:
    """The same weights, on any board with as many nodes as their own."""
    if game == network.game:
        return network.agent()
    other = new_network(network.shape, game, "ppo", seed)
    other.load_arrays(network.arrays())
    return other.agent()
