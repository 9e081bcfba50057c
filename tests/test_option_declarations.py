"""One declaration gives an option's validation, keyword, documentation and flag."""

import inspect
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from wordkin import InputError
from wordkin.cli.options import add_flags
from wordkin.options import ThreadOptions, accept_options, declare_option


@dataclass(frozen=True, kw_only=True)
class WalkOptions(ThreadOptions):
    length: int = declare_option(80, "Steps per walk.", limits=(1, 99), default_help="by degree")
    strategy: Literal["uniform", "biased"] = declare_option("uniform", "How to step.")
    is_directed: bool = declare_option(False, "Follow edge directions.")
    restart: float | None = declare_option(None, "Restart probability.", limits=(0, 1))
    internal: int = declare_option(0, "Not for users.", is_public=False)


@accept_options(WalkOptions)
def generate_walks(graph, **options):
    """Generate walks.

    Args:
        graph: The graph.
    """
    return WalkOptions.select_from(options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 100}, "length must be .* from 1 to 99, not 100"),
        ({"length": 2.5}, "length must be .* from 1 to 99, not 2.5"),
        ({"strategy": "lazy"}, "strategy must be 'uniform' or 'biased', not 'lazy'"),
        ({"is_directed": "no"}, "is_directed must be True or False, not 'no'"),
        ({"restart": 2}, "restart must be a number from 0 to 1, not 2"),
    ],
)
def test_value_is_validated_against_declaration(options, message):
    with pytest.raises(InputError, match=message):
        generate_walks(None, **options)


def test_keywords_derive_from_declarations():
    parameters = inspect.signature(generate_walks).parameters
    assert {name: each.default for name, each in parameters.items() if name != "graph"} == {
        "length": None, "strategy": "uniform", "is_directed": False, "restart": None,
        "threads": None,
    }  # fmt: skip
    assert "    length: Steps per walk. Default: by degree.\n" in generate_walks.__doc__
    assert generate_walks(graph=None, length=None) == WalkOptions(length=80)
    assert type(generate_walks(None, length=np.int64(7)).length) is int


@pytest.mark.parametrize("name", ["internal", "lenght"])
def test_undeclared_or_private_keyword_is_refused(name):
    with pytest.raises(TypeError, match=f"generate_walks.* unexpected keyword argument '{name}'"):
        generate_walks(None, **{name: 1})


def test_flags_derive_from_declarations():
    app, results = typer.Typer(rich_markup_mode=None), []

    @app.command()
    @add_flags(WalkOptions, exclude=["threads"])
    def run_walks(**options):
        results.append(WalkOptions.select_from(options))

    CliRunner().invoke(app, "--is-directed --strategy biased --restart 0.5")
    assert results == [WalkOptions(is_directed=True, strategy="biased", restart=0.5)]
    help_text = " ".join(CliRunner().invoke(app, "--help").output.split())
    assert "Steps per walk. [default: (by degree)]" in help_text
    assert "--threads" not in help_text
    assert "--internal" not in help_text
