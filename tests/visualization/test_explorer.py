import shutil

import numpy as np
import pytest
import scipy.sparse
from playwright.sync_api import sync_playwright

import wordkin
from wordkin import InputError, Vectors

# Records the text and position of each label in the latest canvas redraw.
CANVAS_SPY_SCRIPT = """
const prototype = CanvasRenderingContext2D.prototype, { scale, fillText } = prototype;
prototype.scale = function (...args) { window.drawnLabels = {}; scale.apply(this, args); };
prototype.fillText = function (text, x, y) {
  drawnLabels[text] = [x, y];
  fillText.call(this, text, x, y);
};
"""
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def open_page(browser, tmp_path):
    """Yield a function that opens an explorer page. Errors and requests fail the test."""
    page, events, path = browser.new_page(offline=True), [], tmp_path / "page.html"
    for event_name in ("pageerror", "console", "dialog"):
        page.on(event_name, lambda event: events.append(event))
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request))
    page.add_init_script(CANVAS_SPY_SCRIPT)

    def open_explorer(vectors, **options):
        wordkin.explore(vectors, path, **options)
        page.goto(path.as_uri())
        return page

    yield open_explorer
    page.close()
    assert events == []


def submit_form(page, **fields):
    for name, word in fields.items():
        page.fill(f"[name={name}]", word)
    page.keyboard.press("Enter")


def assert_ranking_displayed(page, form, expected_ranking):
    assert page.locator(f"#{form} bdi").all_text_contents() == [
        str(word) for word, _ in expected_ranking
    ]
    displayed_cosines = list(map(float, page.locator(f"#{form} li span").all_text_contents()))
    assert displayed_cosines == pytest.approx([cosine for _, cosine in expected_ranking], abs=1e-3)


def test_search_and_analogy_match_python_api(open_page, grouped_vectors):
    page = open_page(grouped_vectors)
    assert page.text_content("#summary") == "205 words, 20 dimensions"
    submit_form(page, word=" G1W3 ")
    assert_ranking_displayed(page, "search", grouped_vectors.nearest("g1w3"))
    page.click("#search li button")
    assert_ranking_displayed(
        page, "search", grouped_vectors.nearest(grouped_vectors.nearest("g1w3")[0][0])
    )
    submit_form(page, a="g0w0", b="g1w0", c="g0w1")
    assert_ranking_displayed(page, "analogy", grouped_vectors.analogy("g0w0", "g1w0", "g0w1", k=5))
    submit_form(page, word="<b>nothing")
    assert page.text_content("#search p") == "“<b>nothing” is not in this page's vocabulary."


def test_map_handles_zoom_pan_and_click(open_page, grouped_vectors):
    page = open_page(grouped_vectors)
    canvas_box = page.locator("canvas").bounding_box()
    left, top = canvas_box["x"], canvas_box["y"]
    initial_labels = page.evaluate("drawnLabels")
    x, y = initial_labels["g0w0"]
    page.mouse.move(left + x, top + y)
    page.mouse.wheel(0, -800)
    page.wait_for_function("() => Object.keys(drawnLabels).filter((w) => w < 'g1').length > 30")
    assert sum(word.startswith("g0") for word in initial_labels) < 30
    position_before_drag = page.evaluate("drawnLabels.g0w0")
    page.mouse.down()
    page.mouse.move(left + x + 20, top + y + 10)
    page.mouse.up()
    x, y = page.evaluate("drawnLabels.g0w0")
    assert (x, y) == pytest.approx(np.add(position_before_drag, [20, 10]), abs=1)
    page.mouse.click(left + x + 10, top + y - 4)
    assert_ranking_displayed(page, "search", grouped_vectors.nearest("g0w0"))


def test_markup_is_escaped(open_page, grouped_vectors, markup_words):
    page = open_page(grouped_vectors, title=markup_words[0])
    submit_form(page, word="$x$")
    assert_ranking_displayed(page, "search", grouped_vectors.nearest("$x$"))
    assert page.title() == page.text_content("h1") == markup_words[0]
    assert "$x$" in page.evaluate("drawnLabels")
    assert (page.evaluate("window.hacked"), page.locator("img").count()) == (None, 0)


def test_sparse_matrix_with_integer_keys_and_zero_row(open_page):
    vectors = Vectors([2**60 + 1, 0, 5], scipy.sparse.csr_array([[1, 2], [0, 0], [-1, 0]]))
    page = open_page(vectors, limit=2)
    assert page.text_content("#summary").startswith("The first 2 words")
    submit_form(page, word="0")
    assert_ranking_displayed(page, "search", [(2**60 + 1, 0)])
    assert open_page(vectors, limit=1).evaluate("Object.keys(drawnLabels)") == [str(2**60 + 1)]


def test_oversized_matrix_is_rejected(tmp_path):
    with pytest.raises(InputError, match="reduce limit to 3,000"):
        wordkin.explore(wordkin.one_hot(list(range(10_000))), tmp_path / "page.html")
    assert not list(tmp_path.iterdir())
