"""Markdown table output and vector quality scores."""

from processes import call_peer

import wordkin


def print_header(*column_names):
    print("\n| " + " | ".join(column_names) + " |\n|---|" + "--:|" * (len(column_names) - 1))


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def format_timings(wordkin_seconds, peer_seconds):
    """Return three cells: both times, and the speedup `peer_seconds / wordkin_seconds`."""
    return f"{wordkin_seconds:.2f}", f"{peer_seconds:.2f}", f"{peer_seconds / wordkin_seconds:.1f}"


def format_score_pairs(scores, baseline_scores):
    return [
        f"{score:.3f} / {baseline:.3f}"
        for score, baseline in zip(scores, baseline_scores, strict=True)
    ]


def compute_accuracy(section_counts):
    """Return the overall accuracy from each section's (correct, incorrect) counts."""
    correct_count = sum(counts[0] for counts in section_counts)
    return correct_count / max(sum(map(sum, section_counts)), 1)


def score_with_gensim(arguments, vectors_path):
    """Return the analogy accuracy, and Spearman's correlation on the first similarity data set.

    Comparisons with a peer use this evaluator for both libraries' vectors.
    """
    sections, [spearman] = call_peer(
        "score_vectors", vectors_path, arguments.analogies, arguments.similarity[:1]
    )
    return compute_accuracy(sections.values()), spearman


def score_with_wordkin(arguments, vectors):
    """Return the same metrics as `score_with_gensim`, for comparisons between wordkin models."""
    accuracy = wordkin.evaluate_analogies(vectors, arguments.analogies).accuracy
    return accuracy, wordkin.evaluate_similarity(vectors, arguments.similarity[0]).spearman


def get_score_names(arguments):
    return "Analogies", "Semantic", "Syntactic", *(path.stem for path in arguments.similarity)


def compute_score_cells(arguments, vectors_path):
    """Evaluate `vectors_path` with gensim, and return one cell per name in `get_score_names`."""
    sections, correlations = call_peer(
        "score_vectors", vectors_path, arguments.analogies, arguments.similarity
    )
    semantic = [counts for name, counts in sections.items() if not name.startswith("gram")]
    syntactic = [counts for name, counts in sections.items() if name.startswith("gram")]
    accuracies = map(compute_accuracy, (semantic + syntactic, semantic, syntactic))
    return [f"{score:.3f}" for score in (*accuracies, *correlations)]
