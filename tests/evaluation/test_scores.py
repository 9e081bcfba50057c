import numpy as np
import peer_calls
import pytest

from wordkin import InputError, Vectors, evaluate_analogies, evaluate_similarity
from wordkin.evaluation import datasets, metrics


@pytest.fixture(scope="module")
def vectors():
    """Word "t3f1" is stem 3 plus form 1 plus noise. The first 40 have uppercase variants."""
    rng = np.random.default_rng(0)
    stems, forms = rng.standard_normal((30, 1, 12)), rng.standard_normal((4, 12))
    words = [f"t{stem}f{form}" for stem in range(30) for form in range(4)]
    matrix = (stems + forms).reshape(-1, 12)
    words, matrix = words + [word.upper() for word in words[:40]], np.r_[matrix, matrix[:40]]
    matrix += 0.45 * rng.standard_normal(matrix.shape)
    return Vectors(words, matrix)


@pytest.fixture
def questions(tmp_path):
    rng, lines = np.random.default_rng(1), []
    for form in (1, 2, 3):
        lines.append(f": form-{form}")
        for a, b in (rng.permutation(33)[:2] for _ in range(150)):
            line = f"T{a}F0 t{a}f{form} t{b}f0 T{b}F{form}"
            lines.append(line.lower() if a % 2 else line)
    (tmp_path / "questions.txt").write_text("\n".join(lines))
    return tmp_path / "questions.txt"


@pytest.mark.parametrize("case_sensitive", [False, True])
@pytest.mark.parametrize("restrict", [90, 1000])
def test_analogy_scores_match_gensim(vectors, questions, restrict, case_sensitive):
    score = evaluate_analogies(vectors, questions, restrict=restrict, case_sensitive=case_sensitive)
    options = {"restrict_vocab": restrict, "case_insensitive": not case_sensitive}
    accuracy, sections = peer_calls.count_correct_analogies(
        vectors.words, vectors.matrix, questions.read_text(), options
    )
    assert 0.2 < score.accuracy == accuracy < 0.95
    assert score.coverage == score.covered / 450 < 1
    assert {
        name: (section.correct, section.covered) for name, section in score.sections.items()
    } == sections


def test_3cosmul_matches_single_queries(vectors, questions):
    quadruples = [question.words for question in datasets.read_questions(questions, "utf-8")]
    covered = [words for words in quadruples if all(word in vectors for word in words)]
    correct = sum(vectors.analogy(a, b, c, method="mul")[0][0] == d for a, b, c, d in covered)
    score = evaluate_analogies(vectors, questions, method="mul", case_sensitive=True)
    assert (score.correct, score.covered) == (correct, len(covered))


def test_similarity_scores_match_gensim(vectors, tmp_path):
    rng = np.random.default_rng(2)
    with (tmp_path / "pairs.txt").open("w") as file:
        for a, b, f, g in rng.integers([33, 33, 4, 4], size=(300, 4)):
            print(f"T{a}F{f}", f"t{b}f{g}", 3 * (f == g) + rng.integers(5), sep="\t", file=file)
    pearson, spearman, unknown_percent = peer_calls.evaluate_word_pairs(
        vectors.words, vectors.matrix, (tmp_path / "pairs.txt").read_text(), {}
    )
    score = evaluate_similarity(vectors, tmp_path / "pairs.txt")
    assert (score.spearman, score.pearson) == pytest.approx((spearman[0], pearson[0]), abs=1e-4)
    assert score.coverage == pytest.approx(1 - unknown_percent / 100)
    assert score.interval[0] < score.spearman < score.interval[1]


def test_confidence_interval_has_95_percent_coverage():
    rng = np.random.default_rng(0)
    population_spearman = 6 / np.pi * np.arcsin(0.7 / 2)  # of a bivariate normal with r = 0.7
    hit_count = 0
    for x, y in rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], (2000, 60)).swapaxes(1, 2):
        spearman = metrics._compute_correlation(
            metrics._compute_ranks(x), metrics._compute_ranks(y)
        )
        low, high = metrics._compute_confidence_interval(spearman, 60)
        hit_count += low <= population_spearman <= high
    assert 0.935 < hit_count / 2000 < 0.97


