"""Run one job with a peer library, in its own process: `peer.py JOB SOURCE OUTPUT OPTIONS`.

JOB is a key of `JOBS`, and OPTIONS is a JSON object. Each `prepare_` function imports its
dependencies and returns the function to time. That function returns None, or a number to compare
with the result of the same job in `wordkin_jobs.py`.
"""

import csv
import json
import math
import sys
import time
from functools import partial


def read_token_lists(path):
    with open(path, encoding="utf-8") as lines:
        yield from map(str.split, lines)


def prepare_vocabulary_scan(source, output, options):
    from gensim.models import Word2Vec

    def run_job():
        model = Word2Vec()
        model.scan_vocab(corpus_file=source)
        return sum(count >= options["min-count"] for count in model.raw_vocab.values())

    return run_job


def _make_trainer(options):
    from gensim.models import FastText, Word2Vec

    is_hierarchical = options["loss"] == "hierarchical"
    return partial(
        FastText if "subwords" in options else Word2Vec,
        sg=options["architecture"] == "skipgram",
        hs=is_hierarchical,
        negative=0 if is_hierarchical else options["negative"],
        ns_exponent=options["noise-power"],
        vector_size=options["dim"],
        window=options["window"],
        min_count=options["min-count"],
        sample=options["sample"],
        alpha=options["learning-rate"],
        epochs=options["epochs"],
        workers=options["threads"],
    )


def prepare_training(source, output, options):
    train_model = _make_trainer(options)

    def run_job():
        model = train_model(corpus_file=source)
        model.wv.save_word2vec_format(output, binary=True)
        if "model-stem" in options:
            model.save(f"{options['model-stem']}.gensim")

    return run_job


def prepare_training_on_lists(source, output, options):
    train_model = _make_trainer(options)
    id_lists = [list(map(int, tokens)) for tokens in read_token_lists(source)]
    return lambda: train_model(sentences=id_lists).wv.save_word2vec_format(output, binary=True)


def prepare_update(source, output, options):
    from gensim.models import Word2Vec

    def run_job():
        model = Word2Vec.load(f"{options['model-stem']}.gensim")
        model.build_vocab(corpus_file=source, update=True)
        model.train(corpus_file=source, total_words=model.corpus_total_words, epochs=model.epochs)
        model.wv.save_word2vec_format(output, binary=True)

    return run_job


def prepare_phrases(source, output, options):
    from gensim.models import Phrases

    def run_job():
        documents = read_token_lists(source)
        model = Phrases(documents, min_count=5, threshold=0.5, scoring="npmi").freeze()
        with open(output, "w", encoding="utf-8") as file:
            file.writelines(" ".join(model[tokens]) + "\n" for tokens in read_token_lists(source))
        return len(model.phrasegrams)

    return run_job


def prepare_svd(source, output, options):
    """Prepare window counts, PPMI and SVD in NumPy and SciPy; no library has the whole pipeline."""
    from collections import Counter
    from itertools import chain

    import numpy as np
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import svds

    def run_job():
        word_counts = Counter(chain.from_iterable(read_token_lists(source)))
        vocabulary = [word for word, count in word_counts.items() if count >= options["min-count"]]
        word_ids = {word: index for index, word in enumerate(vocabulary)}
        documents = [
            [word_ids[word] for word in tokens if word in word_ids]
            for tokens in read_token_lists(source)
        ]
        ids = np.fromiter(chain.from_iterable(documents), np.int32)
        document_ids = np.repeat(np.arange(len(documents)), list(map(len, documents)))
        shape = len(vocabulary), len(vocabulary)
        counts = csr_array(shape, dtype=np.float32)
        for distance in range(1, options["window"] + 1):
            positions = np.flatnonzero(document_ids[distance:] == document_ids[:-distance])
            weights = np.full(len(positions), 1 / distance, "f")
            counts += csr_array((weights, (ids[positions], ids[positions + distance])), shape)
        matrix = (counts + counts.T).tocoo()
        sums = matrix.sum(axis=1, dtype=np.float64)
        expected = sums[matrix.row] * (sums**0.75 / np.sum(sums**0.75))[matrix.col]
        matrix.data = np.maximum(np.log(matrix.data / expected), 0).astype(np.float32)
        matrix.eliminate_zeros()
        left_vectors, singular_values, _ = svds(matrix.tocsr(), options["dim"])
        np.save(output, left_vectors * singular_values**0.2)
        return singular_values.min()

    return run_job


def prepare_lsa(source, output, options):
    import numpy as np
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    def run_job():
        with open(source, encoding="utf-8") as lines:
            matrix = TfidfVectorizer(analyzer=str.split).fit_transform(lines)
        model = TruncatedSVD(options["dim"], random_state=0).fit(matrix)
        np.save(output, model.components_)
        return model.singular_values_[-1]

    return run_job


def prepare_perplexity(source, output, options):
    import kenlm

    def run_job():
        model = kenlm.Model(options["arpa-path"])
        with open(source, encoding="utf-8") as file:
            lines = file.readlines()
        token_count = sum(line.count(" ") + 2 for line in lines)  # including </s>
        return 10 ** (-math.fsum(map(model.score, lines)) / token_count)

    return run_job


def prepare_query(run_query, source, output, options):
    from gensim.models import KeyedVectors

    def run_job():
        vectors = KeyedVectors.load_word2vec_format(options["vectors-path"], binary=True)
        return run_query(vectors, output, options)

    return run_job


def convert_vectors(vectors, output, options):
    vectors.save_word2vec_format(output)


def find_nearest_word(vectors, output, options):
    return vectors.most_similar(options["word"])[0][1]


def find_all_neighbours(vectors, output, options):
    rows = [
        (word, *neighbour)
        for word in vectors.index_to_key
        for neighbour in vectors.most_similar(word)
    ]
    with open(output, "w", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return math.fsum(row[2] for row in rows) / len(rows)


def evaluate_analogies(vectors, output, options):
    return vectors.evaluate_word_analogies(options["analogies"], restrict_vocab=30_000)[0]


def prepare_clustering(source, output, options):
    from sklearn.cluster import KMeans

    def cluster_words(vectors, output, options):
        unit_vectors = vectors.get_normed_vectors()
        return KMeans(100, random_state=0).fit(unit_vectors).inertia_ / len(unit_vectors)

    return prepare_query(cluster_words, source, output, options)


def print_timing(run_job):
    """Call `run_job`, and print [seconds, result] as JSON."""
    start_time = time.perf_counter()
    result = run_job()
    print(json.dumps([time.perf_counter() - start_time, None if result is None else float(result)]))


JOBS = {
    "vocab": prepare_vocabulary_scan,
    "train": prepare_training,
    "train_on_lists": prepare_training_on_lists,
    "update": prepare_update,
    "phrases": prepare_phrases,
    "svd": prepare_svd,
    "lsa": prepare_lsa,
    "perplexity": prepare_perplexity,
    "convert": partial(prepare_query, convert_vectors),
    "nearest": partial(prepare_query, find_nearest_word),
    "neighbours": partial(prepare_query, find_all_neighbours),
    "evaluate": partial(prepare_query, evaluate_analogies),
    "classes": prepare_clustering,
}

if __name__ == "__main__":
    print_timing(JOBS[sys.argv[1]](*sys.argv[2:4], json.loads(sys.argv[4])))
