"""The checkpoint file of a run. It is refused by any run with other data or options."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from wordkin.arrays import Floats
from wordkin.errors import InputError, validate_integer
from wordkin.io import container
from wordkin.io.files import PathLike
from wordkin.io.output import require_regular_output
from wordkin.io.schema import TRAINER_STATE, Field, Record, StoredFile, build_options_record
from wordkin.io.validation import report_invalid, require_valid
from wordkin.sgd.options import SgdSettings
from wordkin.sgd.state import TrainerState

_KIND = "checkpoint"
# These names are stored, and are also hashed into the digests.
TRAINING_DATA, HELD_OUT_DATA = "corpus", "held-out text"


class RunIdentity(NamedTuple):
    """What determines a run besides its settings."""

    options: Mapping[str, Any]
    """JSON values. One that a file lacks is taken to match."""
    arrays: Mapping[str, Iterable[NDArray[Any]]]
    """By a name that completes "a run with another ..."."""


class CheckpointFile:
    def __init__(self, path: PathLike, settings: SgdSettings, identity: RunIdentity) -> None:
        require_regular_output(path, "a checkpoint")
        self._path, self._settings = path, settings
        self._has_held_out = bool(identity.arrays[HELD_OUT_DATA])
        record = build_options_record(type(settings))
        options = record.encode_attributes(settings) | dict(identity.options)
        self._options = json.loads(json.dumps(options))
        defaults = {key: field.default for key, field in record.items()} | dict(identity.options)
        self._record = Record((key, Field(Any, default)) for key, default in defaults.items())
        self._digests = {
            name: container.compute_checksum(
                name, {str(index): array for index, array in enumerate(arrays)}
            ).hex()
            for name, arrays in identity.arrays.items()
        }

    def save_state(self, state: TrainerState, matrices: list[Floats]) -> None:
        metadata = {
            "options": self._options,
            "inputs": self._digests,
            "state": TRAINER_STATE.encode_attributes(state),
        }
        arrays = {f"matrix{index}": matrix for index, matrix in enumerate(matrices)}
        container.write_container(self._path, StoredFile(_KIND, [], metadata, arrays))

    def load_state(self, row_counts: Sequence[int]) -> tuple[TrainerState, list[Floats]] | None:
        """Return the saved state and matrices, if any. `row_counts` are the matrices' lengths."""
        # An empty file, as made to reserve a name, holds nothing to lose.
        if not os.path.exists(self._path) or os.path.getsize(self._path) == 0:
            return None
        stored = container.read_container(self._path, _KIND)
        with report_invalid(self._path):
            difference = next(self._find_differences(stored), None)
            if difference is None:
                return self._decode_state(stored), self._decode_matrices(stored, row_counts)
        raise InputError(
            f"{self._path} is the checkpoint of a run with {difference}; repeat that run, "
            "or give another checkpoint path."
        )

    def _find_differences(self, stored: StoredFile) -> Iterator[str]:
        digests = stored.get_value("inputs")
        for name, digest in self._digests.items():
            if digests[name] != digest:
                yield f"another {name}"
        options = self._record.decode_attributes(stored.get_value("options"))
        for key, value in json.loads(json.dumps(options)).items():  # a default may be a tuple
            if value != self._options[key]:
                yield f"{key} {value}, not {self._options[key]}"

    def _decode_state(self, stored: StoredFile) -> TrainerState:
        state = TrainerState(**TRAINER_STATE.decode_attributes(stored.get_value("state")))
        epoch_count = len(state.history)
        validate_integer("entropy", state.base_seed, 0)
        validate_integer("spans", state.chunk_count, 1)
        validate_integer("spans_done", state.completed_chunk_count, 0, state.chunk_count)
        validate_integer("examples", state.epoch_example_count, 0, 2**63)
        validate_integer("The length of history", epoch_count, 0, self._settings.epochs)
        expected = epoch_count if self._has_held_out else 0
        validate_integer(
            "The length of held_out_history", len(state.held_out_history), expected, expected
        )
        return state

    def _decode_matrices(self, stored: StoredFile, row_counts: Sequence[int]) -> list[Floats]:
        dim = self._settings.dim
        matrices = [
            stored.get_array(f"matrix{index}", row_count, None)
            for index, row_count in enumerate(row_counts)
        ]
        is_valid = all(matrix.shape[1] >= dim for matrix in matrices)
        require_valid(is_valid, f"a matrix has fewer than dim={dim} columns")
        return matrices
