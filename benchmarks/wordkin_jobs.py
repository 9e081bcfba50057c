"""The jobs of `peer.py`, implemented with wordkin's Python API and run with the same arguments."""

import json
import sys
from functools import partial

import numpy as np
from peer import print_timing, read_token_lists

import wordkin

TRAINING_OPTIONS = (
    *("architecture", "loss", "dim", "window", "negative", "noise-power", "sample"),
    *("learning-rate", "epochs", "vectors", "subwords", "threads"),
)


def _read_corpus(source, min_count):
    return wordkin.Corpus.read(source, tokenizer="whitespace", min_count=min_count)


def _train_word2vec(corpus, output, options):
    keywords = {
        name.replace("-", "_"): options[name] for name in TRAINING_OPTIONS if name in options
    }
    model = wordkin.train_word2vec(corpus, **keywords)
    model.save(output)
    if "model-stem" in options:
        model.save(f"{options['model-stem']}.wk")


def prepare_vocabulary_scan(source, output, options):
    return lambda: len(_read_corpus(source, options["min-count"]).vocabulary)


def prepare_training(source, output, options):
    return lambda: _train_word2vec(_read_corpus(source, options["min-count"]), output, options)


def prepare_training_on_lists(source, output, options):
    id_lists = [list(map(int, tokens)) for tokens in read_token_lists(source)]
    return lambda: _train_word2vec(wordkin.Corpus.from_tokens(id_lists), output, options)


def prepare_update(source, output, options):
    return lambda: wordkin.Word2Vec.load(f"{options['model-stem']}.wk").update(source).save(output)


def prepare_phrases(source, output, options):
    def run_job():
        corpus = _read_corpus(source, 5).with_phrases()
        corpus.save(output)
        return len(corpus.phrases)

    return run_job


def _train_svd(corpus, output, dim, **svd_options):
    vectors = wordkin.train_svd(corpus, dim=dim, **svd_options)
    vectors.save(output)
    return vectors.singular_values[-1]


def prepare_svd(source, output, options):
    return lambda: _train_svd(
        _read_corpus(source, options["min-count"]), output, options["dim"], window=options["window"]
    )


def prepare_lsa(source, output, options):
    return lambda: _train_svd(_read_corpus(source, 1), output, options["dim"], matrix="document")


def prepare_ngram(source, output, options):
    return lambda: wordkin.train_ngram(_read_corpus(source, 1), order=3).save(output)


def prepare_perplexity(source, output, options):
    return lambda: wordkin.NgramModel.load(options["arpa-path"]).perplexity(source)


def prepare_query(run_query, source, output, options):
    return lambda: run_query(wordkin.Vectors.load(options["vectors-path"]), output, options)


def convert_vectors(vectors, output, options):
    vectors.save(output)


def find_nearest_word(vectors, output, options):
    return vectors.nearest(options["word"])[0][1]


def find_all_neighbours(vectors, output, options):
    table = vectors.nearest_many()
    table.save(output)
    return table.scores.mean()


def evaluate_analogies(vectors, output, options):
    return wordkin.evaluate_analogies(vectors, options["analogies"]).accuracy


def cluster_words(vectors, output, options):
    """Return the mean squared distance from each unit vector to its cluster's centroid."""
    labels, sums = list(vectors.word_classes(100).values()), np.zeros((100, vectors.dim))
    np.add.at(sums, labels, vectors.normalized_matrix[:])
    return 1 - np.sum(sums.T**2 / np.maximum(np.bincount(labels, minlength=100), 1)) / len(labels)


JOBS = {
    "vocab": prepare_vocabulary_scan,
    "train": prepare_training,
    "train_on_lists": prepare_training_on_lists,
    "update": prepare_update,
    "phrases": prepare_phrases,
    "svd": prepare_svd,
    "lsa": prepare_lsa,
    "ngram": prepare_ngram,
    "perplexity": prepare_perplexity,
    "convert": partial(prepare_query, convert_vectors),
    "nearest": partial(prepare_query, find_nearest_word),
    "neighbours": partial(prepare_query, find_all_neighbours),
    "evaluate": partial(prepare_query, evaluate_analogies),
    "classes": partial(prepare_query, cluster_words),
}

if __name__ == "__main__":
    job_name, source, output, options = *sys.argv[1:4], json.loads(sys.argv[4])
    # Libraries and kernels load on first use. The process timings include that; this one does not.
    JOBS[job_name](options["warm-up"], output, options | {"epochs": 1, "min-count": 2})()
    print_timing(JOBS[job_name](source, output, options))
