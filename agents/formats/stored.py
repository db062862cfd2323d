"""Agents kept on disk: run folders, checkpoints, ONNX files and Stable-Baselines3 archives."""

from pathlib import Path

from dicefort.agents.base import Agent
from dicefort.agents.formats.checkpoints import read_checkpoint
from dicefort.agents.formats.headers import read_header
from dicefort.agents.formats.onnx_agent import OnnxFile
from dicefort.agents.formats.runs import RunFolder
from dicefort.agents.spec_syntax import Spec
from dicefort.envs.core.game import Game
from dicefort.support.errors import InputError


def game_of(path: Path) -> Game:
    if path.is_dir():
        return RunFolder(path).game
    if path.suffix.lower() == ".zip":
        raise InputError(
            f"{path} does not say which game it plays, so name the game with --game "
            "(in Python, game=)"
        )
    header = OnnxFile(path).header if path.suffix.lower() == ".onnx" else read_header(path)
    return header.own_game(path)


def build(spec: Spec, path: Path, game: Game, seed: int | None) -> Agent:
    temperature = spec.number("temperature", 0.0)
    path = RunFolder(path).best if path.is_dir() else path
    suffix = path.suffix.lower()
    spec.allow_only("temperature", *([] if suffix == ".onnx" else ["trust"]))
    trust = spec.choice("trust", "false", ["true", "false"]) == "true"
    if suffix == ".onnx":
        is_as_exported = not spec.options
        return OnnxFile(path).agent(game, seed, None if is_as_exported else temperature)
    if suffix != ".zip":
        return read_checkpoint(path, game, trust=trust).agent(seed, temperature)

    from dicefort.agents.formats.sb3_models import adopt_model, load_archive

    return adopt_model(load_archive(path, trust), game, seed, temperature)
