"""Reading a finished sweep's folder: its results, and the agents that it kept."""

import os
import warnings
from pathlib import Path

from dicefort.agents.formats.headers import read_header
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import game_of
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import VARIANTS, named_game
from dicefort.suite.kept import CHECKPOINT_FILE, ONNX_FILE, names_nothing_else
from dicefort.suite.sweeps.results import Run, SweepResult, read_result
from dicefort.suite.tasks import TASKS, suite_task
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

STORE = "finished-jobs"

Folder = str | os.PathLike[str]


def is_sweep_folder(path: Folder) -> bool:
    return os.path.isdir(Path(path, STORE)) or os.path.isfile(Path(path, "report.json"))  # noqa: PTH112, PTH113


def read_folder(folder: Folder) -> SweepResult:
    if not Path(folder, "report.json").is_file():
        if is_sweep_folder(folder):
            raise InputError(f"the sweep in {folder} has not finished: run it again to finish it")
        raise InputError(f"{folder} is not a sweep's folder: it has no report.json")
    return read_result(Path(folder, "report.json"))


def kept_agents(folder: Folder, task: str | None = None) -> tuple[Game, dict[str, str]]:
    """The game of one of a sweep's tasks, and the spec of each run's agent by a name.

    `task` may be left out if there is only one. Of several boards, the game is the first test one.
    """
    result = read_folder(folder)
    names = [each.name for each in result.tasks]
    if task is None and len(names) > 1:
        raise InputError(f"{folder} has several tasks; name one as the game: {', '.join(names)}")
    task = one_of(f"task of {folder}:", task or names[0], names)
    agents: dict[str, str] = {}
    lost = []
    for label in dict.fromkeys(run.algorithm for run in result.runs):
        specs = {run.seed: _spec_of(run, Path(folder)) for run in result.runs_of(label, task)}
        kept = {f"{label}, seed {seed}": spec for seed, spec in specs.items() if spec}
        if len(kept) < len(specs):
            lost.append(label)
        elif len(same := set(kept.values())) == 1 and names_nothing_else(Spec.parse(*same)):
            kept = {label: same.pop()}  # A built-in agent does not differ by seed.
        agents |= kept
    if not agents:
        raise InputError(f"no agent of {task} was kept in {folder}: only networks can be")
    if lost:
        warnings.warn(
            f"left out, since their agents were not kept: {'; '.join(lost)}", stacklevel=2
        )
    if task in TASKS or result.tasks[names.index(task)].definition:
        return suite_task(task).test_games[0], agents
    if result.suite_version == 1 and task in VARIANTS:  # Every named game was a task then.
        return named_game(task), agents
    if all(names_nothing_else(Spec.parse(spec)) for spec in agents.values()):
        raise InputError(f"{folder} kept no network of {task}, and only one could give its game")
    return game_of(*agents.values()), agents


def _spec_of(run: Run, folder: Path) -> str | None:
    """Never one that would import code, whatever the report says."""
    if not (run.agent and run.folder):
        return None
    spec = Spec.parse(run.agent)
    if names_nothing_else(spec):
        return run.agent
    path = (folder / run.folder / spec.target).absolute()
    if spec.target not in (CHECKPOINT_FILE, ONNX_FILE) or "trust" in spec.options:
        return None
    if not path.is_file():
        raise InputError(f"the agent {path} is missing: run its sweep again to restore it")
    is_code = spec.target == CHECKPOINT_FILE and read_header(path).network.imports_code
    kept = Spec(str(path), spec.options)
    # A folder's name could hold what a spec takes for options.
    return None if is_code or Spec.parse(str(kept)) != kept else str(kept)
