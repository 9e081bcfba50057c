"""Reference calls to gensim and KenLM. `recording` stores and replays their results.

The function bodies run only in the peers' environment, in a temporary working directory.
Array arguments and results are converted to lists.
"""

import gzip
import inspect
import re
from pathlib import Path

import numpy as np
from keyed_vectors_queries import MATRIX, QUERIES, WORDS, add_vectors_after_query, query_unknown_key
from recording import replay_calls


def _import_models():
    import gensim.models

    return gensim.models


def _build_keyed_vectors(words, matrix):
    wv = _import_models().KeyedVectors(len(matrix[0]))
    wv.add_vectors(words, np.array(matrix, np.float32))
    return wv


def _write_input(content):
    Path("input").write_bytes(content)
    return "input"


# KeyedVectors


@replay_calls
def run_query(name, words, matrix):
    return QUERIES[name](_build_keyed_vectors(words, matrix))


@replay_calls
def check_key_errors():
    return query_unknown_key(_build_keyed_vectors(WORDS, MATRIX))


@replay_calls
def query_added_vectors(words, matrix, replace):
    wv = _build_keyed_vectors(words, matrix)
    add_vectors_after_query(wv, replace)
    wv.fill_norms(force=True)
    return [wv.index_to_key, wv.vectors, wv.most_similar("w1", topn=70)]


@replay_calls
def query_triples(words, matrix, triples):
    wv = _build_keyed_vectors(words, matrix)
    return [
        {
            "similarity": wv.similarity(a, b),
            "nearest": wv.most_similar(a, topn=7),
            "analogy": wv.most_similar([b, c], [a]),
            "difference": wv.most_similar([a, b], [c]),
            "by_vector": wv.similar_by_vector(wv[a]),
            "cosmul": wv.most_similar_cosmul([b, c], [a]),
            "doesnt_match": wv.doesnt_match([a, b, c, "word99"]),
            "mean": wv.get_mean_vector([a, b, b], pre_normalize=False),
        }
        for a, b, c in triples
    ]


@replay_calls
def construct_keyed_vectors(vector_size, words, matrix):
    wv, matrix = _import_models().KeyedVectors(vector_size), np.array(matrix, np.float32)
    wv.add_vectors(words, matrix)
    return {
        "index_to_key": wv.index_to_key,
        "vectors": wv.vectors,
        "nearest_to_first": wv.most_similar(words[0])[0][0],
        "shares_memory": np.shares_memory(wv.vectors, matrix),
    }


@replay_calls
def evaluate_word_analogies(words, matrix, content, options):
    wv = _build_keyed_vectors(words, matrix)
    return wv.evaluate_word_analogies(_write_input(content.encode()), **options)


@replay_calls
def count_correct_analogies(words, matrix, content, options):
    """Return the accuracy, and each section's numbers of correct and of covered questions."""
    accuracy, (*sections, _) = evaluate_word_analogies.__wrapped__(words, matrix, content, options)
    return accuracy, {
        section["section"]: (
            len(section["correct"]),
            len(section["correct"] + section["incorrect"]),
        )
        for section in sections
    }


@replay_calls
def evaluate_word_pairs(words, matrix, content, options):
    wv = _build_keyed_vectors(words, matrix)
    return wv.evaluate_word_pairs(_write_input(content.encode()), **options)


@replay_calls
def load_word2vec_format(content, options):
    wv = _import_models().KeyedVectors.load_word2vec_format(_write_input(content), **options)
    return wv.index_to_key, wv.vectors


@replay_calls
def save_word2vec_format(words, matrix, name, options):
    _build_keyed_vectors(words, matrix).save_word2vec_format(name, **options)
    content = Path(name).read_bytes()
    # Bytes 4 to 8 of a gzip header are a timestamp.
    return content[:4] + bytes(4) + content[8:] if name.endswith(".gz") else content


@replay_calls
def save_pickle(class_name):
    model = _import_models().Word2Vec([["a", "b"]], vector_size=1, min_count=1, workers=1)
    model.lifecycle_events = model.wv.lifecycle_events = None  # they contain dates and the platform
    model.total_train_time = 0
    {"Word2Vec": model, "KeyedVectors": model.wv}[class_name].save("model")
    return Path("model").read_bytes()


# Word2Vec and FastText


@replay_calls
def get_defaults(method_name):
    """Return the `repr` of each parameter's default."""
    signature = inspect.signature(getattr(_import_models().Word2Vec, method_name))
    return {name: repr(parameter.default) for name, parameter in signature.parameters.items()}


@replay_calls
def build_vocabulary(sentences):
    model = _import_models().Word2Vec()
    model.build_vocab(sentences)
    counts = {word: model.wv.get_vecattr(word, "count") for word in model.wv.index_to_key}
    return model.corpus_count, model.corpus_total_words, model.wv.vectors.shape, counts


@replay_calls
def compute_cumulative_losses(sentences, options):
    models, losses = _import_models(), []

    class LossLogger(models.callbacks.CallbackAny2Vec):
        def on_epoch_end(self, model):
            losses.append(model.get_latest_training_loss())

    models.Word2Vec(sentences, callbacks=[LossLogger()], compute_loss=True, workers=1, **options)
    return losses


@replay_calls
def predict_output_word(words, input_matrix, output_matrix, context, options):
    model = _import_models().Word2Vec(**options)
    model.build_vocab_from_freq(dict.fromkeys(words, model.min_count))
    rows = [words.index(word) for word in model.wv.index_to_key]
    model.wv.vectors, model.syn1neg = np.array([input_matrix, output_matrix], np.float32)[:, rows]
    return model.predict_output_word(context)


@replay_calls
def read_gzipped_sentences(class_name, text, options):
    Path("text.gz").write_bytes(gzip.compress(text.encode()))
    return list(getattr(_import_models().word2vec, class_name)("text.gz", **options))


@replay_calls
def hash_ngrams(words, lengths, bucket_count):
    fasttext = _import_models().fasttext
    return [fasttext.ft_ngram_hashes(word, *lengths, bucket_count) for word in words]


# KenLM


def _mask_arpa_values(smoothing, content, queries):
    """The last digit of a logarithm depends on the CPU, so hash only the layout and the n-grams."""
    return smoothing, re.sub(r"-?\d+\.\d+", "0", re.sub(r"^#.*", "#", content)), queries


@replay_calls(normalize=_mask_arpa_values)
def score_with_kenlm(smoothing, content, queries):
    """Return the log10 probability of each word, for each (sentence, start, end) in `queries`.
    `smoothing` distinguishes files that differ only in their values."""
    import kenlm

    model = kenlm.Model(_write_input(content.encode()))
    return [[np.float32(score) for score, *_ in model.full_scores(*query)] for query in queries]
