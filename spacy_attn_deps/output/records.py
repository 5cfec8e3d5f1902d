"""What a result's JSON holds: all that is needed to repeat it, and nothing private."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Protocol, TypeVar, cast

from ..about import __version__
from .command import CommandLine, running_command

T = TypeVar("T")
_LIBRARIES = ("spacy", "spacy-transformers", "transformers", "torch", "numpy", "numba")
Manifest = dict[str, object]  # its keys vary with the verb


def seen_from(folder: Path, path: str | os.PathLike[str]) -> str:
    """The way from `folder` to `path`, which starts at `~` if it would name the user's home."""
    target, start, home = (Path(os.path.realpath(p)) for p in (path, folder, Path.home()))
    if target.is_relative_to(home) and not start.is_relative_to(home):
        return Path("~", target.relative_to(home)).as_posix()
    if target.anchor != start.anchor:  # another drive, to which no way leads
        return target.name
    way = Path(os.path.relpath(target, start)).as_posix()
    return way if way.startswith("..") or way == "." else f"./{way}"


def found_from(folder: Path, way: str) -> str:
    """The inverse of `seen_from`."""
    return os.path.normpath(Path(os.path.realpath(folder), os.path.expanduser(way)))


def shareable(result: T, folder: Path) -> T:
    """A copy in which each absolute path is as seen from `folder`, also where a note quotes it."""
    ways: dict[str, str] = {}
    home = Path.home()

    def collect(text: str) -> str:
        if os.path.isabs(text) and len(Path(text).parts) > 2 and "\n" not in text:
            ways[text] = seen_from(folder, text)
        return text

    def rewrite(text: str) -> str:
        if isinstance(text, CommandLine):
            return text.map_absolute_paths(partial(seen_from, folder))
        for path in sorted(ways, key=len, reverse=True):
            text = text.replace(path, ways[path])
        return text.replace(f"{home}{os.sep}", f"~{os.sep}") if home.name else text

    _map_strings(result, collect)
    return cast(T, _map_strings(result, rewrite))


def _map_strings(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {_map_strings(k, change): _map_strings(v, change) for k, v in value.items()}
    if type(value) is list or type(value) is tuple:
        return type(value)(_map_strings(item, change) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        changed = {f.name: _map_strings(getattr(value, f.name), change) for f in fields(value)}
        return replace(value, **changed)
    return value


class RecordedInput(Protocol):
    """A treebank, a task or minimal pairs."""

    @property
    def name(self) -> str: ...

    @property
    def digest(self) -> str: ...

    @property
    def reading(self) -> Mapping[str, object]: ...


def make_manifest(
    subject: Mapping[str, object],
    data: Mapping[str, RecordedInput | None],
    settings: Mapping[str, object],
    seed: int | None = None,
) -> Manifest:
    """What a result records so that it can be repeated.

    subject: the model or the parser. data: each input, by the name of its argument.
    """
    return {
        "command": running_command.get(),
        **subject,
        **{role: source and source.name for role, source in data.items()},
        "data": {role: _describe(source) for role, source in data.items() if source},
        "settings": dict(settings),
        "seed": seed,
        "versions": {"spacy-attn-deps": __version__, **{n: version(n) for n in _LIBRARIES}},
    }


def _describe(source: RecordedInput) -> dict[str, object]:
    return {"name": source.name, "hash": source.digest, **source.reading}


def to_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def record_text(record: object, output: Path) -> str:
    """A result's JSON, for a file in the folder `output`."""
    return to_json(shareable(record, output))
