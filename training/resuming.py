"""The recipe with which a run goes on, and the checks that it is still the same experiment."""

import hashlib
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dicefort.agents import pretrained
from dicefort.agents.external import PREFIX
from dicefort.agents.formats.runs import RunFolder, is_run_folder
from dicefort.agents.networks.compiled import CompiledNetwork
from dicefort.agents.spec_syntax import Spec, specs_among
from dicefort.agents.specs import parse_spec, stored_path
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import named_game
from dicefort.support.errors import InputError
from dicefort.training.algorithms import learner_class
from dicefort.training.loading import Resolved, Settings, changed, resolve, settings_in
from dicefort.training.opponents import PAST, SELF
from dicefort.training.recipe import Recipe, migrated
from dicefort.training.run_writer import RESUME_FILE, resume_header
from dicefort.training.sources import Source

_MAY_CHANGE = {"steps", "device", "threads", "evaluation.every", "evaluation.keep"}


def resumed(folder: Path, asked: Resolved, changes: Settings, trust: bool) -> Resolved:
    """The run's own recipe. Its flags need not be repeated, but may not be contradicted."""
    if not is_run_folder(folder):
        raise InputError(f"there is no run in {folder} to resume")
    run = RunFolder(folder)
    if asked.recipe.make_game() not in (run.game, named_game(run.game.name)):
        raise InputError(f"the run in {folder} is of {run.game}, not {asked.recipe.make_game()}")
    table = migrated(run.recipe)
    table = changed(table, _with_own_pretrained(run, settings_in(table)))
    source = Source(table, f"the run in {folder}", run=folder)
    trusted = None if trust else asked.recipe.specs_that_run_code()
    stored = resolve(source, {}, trusted).recipe
    changes = _with_own_pretrained(run, {**_edits(run, stored, asked), **changes})
    for key, value in changes.items():
        if key not in _MAY_CHANGE and resolve(source, {key: value}, None).recipe != stored:
            raise InputError(f"the run in {folder} cannot be resumed with another {key}: {value!r}")
    derived = {key: why for key, why in run.record.get("derived", {}).items() if key not in changes}
    if "evaluation.every" in derived:  # It follows the steps, which may have changed.
        source.table["evaluation"].pop("every", None)
    found = resolve(source, {**_migration(folder, stored), **changes}, None)
    return found._replace(derived=derived | found.derived)


def _edits(run: RunFolder, stored: Recipe, asked: Resolved) -> dict[str, Any]:
    """What a user's recipe now says unlike the run, where no flag accounts for that."""
    is_own = asked.source.run is not None and asked.source.run.samefile(run.path)
    if asked.source.is_built_in or not (is_own or "changed" in run.record):
        return {}
    flags = [] if is_own else run.record["changed"]
    then, now = settings_in(stored.to_table()), settings_in(asked.recipe.to_table())
    flagged = {*flags, *(flag.partition(".")[0] for flag in flags)}
    stated = settings_in(asked.source.table).keys() & now.keys() - flagged
    return {key: now[key] for key in sorted(stated) if now[key] != then.get(key)}


def _migration(folder: Path, stored: Recipe) -> Settings:
    """What an earlier release did without writing it in the recipe."""
    shape, path = stored.network, folder / RESUME_FILE
    is_first = path.exists() and resume_header(path)["format_version"] == 1
    if is_first and shape.kind == "mlp" and shape.value_hidden is None:
        return {"network.value_hidden": shape.hidden}
    kind = learner_class(stored.algorithm).network_class(shape)
    return {"device": "cpu"} if issubclass(kind, CompiledNetwork) else {}


def _with_own_pretrained(run: RunFolder, settings: Settings) -> dict[str, Any]:
    """In a run from before 0.3, `pretrained` goes on meaning what it did in 0.2."""
    if not run.record.get("versions", {}).get("dicefort", "").startswith(("0.1.", "0.2.")):
        return dict(settings)
    pinned: dict[str, Any] = {}
    for key, value in settings.items():
        if key == "opponents":
            shares = Counter[str]()
            for spec, share in value.items():
                shares[_pin(spec)] += share
            pinned[key] = dict(shares)
        elif key.startswith("opponents."):
            pinned[f"opponents.{_pin(key.removeprefix('opponents.'))}"] = value
        else:
            pinned[key] = _pin(value) if key in ("init", "evaluation.against") else value
    return pinned


def _pin(spec: str) -> str:
    return f"{spec}:version=2" if any(map(pretrained.follows_newest, specs_among([spec]))) else spec


def opponent_digests(recipe: Recipe) -> dict[str, str]:
    """A digest of the files behind each agent that a run meets. The agents must be loaded."""
    game, digests = recipe.make_game(), {}
    playing = {spec for spec, share in recipe.opponents.items() if share} - {SELF, PAST}
    for spec in sorted({*playing, recipe.evaluation.against}):
        if contents := [path.read_bytes() for path in _files_of(parse_spec(spec), game)]:
            digests[spec] = hashlib.sha256(b"".join(contents)).hexdigest()
    return digests


def check_opponents(run: RunFolder, digests: dict[str, str]) -> None:
    for spec, digest in run.record.get("opponent_digests", {}).items():
        if digests.get(spec) != digest:
            raise InputError(
                f"{spec} has changed since the run in {run.path} began, so one curve would mix two "
                f"opponents. Restore it, or start a new run with --init {run.path}"
            )


def _files_of(spec: Spec, game: Game) -> Iterator[Path]:
    if spec.target.startswith(PREFIX):
        module = sys.modules.get(spec.target.split(":")[1])
        if (file := getattr(module, "__file__", None)) and Path(file).is_file():
            yield Path(file)
    elif path := stored_path(spec):
        yield RunFolder(path).best if path.is_dir() else path
    elif spec.target == "pretrained" and (path := pretrained.weights_for(spec, game)):
        yield path
    if net := spec.options.get("net"):
        others = {key: each for key, each in spec.options.items() if key != "net"}
        yield from _files_of(Spec(net, others), game)
