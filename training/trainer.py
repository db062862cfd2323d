"""A training run from start to end: learn, evaluate, checkpoint, and resume."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from dicefort.agents.base import Agent
from dicefort.agents.formats.runs import RunFolder
from dicefort.agents.specs import load_agent
from dicefort.evaluation.harness import evaluate
from dicefort.support.checks import true_or_false
from dicefort.support.interruptions import deferred_signals, interruption
from dicefort.training.games import RewardShaper
from dicefort.training.generators import holding_generators
from dicefort.training.in_memory import make_learner
from dicefort.training.learner import Learner
from dicefort.training.loading import resolve, settings_in
from dicefort.training.opponents import SELF
from dicefort.training.reporting import Monitor, monitoring, plot_strength
from dicefort.training.resuming import check_opponents, opponent_digests, resumed
from dicefort.training.run_writer import (
    RESUME_FILE,
    Metrics,
    Notes,
    RunWriter,
    claimed,
    latest_folder,
    new_folder,
    require_unused,
)
from dicefort.training.sources import RecipeSource, read_source
from dicefort.training.warm_start import warm_start

Callback = Callable[[Metrics], object]

# Checkpoints are chosen on dice that neither the suite nor a report with an ordinary seed uses.
_SELECTION_SEED = 1 << 60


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
    trust: bool = False,
) -> RunFolder:
    """Train an agent, with evaluations and checkpoints on the way, and return its `RunFolder`.

    - `config` is a recipe, which holds the settings of a run: a built-in one's name, a TOML file, a
      dict or a `Recipe`. A `Game`, or the name of one, gets the recipe that suits it.
    - `out` is a new or empty folder for the run. The default is runs/NAME-N.
    - `seed`, `steps` and `device` replace the recipe's. A step is one decision of the learner's.
    - `changes` replaces any other settings, as in `{"ppo.learning_rate": 0.001}`.
    - `resume` continues the run in `out`, or else the latest of that name.
    - `quiet` hides the progress.
    - `callback` is given a dict of figures after each update. If it returns False, the run saves a
      checkpoint and stops.
    - `shape_rewards(before, actions, after, rewards)` returns the rewards for "ppo" to learn from.
      It gets state rows before and after a move, and rewards of shape (games, num_players).
    - `trust` lets a recipe that is stored in a run folder import the code that it names.
    """
    flags = {"seed": seed, "steps": steps, "device": device}
    changes = settings_in(changes or {})
    changes |= {key: each for key, each in flags.items() if each is not None}
    trust = true_or_false("trust", trust)
    asked = resolved = resolve(read_source(config), changes, None if trust else ())
    is_named = isinstance(config, str | os.PathLike)
    name = Path(asked.source.label).stem if is_named else asked.recipe.game["name"]
    folder, earlier = None if out is None else Path(out), None
    if resume:
        folder = folder or asked.source.run or latest_folder(name)
        resolved = resumed(folder, asked, changes, trust)
        earlier = RunFolder(folder)
    elif folder:
        require_unused(folder)
    recipe = resolved.recipe
    # Whatever can be wrong with the recipe shows here, before a folder is made.
    learner = make_learner(recipe, shape_rewards)
    with holding_generators():
        opponent = load_agent(recipe.evaluation.against, learner.game)
    digests = opponent_digests(recipe)
    if earlier and (earlier.path / RESUME_FILE).exists():
        check_opponents(earlier, digests)
    else:
        warm_start(learner, quiet, asked.load_init)
    notes: Notes = {"derived": resolved.derived, "opponent_digests": digests}
    # The flags with which a run of 0.2 began are unknown.
    if (flagged := earlier.record.get("changed") if earlier else []) is not None:
        notes["changed"] = sorted({*flagged, *changes})
    folder = folder or new_folder(name)
    with claimed(folder, resume):
        writer = RunWriter(folder, learner, notes, is_shaped=shape_rewards is not None)
        with monitoring(recipe, folder, learner.steps, quiet) as monitor:
            others = ", ".join(recipe.opponents)
            begins = "by self-play" if others == SELF else f"against {others}"
            begins = f"from step {learner.steps:,}" if resume else begins
            monitor.say(
                f"{recipe.algorithm.upper()} learns {_subject(learner)} {begins}, in {folder}"
            )
            monitor.say_derived(resolved.derived)
            if resolved.unused:
                monitor.say(f"This run has no use for: {', '.join(resolved.unused)}")
            if kept := [key for key, value in recipe if value != getattr(asked.recipe, key)]:
                monitor.say(f"The run keeps its own settings for: {', '.join(kept)}")
            _learn(writer, opponent, monitor, callback)
        plot_strength(folder, recipe, writer.metrics)
    return writer.run


def _subject(learner: Learner) -> str:
    """With `[variants]`, the recipe's own game may be no part of the training."""
    games = list(dict.fromkeys(variant.games.game for variant in learner.variants))
    if games in ([], [learner.game]):
        return str(learner.game)
    others = f" and {len(games) - 1} more variants" * (len(games) > 1)
    return f"{games[0]}{others}, to be evaluated on {learner.game},"


def _learn(writer: RunWriter, opponent: Agent, monitor: Monitor, callback: Callback | None) -> None:
    learner, recipe = writer.learner, writer.learner.recipe
    every = recipe.evaluation.every or recipe.steps
    began = time.monotonic() - (writer.metrics[-1]["seconds"] if writer.metrics else 0)

    def progress() -> Metrics:
        return {"steps": learner.steps, "seconds": round(time.monotonic() - began, 1)}

    def checkpoint(figures: Metrics) -> Metrics:
        metrics = progress() | _measure(learner, opponent) | figures
        writer.checkpoint(metrics)
        monitor.evaluated(metrics)
        return metrics

    with deferred_signals() as signals:
        for figures in learner.updates():
            intervals = (learner.steps - learner.steps_per_update) // every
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
    if not writer.metrics:  # It was resumed with no more steps than it had already taken.
        checkpoint({})


def _measure(learner: Learner, opponent: Agent) -> Metrics:
    """Without luck adjustment, which would read a solver's table."""
    seed, games = _SELECTION_SEED + learner.recipe.seed, learner.recipe.evaluation.games
    opponent.reseed(seed)
    result = evaluate(learner.agent(), learner.game, opponent, games, seed, luck=False)
    return {
        "score": result.score,
        "score_low": result.score_interval[0],
        "score_high": result.score_interval[1],
        "unfinished": result.unfinished,
        "lost": result.lost,
        "mean_reward": result.mean_reward,
        "reward_low": result.interval[0],
        "reward_high": result.interval[1],
        "win_rate": result.win_rate,
        "win_low": result.win_interval[0],
        "win_high": result.win_interval[1],
        "truncated": result.truncated,
    }
