"""A sparse network in torch, for export. Training and play use the compiled one."""

from pkgutil import resolve_name
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dicefort.agents.networks.lookahead import MARGIN
from dicefort.agents.networks.modules import ACTIVATIONS, ILLEGAL_LOGIT, layers
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT
from dicefort.agents.networks.sparse import SparseNetwork


class Viewed(NamedTuple):
    """What a game's `in_tensors` module finds, with a row for each position."""

    features: Tensor
    weights: Tensor
    by_opponent: Tensor
    """1 where the viewer is the enemy of the observation's mover, of two sides."""
    is_won: Tensor
    low: Tensor
    span: Tensor
    """The least that the mover can end with, and how far it is from there to the most."""


class SparseLayers(nn.Module):
    """From (positions, slots) features and their weights, to all of the network's outputs."""

    def __init__(self, network: SparseNetwork) -> None:
        super().__init__()
        rows, bias, *later = (torch.tensor(array) for array in network.arrays().values())
        self.rows, self.bias = nn.Parameter(rows), nn.Parameter(bias)
        self.activation = ACTIVATIONS[network.shape.activation]()
        with torch.device("meta"):
            self.later = layers(
                [*network.shape.hidden, network.output_count], network.shape.activation
            )
        given = [each.t().contiguous() for each in later[:-2] if each.ndim == 2] + later[-2:-1]
        for layer, weight, bias in zip(self.later[::2], given, later[1::2], strict=True):  # type: ignore[call-overload]
            layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)

    def forward(self, features: Tensor, weights: Tensor) -> Tensor:
        first = (weights[:, None] @ nn.functional.embedding(features, self.rows))[:, 0] + self.bias
        outputs: Tensor = self.later(self.activation(first))
        return outputs


def reads_observations(network: SparseNetwork) -> bool:
    """Whether the whole policy can be found from observations and masks, with no engine."""
    features = network.features
    return bool(features.in_tensors) or (network.has_policy and "observation" in features.tables)


class SparsePolicy(nn.Module):
    """The logits that the network plays by."""

    def __init__(self, network: SparseNetwork) -> None:
        super().__init__()
        self.layers, self.logits, features = (
            SparseLayers(network),
            network.logit_count,
            network.features,
        )
        self.view = features.in_tensors and resolve_name(features.in_tensors)(
            network.game, features
        )

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        if not self.view:
            first = observations @ self.layers.rows + self.layers.bias
            outputs = self.layers.later(self.layers.activation(first))
        elif self.logits:
            outputs = self.layers(*self.view(observations, None)[:2])
        else:
            outputs = self._value_moves(observations, masks)
        return torch.where(masks, outputs[:, : masks.shape[1]], ILLEGAL_LOGIT)

    def _value_moves(self, observations: Tensor, masks: Tensor) -> Tensor:
        assert isinstance(self.view, nn.Module)
        legal = masks.flatten().nonzero()[:, 0]
        found: Viewed = self.view(observations[legal // masks.shape[1]], legal % masks.shape[1])
        estimate = self.layers(found.features, found.weights)[:, 0] * (1 - 2 * found.by_opponent)
        share = torch.maximum(MARGIN + estimate.sigmoid() * (1 - 2 * MARGIN), found.is_won)
        logits = (found.low + share * found.span) / REWARD_PER_LOGIT
        table = torch.zeros_like(masks, dtype=logits.dtype).flatten()
        return table.scatter(0, legal, logits).reshape(masks.shape)
