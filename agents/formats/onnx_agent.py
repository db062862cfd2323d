"""Playing an exported network through onnxruntime, without torch."""

import os
from pathlib import Path
from typing import Self

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.formats.headers import Header
from dicefort.agents.levels import EXPERT, LevelAgent
from dicefort.agents.networks.base import Network
from dicefort.agents.networks.fortify.graph import GraphNetwork
from dicefort.agents.networks.fortify.graph_arrays import graph_network_inputs
from dicefort.agents.networks.lookahead import MARGIN
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT, NetworkShape
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import in_chunks
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.support.arrays import Doubles, Floats, Ints
from dicefort.support.checks import import_extra
from dicefort.support.errors import InputError

FORMAT_VERSION = 3
# Before it, an agent that always played its best move had `probabilities` at temperature 1.
_FIRST_WITH_AGENTS_POLICY = 3

OBSERVATION = "observation"
ACTION_MASK = "action_mask"
PROBABILITIES = "probabilities"
VALUES = "values"
SIDE_VALUES = "side_values"  # Of a graph network, whose inputs are `GraphArrays`.
# In place of those, for a sparse network whose features only the engine can find.
FEATURES, WEIGHTS, OUTPUTS = "features", "weights", "outputs"

VALUE_KIND, REWARD, LOG_PROBABILITY = "value_kind", "reward", "log_probability"
LEVEL, TEMPERATURE = "level", "temperature"

_MOVES_AT_ONCE = 2048
_ACTIONS_AT_ONCE = 1 << 17  # A graph network has a vector for each, legal or not.
_FOLDER_OF_WEIGHTS = "session.model_external_initializers_file_folder_path"


