"""What makes a function a verb: one signature and docstring, for Python and the command line."""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, get_args

import docstring_parser

from ..errors import noting_once, user_errors
from ..output.command import running_command
from .flags import command_of

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

P = ParamSpec("P")
R = TypeVar("R")
Value = TypeVar("Value", bound="DataclassInstance")

# For each group of options, the default and the description of each of its own.
_GROUPS: dict[object, dict[str, tuple[object, str]]] = {}


def fills(value: "type[DataclassInstance]") -> Callable[[R], R]:
    """Mark a TypedDict as keywords that fill `value`'s fields, which give their defaults."""

    def register(options: R) -> R:
        defaults = {field.name: field.default for field in fields(value)}
        _GROUPS[options] = {n: (defaults[n], text) for n, text in described(options).items()}
        return options

    return register


def take(value: type[Value], options: Mapping[str, Any], **others: Any) -> Value:
    """Those of a verb's options that travel together as `value`."""
    own = {field.name: options[field.name] for field in fields(value) if field.name in options}
    return value(**own, **others)


def described(documented: object) -> dict[str, str]:
    """What a docstring says of each argument."""
    parsed = docstring_parser.parse(
        documented.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE
    )
    return {entry.arg_name: " ".join(str(entry.description).split()) for entry in parsed.params}


def verb(function: Callable[P, R]) -> Callable[P, R]:
    """Spell out `**options` in the signature and the docstring, and tell each note only once."""
    written = inspect.signature(function)
    own = [p for p in written.parameters.values() if p.kind is not p.VAR_KEYWORD]
    shared = dict(_shared_parameters(written))
    signature = written.replace(parameters=[*own, *shared])

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        given = signature.bind(*arguments, **keywords)  # a misspelt option is a TypeError
        token = running_command.set(command_of(function.__name__, given))
        try:
            with user_errors(), noting_once():
                return function(*arguments, **keywords)
        finally:
            running_command.reset(token)

    entries = (f"{p.name}: {text}" for p, text in shared.items())
    lines = (
        textwrap.fill(e, 96, initial_indent=" " * 4, subsequent_indent=" " * 8) for e in entries
    )
    call.__doc__ = "\n".join([inspect.getdoc(function) or "", *lines])
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _shared_parameters(signature: inspect.Signature) -> Iterator[tuple[inspect.Parameter, str]]:
    if "options" not in signature.parameters:
        return
    (group,) = get_args(signature.parameters["options"].annotation)
    hints = group.__annotations__
    # A TypedDict does not tell its bases before Python 3.12, so they are found by their keys.
    parts = [part for base, part in _GROUPS.items() if base.__annotations__.keys() <= hints.keys()]
    for name, (default, text) in (item for part in reversed(parts) for item in part.items()):
        kind = inspect.Parameter.KEYWORD_ONLY
        yield inspect.Parameter(name, kind, default=default, annotation=hints[name]), text
