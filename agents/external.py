"""The door for users' own agents. Whatever comes in here leaves as an ordinary `Agent`.

This is the one place that asks what an agent has, or which methods a subclass defines.
"""

import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dicefort.agents.base import Agent, ScoringAgent, restart_generator, sample
from dicefort.agents.networks.base import Network, NetworkAgent
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError, consult, legal_answer
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError

PREFIX = "py:"

_OF_ANY_OBJECT = ("act", "choose", "policy")
_OF_AN_AGENT = (*_OF_ANY_OBJECT, "actions", "probabilities")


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
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, ModuleNotFoundError) and module.endswith(".py"):
            cause += ". Name a module without its .py"
        raise InputError(f"cannot load {reference}: {cause}") from error


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    """The agent that a `py:module:name` factory makes."""
    spec.allow_only()
    factory = import_object(spec.target.removeprefix(PREFIX))
    made = consult(spec.target, factory, game, seed)
    try:
        agent = adopt(made, game, seed)
    except InputError as error:
        raise AgentError(f"{spec.target} did not make an agent: {error}") from error
    if seed is not None:  # The factory may not have passed the seed on.
        _restart_generator_of(made if isinstance(made, Agent) else agent, seed)
    return agent


def adopt(thing: object, game: Game, seed: int | None) -> Agent:
    """`thing` itself if it is one of our agents for this game; otherwise an `Agent` around it."""
    if isinstance(thing, Agent):
        # A subclass may not have called `Agent.__init__`.
        for attribute, value in vars(Agent(game, seed, name_of(thing))).items():
            if not hasattr(thing, attribute):
                setattr(thing, attribute, value)
        if thing.game != game:
            return _moved(thing, game, seed)
        return thing if _plays_as_ours(thing) else UsersAgent(thing, game, seed)
    if _gives_logits(thing, game):
        from dicefort.agents.torch_agent import TorchAgent

        return TorchAgent(thing, game, seed=seed)  # type: ignore[arg-type]
    if hasattr(thing, "act") or hasattr(thing, "choose"):
        return UsersAgent(thing, game, seed)
    if isinstance(thing, Evaluator):
        agent = GreedyAgent(CheckedEvaluator(thing), seed)
        agent.name = name_of(thing)
        return adopt(agent, game, seed)
    if hasattr(thing, "predict") and hasattr(thing, "policy"):
        from dicefort.agents.formats.sb3_models import adopt_model

        return adopt_model(thing, game, seed)
    if callable(thing):
        return UsersAgent(thing, game, seed)
    raise AgentError(
        "an agent is a spec, an object with act or choose, an Evaluator, a MaskablePPO model, "
        f"a torch module, or a function f(observations, masks); not {type(thing).__name__}"
    )


def _moved(agent: Agent, game: Game, seed: int | None) -> Agent:
    """A live network plays whatever variants its checkpoint would."""
    if type(agent) is NetworkAgent and _plays_as_ours(agent) and agent.game.name == game.name:
        with suppress(InputError):
            moved = agent.network.for_game(game).agent(seed, agent.temperature)
            moved.name = agent.name
            return moved
    raise InputError(f"agent {agent.name!r} plays {agent.game}, not {game}")


def name_of(thing: object) -> str:
    name = getattr(thing, "name", None) or getattr(thing, "__name__", None)
    return str(name or type(thing).__name__)


def own_game(thing: object) -> Game | None:
    game = getattr(thing, "game", None)
    return game if isinstance(game, Game) else None


def has_memory(name: str) -> AgentError:
    return AgentError(
        f"agent {name!r} has memory, so it plays whole games and not single positions"
    )


def _plays_as_ours(agent: Agent) -> bool:
    """Whether it is of one of our kinds, and nothing by which it chooses has been replaced."""
    methods = (getattr(agent, name) for name in (*_OF_AN_AGENT, "scores", "reseed"))
    modules = (getattr(method, "__module__", None) or "" for method in methods)
    return (
        type(agent).actions is not Agent.actions
        and all(module.startswith("dicefort.") for module in modules)
        and isinstance(agent.network, Network | None)
        and isinstance(agent.evaluator, Evaluator | None)
    )


def _own_methods(thing: object) -> set[str]:
    """The ways to choose that it has, leaving out `Agent`'s defaults."""
    names = set()
    for name in _OF_AN_AGENT if isinstance(thing, Agent) else _OF_ANY_OBJECT:
        method = getattr(thing, name, None)
        if callable(method) and getattr(method, "__func__", None) is not getattr(Agent, name):
            names.add(name)
    if isinstance(thing, Agent) and type(thing).policy is Agent.policy:
        names.discard("policy")  # Many keep their network under that name.
    return names


def _generator_of(thing: object) -> np.random.Generator | None:
    rng = getattr(thing, "rng", None)
    return rng if isinstance(rng, np.random.Generator) else None


def _restart_generator_of(thing: object, seed: int) -> None:
    if rng := _generator_of(thing):
        restart_generator(rng, seed)


def _reseed(thing: object, seed: int) -> None:
    """Through its own `reseed`, or else its `rng`. An `Agent`'s `rng` is restarted either way."""
    method = getattr(thing, "reseed", None)
    is_default = getattr(method, "__func__", None) in (Agent.reseed, Evaluator.reseed)
    has_own = callable(method) and not is_default
    if isinstance(thing, Agent) or not has_own:
        _restart_generator_of(thing, seed)
    if callable(method) and has_own:
        method(seed)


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
        UsersAgent(thing.__call__, game, 0).actions(game.batch(2).states)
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


