"""`help()` and `--help` are enough to call anything that is public."""

import inspect
import json
import pydoc
import re
import sys
from functools import cached_property, partial
from pkgutil import resolve_name

import pytest
import typer.main

import dicefort
from dicefort.cli import app
from helpers.paths import FIXTURES

PINNED = json.loads((FIXTURES / "interface.json").read_text())["python"]
EXPORTING = ["envs.authoring", "envs.boards", "envs.drawing", "agents.search", "agents.solvers"]
# What users are handed, and never construct or import.
RESULTS = {
    "agents.search.gumbel": ["SearchResult"],
    "agents.solvers.mdp": ["TabularMDP"],
    "envs.adapters.jax_env": ["JaxEnv", "JaxState"],
    "envs.adapters.sb3": ["SB3VecEnv"],
    "envs.core.cuda_batch": ["CudaBatch"],
    "envs.core.replay": ["Move"],
    "envs.core.state": ["Transition"],
    "envs.drawing.scene": ["Scene"],
    "envs.fortify.boards.files": ["Reading"],
    "envs.fortify.diagnosis": ["Camp", "Starts"],
    "envs.fortify.surveys": ["Share"],
    "evaluation.analysis": ["Analysis", "MoveReview", "Split"],
    "evaluation.exact": ["ExactResult"],
    "evaluation.intervals": ["Interval"],
    "evaluation.newcomers": ["AgentsTable", "Newcomer"],
    "evaluation.regret": ["Blunder", "Regret"],
    "evaluation.results": ["Evaluation"],
    "evaluation.standings": ["Failure", "Rating", "Tournament"],
    "evaluation.surveys": ["Diagnosis", "Improvement"],
    "evaluation.win_chances": ["Options"],
    "suite.scoring": ["Measurement"],
    "suite.sweeps.results": [
        "AlgorithmSummary",
        "Failure",
        "Improvement",
        "Run",
        "SweepResult",
        "TaskSummary",
    ],
    "suite.trial": ["Point"],
    "training.exploit": ["Exploitability"],
}


def is_ours(thing):
    return thing.__module__.startswith("dicefort.")


def own_text(thing):
    """Dataclasses and named tuples make up a docstring, and a partial has its type's."""
    is_class_or_partial = isinstance(thing, type | partial)
    text = (vars(thing).get("__doc__") if is_class_or_partial else thing.__doc__) or ""
    return "" if re.fullmatch(r"\w+\(.*\)", text) else text


def faults(name, text, parameters=()):
    if not text:
        return {f"{name} has no docstring"}
    mentioned = re.findall(r"\w+", " ".join(re.findall(r"`[^`]+`", text)))
    unexplained = {*parameters} - {*mentioned, "self", "cls"}
    return {f"{name} does not mention `{each}`" for each in unexplained if each[0] != "_"}


def class_faults(kind, is_constructed):
    text = own_text(kind)
    fields = {*getattr(kind, "_fields", ()), *getattr(kind, "__dataclass_fields__", ())}
    if is_constructed and inspect.isfunction(kind.__init__):
        fields |= {*inspect.signature(kind).parameters}
        text = text and text + (kind.__init__.__doc__ or "")
    found = faults(kind.__name__, text, fields)
    for name in {name for base in filter(is_ours, kind.__mro__) for name in vars(base)}:
        if name in getattr(kind, "__dataclass_fields__", ()):  # Its default may be a function.
            continue
        member = inspect.getattr_static(kind, name)
        is_property = isinstance(member, property | cached_property)
        if name[0] == "_" or not (is_property or inspect.isfunction(inspect.unwrap(member))):
            continue
        # An override may keep the docstring of what it overrides, which `help` then shows.
        owners = [base for base in kind.__mro__ if name in vars(base)]
        owner = next((base for base in owners if vars(base)[name].__doc__), owners[0])
        if is_ours(owner):
            member = vars(owner)[name]
            parameters = () if is_property else inspect.signature(inspect.unwrap(member)).parameters
            found |= faults(f"{owner.__name__}.{name}", member.__doc__, parameters)
    return found


def public_names():
    names = set(PINNED)
    for module in EXPORTING:
        exported = vars(resolve_name(f"dicefort.{module}"))
        listed = exported.get("__all__") or [
            name for name, each in exported.items() if name[0] != "_" and not inspect.ismodule(each)
        ]
        names |= {f"dicefort.{module}:{name}" for name in listed}
    return names


def test_every_public_name_has_a_docstring_that_mentions_its_parameters():
    found = set()
    for name in public_names():
        thing, (home, last) = resolve_name(name), re.fullmatch(r"(.*)[:.](.*)", name).groups()
        owner = resolve_name(home)
        if isinstance(owner, type):
            found |= class_faults(owner, is_constructed=False)
        if isinstance(thing, type):
            found |= class_faults(thing, is_constructed=True)
        elif inspect.isfunction(function := inspect.unwrap(thing)) or isinstance(thing, partial):
            if inspect.ismodule(owner):
                found |= faults(last, own_text(thing), inspect.signature(function).parameters)
        elif not (inspect.ismethod(thing) or isinstance(thing, property | cached_property)):
            # A constant or a field has no docstring, so its module's or its class's explains it.
            found |= faults(home, inspect.getdoc(owner), [last])
    for module, kinds in RESULTS.items():
        for kind in kinds:
            found |= class_faults(resolve_name(f"dicefort.{module}:{kind}"), is_constructed=False)
    assert not found, "\n".join(sorted(found))


def test_the_packages_help_needs_no_jax(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "dicefort.envs.adapters.jax_env", raising=False)
    assert "make_jax_env(game" in pydoc.render_doc(dicefort, renderer=pydoc.plaintext)
    with pytest.raises(ImportError, match=r"dicefort\[jax\]"):
        dicefort.make_jax_env("fortress")


def test_every_command_and_option_has_help():
    waiting, unexplained = [typer.main.get_command(app)], []
    while waiting:
        command = waiting.pop()
        waiting += getattr(command, "commands", {}).values()
        parts = [command, *command.params]
        unexplained += [(command.name, part.name) for part in parts if not part.help]
    assert unexplained == []
