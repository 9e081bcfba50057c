"""A corpus distributed across cluster workers, each of which reads one split of the files."""

import itertools
import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordkin.arrays import Ids
from wordkin.distributed.workers import RemoteValue, WorkerPool
from wordkin.errors import PACKAGE_PREFIXES, InputError
from wordkin.io import container
from wordkin.io.files import PathLike
from wordkin.text import options
from wordkin.text.documents import Documents, Shards
from wordkin.text.options import StopWords, Tokenizer, TokenizerName, Word
from wordkin.text.phrases import NO_PHRASES, Phrases
from wordkin.text.reading.file_splits import require_regular_files, split_files
from wordkin.text.reading.sources import (
    Files,
    create_empty_input_error,
    create_mixed_column_error,
    to_paths,
)
from wordkin.text.selection import (
    DROPPED,
    RareTokens,
    VocabularyOptions,
    count_words,
    mask_stop_words,
    remap_ids,
    select_vocabulary,
)
from wordkin.text.tokenization.scan import Scan, scan_files
from wordkin.text.vocabulary import Vocabulary

# Workers wait for the largest shard, so warn if it exceeds both limits.
_MAX_IMBALANCE = 1.5  # relative to the mean shard size
_MIN_WARNING_TOKENS = 1_000_000  # for smaller shards the delay is negligible

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class ShardedCorpus:
    """A distributed corpus for `train_word2vec`, window counts and their SVD.

    Create one with `read`. The ids stay on the workers, which exit when this object is deleted.

    Attributes:
        vocabulary: The retained words and their counts.
        document_count: The number of documents in all shards, which `len` also returns.
    """

    vocabulary: Vocabulary
    text: Shards
    document_count: int
    rare: RareTokens
    tokenizer: TokenizerName | None
    stop_words: frozenset[Word]
    min_count: int | None
    max_vocabulary: int | None
    phrases: Phrases = NO_PHRASES

    @classmethod
    def read(
        cls,
        paths: PathLike | Iterable[PathLike],
        *,
        cluster: str,
        workers: int | None = None,
        tokenizer: Tokenizer = options.TOKENIZER,
        min_count: int | None = None,
        max_vocabulary: int | None = None,
        stop_words: StopWords = None,
        encoding: str = options.ENCODING,
        column: str | None = None,
        document: options.DocumentUnit = options.DOCUMENT,
        threads: int | None = None,
    ) -> Self:
        """Read files on the workers of a Ray cluster. The vocabulary equals that of `Corpus.read`.

        Args:
            paths: Files or directories, which must exist at the same paths on every node.
            cluster: The HOST:PORT of a Ray head node, "auto" for the cluster that this machine
                belongs to, or "local" to start Ray on this machine.
            workers: The number of workers. Default: one per node, or 2 with "local".
            tokenizer: "words", "whitespace", or a function from a string to its tokens.
            min_count: Remove words with a lower count. Default: 5.
            max_vocabulary: Keep only this number of the most frequent words.
            stop_words: Words to remove: "english", the path of a file, or an iterable of words.
            encoding: The encoding of files that have no byte order mark.
            column: The column of CSV, TSV, JSON Lines or Parquet files whose cells are documents.
            document: What a document is in plain text: each non-blank "line", or each "file".
            threads: The number of threads per worker. Default: the cores, divided among workers.
        """
        files = Files(to_paths(paths), encoding, column, document)
        vocabulary_options = VocabularyOptions(tokenizer, min_count, max_vocabulary, stop_words)
        require_regular_files(files)
        ray_workers = WorkerPool(cluster, workers, threads)
        scans = [
            RemoteValue("scan", scan_files, file_split, tokenizer, ray_workers.threads)
            for file_split in split_files(files, len(ray_workers))
        ]
        words, counts, summaries = _merge_words(ray_workers.map(_summarize_scan, scans))
        if not words:
            raise create_empty_input_error(files.name)
        tokenizer_name, *other_names = {shard.tokenizer for shard in summaries if len(shard.words)}
        if other_names:
            raise create_mixed_column_error(column)
        stop_set = vocabulary_options.get_stop_words(tokenizer_name)
        counts = mask_stop_words(words, counts, stop_set)
        vocabulary, new_ids = select_vocabulary(
            words, counts, vocabulary_options.effective_min_count, max_vocabulary
        )
        corpus = cls(
            vocabulary,
            _build_shards(ray_workers, scans, summaries, new_ids),
            sum(shard.document_count for shard in summaries),
            RareTokens.from_counts(words, counts),
            tokenizer_name,
            stop_set,
            min_count,
            max_vocabulary,
        )
        _logger.info(
            "Read a corpus of %d documents, %d tokens and %d words on %d workers",
            len(corpus),
            corpus.text.token_count,
            len(vocabulary),
            len(ray_workers),
        )
        return corpus

    def __len__(self) -> int:
        return self.document_count

    def __repr__(self) -> str:
        sizes = f"{len(self):,} documents, {self.text.token_count:,} tokens"
        return f"<ShardedCorpus of {sizes}, {len(self.vocabulary):,} words>"


