"""Output that appears whole or not at all."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import AttnDepsError

_WRITTEN = ".written"


def to_json(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def check_output(path: Path, *, folder: bool) -> None:
    """Fail before the work is done, not after."""
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise AttnDepsError(f"{path} is a {found}. Give a {wanted} as the output.")
    nearest = next(place for place in [path, *path.absolute().parents] if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise AttnDepsError(f"Cannot write {path}: {nearest} is not a writable folder.")


def write_file(path: Path, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        path.write_bytes(data)
        return
    with _staging(path.resolve().parent, path) as staging:
        (staging / "new").write_bytes(data)
        _flush(staging)
        os.replace(staging / "new", path.resolve())


@contextmanager
def staged_folder(path: Path, shared: Sequence[str] = ()) -> Iterator[Path]:
    """Give an empty folder, whose entries replace those of `path` once all are written.

    Other entries of `path` stay as they are. `shared` names subfolders to create, such as
    figures/, where a user may keep files too: only what an earlier run wrote there is replaced.
    """
    check_output(path, folder=True)
    target = path.resolve()
    beside = not target.exists() or (os.access(target.parent, os.W_OK) and not target.is_mount())
    with _staging(target.parent if beside else target, path) as staging:
        new, old = staging / "new", staging / "old"
        for folder in (new, old, *(new / name for name in shared)):
            folder.mkdir()
        yield new
        _flush(new)
        for name in shared:
            _keep_foreign_files(target / name, new / name)
        if target.exists():
            _swap_entries(new, target, old)
        else:
            os.replace(new, target)


@contextmanager
def _staging(parent: Path, output: Path) -> Iterator[Path]:
    staging = parent / f".partial-{uuid.uuid4().hex[:12]}"
    try:
        staging.mkdir(parents=True)
        yield staging
    except OSError as error:
        raise AttnDepsError(
            f"Cannot write {output}: {error.strerror or error}. Earlier results are unchanged. "
            "Free some space, or choose another output."
        ) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _keep_foreign_files(current: Path, new: Path) -> None:
    ours = sorted(entry.name for entry in new.iterdir())
    if current.is_dir():
        listing = current / _WRITTEN
        earlier = listing.read_text(encoding="utf-8").split("\n") if listing.is_file() else []
        shutil.copytree(
            current,
            new,
            symlinks=True,
            ignore=lambda folder, _: [*ours, *earlier] if Path(folder) == current else [],
            dirs_exist_ok=True,
        )
    (new / _WRITTEN).write_text("\n".join(ours), encoding="utf-8")


def _flush(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())


def _swap_entries(new: Path, target: Path, old: Path) -> None:
    moves = []
    for entry in sorted(new.iterdir()):
        if os.path.lexists(target / entry.name):
            moves.append((target / entry.name, old / entry.name))
        moves.append((entry, target / entry.name))
    done = []
    try:
        for source, destination in moves:
            os.replace(source, destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            os.replace(destination, source)
        raise
