"""A network in the one form that network.js reads: `layerN.weight` is (inputs, units)."""

from typing import Any

import numpy as np
from safetensors.numpy import save

from dicefort.agents.base import Agent
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.agents.networks.trainable import TrainableNetwork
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
    if shape.kind == "graph":
        raise InputError(
            f"agent {agent.name!r} is a graph network, which has no JavaScript form: use "
            "dicefort serve"
        )
    if shape.kind not in ("sparse", "mlp") or shape.activation not in _ACTIVATIONS:
        raise InputError(
            f"the web export plays sparse and mlp networks with {', '.join(_ACTIVATIONS)}, but "
            f"{agent.name!r} is a {shape.kind} network with {shape.activation}: use --onnx or "
            "dicefort serve"
        )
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
        with np.errstate(over="ignore"):
            halves = part.astype(np.float16)
        name = f"layer{index // 2}.{'bias' if index % 2 else 'weight'}"
        tensors[name] = np.ascontiguousarray(halves if (halves == part).all() else part)
    description = {"inputs": inputs, "layers": len(parts) // 2, "activation": shape.activation}
    return description | {"tables": starts}, save(tensors)
