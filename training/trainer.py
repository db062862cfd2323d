"""A training run from start to end: learn, evaluate, checkpoint, and resume."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from dicefort.agents.base import Agent
from dicefort.agents.formats.runs import RunFolder, is_run_folder
from dicefort.agents.specs import load_agent
from dicefort.envs.core.opponents import reseed
from dicefort.envs.core.registry import named_game
from dicefort.evaluation.harness import evaluate
from dicefort.support.errors import InputError
from dicefort.support.interruptions import deferred_signals, interruption
from dicefort.support.toml_files import validate
from dicefort.training.games import RewardShaper
from dicefort.training.generators import holding_generators
from dicefort.training.in_memory import make_learner
from dicefort.training.learner import Learner
from dicefort.training.loading import RECIPE_FILE, RecipeSource, load_recipe, recipe_label
from dicefort.training.opponents import SELF
from dicefort.training.recipe import Recipe
from dicefort.training.reporting import Monitor, monitoring, plot_strength
from dicefort.training.run_writer import (
    RESUME_FILE,
    Metrics,
    RunWriter,
    claimed,
    latest_folder,
    migrated,
    new_folder,
    require_unused,
)
from dicefort.training.warm_start import warm_start

Callback = Callable[[Metrics], object]

# Checkpoints are chosen on dice that neither the suite nor a report with an ordinary seed uses.
_SELECTION_SEED = 1 << 60
_CHECKPOINTS_BY_DEFAULT = 10
_FEWEST_CHECKPOINTS = 3
_MAY_CHANGE_ON_RESUMING = {"steps", "device", "threads", "evaluation.every", "evaluation.keep"}


def train(
    config: RecipeSource,
    out: str | os.PathLike[str] | None = None,
    *,
    seed: int | None = None,
    steps: int | None = None,
    device: str | None = None,
    changes: Mapping[str, Any] | None = None,
    resume: bool = False,
    quiet: bool = False,
    callback: Callback | None = None,
    shape_rewards: RewardShaper | None = None,
) -> RunFolder:
    """Train by a recipe's name, path or model. `changes` have keys like `ppo.learning_rate`.

    `callback` gets the figures of each update, and stops the run by returning False.
    """
    flags = {"seed": seed, "steps": steps, "device": device}
    changes = {**(changes or {}), **{key: each for key, each in flags.items() if each is not None}}
    asked = recipe = load_recipe(config, changes)
    name = Path(config).stem if isinstance(config, str | os.PathLike) else recipe.game["name"]
    folder = None if out is None else Path(out)
    if resume:
        folder = folder or latest_folder(name)
        recipe = _resumed_recipe(folder, recipe, changes)
    elif folder:
        require_unused(folder)
    # Whatever can be wrong with the recipe shows here, before a folder is made.
    learner = make_learner(recipe, shape_rewards)
    with holding_generators():
        opponent = load_agent(recipe.evaluation.against, learner.game)
    if not (resume and folder and (folder / RESUME_FILE).exists()):
        warm_start(learner, quiet)
    folder = folder or new_folder(name)
    with claimed(folder, resume):
        writer = RunWriter(folder, learner, is_shaped=shape_rewards is not None)
        with monitoring(recipe, folder, learner.steps, quiet) as monitor:
            others = ", ".join(recipe.opponents)
            begins = "by self-play" if others == SELF else f"against {others}"
            begins = f"from step {learner.steps:,}" if resume else begins
            monitor.say(f"{recipe.algorithm.upper()} learns {learner.game} {begins}, in {folder}")
            if kept := [key for key, value in recipe if value != getattr(asked, key)]:
                monitor.say(f"The run keeps its own settings for: {', '.join(kept)}")
            _learn(writer, opponent, monitor, callback)
        plot_strength(folder, recipe, writer.metrics)
    return writer.run


def _learn(writer: RunWriter, opponent: Agent, monitor: Monitor, callback: Callback | None) -> None:
    learner, recipe = writer.learner, writer.learner.recipe
    every = recipe.evaluation.every or -(-recipe.steps // _CHECKPOINTS_BY_DEFAULT)
    every = min(every, -(-recipe.steps // _FEWEST_CHECKPOINTS))
    began = time.monotonic() - (writer.metrics[-1]["seconds"] if writer.metrics else 0)

    def progress() -> Metrics:
        return {"steps": learner.steps, "seconds": round(time.monotonic() - began, 1)}

    def checkpoint(figures: Metrics) -> Metrics:
        metrics = progress() | _measure(learner, opponent) | figures
        writer.checkpoint(metrics)
        monitor.evaluated(metrics)
        return metrics

    with deferred_signals() as signals:
        while learner.steps < recipe.steps or not writer.metrics:
            intervals = learner.steps // every
            figures = learner.update()
            monitor.updated(learner.steps, figures)
            is_due = learner.steps // every > intervals or learner.steps >= recipe.steps
            seen = checkpoint(figures) if is_due else progress() | figures
            answer = callback(dict(seen)) if callback else None
            if answer is not None and not answer:
                if not is_due:
                    checkpoint(figures)
                monitor.say(f"The callback stopped the run at step {learner.steps:,}.")
                return
            if signals:
                writer.save_for_resuming()
                monitor.say(f"Stopped at step {learner.steps:,}. Add --resume to go on from there.")
                raise interruption(signals[0])


def _measure(learner: Learner, opponent: Agent) -> Metrics:
    """Without luck adjustment, which would read a solver's table."""
    seed, games = _SELECTION_SEED + learner.recipe.seed, learner.recipe.evaluation.games
    reseed(opponent, seed)
    result = evaluate(learner.agent(), learner.game, opponent, games, seed, luck=False)
    return {
        "mean_reward": result.mean_reward,
        "reward_low": result.interval[0],
        "reward_high": result.interval[1],
        "win_rate": result.win_rate,
        "win_low": result.win_interval[0],
        "win_high": result.win_interval[1],
        "truncated": result.truncated,
    }


def _resumed_recipe(folder: Path, asked: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """The run's own recipe. Its flags need not be repeated, but may not be contradicted."""
    if not is_run_folder(folder):
        raise InputError(f"there is no run in {folder} to resume")
    table = RunFolder(folder).recipe
    # Checked before `load_recipe`, which may load the recipe's `init`.
    runs_code = validate(Recipe, table, recipe_label(table)).specs_that_run_code()
    if untrusted := runs_code - asked.specs_that_run_code():
        raise InputError(
            f"the run in {folder} uses {min(untrusted)}, which can run any code. If you trust it, "
            f"resume with the run's own recipe: {folder / RECIPE_FILE}"
        )
    stored = load_recipe(table)
    if asked.make_game() not in (stored.make_game(), named_game(stored.game["name"])):
        raise InputError(f"the run in {folder} is of {stored.make_game()}, not {asked.make_game()}")
    for key, value in changes.items():
        if key not in _MAY_CHANGE_ON_RESUMING and load_recipe(stored, {key: value}) != stored:
            raise InputError(f"the run in {folder} cannot be resumed with another {key}: {value!r}")
    return migrated(load_recipe(stored, changes), folder)
