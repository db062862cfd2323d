"""Finding the source of a user's modules, without importing them."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.resources
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from pathlib import Path

import dicefort

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_PACKAGES = ("envs", "agents", "evaluation", "training", "suite", "support", "configs")
_SUFFIXES = {".py", ".json", ".toml", ".safetensors"}


@functools.cache
def own_digest() -> str:
    """A fingerprint of dicefort's code, maps and weights, which a cluster's workers must share."""
    digest = hashlib.sha256(dicefort.__version__.encode())
    for package in _PACKAGES:
        paths = Path(str(importlib.resources.files(f"dicefort.{package}"))).rglob("*")
        for path in sorted(paths, key=lambda path: path.parts):
            if path.suffix in _SUFFIXES:  # Git may have given a checkout Windows line endings.
                digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def trace(modules: Iterable[str]) -> tuple[dict[str, Path], dict[str, str]]:
    """What `modules` consist of and import.

    Gives the user's own source files, by their place under an import root, and the version of
    each of `modules` that is installed instead, and so is expected on every worker.
    """
    importlib.invalidate_caches()
    files: dict[str, Path] = {}
    waiting = sorted(set(modules))
    versions = {module: _version(module) for module in waiting if _is_installed(module)}
    seen = set(waiting)
    while waiting:
        for place, path in _files_of(waiting.pop()):
            if place not in files:
                files[place] = path
                fresh = set(_imports(place, path)) - seen
                seen |= fresh
                waiting += fresh
    return files, versions


@contextmanager
def importing_afresh(modules: Iterable[str]) -> Iterator[None]:
    """Forget afterwards the user's modules that were imported meanwhile, so that edits show."""
    own, before = {str(path) for path in trace(modules)[0].values()}, set(sys.modules)
    try:
        yield
    finally:
        for name in sys.modules.keys() - before:
            if getattr(sys.modules[name], "__dict__", {}).get("__file__") in own:
                del sys.modules[name]


def _files_of(module: str) -> Iterator[tuple[str, Path]]:
    """A package travels whole, since it may import its parts by computed names."""
    parts = module.split(".")
    if parts[0] in ("dicefort", "__main__") or parts[0] in sys.stdlib_module_names:
        return
    for depth in range(1, len(parts) + 1):
        spec = _find(".".join(parts[:depth]))
        if spec is None or spec.origin is None:  # Perhaps a folder without `__init__.py`.
            continue
        origin, place = Path(spec.origin), "/".join(parts[:depth])
        if origin.suffix != ".py" or _INSTALL_FOLDERS & set(origin.parts) or not origin.is_file():
            return
        if origin.name != "__init__.py":
            yield f"{place}.py", origin
        elif not any(any(origin.parent.rglob(f"*{suffix}")) for suffix in EXTENSION_SUFFIXES):
            for path in origin.parent.rglob("*.py"):
                yield f"{place}/{path.relative_to(origin.parent).as_posix()}", path
        return


def _find(module: str) -> ModuleSpec | None:
    """Where a new process would import it from; failing that, where this one has or would."""
    *parents, name = module.split(".")
    roots = [str(Path(root, *parents).absolute()) for root in [*sys.path, "."]]
    if (spec := PathFinder.find_spec(name, roots)) and spec.origin:
        return spec
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    return None if parents else importlib.util.find_spec(name)


def _imports(place: str, path: Path) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # The job that imports it will say so.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = place.split("/")[: -node.level] if node.level else []
            source = [*package, node.module] if node.module else package
            yield from (".".join([*source, alias.name]) for alias in node.names)


def _is_installed(module: str) -> bool:
    spec = _find(module.partition(".")[0])
    return bool(spec and spec.origin and _INSTALL_FOLDERS & set(Path(spec.origin).parts))


@functools.cache
def _version(module: str) -> str:
    names = _distributions().get(module.partition(".")[0], [])
    return " ".join(sorted(map(importlib.metadata.version, names)))


_distributions = functools.cache(importlib.metadata.packages_distributions)
