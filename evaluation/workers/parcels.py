"""Arguments that name something on this machine, in a form that can leave it."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from dicefort.agents import external
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import parse_spec, stored_path

MAX_FILE_BYTES = 1 << 30


@dataclass(frozen=True)
class File:
    """A file as it was when it was attached."""

    place: str
    """Where a worker finds it, under the folder of attachments."""
    content: bytes = field(repr=False, compare=False)


@dataclass(frozen=True)
class Parcel:
    """Reaches a job as text: its parts joined, with each file's path on the worker."""

    parts: tuple[str | File, ...]
    modules: tuple[str, ...] = ()

    def text(self, folder: Path) -> str:
        return "".join(
            part if isinstance(part, str) else str(folder / part.place) for part in self.parts
        )


def read_travelling(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is too large to travel with a job: the limit is 1 GiB")
    return path.read_bytes()


def attach_file(path: str | os.PathLike[str]) -> Parcel:
    """The job gets the path of a copy."""
    content = read_travelling(Path(path))
    digest = hashlib.sha256(content).hexdigest()[:32]
    return Parcel((File(f".attached/{digest}{Path(path).suffix}", content),))


def attach_code(reference: str) -> Parcel:
    """The job gets `module:name` as it is, and can import it."""
    module = reference.partition(":")[0]
    is_name = all(part.isidentifier() for part in module.split("."))
    return Parcel((reference,), (module,) if is_name else ())


def attach_agent(agent: object) -> object:
    """The job gets something that `load_agent` turns into the same agent, wherever it runs."""
    if not isinstance(agent, str | os.PathLike):
        return agent
    spec = parse_spec(agent)
    pieces = [_attach_target(spec.target)]
    for option, value in spec.options.items():
        pieces.append(Parcel((f":{option}=",)))
        pieces.append(_attach_target(value) if option == "net" else Parcel((value,)))
    return Parcel(
        tuple(part for piece in pieces for part in piece.parts),
        tuple(module for piece in pieces for module in piece.modules),
    )


def _attach_target(target: str) -> Parcel:
    if target.startswith(external.PREFIX):
        return Parcel((target,), attach_code(target.removeprefix(external.PREFIX)).modules)
    path = stored_path(Spec(target, {}))
    if path is None:
        return Parcel((target,))
    if path.is_dir():
        from dicefort.agents.formats.runs import RunFolder

        path = RunFolder(path).best
    return attach_file(path)
