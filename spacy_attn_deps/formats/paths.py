"""Paths as a result may hold them: people share results, and their folders are their own affair."""

import os
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def seen_from(folder: Path, path: str | os.PathLike[str]) -> str:
    """The way from `folder` to `path`, which starts at `~` if it would name the user's home."""
    target, start, home = (Path(os.path.realpath(p)) for p in (path, folder, Path.home()))
    if target.is_relative_to(home) and not start.is_relative_to(home):
        return Path("~", target.relative_to(home)).as_posix()
    if target.anchor != start.anchor:  # another drive, to which no way leads
        return target.name
    way = Path(os.path.relpath(target, start)).as_posix()
    return way if way.startswith("..") else f"./{way}"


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
        for path in sorted(ways, key=len, reverse=True):
            text = text.replace(path, ways[path])
        return text.replace(f"{home}{os.sep}", f"~{os.sep}") if home.name else text

    _map_strings(result, collect)
    return _map_strings(result, rewrite)


def _map_strings(value: Any, change: Any) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {_map_strings(k, change): _map_strings(v, change) for k, v in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_map_strings(item, change) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        changed = {f.name: _map_strings(getattr(value, f.name), change) for f in fields(value)}
        return replace(value, **changed)
    return value
