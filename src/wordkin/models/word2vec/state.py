"""The data of a word2vec model. Training takes and returns this; `model` adds the methods."""

from dataclasses import dataclass

from wordkin.arrays import Floats, Ids
from wordkin.models.word2vec.diagnostics.report import Report
from wordkin.models.word2vec.options import Word2VecSettings
from wordkin.models.word2vec.vocabulary_policy import VocabularyPolicy
from wordkin.sgd.protocols import Loss
from wordkin.text.vocabulary import Vocabulary
from wordkin.vectors.vectors import Vectors


@dataclass(eq=False, repr=False, kw_only=True)
class EmbeddingState:
    """`Word2Vec` describes the public attributes."""

    vectors: Vectors
    input_matrix: Floats
    output_matrix: Floats
    position_weights: Floats | None
    tree: Ids | None
    """Laid out as `sgd.losses.hierarchical` says."""
    scale: float
    """The power of 2 by which training divides the inputs; see `compute_training_scale`."""
    adjustment: Floats | None = None
    """The centring and whitening that made `vectors`. A file may lack it."""
    vocabulary: Vocabulary
    vocabulary_policy: VocabularyPolicy
    settings: Word2VecSettings
    history: list[float]
    held_out_history: list[float]
    report: Report | None
    """None only before training."""

    def create_loss(self) -> Loss:
        return self.settings.create_loss(self.vocabulary.counts, self.tree)
