"""The `wordkin` entry point.

To minimize the startup time of help and queries, only the invoked command's module is imported,
and commands import Numba-dependent modules lazily.
"""

import gc
import io
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import wordkin
from wordkin.cli.output import print_status
from wordkin.errors import InputError, UnknownWordError
from wordkin.limits import limit_malloc_arenas

# Importing Numba allocates many objects and little garbage, so collections would be wasted.
_GC_THRESHOLD = 100_000

_COMMAND_MODULES = {  # command name -> module name, in the order of --help
    "demo": "demo",
    **dict.fromkeys(["train", "update"], "train"),
    **dict.fromkeys(["svd", "counts", "fold-in", "search"], "counts"),
    "vocab": "corpus",
    "phrases": "phrases",
    **dict.fromkeys(["nearest", "nearest-many", "similarity", "analogy"], "queries"),
    **dict.fromkeys(["odd-one-out", "mean-vector", "word-classes", "predict"], "queries"),
    **dict.fromkeys(["plot", "explore"], "visualization"),
    **dict.fromkeys(["convert", "info"], "conversion"),
    "evaluate": "evaluate",
    "ngram": "ngram",
}


def create_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """Build the app with only the command `arguments[0]`, or with all if that is no command."""
    app = typer.Typer(
        help="Train and query embeddings of words or other items. Start with: wordkin demo",
        callback=_declare_global_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in _COMMAND_MODULES.keys() & arguments[:1] or _COMMAND_MODULES:
        module = import_module(f"wordkin.cli.{_COMMAND_MODULES[name]}")
        if name == "ngram":
            app.add_typer(module.app, name=name)
        else:
            command_class = module.MultiValueCommand if name == "evaluate" else None
            app.command(cls=command_class)(getattr(module, name.replace("-", "_")))
    return app


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print("wordkin", wordkin.__version__)
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(_GC_THRESHOLD)
    limit_malloc_arenas()
    # SystemExit unwinds the stack, so context managers remove their temporary files.
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="once", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: print_status(f"wordkin: {message}")
            create_app(sys.argv[1:])(prog_name="wordkin")
    except (InputError, UnknownWordError, OSError, MemoryError, ModuleNotFoundError) as error:
        print_status(f"wordkin: {str(error) or 'Out of memory.'}")
        sys.exit(2)
    finally:
        if "triton" not in sys.modules:  # Triton would report frozen objects as leaks
            gc.freeze()  # skips cycle detection over Numba's objects at interpreter exit