class _ScanSummary(NamedTuple):
    """One worker's scan. After `_merge_words`, `words` holds indices into the global word list."""

    words: Any
    counts: NDArray[np.int64]
    document_count: int
    tokenizer: TokenizerName | None
    digest: bytes


def _merge_words(
    summaries: Iterable[_ScanSummary],
) -> tuple[list[Word], NDArray[np.int64], list[_ScanSummary]]:
    """Merge the words in order of first occurrence, so that ties break as in a single scan."""
    word_ids: dict[Word, int] = defaultdict(itertools.count().__next__)
    indexed_summaries = [
        summary._replace(words=np.fromiter(map(word_ids.__getitem__, summary.words), np.int32))
        for summary in summaries
    ]
    counts = np.zeros(len(word_ids), np.int64)
    for summary in indexed_summaries:
        counts[summary.words] += summary.counts
    return list(word_ids), counts, indexed_summaries


def _build_shards(
    workers: WorkerPool, scans: list[RemoteValue], summaries: list[_ScanSummary], new_ids: Ids
) -> Shards:
    remote_values, token_counts = [], []
    for scan, summary in zip(scans, summaries, strict=True):
        shard_ids = np.maximum(new_ids[summary.words], DROPPED)
        remote_values.append(RemoteValue("text", _remap_shard, scan, shard_ids, summary.digest))
        token_counts.append(int(summary.counts[shard_ids >= 0].sum()))
    max_count, total_count = max(token_counts), sum(token_counts)
    if max_count > max(_MAX_IMBALANCE * total_count / len(scans), _MIN_WARNING_TOKENS):
        warnings.warn(
            f"One of {len(scans)} workers has {max_count / total_count:.0%} of the tokens, so the "
            "others will be idle. A document is never split between workers; split long lines.",
            skip_file_prefixes=PACKAGE_PREFIXES,
        )
    return Shards(workers, remote_values, token_counts)


def _summarize_scan(scan: Scan) -> _ScanSummary:
    counts, document_count = count_words(scan, ()), len(scan.offsets) - 1
    return _ScanSummary(scan.words, counts, document_count, scan.tokenizer, _compute_digest(scan))


def _compute_digest(scan: Scan) -> bytes:
    arrays: dict[str, NDArray[Any]] = {
        "ids": scan.ids,
        "offsets": scan.offsets,
        "words": scan.word_of_id,
    }
    return container.compute_checksum(ascii(scan.words), arrays)


def _remap_shard(scan: Scan, new_ids: Ids, digest: bytes) -> Documents:
    if _compute_digest(scan) != digest:
        raise InputError(
            "A restarted worker reread its files, and they have changed; read the corpus again."
        )
    return Documents(remap_ids(scan.ids, scan.offsets, new_ids[scan.word_of_id])[0], scan.offsets)
