"""Output path validation and model file locking for the training commands."""

from collections.abc import Sequence
from pathlib import Path

from typer import Context

from wordkin.errors import InputError
from wordkin.io.files import PathLike
from wordkin.io.output import lock_file, require_outputs, require_regular_output
from wordkin.vectors.formats import list_output_files, resolve_output_format


def require_update_outputs(
    model: Path, output: Path, checkpoint: Path | None, inputs: Sequence[PathLike | None]
) -> None:
    """Validate the outputs of an update. Only a native-format `output` may overwrite `model`."""
    require_training_outputs(output, checkpoint, inputs)
    export_files = [] if resolve_output_format(output) == "native" else list_output_files(output)
    require_outputs([*export_files, *filter(None, [checkpoint])], [model])


def require_training_outputs(
    output: Path, checkpoint: Path | None, inputs: Sequence[PathLike | None]
) -> None:
    if checkpoint is not None:
        require_regular_output(checkpoint, "a checkpoint")
        if checkpoint.resolve() == output.resolve():
            raise InputError(f"{output} is both --output and --checkpoint; use different paths.")
    require_outputs([*list_output_files(output), *filter(None, [checkpoint])], inputs)


def lock_model(context: Context, model: Path, output: Path) -> None:
    """If `output` overwrites `model`, hold an exclusive lock on it until `context` closes."""
    if model.is_file() and output.exists() and output.samefile(model):
        context.with_resource(lock_file(model))
