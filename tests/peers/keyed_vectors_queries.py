"""Operations that run unchanged on gensim's `KeyedVectors` and on wordkin's."""

import numpy as np

WORDS = [f"w{index}" for index in range(60)]
MATRIX = np.random.default_rng(0).normal(size=(60, 5)).astype(np.float32)
VECTOR = np.arange(5, dtype=np.float32) / 20

# The keys are hashed into the digests of the recorded fixtures.
QUERIES = {
    "rows": lambda wv: [wv["w3"], wv[["w9", "w1"]], wv[np.array(["w2"])], wv[7], wv.vectors],
    "keys": lambda wv: [wv.index_to_key, wv.key_to_index, len(wv), wv.vector_size],
    "in": lambda wv: ["w3" in wv, "x" in wv, 59 in wv, 60 in wv, wv.has_index_for("w1")],
    "get_vector": lambda wv: [
        wv.get_vector("w3"),
        wv.get_vector("w3", norm=True),
        wv.get_normed_vectors(),
    ],
    "get_index": lambda wv: [wv.get_index("w3"), wv.get_index("x", -7), wv.get_index(4)],
    "one word": lambda wv: wv.most_similar("w3"),
    "analogy": lambda wv: wv.most_similar(["w1", "w2"], ["w3"], topn=70),
    "only negative": lambda wv: wv.most_similar(negative="w3", topn=3),
    "weights": lambda wv: wv.most_similar([("w1", 0.3), "w2", VECTOR], [("w4", -2.0)]),
    "a vector": lambda wv: [
        wv.most_similar(VECTOR),
        wv.most_similar([wv["w3"]]),
        wv.similar_by_vector(VECTOR, 3, 20),
    ],
    "every cosine": lambda wv: [
        wv.most_similar("w3", topn=None),
        wv.most_similar("w3", topn=None, restrict_vocab=9),
    ],
    "part": lambda wv: [
        wv.most_similar("w3", restrict_vocab=9),
        wv.most_similar("w3", clip_start=20, clip_end=40),
    ],
    "none": lambda wv: wv.most_similar("w3", topn=0),
    "by word": lambda wv: [
        wv.similar_by_word("w3", 4),
        wv.similar_by_key("w3"),
        wv.most_similar(3),
    ],
    "cosmul": lambda wv: [
        wv.most_similar_cosmul(["w1", "w2"], ["w3"]),
        wv.most_similar_cosmul("w1", topn=None),
    ],
    "cosmul of many": lambda wv: wv.most_similar_cosmul(["w1", "w2", VECTOR], ["w3", "w4"], topn=5),
    "similarity": lambda wv: [wv.similarity("w1", "w2"), wv.distance("w1", "w2")],
    "n_similarity": lambda wv: wv.n_similarity(["w1", "w2", "x"], ["w3"]),
    "doesnt_match": lambda wv: [
        wv.doesnt_match([*WORDS[start : start + 4], "x"]) for start in range(20)
    ],
}


def raises_key_error(query, key):
    try:
        query(key)
    except KeyError:
        return True
    return False


def query_unknown_key(wv):
    return [raises_key_error(query, "x") for query in (wv.__getitem__, wv.most_similar)]


def add_vectors_after_query(wv, replace):
    wv.most_similar("w1")
    wv.add_vectors(["w2", "new"], [MATRIX[1], 2 * MATRIX[1] + 0.1], replace=replace)
    wv["newer"] = -MATRIX[1]
