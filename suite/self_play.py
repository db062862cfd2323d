"""Our self-play learners, `ppo` and `td`, as algorithms of the suite."""

import functools
from collections.abc import Mapping
from typing import Any

from dicefort.agents.base import Agent
from dicefort.agents.networks.kinds import AnyNetwork, new_network
from dicefort.envs.core.game import Game
from dicefort.suite.trial import Trial
from dicefort.training.in_memory import learn, learning_recipe


def train(algorithm: str, task: Trial, steps: int, seed: int, **settings: Any) -> object:
    """Of several boards, `td` learns on all; `ppo` learns on the first."""
    settings = _with_boards(algorithm, task.games, settings)

    def portable(agent: Any) -> object:
        return functools.partial(_on_board, agent.network) if algorithm == "ppo" else agent

    def on_progress(steps_done: int, agent: Agent) -> None:
        task.count(steps_done - task.steps_taken)
        task.report(portable(agent))

    return portable(learn(task.game, algorithm, steps, seed, on_progress, **settings))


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
