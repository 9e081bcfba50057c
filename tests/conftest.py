import secrets
from pathlib import Path

import numpy as np
import psutil
import pytest

from wordkin import Corpus


@pytest.fixture(scope="session")
def loopback_only():
    """Skip unless loopback is the only interface: Ray probes the network at startup."""
    pytest.importorskip("ray", reason="Ray is not installed; it has no build for Python 3.15")
    if [name for name, interface in psutil.net_if_stats().items() if interface.isup] != ["lo"]:
        pytest.skip("requires a network namespace with only loopback; run make test-cluster")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # else Ray saves a token in ~/.ray
        yield


@pytest.fixture(scope="session")
def two_nodes(loopback_only):
    """A Ray cluster of two nodes, each with its own scheduler and object store."""
    import ray.cluster_utils

    node_options = {"num_cpus": 4, "object_store_memory": 200 << 20}
    cluster = ray.cluster_utils.Cluster(
        True, head_node_args=node_options | {"include_dashboard": False}
    )
    cluster.add_node(**node_options)
    yield cluster
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture(scope="session")
def data():
    return Path(__file__).parent / "data"


@pytest.fixture(scope="session")
def clustered_lines():
    """Each line draws its words from one of 8 clusters; "c3w7" is word 7 of cluster 3."""
    generator = np.random.default_rng(0)
    return [
        " ".join(f"c{cluster}w{word}" for word in generator.integers(12, size=15))
        for cluster in generator.integers(8, size=6000)
    ]


@pytest.fixture(scope="session")
def clustered(clustered_lines):
    return Corpus.from_texts(clustered_lines)


@pytest.fixture(scope="session")
def cluster_purity():
    """A function that returns the fraction of the words' 11 nearest neighbours in their cluster."""
    return lambda vectors: np.mean(
        [
            neighbour[:2] == word[:2]
            for word in vectors
            for neighbour, _ in vectors.nearest(word, k=11)
        ]
    )


@pytest.fixture(params=["skipgram", "cbow"])
def architecture(request):
    return request.param


@pytest.fixture(params=["negative", "hierarchical", "both", "softmax"])
def loss(request):
    return request.param


@pytest.fixture(scope="session")
def list_paths():
    """Return each word's (inner node, sign) pairs, by traversing the tree in plain Python."""

    def traverse_tree(tree):
        word_count = (len(tree) + 1) // 2
        paths = [[] for _ in range(word_count)]
        for word, path in enumerate(paths):
            branch = tree[word]
            while branch != -1:
                path.append((branch // 2, -1 if branch % 2 else 1))
                branch = tree[word_count + branch // 2]
        return paths

    return traverse_tree
