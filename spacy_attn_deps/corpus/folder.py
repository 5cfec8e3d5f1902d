"""Which files of a folder are a treebank, or text."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..output.ledger import read_ledger

SUFFIXES = (".conllu", ".conllup", ".conll", ".conllx", ".spacy")
DANGLING, UNREADABLE = "a link to nothing", "a folder that cannot be read"
_TEXT_SUFFIXES = (".txt", ".text", "")
_ABOUT_THE_FOLDER = re.compile(r"(readme|licen[cs]e|copying)(\.te?xt)?", re.I)
_NAMES_LISTED = 30


def has_treebank_suffix(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").removesuffix(".txt").endswith(SUFFIXES)


def is_docbin(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".spacy")


def has_text_suffix(path: Path) -> bool:
    name = path.name.lower().removesuffix(".gz")
    return Path(name).suffix in _TEXT_SUFFIXES and not _ABOUT_THE_FOLDER.fullmatch(name)


def scan(folder: Path, *, texts: bool = False) -> tuple[list[Path], dict[Path, str]]:
    """The files to read, in order of path, and why each other entry is left out.

    texts: text files are read too.
    """
    found = sorted(_walk(folder, {os.path.realpath(folder)}, set(), texts))
    return [path for path, cause in found if not cause], {p: cause for p, cause in found if cause}


def describe_files(folder: Path, read: Sequence[Path], left_out: dict[Path, str]) -> list[str]:
    def listed(paths: Sequence[Path]) -> str:
        names = [path.relative_to(folder).as_posix() for path in paths]
        more = len(names) - _NAMES_LISTED
        return ", ".join(names[:_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")

    notes = [f"Read from {folder}: {listed(read)}."] if read else []
    for cause in dict.fromkeys(left_out.values()):
        paths = [path for path in left_out if left_out[path] == cause]
        notes.append(f"Skipped in {folder}, as {cause}: {listed(paths)}.")
    return notes


def _walk(folder: Path, seen: set[str], ours: set[Path], texts: bool) -> Iterator[tuple[Path, str]]:
    try:
        paths = sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path))
    except PermissionError:
        yield folder, UNREADABLE
        return
    ours = ours | {folder / name for name in read_ledger(folder)}
    if os.path.isfile(listing := folder / ".written"):  # the ledger of release 0.1
        ours |= {folder / name for name in listing.read_text("utf-8", "replace").split("\n")}
    for path in paths:
        real = os.path.realpath(path)
        if path.name.startswith("."):
            continue
        if real in seen:
            yield path, "another name of what is read already"
        elif path.name == "not-to-release":
            yield path, "no part of a UD release"
        elif os.path.isdir(path):
            seen.add(real)
            yield from _walk(path, seen, ours, texts)
        elif not (has_treebank_suffix(path) or (texts and has_text_suffix(path))):
            if path not in ours:
                yield path, "not named like a treebank" + " or like text" * texts
        elif path in ours:
            yield path, "output of spacy-attn-deps, which is read only where it is named"
        else:
            seen.add(real)
            yield path, "" if os.path.isfile(path) else DANGLING
