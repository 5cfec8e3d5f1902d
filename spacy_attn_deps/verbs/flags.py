"""How a verb's parameters are written on the command line."""

import os
import re
from dataclasses import dataclass
from inspect import BoundArguments, Parameter
from typing import Annotated, get_args, get_origin

from ..corpus.named import is_name
from ..output.command import CommandLine

# These change no result, and a scheduler's address is private.
_NOT_RECORDED = ("progress", "log", "write", "overwrite", "workers", "scheduler", "wait")
_WRITTEN = ("output", "weights")


@dataclass(frozen=True)
class Flag:
    """How the command line takes a parameter, where the parameter's type does not say.

    kind: the type of its value there. option: it is `--name`, though Python takes it first.
    several: it takes one value or more. repeated: each of those has its own `--name`.
    file: a string that is no named data is a file's name.
    """

    kind: type | None = None
    least: int | None = None
    most: int | None = None
    option: bool = False
    several: bool = False
    repeated: bool = False
    required: bool = False
    file: bool = False
    python_only: bool = False


def flag_of(parameter: Parameter) -> Flag:
    is_marked = get_origin(parameter.annotation) is Annotated
    return get_args(parameter.annotation)[-1] if is_marked else Flag()


def option_name(parameter: Parameter) -> str | None:
    """A parameter's `--name`, or None if the command takes it by position."""
    if parameter.kind is not Parameter.KEYWORD_ONLY and not flag_of(parameter).option:
        return None
    return f"--{parameter.name.replace('_', '-')}"


def command_of(verb: str, given: BoundArguments) -> CommandLine | None:
    """The command that repeats a call, or None if it takes something that only Python can give."""
    words = ["attn-deps", verb]
    for name, parameter in given.signature.parameters.items():
        value = given.arguments.get(name, parameter.default)
        flag, option = flag_of(parameter), option_name(parameter)
        values = (
            list(value) if flag.several and isinstance(value, list | tuple | range) else [value]
        )
        if name in _NOT_RECORDED or (value is None and name != "output"):
            continue
        if value is None:  # the result may yet be saved, and is then repeated in its own folder
            words += ["--output", "."]
        elif flag.python_only or not all(
            isinstance(v, str | int | float | os.PathLike) for v in values
        ):
            if value is not parameter.default:
                return None
        elif isinstance(value, bool) and option:
            words += [option if value else f"--no-{option[2:]}"] * (value != parameter.default)
        elif value != parameter.default:
            for item in values:
                words += [*filter(None, [option]), _word(item, parameter)]
    return CommandLine.of(words)


def _word(value: object, parameter: Parameter) -> str:
    """A value as it is typed. A path becomes absolute, so that a file can make it relative."""
    if not isinstance(value, str | os.PathLike):
        return str(value)
    takes_paths = re.search("Path|Place", repr(parameter.annotation)) and not is_name(value)
    is_path = parameter.name in _WRITTEN or (takes_paths and os.path.exists(value))
    return os.path.abspath(value) if is_path else os.fspath(value)
