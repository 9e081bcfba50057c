"""Measurements in the peers' environment: `peer_measurements.py FUNCTION ARGUMENTS`.

ARGUMENTS is a JSON list, and the result is printed as JSON. Unlike the jobs of `peer.py`, these
functions time only part of their work, or compute scores.
"""

import json
import math
import sys
from functools import partial
from pathlib import Path
from unittest.mock import MagicMock

import kenlm
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.word2vec import LineSentence
from timing import time_call

RESTRICT_VOCAB = 30_000  # the vocabulary limit of wordkin's analogy evaluation


def score_vectors(path, analogies, similarity_paths):
    """Return each analogy section's (correct, incorrect) counts, and each Spearman correlation."""
    vectors = KeyedVectors.load_word2vec_format(path, binary=True)
    *sections, _ = vectors.evaluate_word_analogies(analogies, RESTRICT_VOCAB)[1]
    counts = {
        section["section"]: (len(section["correct"]), len(section["incorrect"]))
        for section in sections
    }
    correlations = [
        vectors.evaluate_word_pairs(pairs_path, delimiter=None)[1][0]
        for pairs_path in similarity_paths
    ]
    return counts, correlations


def time_vector_operations(path, words, analogies, output_directory, run_count):
    """Return each operation's (seconds, result). Also write gensim.text and gensim.binary."""
    vectors = KeyedVectors.load_word2vec_format(path, binary=True)
    results = {
        "neighbours": time_call(lambda: [vectors.most_similar(word) for word in words], run_count),
        "analogies": time_call(
            lambda: vectors.evaluate_word_analogies(analogies, RESTRICT_VOCAB)[0], run_count
        ),
        "queries": time_call(lambda: list(map(vectors.most_similar, words[:100])), 5),
    }
    for format_name, binary in (("text", False), ("binary", True)):
        output = str(Path(output_directory, f"gensim.{format_name}"))
        write_file = partial(vectors.save_word2vec_format, output, binary=binary)
        read_file = partial(KeyedVectors.load_word2vec_format, output, binary=binary)
        results[f"write {format_name}"] = time_call(write_file, run_count)
        results[f"read {format_name}"] = time_call(read_file, run_count)[0], None
    return results


def time_kenlm(arpa_path, text_path, token_count):
    """Return the seconds to load the model, the seconds to score the text, and the perplexity."""
    load_seconds, model = time_call(partial(kenlm.Model, arpa_path), 1)

    def compute_perplexity():
        with open(text_path, encoding="utf-8") as lines:
            return 10 ** (-math.fsum(map(model.score, lines)) / token_count)

    return load_seconds, *time_call(compute_perplexity)


def time_training_on_lists(path, output, options):
    sentences = list(LineSentence(path))
    seconds, model = time_call(lambda: Word2Vec(sentences, **options), run_count=1)
    model.wv.save_word2vec_format(output, binary=True)
    return seconds


def save_pecanpy_walks(edges_path, output):
    """Save the walks that PecanPy's `embed` passes to `Word2Vec`, and return its other options."""
    sys.modules["nptyping"] = MagicMock()  # imported by PecanPy; requires NumPy 1
    from pecanpy import pecanpy

    graph = pecanpy.SparseOTF(workers=2)
    graph.read_edg(edges_path, weighted=False, directed=False)
    pecanpy.Word2Vec = trainer = MagicMock()
    graph.embed()
    Path(output).write_text("".join(" ".join(walk) + "\n" for walk in trainer.call_args.args[0]))
    return trainer.call_args.kwargs


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
