"""Playing an exported network through onnxruntime, without torch."""

from pathlib import Path

import numpy as np

from dicefort.agents.base import ScoringAgent
from dicefort.agents.formats.headers import Header
from dicefort.agents.values import in_chunks
from dicefort.envs.core.game import Game
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import import_extra

OBSERVATION = "observation"
ACTION_MASK = "action_mask"
PROBABILITIES = "probabilities"

_MOVES_AT_ONCE = 2048


class OnnxFile:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path
        self.content = path.read_bytes() if content is None else content
        runtime = import_extra("onnxruntime", "onnx")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # `in_chunks` shares the work out.
        try:
            self.session = runtime.InferenceSession(self.content, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no common base.
            raise ValueError(f"{path} is not an ONNX model, or is damaged: {error}") from None
        self.header = Header.parse(self.session.get_modelmeta().custom_metadata_map, path)

    def __reduce__(self) -> tuple[type, tuple[Path, bytes]]:
        return OnnxFile, (self.path, self.content)


class OnnxAgent(ScoringAgent):
    def __init__(self, file: OnnxFile, game: Game, seed: int | None, temperature: float) -> None:
        file.header.check_plays(game, file.path)
        super().__init__(game, seed, temperature)
        self.file = file

    def scores(self, states: Ints) -> Doubles:
        return in_chunks(self._log_probabilities, self.game, states, _MOVES_AT_ONCE)

    def _log_probabilities(self, states: Ints) -> Doubles:
        inputs = {OBSERVATION: self.game.observations(states), ACTION_MASK: self.game.masks(states)}
        (chances,) = self.file.session.run([PROBABILITIES], inputs)
        if not np.isfinite(chances).all():
            raise ValueError(f"{self.file.path} gave NaN probabilities")
        with np.errstate(divide="ignore"):
            scores: Doubles = np.log(chances, dtype=np.float64)
        return scores
