"""Whether an output may be written, and writing it whole or not at all."""

import json
import os
import re
import shutil
import sys
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..errors import AttnDepsError
from .commit import UNFINISHED, commit, exclusive, flush, recover
from .ledger import (
    EXPORT,
    LEDGER,
    Entries,
    Kind,
    entry_for,
    ledger_text,
    matching,
    read_ledger,
    was_edited,
    with_checksums,
)
from .paths import shareable

Inputs = Iterable[str | Path]
SEAL = "spacy-attn-deps:00000000"
_SEAL = re.compile(rb"(?s:.*)spacy-attn-deps:([0-9a-f]{8})")
_FORMATS = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".svg", ".svgz"),
    *(".pdf", ".eps", ".ps", ".tex", ".docx", ".xlsx", ".pptx", ".spacy", ".zip", ".gz", ".xz"),
)


def to_json(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def check_format(path: Path, written: str, fitting: Sequence[str] = ()) -> None:
    """Refuse a name that promises another format than the one that is written."""
    if (suffix := path.suffix.lower()) in _FORMATS and suffix not in fitting:
        raise AttnDepsError(
            f"{path} is named as a {suffix} file, but {written}. Change its ending."
        )


def record_text(record: Any, output: Path) -> str:
    """A result's JSON, for a file in the folder `output`."""
    return to_json(shareable(record, output))


def is_sealed(path: Path) -> bool:
    """Whether a file still fits the checksum that it carries in place of `SEAL`."""
    data = path.read_bytes()
    found = _SEAL.match(data)
    return found is not None and _seal(data, found) == data


def _seal(data: bytes, found: re.Match[bytes]) -> bytes:
    before, after = data[: found.start(1)], data[found.end(1) :]
    return before + b"%08x" % zlib.crc32(before + after) + after


@dataclass(frozen=True)
class OutputFile:
    """A file that the user named. It is replaced only if it is ours, and as we left it.

    is_ours: tells that from the file itself, as a ledger does for the files of a folder.
    """

    path: Path
    overwrite: bool = False
    is_ours: Callable[[Path], bool] = is_sealed

    def check(self, inputs: Inputs = ()) -> None:
        """Refuse before the work is done. An input that is a folder stands for all its files."""
        with _writing(self.path):
            _check_place(self.path, folder=False)
            _check_not_input(self.path, [self.path], inputs)
            if self._holds_work():
                raise AttnDepsError(
                    f"{self.path} is not an untouched output of this command, and what it holds "
                    "would be lost. Choose another output, or give --overwrite to replace it."
                )

    def write(self, content: str | bytes) -> None:
        """Someone may have edited the file while the work ran."""
        self.check()
        write_file(self.path, content)

    def write_sealed(self, text: str) -> str:
        """Write text that holds `SEAL`, and return it as it was written."""
        found = _SEAL.match(data := text.encode())
        assert found is not None
        self.write(data := _seal(data, found))
        return data.decode()

    def write_page(self, markup: str) -> str:
        """As `write_sealed`, for HTML or SVG."""
        before, closing, after = markup.rpartition("</")
        return self.write_sealed(f"{before}<!-- {SEAL} -->{closing}{after}")

    def _holds_work(self) -> bool:
        path = self.path
        if self.overwrite or not path.is_file() or not path.stat().st_size:
            return False
        return not self.is_ours(path)


def check_folder(path: Path, kind: Kind, inputs: Inputs = ()) -> None:
    """Refuse, before the work is done, a folder in which an input or a person's file would go."""
    with _writing(path):
        _check_place(path, folder=True)
        recover(path)
        ledger = read_ledger(path)
        earlier = [name for name, entry in ledger.items() if entry["by"] == kind.name]
        names = sorted({*matching(path, kind), *earlier})
        _check_not_input(path, [path / name for name in names], inputs)
        _check_ours(path, names, ledger, kind)


def check_apart(file: Path, folder: Path, kind: Kind, subfolders: Sequence[str] = ()) -> None:
    """Refuse two outputs of one command that would overwrite each other."""
    inner, outer = Path(os.path.realpath(file)), Path(os.path.realpath(folder))
    name = inner.relative_to(outer).as_posix() if inner.is_relative_to(outer) else ""
    patterns = filter(None, [LEDGER, kind.record, *kind.patterns, *(f"{s}/*" for s in subfolders)])
    if outer.is_relative_to(inner) or any(fnmatchcase(name, pattern) for pattern in patterns):
        raise AttnDepsError(f"{file} is also a part of the output {folder}. Give another file.")


def write_file(path: Path, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    with _writing(path):
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            path.write_bytes(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".partial-{uuid.uuid4().hex[:12]}")
        try:
            with partial.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                file.write(data)
            flush(partial)
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def write_stdout(text: str) -> None:
    """An unbuffered stream may take only a part, and says so only by the count that it returns."""
    rest = memoryview(text.encode())
    try:
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AttnDepsError(
            f"Standard output was cut short: {error.strerror}. Free some space, or use --output."
        ) from error


@contextmanager
def staged_folder(path: Path, kind: Kind) -> Iterator[Path]:
    """Give an empty folder, whose files replace the kind's earlier ones once all are written."""
    with _writing(path):
        _check_place(path, folder=True)
        is_new = not path.exists()
        try:
            with exclusive(path.resolve() / UNFINISHED) as place:
                (place / "new").mkdir()
                yield place / "new"
                _commit_kind(place, path, kind)
        finally:
            if is_new:
                with suppress(OSError):  # it is empty only after a failure
                    path.rmdir()


def _commit_kind(place: Path, path: Path, kind: Kind) -> None:
    new, ledger = place / "new", read_ledger(path)
    names = sorted(file.relative_to(new).as_posix() for file in new.rglob("*") if file.is_file())
    earlier = {name for name, entry in ledger.items() if entry["by"] == kind.name}
    removed = [
        name
        for name in sorted(earlier - set(names))
        if (path / name).is_file() and not was_edited(path, name, ledger[name])
    ]
    _check_ours(path, names, ledger, kind, removed)
    kept = with_checksums(path, {n: entry for n, entry in ledger.items() if n not in earlier})
    entries = kept | {name: entry_for(new / name, kind) for name in names}
    (new / LEDGER).write_text(ledger_text(entries), encoding="utf-8")
    commit(place, sorted([*names, LEDGER], key=lambda name: name == kind.first_read), removed)


def _check_ours(
    folder: Path, names: Iterable[str], ledger: Entries, kind: Kind, removed: Sequence[str] = ()
) -> None:
    for name in names:
        path, cause = folder / name, None
        if not os.path.lexists(path) or any(gone.startswith(f"{name}/") for gone in removed):
            continue
        if Path(name).name == LEDGER:  # a component keeps its own, inside a pipeline
            continue
        if name not in ledger or path.is_dir():
            cause = "was not written by spacy-attn-deps, as far as its folder shows"
        elif was_edited(folder, name, ledger[name]):
            cause = "has been changed since spacy-attn-deps wrote it"
        elif (writer := ledger[name]["by"]) not in (kind.name, EXPORT.name):
            cause = f"is part of another result, since {folder} holds a {writer}"
        if cause:
            raise AttnDepsError(
                f"{path} {cause}, and would be lost. Move it away, or choose another output."
            )


def _check_place(path: Path, *, folder: bool) -> None:
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise AttnDepsError(f"{path} is a {found}. Give a {wanted} as the output.")
    nearest = next(place for place in [path, *path.absolute().parents] if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise AttnDepsError(
            f"Cannot write {path}: {nearest} is not writable. Choose another output."
        )


def _check_not_input(output: Path, doomed: Iterable[Path], inputs: Inputs) -> None:
    """Files are compared by inode, so that no spelling and no link hides one."""
    inodes = {_inode(path) for path in doomed if path.is_file()}
    for source in map(Path, inputs if inodes else ()):
        for file in source.rglob("*") if os.path.isdir(source) else [source]:
            if os.path.isfile(file) and _inode(file) in inodes:
                raise AttnDepsError(
                    f"Writing {output} would destroy {file}, which is an input. Choose another "
                    "output."
                )


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def _writing(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AttnDepsError(
            f"Cannot write {output}: {error.strerror or error}. Earlier results are unchanged. "
            "Check the free space and the name, or choose another output."
        ) from error
