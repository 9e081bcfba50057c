"""The mapping from the name of a loss to its class."""

from typing import Literal

from wordkin.arrays import Ids
from wordkin.sgd.losses.combined import CombinedLoss
from wordkin.sgd.losses.hierarchical import HierarchicalLoss
from wordkin.sgd.losses.negative import NegativeSamplingLoss
from wordkin.sgd.losses.softmax import SoftmaxLoss
from wordkin.sgd.protocols import Counts, Loss

LossName = Literal["negative", "hierarchical", "both", "softmax"]


def create_loss(
    name: LossName, counts: Counts, sample_count: int, noise_power: float, tree: Ids | None = None
) -> Loss:
    """`counts` are those of the classes. Each loss ignores the parameters of the others."""
    match name:
        case "negative":
            return NegativeSamplingLoss(counts, sample_count, noise_power)
        case "hierarchical":
            return HierarchicalLoss(counts, tree)
        case "both":
            negative = NegativeSamplingLoss(counts, sample_count, noise_power)
            return CombinedLoss(negative, HierarchicalLoss(counts, tree))
        case "softmax":
            return SoftmaxLoss(counts)
