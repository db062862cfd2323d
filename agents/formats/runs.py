"""Reading a run folder, which `dicefort.train` writes."""

import csv
import json
import os
from pathlib import Path
from typing import Any

from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import stored_game
from dicefort.support.checks import check_format_version
from dicefort.support.errors import InputError

FORMAT_VERSION = 1

RUN_FILE = "run.json"
METRICS_FILE = "metrics.csv"
BEST_FILE = "best.safetensors"
CHECKPOINTS = "checkpoints"


def is_run_folder(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(Path(path, RUN_FILE))  # noqa: PTH113  (Path's raises on long names)


class RunFolder(os.PathLike[str]):
    """The folder of a training run, which `train` returns. `RunFolder(path)` opens an earlier one.

    `path` is the folder, and `recipe` is a dict of every setting that the run used. It works
    wherever an agent or a path does, and as an agent it plays its `best` checkpoint.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if not is_run_folder(path):
            raise InputError(f"{self.path} is not a run folder: it has no {RUN_FILE}")
        try:
            self.record: dict[str, Any] = json.loads((self.path / RUN_FILE).read_bytes())
            check_format_version(str(self.path), self.record["format_version"], FORMAT_VERSION)
            self.recipe: dict[str, Any] = self.record["recipe"]
            options = dict(self.recipe["game"])
            self._game = options.pop("name"), options
        except InputError:
            raise
        except (ValueError, RecursionError, TypeError, KeyError) as error:
            raise InputError(f"{self.path / RUN_FILE} is damaged: {error!r}") from None

    @property
    def game(self) -> Game:
        """The `Game` that the run was evaluated on."""
        return stored_game(*self._game)

    @property
    def best(self) -> Path:
        """The path of the checkpoint that the run's own evaluations chose."""
        if (self.path / BEST_FILE).exists():
            return self.path / BEST_FILE
        if saved := self.checkpoints():
            return saved[-1][1]
        raise InputError(f"the run in {self.path} has no checkpoint yet")

    def checkpoint_at(self, steps: int) -> Path:
        """Return the path that a checkpoint has if it was saved after exactly `steps` steps."""
        return self.path / CHECKPOINTS / f"step-{steps:010d}.safetensors"

    def checkpoints(self) -> list[tuple[int, Path]]:
        """Return a (steps, path) pair for each checkpoint that was kept, oldest first."""
        files = (self.path / CHECKPOINTS).glob("step-*.safetensors")
        numbered = ((file.stem.removeprefix("step-"), file) for file in files)
        return sorted((int(steps), file) for steps, file in numbered if steps.isdecimal())

    def metrics(self) -> list[dict[str, float]]:
        """Return a list with a dict of figures, such as "score", for each evaluation in turn."""
        if not (self.path / METRICS_FILE).exists():
            return []
        with (self.path / METRICS_FILE).open(encoding="utf-8-sig", newline="") as file:
            try:
                rows = csv.DictReader(file)
                return [{key: float(cell) for key, cell in row.items()} for row in rows]
            except (ValueError, TypeError, csv.Error) as error:
                raise InputError(f"{file.name} is damaged: {error}") from None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        return f"RunFolder({os.fspath(self)!r})"
