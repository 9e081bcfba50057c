"""The word-document matrix."""

import logging

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from wordkin.arrays import Ids, Offsets
from wordkin.counts.matrix import Counts
from wordkin.counts.pipeline import CountPipeline
from wordkin.jit.threads import ParallelExecutor, split_range
from wordkin.text.corpus import AnyCorpus, require_local_corpus

_logger = logging.getLogger(__name__)

_CHUNK_TOKENS = 1 << 21  # bounds temporary memory; below 2^24, so float32 counts are exact


def word_document(corpus: AnyCorpus, *, threads: int | None = None) -> Counts:
    """Return the matrix whose cell (i, j) is the count of word i in document j.

    Args:
        corpus: A `Corpus`. A `ShardedCorpus` is not supported.
        threads: The number of threads. Default: all usable cores.
    """
    corpus = require_local_corpus(corpus)
    words = corpus.vocabulary.words
    matrix = count_documents(corpus.ids, corpus.offsets, len(words), threads)
    _logger.info("Counted a %d x %d word-document matrix: %d nonzeros", *matrix.shape, matrix.nnz)
    return Counts(matrix, words, range(len(corpus)), CountPipeline.from_corpus(corpus, None))


def count_documents(ids: Ids, offsets: Offsets, word_count: int, threads: int | None) -> csr_array:
    def count_chunk(chunk: slice) -> coo_array:
        first = np.searchsorted(offsets[1:-1], chunk.start, side="right")
        last = np.searchsorted(offsets[:-1], chunk.stop)
        size = chunk.stop - chunk.start
        indptr = np.clip(offsets[first : max(first, last) + 1] - chunk.start, 0, size).astype(
            np.int32
        )
        tokens = csc_array(
            (np.ones(size, np.float32), ids[chunk], indptr), (word_count, len(indptr) - 1)
        )
        by_word = tokens.tocsr()  # a counting sort, which makes duplicates adjacent
        by_word.sum_duplicates()
        cells = by_word.tocoo()
        return coo_array((cells.data, (cells.row, cells.col + int(first))), shape)

    shape = word_count, len(offsets) - 1
    with ParallelExecutor(threads) as pool:
        chunks = pool.map(count_chunk, split_range(len(ids), _CHUNK_TOKENS))
    values = np.concatenate([chunk.data for chunk in chunks], dtype=np.float64)
    coordinates = np.concatenate([chunk.coords for chunk in chunks], axis=1)
    # The constructor sums the duplicate cells of a document that spans several chunks.
    return csr_array((values, tuple(coordinates)), shape)
