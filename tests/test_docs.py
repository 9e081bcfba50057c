import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import wordkin
from wordkin.cli.app import create_app

ROOT = Path(__file__).parent.parent
CORPUS = "the man is king and the woman is queen\n" * 20
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.name}-{index}": code
    for page in PAGES
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.parametrize("name", [name for name in EXAMPLES if "cluster=" in EXAMPLES[name]])
@pytest.mark.cluster
def test_cluster_example_runs(name, tmp_path, loopback_only):
    (tmp_path / "corpus.txt").write_text(CORPUS)
    subprocess.run([sys.executable, "-c", EXAMPLES[name]], cwd=tmp_path, check=True)


@pytest.mark.parametrize("name", [name for name in EXAMPLES if "cluster=" not in EXAMPLES[name]])
def test_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus.txt").write_text(CORPUS)
    for library in re.findall(r"^import (torch|spacy)", EXAMPLES[name], re.M):
        pytest.importorskip(library)
    exec(EXAMPLES[name], {})


def test_reference_lists_all_commands_and_public_names():
    commands = typer.main.get_command(create_app()).commands
    names = [*(f"ngram {name}" for name in commands["ngram"].commands), *commands, *wordkin.__all__]
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in names if not re.search(f"`{name}[` ]", page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings
            ]
