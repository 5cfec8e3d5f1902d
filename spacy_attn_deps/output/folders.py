"""Folders of results: which files in one may be replaced, and replacing them as one step."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from ..errors import AttnDepsError
from .files import Inputs, check_not_input, check_place, writing
from .journal import UNFINISHED, commit, exclusive, recover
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
from .records import record_text

Files = Mapping[str, str | bytes]


def check_folder(path: Path, kind: Kind, inputs: Inputs = ()) -> None:
    """Refuse, before the work is done, a folder in which an input or a person's file would go."""
    with writing(path):
        check_place(path, folder=True)
        recover(path)
        ledger = read_ledger(path)
        earlier = [name for name, entry in ledger.items() if entry["by"] == kind.name]
        names = sorted({*matching(path, kind), *earlier})
        check_not_input(path, [path / name for name in names], inputs)
        _check_ours(path, names, ledger, kind)


def check_apart(file: Path, folder: Path, kind: Kind, subfolders: Sequence[str] = ()) -> None:
    """Refuse two outputs of one command that would overwrite each other."""
    inner, outer = Path(os.path.realpath(file)), Path(os.path.realpath(folder))
    name = inner.relative_to(outer).as_posix() if inner.is_relative_to(outer) else ""
    patterns = filter(None, [LEDGER, kind.record, *kind.patterns, *(f"{s}/*" for s in subfolders)])
    if outer.is_relative_to(inner) or any(fnmatchcase(name, pattern) for pattern in patterns):
        raise AttnDepsError(f"{file} is also a part of the output {folder}. Give another file.")


def write_folder(
    path: Path, kind: Kind, files: Files, record: Mapping[str, object] | None = None
) -> None:
    """Replace the files of a result in one step.

    record: what the kind's JSON file holds.
    """
    with staged_folder(path, kind) as staging:
        put_files(staging, files)
        if record is not None:
            put_files(staging, {str(kind.record): record_text(record, path)})


def put_files(staging: Path, files: Files) -> None:
    for name, content in files.items():
        (staging / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def staged_folder(path: Path, kind: Kind) -> Iterator[Path]:
    """Give an empty folder, whose files replace the kind's earlier ones once all are written."""
    with writing(path):
        check_place(path, folder=True)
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
