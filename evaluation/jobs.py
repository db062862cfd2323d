"""Jobs whose arguments include games and agents."""

import functools
import os
import pickle
from collections.abc import Callable, Iterable
from typing import Any

from dicefort.agents import external
from dicefort.agents.levels import RELATIVE_TEMPERATURES
from dicefort.agents.pretrained import follows_newest, upgraded_weights
from dicefort.agents.spec_syntax import Spec, specs_among
from dicefort.agents.specs import parse_spec, stored_path
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_names, register_game
from dicefort.support.errors import InputError
from dicefort.support.jobs import keys, runner
from dicefort.support.jobs.payload import Attachment, Packer, attach_code, attach_file


class _GamePacker(Packer):
    """A game is known by its identity, and is registered wherever it is unpickled."""

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, Game):
            return super().reducer_override(value)
        if type(value).__module__ == "__main__":  # Its compiled rules cannot be pickled.
            raise InputError(f"{value} is defined in a script or notebook; move it to a module")
        reduced: Any = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        make, arguments, *state = reduced
        return _unpickle_game, (value.name, type(value), make, *arguments), *state

    @staticmethod
    def identity(value: object) -> str | None:
        return value.identity if isinstance(value, Game) else None


def _unpickle_game(name: str, kind: type[Game], make: Callable[..., Game], *arguments: Any) -> Game:
    if name not in game_names():
        register_game(name, kind)
    return make(*arguments)


fingerprint = functools.partial(keys.fingerprint, packer=_GamePacker)
run_jobs = functools.partial(runner.run_jobs, packer=_GamePacker)


def revision_of(agents: Iterable[object], games: Iterable[Game]) -> list[str]:
    """For a job's key: what has changed since 0.2 in how the specs among `agents` play."""
    specs = list(specs_among(agents))
    revision = upgraded_weights(games) if any(map(follows_newest, specs)) else []
    if any(spec.options.get("level") in RELATIVE_TEMPERATURES for spec in specs):
        revision.append("levels of 0.3")
    if any(spec.target == "mcts" for spec in specs):
        revision.append("mcts of 0.3")
    return revision


def attach_agent(agent: object) -> object:
    """The job gets something that `load_agent` turns into the same agent, wherever it runs."""
    if not isinstance(agent, str | os.PathLike):
        return agent
    spec = parse_spec(agent)
    attached = _attach_target(spec.target)
    for option, value in spec.options.items():
        attached += Attachment((f":{option}=",))
        attached += _attach_target(value) if option == "net" else Attachment((value,))
    return attached


def _attach_target(target: str) -> Attachment:
    if target.startswith(external.PREFIX):
        return Attachment((external.PREFIX,)) + attach_code(target.removeprefix(external.PREFIX))
    path = stored_path(Spec(target, {}))
    if path is None:
        return Attachment((target,))
    if path.is_dir():
        from dicefort.agents.formats.runs import RunFolder

        path = RunFolder(path).best
    return attach_file(path)
