"""`wordkin.compat` versus gensim, on lists of strings and on PecanPy's random walks."""

import numpy as np
from processes import call_peer
from report import format_score_pairs, format_timings, print_header, print_row, score_with_gensim
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from timing import time_call

import wordkin.compat

# A planted-partition graph. Each node has edges into its own community, and to random nodes.
NODE_COUNT, COMMUNITY_COUNT = 10_000, 20
COMMUNITY_EDGES_PER_NODE, RANDOM_EDGES_PER_NODE = 3, 5


def train_both_libraries(arguments, path, options):
    """Train on the lines of `path` as token lists. Return (times, vector paths), wordkin first."""
    outputs = arguments.temp_directory / "wordkin.bin", arguments.temp_directory / "gensim.bin"
    sentences = list(wordkin.compat.LineSentence(path))
    wordkin.compat.Word2Vec(sentences[:100], **options)  # warm-up: loads the kernels
    seconds, model = time_call(lambda: wordkin.compat.Word2Vec(sentences, **options), run_count=1)
    model.wv.save_word2vec_format(outputs[0], binary=True)
    return (seconds, call_peer("time_training_on_lists", path, outputs[1], options)), outputs


def benchmark_lists(arguments):
    times, outputs = train_both_libraries(arguments, arguments.corpus, {"sg": 1, "workers": 2})
    scores = format_score_pairs(*(score_with_gensim(arguments, output) for output in outputs))
    print_header("Job", "wordkin s", "gensim s", "Speedup", "Analogies", "Similarity")
    print_row("Skip-gram from lists of strings", *format_timings(*times), *scores)


def benchmark_graph(arguments):
    rng, community_size = np.random.default_rng(0), NODE_COUNT // COMMUNITY_COUNT
    nodes = np.arange(NODE_COUNT)
    community_sources = np.repeat(nodes, COMMUNITY_EDGES_PER_NODE)
    random_sources = np.repeat(nodes, RANDOM_EDGES_PER_NODE)
    community_starts = community_sources // community_size * community_size
    targets = (
        community_starts + rng.integers(community_size, size=len(community_sources)),
        rng.integers(NODE_COUNT, size=len(random_sources)),
    )
    sources = community_sources, random_sources
    edges = np.column_stack([np.concatenate(sources), np.concatenate(targets)])
    edges_path = arguments.temp_directory / "edges"
    walks_path = arguments.temp_directory / "walks.txt"
    np.savetxt(edges_path, edges[edges[:, 0] != edges[:, 1]], "%d", "\t")
    options = call_peer("save_pecanpy_walks", edges_path, walks_path)
    times, outputs = train_both_libraries(arguments, walks_path, options)
    accuracies = []
    for vectors in map(wordkin.Vectors.load, outputs):
        matrix = vectors.matrix[vectors.rows_of(list(map(str, nodes)))]
        classifier = LogisticRegression(max_iter=1000)
        accuracies.append(cross_val_score(classifier, matrix, nodes // community_size).mean())
    print_header("Job", "wordkin s", "gensim s", "Speedup", "Accuracy")
    accuracy_cell = "{:.3f} / {:.3f}".format(*accuracies)
    print_row("Training on PecanPy's walks", *format_timings(*times), accuracy_cell)
