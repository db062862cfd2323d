"""Finding an algorithm by its name, and running it on a task."""

import functools
import inspect
import random
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numba.extending import register_jitable

from dicefort.agents.external import import_object
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import AGENT_NAMES, load_agent
from dicefort.envs.engine.compile import kernel
from dicefort.suite.kept import inputs_of, keep, looks_ahead
from dicefort.suite.machine import machine
from dicefort.suite.scoring import measure, measure_on_seen_boards, player_of
from dicefort.suite.tasks import Task
from dicefort.suite.trial import Trial
from dicefort.support.checks import one_of, unknown
from dicefort.support.errors import InputError
from dicefort.training.algorithms import ALGORITHMS

Algorithm = Callable[..., object]
"""`algorithm(task, steps, seed, **settings)` returns an agent, or a `factory(game, seed)`."""


def is_users_own(name: str) -> bool:
    """Whether `name` is `module:function`, and not an agent spec with options."""
    return ":" in Spec.parse(name).target


def is_our_learner(name: str | Algorithm) -> bool:
    return isinstance(name, str) and name in ALGORITHMS


def find_algorithm(name: str | Algorithm) -> Algorithm:
    if callable(name):
        return name
    if name in ALGORITHMS:
        from dicefort.suite import learners

        return functools.partial(learners.train, name)
    if Spec.parse(name).target in AGENT_NAMES:
        return lambda task, steps, seed: name
    if not is_users_own(name):
        if "." in name:
            raise InputError(
                f"unknown algorithm {name!r}. Name your own as module:function, so that train in "
                "mine.py is mine:train"
            )
        raise unknown("algorithm", name, [*ALGORITHMS, *AGENT_NAMES, "module:function"])
    found: Algorithm = import_object(name)
    if not callable(found):
        raise InputError(f"the algorithm {name} is not a function")
    return found


def check_algorithm(
    name: str | Algorithm, settings: Mapping[str, Any], label: str, task: Task
) -> None:
    """Refuse, before anything has run, a call that could only fail."""
    if isinstance(name, str) and name in ALGORITHMS:
        from dicefort.suite import learners

        try:
            learners.recipe_for(name, task.training_games, 1, 0, settings)
        except ValueError as error:
            raise InputError(f"the settings of {label}: {error}") from error
    signature = inspect.signature(find_algorithm(name))
    parameters = list(signature.parameters.values())
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        for setting in settings:
            one_of(f"setting of {label}:", setting, [each.name for each in parameters[3:]])
    try:
        signature.bind("task", "steps", "seed", **settings)
    except TypeError as error:
        raise InputError(
            f"{label} cannot be called as function(task, steps, seed, **settings): {error}"
        ) from None


def run_trial(
    algorithm: str | Algorithm,
    settings: Mapping[str, Any],
    task: Task,
    seed: int,
    curve_points: int,
    out: Path,
    exam: bool = True,
) -> dict[str, Any]:
    """One job of a sweep: learn, then play the reference."""
    learn = find_algorithm(algorithm)
    _load_torchs_optimisers()
    _seed_global_generators(seed)
    trial, started = Trial(task, seed, curve_points, out), time.perf_counter()
    learned = learn(trial, task.steps, seed, **settings)
    seconds = time.perf_counter() - started - trial.seconds_measuring
    steps, calls, cpu = trial.steps_taken, trial.model_calls, trial.cpu_seconds
    final = measure(learned, task, seed, exam)
    trial.points = [each for each in trial.points if each.steps < steps or each.model_calls < calls]
    trial.add_point(learned)
    trial.points[-1] = trial.points[-1]._replace(steps=steps, model_calls=calls, cpu_seconds=cpu)
    game = task.test_games[0]
    agent = load_agent(player_of(learned, game, seed), game, seed)
    return asdict(final) | {
        "training_reward": measure_on_seen_boards(learned, task, seed),
        "steps": steps,
        "model_calls": calls,
        "seconds": seconds,
        "cpu_seconds": cpu,
        "curve": trial.points,
        "track": "model-based" if calls or looks_ahead(agent) else "model-free",
        "inputs": inputs_of(agent),
        "agent": keep(agent, out, steps),
        "machine": machine(),
    }


def _load_torchs_optimisers() -> None:
    """The first optimiser imports much of torch, which takes as long as a small task does.

    That is no cost of the algorithm. Code that has not loaded torch is spared the wait.
    """
    if torch := sys.modules.get("torch"):
        torch.optim.SGD([torch.zeros(1)])


def _seed_global_generators(seed: int) -> None:
    """A process runs many jobs, and none may depend on those before it."""
    import torch  # An algorithm may import it later, when nothing would seed it.

    torch.manual_seed(seed)
    _seed_random_and_numpy(seed)
    _seed_numba(seed)


@register_jitable  # type: ignore[untyped-decorator]
def _seed_random_and_numpy(seed: int) -> None:
    """Not a `rule`: those are cached only if every name in them is known, and these are not."""
    random.seed(seed)
    np.random.seed(seed)


@kernel
def _seed_numba(seed: int) -> None:
    """Compiled code has generators of its own."""
    _seed_random_and_numpy(seed)