class UsersAgent(Agent):
    """Completes a function `f(observations, masks)`, or an object with some of our methods."""

    def __init__(self, inner: Any, game: Game, seed: int | None, without: str = "") -> None:
        """`without` names a method to leave uncalled, since it may be the one that is asking."""
        super().__init__(game, seed, name_of(inner))
        self.inner, self._defined = inner, _own_methods(inner) - {without}
        self.is_function = not isinstance(inner, Agent) and not self._defined & {"act", "choose"}
        if not (self.is_function or self._defined - {"policy"}):
            raise InputError(f"{self.name} defines none of actions, probabilities, choose and act")
        states_policy = bool(self._defined & {"policy", "probabilities"})
        self.ranks_moves = states_policy and not self.is_function
        evaluator = getattr(inner, "evaluator", None)
        if isinstance(inner, Agent) and isinstance(evaluator, Evaluator):
            self.evaluator = CheckedEvaluator(evaluator)

    @property
    def given(self) -> object:
        return self.inner

    @contextmanager
    def keeping_generator(self) -> Iterator[None]:
        """Afterwards the user's `rng` is as it was, even if their `reseed` has replaced it."""
        rng = _generator_of(self.inner)
        state = rng and rng.bit_generator.state
        try:
            yield
        finally:
            if rng and state:
                rng.bit_generator.state = state
                if self.inner.rng is not rng:
                    self.inner.rng = rng

    def reseed(self, seed: int) -> None:
        _reseed(self.inner, seed)
        if self.evaluator:
            self.evaluator.reseed(seed)

    def act(self, batch: Batch, rows: ArrayLike | None = None) -> Ints:
        if "act" not in self._defined:
            return super().act(batch, rows)
        indices, states = self._decisions(batch, rows)
        answer = consult(self.name, self.inner.act, batch.for_agents(), indices)
        return legal_answer(self.name, self.game, states, answer)

    def choose(self, state: State) -> int:
        if "choose" not in self._defined:
            return super().choose(state)
        states = self._decision(state)
        answer = consult(self.name, self.inner.choose, State(self.game, states[0]))
        return int(legal_answer(self.name, self.game, states, [answer])[0])

    def actions(self, states: Ints) -> Ints:
        return legal_answer(self.name, self.game, states, consult(self.name, self._answer, states))

    def probabilities(self, states: Ints) -> Doubles:
        if not self.ranks_moves:
            return super().probabilities(states)
        return consult(self.name, self._stated_probabilities, states)

    def scores(self, states: Ints) -> Doubles:
        if isinstance(self.inner, ScoringAgent):  # At temperature 0, its policy shows one move.
            return consult(self.name, self.inner.scores, states)
        return super().scores(states)

    def _answer(self, states: Ints) -> Any:
        """Each call is consulted, since one with the wrong parameters fails in this frame."""
        game, inner, name = self.game, self.inner, self.name
        if self.is_function:
            return consult(name, inner, game.observations(states), game.masks(states))
        if "actions" in self._defined:
            return consult(name, inner.actions, states)
        if "probabilities" in self._defined:
            return sample(self._stated_probabilities(states), inner.rng)
        if "choose" in self._defined:
            return [consult(name, inner.choose, State(game, row)) for row in states]
        batch, rows = game.batch(len(states)), np.arange(len(states))
        batch.begin(rows, states)
        actions = self.act(batch, rows)
        if batch.is_remembered:
            raise has_memory(self.name)
        return actions

    def _stated_probabilities(self, states: Ints) -> Doubles:
        if "probabilities" in self._defined:
            stated: Doubles = consult(self.name, self.inner.probabilities, states)
            return stated
        chances = np.zeros((len(states), self.game.num_actions))
        for row, state in zip(chances, states, strict=True):
            policy = consult(self.name, self.inner.policy, State(self.game, state))
            for action, chance in policy.items():
                row[self.game.check_action(action)] = chance
        return chances


class CheckedEvaluator(Evaluator):
    """A user's evaluator, whose failures and wrong answers raise an error that names it."""

    def __init__(self, inner: Evaluator) -> None:
        self.inner, self.name = inner, name_of(inner)
        if own_game(inner) is None:
            raise AgentError(f"evaluator {self.name!r} must call Evaluator.__init__(game)")
        methods = ("values", "decision_values", "move_values")
        defined = {
            name for name in methods if getattr(type(inner), name) is not getattr(Evaluator, name)
        }
        if not defined:
            raise AgentError(f"evaluator {self.name!r} must define decision_values or move_values")
        super().__init__(inner.game)
        self.before_roll, self.is_search = "move_values" in defined, inner.is_search

    def values(self, states: Ints) -> Doubles:
        return self._ask(self.inner.values, states)

    def decision_values(self, states: Ints) -> Doubles:
        return self._ask(self.inner.decision_values, states)

    def move_values(self, moves: Moves) -> Doubles:
        return self._ask(self.inner.move_values, moves)

    def reseed(self, seed: int) -> None:
        _reseed(self.inner, seed)

    def _ask(self, method: Callable[[Any], Doubles], asked: Sized) -> Doubles:
        values = consult(self.name, np.asarray, consult(self.name, method, asked), np.float64)
        if values.shape != (len(asked), self.game.num_players):
            raise AgentError(f"the evaluator {self.name!r} must give one value a state and seat")
        if not np.isfinite(values).all():
            raise AgentError(f"the evaluator {self.name!r} gave a value that is not finite")
        return values
