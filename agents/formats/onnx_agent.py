"""Playing an exported network through onnxruntime, without torch."""

from pathlib import Path

import numpy as np

from dicefort.agents.base import ScoringAgent
from dicefort.agents.formats.headers import Header
from dicefort.agents.networks.lookahead import MARGIN
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.agents.values import Evaluator, in_chunks
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.support.arrays import Doubles, Floats, Ints
from dicefort.support.checks import import_extra
from dicefort.support.errors import InputError

OBSERVATION = "observation"
ACTION_MASK = "action_mask"
PROBABILITIES = "probabilities"
VALUES = "values"
# In place of those, for a sparse network whose features only the engine can find.
FEATURES, WEIGHTS, OUTPUTS = "features", "weights", "outputs"

VALUE_KIND, REWARD, LOG_PROBABILITY = "value_kind", "reward", "log_probability"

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
            raise InputError(f"{path} is not an ONNX model, or is damaged: {error}") from None
        self.metadata = self.session.get_modelmeta().custom_metadata_map
        self.header = Header.parse(self.metadata, path)

    def __reduce__(self) -> tuple[type, tuple[Path, bytes]]:
        return OnnxFile, (self.path, self.content)

    def run(self, output: str, game: Game, states: Ints) -> Doubles:
        def run_some(some: Ints) -> Doubles:
            inputs = {OBSERVATION: game.observations(some), ACTION_MASK: game.masks(some)}
            return np.asarray(self.session.run([output], inputs)[0], np.float64)

        found = in_chunks(run_some, game, states, _MOVES_AT_ONCE)
        if not np.isfinite(found).all():
            raise InputError(f"{self.path} gave NaN {output}")
        return found

    def agent(self, game: Game, seed: int | None, temperature: float) -> ScoringAgent:
        self.header.check_plays(game, self.path)
        if self.session.get_inputs()[0].name == FEATURES:
            return OnnxLayers(self, game).agent(seed, temperature)
        return OnnxAgent(self, game, seed, temperature)


class OnnxAgent(ScoringAgent):
    def __init__(self, file: OnnxFile, game: Game, seed: int | None, temperature: float) -> None:
        super().__init__(game, seed, temperature)
        self.file = file
        # The file has the mover's values alone, which settle the others' only with two sides.
        if file.metadata.get(VALUE_KIND) == REWARD and game.num_sides == 2:
            self.evaluator = OnnxValues(file, game)

    def scores(self, states: Ints) -> Doubles:
        with np.errstate(divide="ignore"):
            scores: Doubles = np.log(self.file.run(PROBABILITIES, self.game, states))
        return scores


class OnnxValues(Evaluator):
    def __init__(self, file: OnnxFile, game: Game) -> None:
        super().__init__(game)
        self.file = file

    def move_values(self, moves: Moves) -> Doubles:
        own = self.file.run(VALUES, self.game, moves.states)[moves.parents, moves.actions, None]
        return np.where(np.array(self.game.sides) == moves.movers[:, None] % 2, own, -own)


class OnnxLayers(SparseNetwork):
    """The engine lists the features, and the file's layers stand in for the compiled ones."""

    def __init__(self, file: OnnxFile, game: Game) -> None:
        super().__init__(file.header.network, game, file.header.has_policy)
        file.header.check_features(self.features, file.path)
        self.file = file

    def arrays(self) -> dict[str, Floats]:
        raise InputError(f"the weights of {self.file.path} cannot be read back: use its checkpoint")

    def compiled_policy(self) -> None:
        return None

    def outputs_for(self, states: Ints, seats: Ints) -> Floats:
        found, starts = self.encode(self.game.as_rows(states), seats)
        is_used = np.arange(self.features.most) < np.diff(starts)[:, None]
        features, weights = np.zeros(is_used.shape, np.int64), np.zeros(is_used.shape, np.float32)
        features[is_used], weights[is_used] = (
            found.indices[: starts[-1]],
            found.weights[: starts[-1]],
        )
        outputs: Floats = self.file.session.run([OUTPUTS], {FEATURES: features, WEIGHTS: weights})[
            0
        ]
        return outputs

    def values(self, states: Ints) -> Doubles:
        outcomes = None if self.features.before_roll else roll_every_way(self.game, states)
        states = outcomes.states if outcomes else states
        values, highs = self.bounds(states)
        rows, seats = self.viewers(states)
        shares = (1 + np.tanh(self.outputs_for(states[rows], seats)[:, 0] / 2, dtype=float)) / 2
        values[rows, seats] += (highs - values)[rows, seats] * (MARGIN + shares * (1 - 2 * MARGIN))
        if self.game.num_sides == 2:
            signs = np.where(np.array(self.game.sides) == seats[:, None] % 2, 1, -1)
            values[rows] = values[rows, seats, None] * signs
        return outcomes.expectation(values) if outcomes else values