def test_insufficient_coverage_returns_none(questions, tmp_path):
    vectors = Vectors([1, 2, 3], [[1, 0], [1, 1], [0, 1]])
    result = evaluate_analogies(vectors, questions)
    assert (result.accuracy, result.coverage, result.total) == (None, 0, 450)
    (tmp_path / "pairs.txt").write_text("1 2 5\n3 4 1\n")
    result = evaluate_similarity(vectors, tmp_path / "pairs.txt")
    assert (result.spearman, result.interval, result.covered, result.total) == (None, None, 1, 2)


@pytest.mark.parametrize(
    "text",
    [
        "# A comment\ncat\tdog\t7.5\r\n\r\nsun\tmoon\t3\r\n",
        "cat dog 7.5 8 7\nsun  moon 3 2 4",
        '\ufeffWord 1,Word 2,Human (mean),1,2\n"cat",dog,7.5,8,7\nsun, moon,3,2,4\n,,,,\n',
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\ncat\tdog\tN\t7.5\t4\nsun\tmoon\tN\t3\t5",
        ",word1,word2,similarity\n0,cat,dog,7.5\n1,sun,moon,3",
        "My pairs;;\n;;\nlinks;rechts;Wert\ncat;dog;7,5\nsun;moon;3",
        "score,pos,word1,word2\n7.5,n,cat,dog\n3,n,sun,moon",
    ],
)
def test_read_pairs_parses_format_variants(text, tmp_path):
    (tmp_path / "pairs").write_bytes(text.encode())
    pairs = datasets.read_pairs(tmp_path / "pairs", "utf-8")
    assert pairs == [("cat", "dog", 7.5), ("sun", "moon", 3)]


@pytest.mark.parametrize(
    "text",
    [
        ": family\r\nman woman king queen\r\n\r\n: places\r\nrome italy oslo norway",
        ": family,,,\nman,woman,king,queen\n: places,,,\nrome,italy,oslo,norway",
        "a,b,c,d,section\nman,woman,king,queen,family\nrome,italy,oslo,norway,places",
        "Section,D,C,B,A,note\nfamily,queen,king,woman,man,x\nplaces,norway,oslo,italy,rome",
        "id;Category;w1;w2;w3;w4\n1;family;man;woman;king;queen\n2;places;rome;italy;oslo;norway",
        "w1,w2,w3,target\n: family\nman,woman,king,queen\n: places\nrome,italy,oslo,norway",
    ],
)
def test_read_questions_parses_format_variants(text, tmp_path):
    (tmp_path / "questions").write_bytes(text.encode())
    assert datasets.read_questions(tmp_path / "questions", "utf-8") == [
        ("family", ["man", "woman", "king", "queen"]),
        ("places", ["rome", "italy", "oslo", "norway"]),
    ]


@pytest.mark.parametrize(
    ("read_dataset", "text", "message"),
    [
        (datasets.read_pairs, "", "is empty"),
        (datasets.read_pairs, "word1,word2,score", "no pairs"),
        (datasets.read_pairs, "a b NaN\nc d 1", "line 1 .*score 'NaN' is not a finite number"),
        (datasets.read_questions, "b,c,d,section\nf,g,h,i", "columns a, b, c and d"),
        (datasets.read_pairs, "a b 1\n\nc d high", "line 3 .*score 'high' is not a finite number"),
        (datasets.read_pairs, "a,b,1\nc,,2", "line 2 .*two words and a score"),
        (datasets.read_pairs, "w,x,y,z\na,b,1,2", "columns word1, word2 and score"),
        (datasets.read_pairs, "a,b,1\nc,d,2,5", "line 2 .*expected 3 fields, found 4"),
        (datasets.read_questions, "e f g h\ne f g h\ne f g", "line 3 .*four words"),
        (datasets.read_questions, "e f g h\nnew york b c d", "line 2 .*expected 4 fields, found 5"),
        (datasets.read_questions, "a b 1", "fewer than 4 fields"),
    ],
)
def test_invalid_dataset_error_reports_cause(read_dataset, text, message, tmp_path):
    (tmp_path / "test").write_text(text)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / "test", "utf-8")


def test_word_matching_uses_tokenizer_normalization(tmp_path):
    words = ["masse", "maße", "italya", "café"]
    vectors = Vectors(words, [[1, 0], [0, 1], [1, 2], [2, 1]])
    lines = "Maße İtalya 9\nmaße CAFE\u0301 4\nmasse maße 0\n"
    (tmp_path / "pairs.txt").write_text(lines, "utf-8")
    score = evaluate_similarity(vectors, tmp_path / "pairs.txt")
    assert (score.covered, score.spearman) == (3, pytest.approx(1))
