"""Our self-play learners, `ppo` and `td`, as algorithms of the suite."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from dicefort.agents.networks.agent import NetworkAgent
from dicefort.agents.networks.base import Network, to_numpy
from dicefort.envs.core.game import Game
from dicefort.suite.trial import Trial
from dicefort.support.arrays import Floats, Ints, Masks
from dicefort.training.in_memory import learn, learning_recipe


def train(algorithm: str, task: Trial, steps: int, seed: int, **settings: Any) -> object:
    """Of several boards, `td` learns on all; `ppo` cannot see lines, and learns on the first."""
    settings = _with_boards(algorithm, task.games, settings)

    def portable(agent: NetworkAgent) -> object:
        return _by_observation(agent.network) if algorithm == "ppo" else agent

    def on_progress(steps_done: int, agent: NetworkAgent) -> None:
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


def _by_observation(network: Network) -> Callable[[Floats, Masks], Ints]:
    """The network's likeliest move, on any board with as many nodes as its own."""

    @torch.inference_mode()
    def ppo(observations: Floats, masks: Masks) -> Ints:
        logits = network(network.tensor(observations), network.tensor(masks.view(np.bool_)))
        actions: Ints = np.where(masks, to_numpy(logits), -np.inf).argmax(axis=1)
        return actions

    return ppo
