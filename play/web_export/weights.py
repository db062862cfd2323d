"""A network in the form that network.js or graph.js reads. A matrix is (inputs, units)."""

import zlib
from typing import Any

import numpy as np
from safetensors.numpy import save

from dicefort.agents.base import Agent
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.agents.networks.trainable import Arrays, TrainableNetwork
from dicefort.envs.core.features import table_starts
from dicefort.support.errors import InputError

_ACTIVATIONS = ("relu", "tanh", "elu", "silu", "leaky_relu")


def network_of(agent: Agent) -> tuple[dict[str, Any], bytes]:
    """The network's description, and its weights as a safetensors file."""
    if not isinstance(network := agent.network, TrainableNetwork):
        raise InputError(
            f"agent {agent.name!r} is not a plain network, so it cannot be exported: give "
            "pretrained, a run folder or a checkpoint. dicefort serve plays any agent"
        )
    shape = network.shape
    if shape.kind not in ("graph", "sparse", "mlp") or shape.activation not in _ACTIVATIONS:
        raise InputError(
            f"the web export plays graph, sparse and mlp networks with {', '.join(_ACTIVATIONS)}, "
            f"but {agent.name!r} is a {shape.kind} network with {shape.activation}: use --onnx or "
            "dicefort serve"
        )
    description, arrays = (_graph if shape.kind == "graph" else _layers)(network)
    weights = save({name: _smallest(array) for name, array in arrays.items()})
    return description | {"adler32": zlib.adler32(weights)}, weights


def _graph(network: TrainableNetwork) -> tuple[dict[str, Any], Arrays]:
    shape = network.shape
    return {"kind": "graph", "channels": shape.channels, "layers": shape.layers}, network.arrays()


def _layers(network: TrainableNetwork) -> tuple[dict[str, Any], Arrays]:
    arrays = network.arrays()
    if isinstance(network, SparseNetwork):
        *parts, head, biases = arrays.values()
        outputs = network.logit_count or 1  # A policy's critic stays behind.
        parts += [head[:outputs].T, biases[:outputs]]
        tables = network.features.tables
        starts = dict(zip(tables, table_starts(tables), strict=False))
    else:
        parts = [array.T for name, array in arrays.items() if name.startswith("policy.")]
        starts = {"observation": 0}
    inputs, rows = len(parts[0]), np.flatnonzero(parts[0].any(axis=1)).astype(np.int32)
    parts[0] = parts[0][rows]
    tensors = {"layer0.rows": rows}
    for index, part in enumerate(parts):
        tensors[f"layer{index // 2}.{'bias' if index % 2 else 'weight'}"] = part
    sizes = {"inputs": inputs, "layers": len(parts) // 2}
    return sizes | {"activation": network.shape.activation, "tables": starts}, tensors


def _smallest(array: np.ndarray) -> np.ndarray:
    """Floats take 16 bits where that loses nothing."""
    with np.errstate(over="ignore"):
        halves = array.astype(np.float16)
    is_exact = array.dtype.kind == "f" and (halves == array).all()
    return np.ascontiguousarray(halves if is_exact else array)
