"""Command-line flags, generated from the declarations of a method's options."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from wordkin.options import Option, list_options

OUTPUT_HELP = "The file to write: .wk (the whole model), or .bin, .vec, .txt, .parquet, .tsv."
OutputOption = Annotated[Path, typer.Option("--output", "-o", help=OUTPUT_HELP)]
Command = Callable[..., None]


def add_flags(cls: Any, *, exclude: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give `command(..., **options)` a flag for each option of `cls`, with the default of the
    Python keyword. A parameter of the command replaces the flag of the same name."""

    def decorate_command(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        skipped = {*exclude, *(parameter.name for parameter in own)}
        flags = [
            _build_flag(option)
            for option in list_options(cls)
            if option.is_public and option.flag_type is not None and option.name not in skipped
        ]
        return set_parameters(command, [*own, *flags])

    return decorate_command


def set_parameters(command: Command, parameters: list[inspect.Parameter]) -> Command:
    """Make Typer see `parameters` as the signature of `command`."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _build_flag(option: Option) -> inspect.Parameter:
    flag_type = option.type if option.flag_type is ... else option.flag_type
    default = option.signature_default
    names = [f"-{option.name}", f"--{option.name}"] if len(option.name) == 1 else []
    flag = typer.Option(*names, help=option.help, show_default=option.default_help or True)
    annotation: Any = Annotated[flag_type | None if default is None else flag_type, flag]
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
