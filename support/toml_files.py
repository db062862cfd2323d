"""Reading TOML files into pydantic models, with errors written for people."""

import os
import reprlib
import tomllib
import typing
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from dicefort.support.checks import unknown
from dicefort.support.errors import InputError
from dicefort.support.text import decode

MAX_FILE_BYTES = 1 << 20
_PROBLEMS_SHOWN = 5

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]


def read_model(path: str | os.PathLike[str], model: type[Model]) -> Model:
    """The file as a `model`, whose tables should all have `extra="forbid"`."""
    return validate(model, read_toml(path), os.fspath(path))


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    with Path(path).open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is too large: the limit is 1 MiB")
    text = decode(content, os.fspath(path))
    try:
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except ValueError as error:
        hint = "; it has no-break spaces, which look like spaces" * ("\xa0" in text)
        raise InputError(f"{path} is not valid TOML: {error}{hint}") from None


def validate(model: type[Model], data: object, source: str) -> Model:
    """`data` as a `model`, or an InputError that begins with `source` and names each problem."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is usually also why another is missing, so it comes first.
        found = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        problems = list(dict.fromkeys(_describe(model, data, each) for each in found))
    if len(problems) == 1:
        raise InputError(f"{source}: {problems[0]}")
    if len(problems) > _PROBLEMS_SHOWN:
        problems[_PROBLEMS_SHOWN:] = [f"and {len(problems) - _PROBLEMS_SHOWN} more"]
    raise InputError("\n  ".join([f"{source}:", *problems]))


def _describe(model: type[BaseModel], data: object, problem: Mapping[str, Any]) -> str:
    kind, location = problem["type"], problem["loc"]
    if kind in ("extra_forbidden", "missing"):
        table, key = _place(data, location[:-1]), location[-1]
        if kind == "missing":
            return f"{table}{'.' * bool(table)}{key} is missing"
        keys = list(_keys_in(model))
        here: tuple[str | int, ...] = ()
        # Any other step is an index, a key of the user's own, or the name of a union's member.
        for step in location[:-1]:
            if any(path == (*here, step) for path, _ in keys):
                here += (step,)
        message = str(unknown("key", key, {known for path, known in keys if path == here}))
        if homes := [path for path, known in keys if path and known == key]:
            message = f"the key {key!r} belongs under [{'.'.join(homes[0])}]"
        elif table and key in model.model_fields:
            message = f"the key {key!r} belongs at the top of the file, above every [table]"
        return f"in {table}: {message}" if table else message
    if kind == "value_error":
        message = str(problem["ctx"]["error"])
    else:
        wanted = "should be a table" if kind in ("model_type", "dict_type") else problem["msg"]
        wanted = wanted.removeprefix("Input ").replace(" after validation", "")
        given = "" if ", not " in wanted else f", not {reprlib.repr(problem['input'])}"
        message = f"{wanted[0].lower()}{wanted[1:]}{given}"
    place = _place(data, location)
    return f"{place}: {message}" if place else message


def _place(data: Any, location: Location) -> str:
    """The path to a value, as `a.b[0].c`, without the steps that pydantic adds for unions."""
    text = ""
    for step in location:
        if isinstance(data, Mapping) and step in data:
            text, data = f"{text}.{step}", data[step]
        elif isinstance(data, list | tuple) and isinstance(step, int) and step < len(data):
            text, data = f"{text}[{step}]", data[step]
    return text.removeprefix(".")


def _keys_in(
    annotation: Any, path: tuple[str, ...] = (), within: tuple[type, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every key that a model allows, after the path of its table."""
    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    if is_model and annotation not in within:
        for name, field in annotation.model_fields.items():
            key = field.alias or name
            yield path, key
            yield from _keys_in(field.annotation, (*path, key), (*within, annotation))
    for argument in typing.get_args(annotation):
        yield from _keys_in(argument, path, within)
