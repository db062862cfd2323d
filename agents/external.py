"""Users' own agents: objects, evaluators, plain functions, and `py:module:name` factories."""

import importlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dicefort.agents.base import Agent
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import CheckedEvaluator, Evaluator, GreedyAgent
from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import (
    AgentError,
    consult,
    legal_answer,
    name_of,
    reseed,
    restart_generator,
)
from dicefort.envs.core.state import State
from dicefort.support.arrays import Doubles, Floats, Ints, Masks
from dicefort.support.errors import InputError

PREFIX = "py:"


def import_object(reference: str) -> Any:
    """What `module:name` names. The working folder is searched too, as `python` itself would."""
    module, _, name = reference.partition(":")
    if not (name.isidentifier() and all(part.isidentifier() for part in module.split("."))):
        raise InputError(f"{reference!r} is not of the form module:name")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
        importlib.invalidate_caches()
    try:
        return getattr(importlib.import_module(module), name)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {reference}: {type(error).__name__}: {error}") from error


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only()
    factory = import_object(spec.target.removeprefix(PREFIX))
    made = consult(spec.target, factory, game, seed)
    try:
        agent = adopt(made, game, seed)
    except InputError as error:
        raise AgentError(f"{spec.target} did not make an agent: {error}") from error
    if seed is not None:  # The factory may not have passed the seed on.
        restart_generator(agent.rng, seed)
    return agent


def adopt(thing: object, game: Game, seed: int | None) -> Agent:
    """`thing` itself if it is an `Agent` for this game; otherwise an `Agent` around it."""
    if isinstance(thing, Agent):
        # A subclass may not have called `Agent.__init__`.
        for attribute, value in vars(Agent(game, seed, name_of(thing))).items():
            if not hasattr(thing, attribute):
                setattr(thing, attribute, value)
        if thing.game != game:
            raise InputError(f"agent {thing.name!r} plays {thing.game}, not {game}")
        return thing
    if _gives_logits(thing, game):
        from dicefort.agents.torch_agent import TorchAgent

        return TorchAgent(thing, game, seed=seed)  # type: ignore[arg-type]
    if hasattr(thing, "act") or hasattr(thing, "choose"):
        return ObjectAgent(thing, game, seed)
    if isinstance(thing, Evaluator):
        agent = GreedyAgent(CheckedEvaluator(thing), seed)
        agent.name = name_of(thing)
        return adopt(agent, game, seed)
    if hasattr(thing, "predict") and hasattr(thing, "policy"):
        from dicefort.agents.formats.sb3_models import adopt_model

        return adopt_model(thing, game, seed)
    if callable(thing):
        return FunctionAgent(thing, game, seed)
    raise AgentError(
        "an agent is a spec, an object with act or choose, an Evaluator, a MaskablePPO model, "
        f"a torch module, or a function f(observations, masks); not {type(thing).__name__}"
    )


def _gives_logits(thing: Any, game: Game) -> bool:
    """Whether it is a torch module of observations, and not also an agent of another kind."""
    if "torch" not in sys.modules or not isinstance(thing, sys.modules["torch"].nn.Module):
        return False
    if isinstance(thing, Evaluator) or hasattr(thing, "choose"):
        return False
    if _acts_on_batches(thing):
        return False
    if not _takes(thing.forward, 1):
        return False
    if not _takes(thing.forward, 2):
        return True
    try:  # Its second argument is optional, so only its answer can tell.
        FunctionAgent(thing, game, 0).actions(game.batch(2).states)
    except AgentError:
        return True
    return False


def _acts_on_batches(module: Any) -> bool:
    """Many modules have an `act` of their own, which takes what `forward` does."""
    if not (inspect.isroutine(act := getattr(module, "act", None)) and _takes(act, 2)):
        return False
    first = [*inspect.signature(act).parameters][:1]
    return first == ["batch"] or first != [*inspect.signature(module.forward).parameters][:1]


def _takes(function: Callable[..., Any], arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * arguments)
    except TypeError:
        return False
    except ValueError:  # TorchScript hides the signature.
        return arguments == 1
    return True


class FunctionAgent(Agent):
    """Plays `function(observations, masks)`. Its policy is taken to be deterministic."""

    def __init__(
        self, function: Callable[[Floats, Masks], ArrayLike], game: Game, seed: int | None
    ) -> None:
        super().__init__(game, seed, getattr(function, "__name__", None) or name_of(function))
        self.function = function

    def actions(self, states: Ints) -> Ints:
        observations, masks = self.game.observations(states), self.game.masks(states)
        answer = consult(self.name, self.function, observations, masks)
        return legal_answer(self.name, self.game, states, answer)

    def reseed(self, seed: int) -> None:
        reseed(self.function, seed)


class ObjectAgent(Agent):
    """Completes an object that has some of `act`, `choose` and `policy`."""

    def __init__(self, inner: Any, game: Game, seed: int | None) -> None:
        super().__init__(game, seed, name_of(inner))
        self.inner = inner

    def act(self, batch: Batch, rows: ArrayLike | None = None) -> Ints:
        if not hasattr(self.inner, "act"):
            return super().act(batch, rows)
        indices = batch.chosen_rows(rows)
        answer = consult(self.name, self.inner.act, batch.for_agents(), indices)
        return legal_answer(self.name, self.game, batch.states[indices], answer)

    def actions(self, states: Ints) -> Ints:
        if not hasattr(self.inner, "choose"):
            return self.act_in_new_batch(states)
        answer = [consult(self.name, self.inner.choose, State(self.game, row)) for row in states]
        return legal_answer(self.name, self.game, states, answer)

    def reseed(self, seed: int) -> None:
        reseed(self.inner, seed)

    def probabilities(self, states: Ints) -> Doubles:
        if not callable(getattr(self.inner, "policy", None)):
            return super().probabilities(states)
        return consult(self.name, self._stated_probabilities, states)

    def _stated_probabilities(self, states: Ints) -> Doubles:
        chances = np.zeros((len(states), self.game.num_actions))
        for row, state in zip(chances, states, strict=True):
            for action, chance in self.inner.policy(State(self.game, state)).items():
                row[self.game.check_action(action)] = chance
        return chances