class OnnxFile:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path
        self.content = path.read_bytes() if content is None else content
        runtime = import_extra("onnxruntime", "onnx")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # `in_chunks` shares the work out.
        # A model may name other files as its weights. Under the null device there are none.
        options.add_session_config_entry(_FOLDER_OF_WEIGHTS, os.devnull)
        try:
            self.session = runtime.InferenceSession(self.content, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no common base.
            raise InputError(f"{path} is not an ONNX model, or is damaged: {error}") from None
        self.metadata = self.session.get_modelmeta().custom_metadata_map
        self.header = Header.parse(self.metadata, path, FORMAT_VERSION)

    def __reduce__(self) -> tuple[type, tuple[Path, bytes]]:
        return OnnxFile, (self.path, self.content)

    def agent(self, game: Game, seed: int | None, temperature: float | None = None) -> Agent:
        """Its network at `temperature`; or with None, the agent that was exported."""
        shape, own = self.header.network, self.header.own_game(self.path)
        is_graph = shape.kind == "graph"
        if not (is_graph and GraphNetwork.plays_variant(shape, own, game)):
            self.header.check_plays(game, self.path)
        if self.session.get_inputs()[0].name == FEATURES:
            network: Network = OnnxLayers(self, game)
        else:
            network = whole = (OnnxGraph if is_graph else OnnxNetwork)(self, game)
            if temperature is None and (level := self.metadata.get(LEVEL, EXPERT)) != EXPERT:
                # The level's temperature is part of the model.
                return LevelAgent(whole.agent(seed), level, whole.log_probabilities, seed)
        if temperature is None:
            temperature = Spec(str(self.path), self.metadata).number(TEMPERATURE, 0.0)
        return network.agent(seed, temperature)


class OnnxNetwork(Network):
    """A model that reads observations and masks."""

    _moves_in_a_run = _MOVES_AT_ONCE

    def __init__(self, file: OnnxFile, game: Game) -> None:
        super().__init__(file.header.network, game)
        self.file, self._gives_rewards = file, file.metadata.get(VALUE_KIND) == REWARD
        # The file has the mover's values alone, which settle the others' only with two sides.
        self.has_values = self.before_roll = self._gives_rewards and game.num_sides == 2
        self.has_policy = not self.has_values

    def logits(self, states: Ints) -> Doubles:
        if self.file.header.format_version < _FIRST_WITH_AGENTS_POLICY:
            return self.log_probabilities(states)
        values = self._run(VALUES, states) / (REWARD_PER_LOGIT if self._gives_rewards else 1)
        return np.where(self.game.masks(states), values, -np.inf)

    def log_probabilities(self, states: Ints) -> Doubles:
        with np.errstate(divide="ignore"):
            logarithms: Doubles = np.log(self._run(PROBABILITIES, states))
        return logarithms

    def move_values(self, moves: Moves) -> Doubles:
        own = self._run(VALUES, moves.states)[moves.parents, moves.actions, None]
        return np.where(np.array(self.game.sides) == moves.movers[:, None] % 2, own, -own)

    def _inputs(self, states: Ints) -> dict[str, np.ndarray]:
        return {OBSERVATION: self.game.observations(states), ACTION_MASK: self.game.masks(states)}

    def _run(self, output: str, states: Ints) -> Doubles:
        def run_some(some: Ints) -> Doubles:
            return np.asarray(self.file.session.run([output], self._inputs(some))[0], np.float64)

        found = in_chunks(run_some, self.game, states, self._moves_in_a_run)
        if not np.isfinite(found).all():
            raise InputError(f"{self.file.path} gave NaN {output}")
        return found


class OnnxGraph(OnnxNetwork):
    """A model that is given the board, and values each move for every side."""

    def __init__(self, file: OnnxFile, game: Game) -> None:
        super().__init__(file, game)
        file.header.check_features(GraphNetwork.features_version, file.path)
        self.has_values = self.before_roll = self._gives_rewards
        self.has_policy = not self.has_values
        self._moves_in_a_run = min(_ACTIONS_AT_ONCE // game.num_actions, _MOVES_AT_ONCE)

    def for_game(self, game: Game) -> Self:
        if GraphNetwork.plays_variant(self.shape, self.game, game):
            return type(self)(self.file, game)
        return super().for_game(game)

    def logits(self, states: Ints) -> Doubles:
        return super().logits(states) if self.has_policy else Network.logits(self, states)

    def move_values(self, moves: Moves) -> Doubles:
        if not len(moves):
            return np.empty((0, self.game.num_players))
        asked, parents = np.unique(moves.parents, return_inverse=True)  # An ending has no moves.
        sides = (np.array(self.game.sides) - moves.movers[:, None]) % self.game.num_sides
        values = self._run(SIDE_VALUES, moves.states[asked])
        by_seat: Doubles = values[parents[:, None], moves.actions[:, None], sides]
        return by_seat

    def _inputs(self, states: Ints) -> dict[str, np.ndarray]:
        return graph_network_inputs(self.game, states)


class OnnxLayers(SparseNetwork):
    """The engine lists the features, and the file's layers stand in for the compiled ones."""

    def __init__(self, file: OnnxFile, game: Game) -> None:
        super().__init__(file.header.network, game, file.header.has_policy)
        file.header.check_features(self.features_version, file.path)
        self.file = file

    @classmethod
    def plays_variant(cls, shape: NetworkShape, own: Game, game: Game) -> bool:
        return False

    def arrays(self) -> dict[str, Floats]:
        raise InputError(f"the weights of {self.file.path} cannot be read back: use its checkpoint")

    def compiled_policy(self) -> None:
        return None

    def outputs(self, states: Ints, picks: Ints) -> Floats:
        found, starts = self.encode(self.game.as_rows(states), picks)
        is_used = np.arange(self.features.most) < np.diff(starts)[:, None]
        features, weights = np.zeros(is_used.shape, np.int64), np.zeros(is_used.shape, np.float32)
        features[is_used] = found.indices[: starts[-1]]
        weights[is_used] = found.weights[: starts[-1]]
        outputs: list[Floats] = self.file.session.run(
            [OUTPUTS], {FEATURES: features, WEIGHTS: weights}
        )
        return outputs[0]

    def position_values(self, states: Ints) -> Doubles:
        outcomes = None if self.before_roll else roll_every_way(self.game, states)
        states = outcomes.states if outcomes else states
        values, highs = self.bounds(states)
        rows, seats = self.viewers(states)
        places = (1 + np.tanh(self.outputs(states[rows], seats)[:, 0] / 2, dtype=float)) / 2
        values[rows, seats] += (highs - values)[rows, seats] * (MARGIN + places * (1 - 2 * MARGIN))
        if self.game.num_sides == 2:
            signs = np.where(np.array(self.game.sides) == seats[:, None] % 2, 1, -1)
            values[rows] = values[rows, seats, None] * signs
        return outcomes.expectation(values) if outcomes else values
