"""Responses to one agent: a network that is trained against it, and searches."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.agents.pretrained import has_pretrained
from dicefort.agents.search.expectimax import Expectimax
from dicefort.agents.specs import load_agent, load_evaluator
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.evaluation.timed_matches import Timer
from dicefort.support.progress import Report
from dicefort.training.in_memory import learning_recipe, make_learner
from dicefort.training.learner import Learner
from dicefort.training.recipe import Recipe
from dicefort.training.warm_start import warm_start

_ENDLESS = 10**12
_FINE_TUNING = {"learning_rate": 0.001, "minibatch": 2048, "games": 2048, "epochs": 1}
_FEWEST_GAMES, _GROWTH = 2, 4
_FEWEST_UPDATES = 20
_MOST_IMITATING = 0.3  # Of the time.


@dataclass(frozen=True, eq=False)
class Response:
    agent: Agent
    judge: Evaluator | None
    """What measures its luck."""
    is_search: bool = False


def candidates(target: Agent, trained: Agent) -> list[Response]:
    """The trained network first, and then the search over it, if the dice allow one."""
    game = target.game
    trained.name = "a network trained against the agent"
    players = [trained]
    if has_pretrained(game):
        players.append(load_agent("pretrained", game))
    if not game.fair_dice:
        return [Response(player, None) for player in players]

    own = _network_values(target)
    responses = []
    for player in players:
        values = load_evaluator(player, game)[0]
        if player is not trained and own and _agree(own, values):
            own = None  # The target is this network, and a copy cannot beat it.
        else:
            responses.append(Response(player, values))
        responses.append(_search(values, player.name))
    return [*responses, _search(own, "the agent's own network")] if own else responses


def compile_learning(target: Agent, seed: int) -> Agent:
    """Learn as little as can be, so that no timer counts the compiler."""
    learner = _learner(target, _recipe(target, seed, _ENDLESS, games=_FEWEST_GAMES, init_steps=1))
    next(learner.updates())
    return learner.agent()


def train_response(
    target: Agent, seed: int, steps: int | None, timer: Timer, report: Report
) -> tuple[Agent, int]:
    """The agent and its steps. Without `steps`, the sizes and schedules follow the timer."""
    recipe = _recipe(target, seed, steps) if steps else _recipe_to_fit(target, seed, timer)
    learner = _learner(target, recipe)
    for _ in learner.updates(None if steps else lambda: timer.share_used):
        report(learner.progress)
    return learner.agent(), learner.steps


def _recipe_to_fit(target: Agent, seed: int, timer: Timer) -> Recipe:
    """A step takes a hundred times as long on some boards, or against some agents, as on others."""
    usual, games = _recipe(target, seed, _ENDLESS), _FEWEST_GAMES
    while True:
        learner = _learner(target, _recipe(target, seed, _ENDLESS, games=games, init_steps=0))
        began = timer.elapsed
        next(learner.updates())
        updates = timer.left / max(timer.elapsed - began, 1e-6)
        if games == usual.settings.games or updates < _GROWTH * _FEWEST_UPDATES:
            break
        games = min(games * _GROWTH, usual.settings.games)
    init_steps = min(int(_MOST_IMITATING * updates) * learner.steps_per_update, usual.init_steps)
    return _recipe(target, seed, _ENDLESS, games=games, init_steps=init_steps)


def _recipe(target: Agent, seed: int, steps: int, **sizes: int) -> Recipe:
    """It starts from `pretrained` if there is one, and so has only the weaknesses to learn."""
    game, settings = target.game, dict[str, Any](opponents={"random": 1})
    if has_pretrained(game):
        settings["init"] = "pretrained"
        network = load_agent("pretrained", game).network
        if game.fair_dice and isinstance(network, TrainableNetwork):
            shape = network.shape.model_dump(mode="json", include={"kind", *network.keys})
            settings |= _FINE_TUNING | shape
    algorithm = "td" if game.fair_dice and game.hooks.features else "ppo"
    return learning_recipe(game, algorithm, steps, seed, **settings | sizes)


def _learner(target: Agent, recipe: Recipe) -> Learner:
    learner = make_learner(recipe)
    warm_start(learner, quiet=True)
    learner.opponents[0].agents[0] = target  # A recipe can name only specs.
    return learner


def _search(values: Evaluator, name: str) -> Response:
    agent = GreedyAgent(Expectimax(values, depth=2))
    agent.name = f"a search over {name}"
    return Response(agent, values, is_search=True)


def _network_values(agent: Agent) -> Evaluator | None:
    """Not those of a search, which would be too slow to search over."""
    return agent.evaluator if agent.network else None


def _agree(first: Evaluator, second: Evaluator) -> bool:
    states = first.game.batch(4).states
    return np.allclose(first.values(states), second.values(states))
