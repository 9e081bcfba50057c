"""Validation of the gensim arguments and attributes that wordkin does not support."""

from collections.abc import Collection
from typing import Any

from wordkin.errors import InputError


def require_defaults(arguments: dict[str, Any], **defaults: Any) -> None:
    """Raise unless every item of `arguments` has the same name and value in `defaults`."""
    for name, value in arguments.items():
        if name not in defaults:
            raise TypeError(
                f"Unexpected keyword argument {name!r}; wordkin.compat uses gensim 4's names."
            )
        if value != defaults[name]:
            raise InputError(
                f"{name}={value!r} is not supported; use the default, {defaults[name]!r}."
            )


def reject_unsupported_attribute(name: str, unsupported: Collection[str]) -> None:
    """Raise if `name` is in `unsupported`, so that assigning it is not silently ignored."""
    if name in unsupported:
        raise InputError(f"Assigning gensim's attribute {name!r} is not supported.")


def parse_mmap_mode(mmap: str | None) -> bool:
    """Return whether to memory-map a file. Mode "c" (copy-on-write) is implemented as a copy."""
    if mmap not in (None, "r", "c"):
        raise InputError(f"mmap={mmap!r} is not supported; use 'r', 'c' or None.")
    return mmap == "r"
