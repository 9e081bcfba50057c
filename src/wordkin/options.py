"""Declaration of a method's options.

An option is a dataclass field made by `declare_option`. Its validation, its Python keyword with
the docstring, its command-line flag (`cli.options`) and its stored form (`io.schema`) all derive
from that field.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from types import NoneType, UnionType
from typing import Any, Concatenate, Literal, Self, Union, cast, get_args, get_origin

from wordkin.errors import validate_choice, validate_integer, validate_number

_DOCSTRING_WIDTH = 88  # help() adds an indent, and the result must fit in 100 columns


@dataclass(frozen=True, kw_only=True)
class Option:
    """One declaration. `declare_option` describes the attributes."""

    name: str
    type: Any
    default: Any
    help: str
    limits: tuple[float, float] | None = None
    default_help: str | None = None
    is_public: bool = True
    key: str | None = None
    default_if_absent: Any = ...
    flag_type: Any = ...

    @property
    def signature_default(self) -> Any:
        return None if self.default_help else self.default

    @property
    def types(self) -> tuple[Any, ...]:
        """The members of `type` if it is a union, or else `type` alone."""
        return get_args(self.type) if get_origin(self.type) in (Union, UnionType) else (self.type,)

    def validate_value(self, value: object) -> None:
        """Check `value` against the choices in `type`, or against `limits`."""
        types = self.types
        if value is None and NoneType in types:
            return
        choices = [each for hint in types if get_origin(hint) is Literal for each in get_args(hint)]
        if self.limits is None:
            if all(hint in (bool, NoneType) or get_origin(hint) is Literal for hint in types):
                validate_choice(self.name, value, choices or (True, False))
        elif not (isinstance(value, str) and value in choices):
            low, high = self.limits
            if float in types:
                validate_number(self.name, value, low, high)
            else:
                validate_integer(self.name, value, int(low), high)


def declare_option(default: Any, help: str, **attributes: Any) -> Any:
    """Return the dataclass field of an option.

    Args:
        default: The value if the caller gives none, or None.
        help: One or two sentences for the docstring and for `--help`.
        limits: The inclusive range of a number. Choices come from a `Literal` annotation.
        default_help: Describes a default that depends on the data or on other options. The
            signature then shows None, and the method replaces `default` as it sees fit.
        is_public: False for a setting that has neither a keyword nor a flag.
        key: Its key in a file, if that differs from the field name.
        default_if_absent: Its value in files from before it existed. Every new setting needs one.
        flag_type: The type of its flag, if that differs from the annotation; None for no flag.
    """
    return field(default=default, metadata={"help": help, **attributes})


class Options:
    """Base of the frozen dataclasses of options. Instances are validated on construction."""

    @classmethod
    def select_from(cls, values: Mapping[str, Any]) -> Self:
        """Build an instance from those `values` that are options of this class and not None."""
        return cls(**select_given(cls, values))

    def validate_combination(self) -> None:
        """Override this for what a single declaration cannot express."""

    def __post_init__(self) -> None:
        for option in list_options(type(self)):
            option.validate_value(getattr(self, option.name))
        self.validate_combination()
        for name, value in vars(self).items():  # NumPy scalars cannot be saved as JSON
            if type(value).__module__ == "numpy" and value.ndim == 0:
                object.__setattr__(self, name, value.item())


def list_options(cls: type[Options]) -> tuple[Option, ...]:
    """Return the declarations of `cls`: its own first, then those of its bases."""
    return _collect_options(cast("Any", cls))


@functools.cache
def _collect_options(cls: Any) -> tuple[Option, ...]:
    by_name = {each.name: each for each in fields(cls)}
    # Every option has a default, and so is an attribute of the class that declares it.
    names = dict.fromkeys(name for base in cls.__mro__ for name in vars(base) if name in by_name)
    return tuple(
        Option(name=each.name, type=each.type, default=each.default, **each.metadata)
        for each in map(by_name.__getitem__, names)
    )


def select_given(cls: type[Options], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return those `values` that are options of `cls` and not None."""
    names = (option.name for option in list_options(cls))
    return {name: values[name] for name in names if values.get(name) is not None}


def accept_options[**Keywords, Data, Result](
    cls: Callable[Keywords, Options],
) -> Callable[
    [Callable[Concatenate[Data, ...], Result]], Callable[Concatenate[Data, Keywords], Result]
]:
    """Give `function(data, **options)` the options of `cls` as documented keywords.
    It receives only those that the caller passed. Its docstring must end in an Args section."""
    return functools.partial(_add_keywords, cls)


def accept_method_options[**Keywords, Instance, Data, Result](
    cls: Callable[Keywords, Options],
) -> Callable[
    [Callable[Concatenate[Instance, Data, ...], Result]],
    Callable[Concatenate[Instance, Data, Keywords], Result],
]:
    """As `accept_options`, for `method(self, data, **options)`."""
    return functools.partial(_add_keywords, cls)


def _add_keywords(cls: Any, function: Callable[..., Any]) -> Any:
    options = [option for option in list_options(cls) if option.is_public]
    signature = inspect.signature(function)
    parameters = [*signature.parameters.values()][:-1]
    parameters += [
        inspect.Parameter(
            option.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=option.signature_default,
            annotation=option.type | None if option.default_help else option.type,
        )
        for option in options
    ]
    names = {parameter.name for parameter in parameters}

    @functools.wraps(function)
    def call_function(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - names:
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}")
        return function(*arguments, **keywords)

    cast("Any", call_function).__signature__ = signature.replace(parameters=parameters)
    entries = map(_format_docstring_entry, options)
    call_function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), *entries])
    return call_function


def _format_docstring_entry(option: Option) -> str:
    default = f" Default: {option.default_help}." if option.default_help else ""
    text = f"{option.name}: {option.help}{default}"
    return textwrap.fill(text, _DOCSTRING_WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8)


@dataclass(frozen=True, kw_only=True)
class ThreadOptions(Options):
    threads: int | None = declare_option(
        None, "The number of threads; on a cluster, per worker.", default_help="all usable cores"
    )
