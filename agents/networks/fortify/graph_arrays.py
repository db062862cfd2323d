"""The inputs of an exported graph network. The engine finds them, so the model holds no rules."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dicefort.agents.levels import lapse_rate
from dicefort.agents.networks.fortify.graph_heads import Asked, move_effects
from dicefort.agents.networks.fortify.graph_inputs import GRAPH_INPUTS, NODE_INPUTS, Graphs, encode
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.envs.core.state import Rows
from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.rules import MOVER, NOBODY, OUT
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import COUNTERS, neighbour_slots
from dicefort.support.arrays import Ints
from dicefort.support.errors import InputError


class GraphArrays(NamedTuple):
    """Each has a row for each position. Sides are counted from the mover's."""

    node_inputs: NDArray[Any]
    graph_inputs: NDArray[Any]
    lines: NDArray[Any]
    rival: NDArray[Any]
    counters: NDArray[Any]
    side_mask: NDArray[Any]
    effects: NDArray[Any]
    action_mask: NDArray[Any]
    lapse_rate: NDArray[Any]


def graph_network_inputs(game: Game | str, states: Rows) -> dict[str, NDArray[Any]]:
    """Return the inputs of a graph network's ONNX model, as a dict of arrays by input name.

    `game` is a Fortify `Game` or its name. `states` is a list of its `State`s, or state rows, and
    none may be over. Each array has a row for each state. Pass the dict as it is to
    `onnxruntime.InferenceSession.run`.
    """
    game = as_game(game)
    if not isinstance(game, Fortify):
        raise InputError(f"a graph network plays only fortify, not {game.name}")
    states = game.as_rows(states)
    if (states[:, MOVER] == NOBODY).any():
        raise InputError("a game is over, so there is nothing to choose")
    count, masks = len(states), game.masks(states)
    lines = np.zeros((count, max(len(board.edges) for board in game.boards), 2), np.int64)
    graphs = encode(game, states, lines.shape[1])
    node_inputs = np.zeros((count, game.num_nodes, NODE_INPUTS), np.float32)
    is_node = np.arange(game.num_nodes) < np.diff(graphs.starts)[:, None]
    node_inputs[is_node] = graphs.node_inputs.reshape(-1, NODE_INPUTS)
    effects = np.zeros((*masks.shape, 3), np.int64)
    parents, actions = map(np.ascontiguousarray, np.nonzero(masks))
    asked = Asked(game.config, states, np.zeros(count, np.int64), parents, actions)
    _write_lines_and_effects(graphs, asked, lines, effects)

    counters = np.zeros((count, game.num_sides, game.num_nodes), np.float32)
    for later in range(1, game.num_players):
        nodes = states[np.arange(count), COUNTERS + (states[:, MOVER] + later) % game.num_players]
        counters[nodes >= 0, later % game.num_sides, nodes[nodes >= 0]] = 1
    sides = (states[:, MOVER, None] + np.arange(game.num_sides)) % game.num_sides
    return GraphArrays(
        node_inputs=node_inputs,
        graph_inputs=graphs.graph_inputs.reshape(count, GRAPH_INPUTS),
        lines=lines,
        rival=graphs.rivals,
        counters=counters,
        side_mask=(states[:, OUT, None] >> sides & 1 == 0).astype(np.int8),
        effects=effects,
        action_mask=masks,
        lapse_rate=np.full(count, lapse_rate(game), np.float32),
    )._asdict()


@kernel
def _write_lines_and_effects(graphs: Graphs, asked: Asked, lines: Ints, effects: Ints) -> None:
    for row in range(len(lines)):
        board, count = graphs.config[graphs.boards[row] :], 0
        for node in range(graphs.starts[row + 1] - graphs.starts[row]):
            for slot in neighbour_slots(board, node):
                if node < board[slot]:
                    lines[row, count, 0], lines[row, count, 1] = node, board[slot]
                    count += 1
    for move in range(len(asked.actions)):
        out = effects[asked.parents[move], asked.actions[move]]
        out[0], out[1], out[2] = move_effects(asked, move)
