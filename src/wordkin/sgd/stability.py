"""Every limit on step sizes. Each bounds a different effect, so they are tuned separately.

Sequential updates each see the effect of the previous one. Updates that are computed from the same
weights do not, and their sum can overshoot. That happens in four places:

1. In a block of one kernel. A block with the update matrix G scales the directions of (h, u) by
   1 + g and 1 - g, for each singular value g of G, its gain. If g is large, each overshoot makes
   the next error larger. The worst case is text that repeats one word, where n hidden vectors
   against m output rows have g = learning_rate * n * sqrt(m). Blocks are sized for that case, and
   grow as the learning rate falls.
2. Among the private copies of a frequent row in Hogwild (`stores.hogwild`).
3. Among the replicas of a seeded or distributed run (`stores.merging`).
4. Among the thousands of concurrent windows on a GPU (`backends.cuda`).

If a run diverges nevertheless, the last two limits detect it.
"""

from typing import NamedTuple

import numpy as np

# 1. Blocks

# On long runs of a few words, 0.9 still diverged. Text takes no more time at 0.5 than at 1.8.
_MAX_BLOCK_GAIN = 0.5
# Inputs that share rows update each other. This fraction of the worst case counts toward the gain;
# with 0, words with a common stem diverged.
COUPLING_FACTOR = 1 / 8
# Half the worst case counts for the full softmax, since a block mixes windows from a whole chunk.
SOFTMAX_GAIN_FACTOR = 0.5
# More counts if windows share n-grams or position weights, which lengthen their hidden vectors.
SHARED_SOFTMAX_GAIN_FACTOR = 4
# With few classes the rows are long in the same directions, which multiplies the gain by
# 1 + this * the highest frequency.
SOFTMAX_ALIGNMENT_FACTOR = 10
# Every window updates the position weights, so they get this fraction of the learning rate.
POSITION_RATE_FACTOR = 0.01


def compute_block_size(step_gain: float, max_size: int) -> int:
    """Return floor(_MAX_BLOCK_GAIN / step_gain), clamped to [1, max_size]."""
    if max_size * step_gain <= _MAX_BLOCK_GAIN:
        return max_size
    return max(1, int(_MAX_BLOCK_GAIN / step_gain))


# 2. Hogwild copies

# A copy approaches its optimum within this many updates. At 1,000, repetitive corpora of 3 to 200
# words still converged on 2 to 4 threads.
RELAXATION_UPDATE_COUNT = 500


def compute_merge_fraction(copy_count: int) -> float:
    """Return the fraction of a copy's change that a merge keeps.

    In the direction of highest curvature each copy reaches the optimum within a chunk. With n - 1
    other merges between a copy's read and its write, the error decays if the fraction is below
    2 sin(pi / (4 n - 2)); 0.9 leaves a margin.
    """
    return float(0.9 * 2 * np.sin(np.pi / (4 * copy_count - 2)))


# 3. and 4. Replicas and GPUs

# Where replicas agree, their summed change may go this many times the distance to the optimum.
# From 2 on, the error would grow.
_MAX_MERGE_GAIN = 1.9
# Lower, for rows with high curvature in directions of their own, which the estimate misses: those
# of a tree, of the full softmax and of composed inputs.
LOW_MERGE_GAIN = 1.3


class LossLimits(NamedTuple):
    sigmoid_slope: float
    """The mean second derivative of the loss in a score, over the pairs of a trained model."""
    max_merge_gain: float
    max_cuda_gain: float
    """The limit on a row's learning rate, times the updates that it gets concurrently."""


# Most negative samples have a saturated sigmoid, so they tolerate the highest gains. The full
# softmax updates every row from every window, so it tolerates the lowest.
NEGATIVE_LIMITS = LossLimits(0.12, _MAX_MERGE_GAIN, 2.0)
TREE_LIMITS = LossLimits(0.2, LOW_MERGE_GAIN, 1.0)
SOFTMAX_LIMITS = LossLimits(0.2, LOW_MERGE_GAIN, 0.125)

# Divergence

MAX_LOSS_RATIO = 1.5  # to the loss of zero weights, or of the initial ones if that is higher
MAX_WEIGHT = 1e3  # converging runs stay below a few dozen
