"""The documents that the input of `parse` stands for, and the name of each one's output."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import cast

from ..errors import DataError, note
from ..wording import printable
from .document import Document, Reading, Title
from .folder import DANGLING, describe_files, has_treebank_suffix, scan
from .languages import language_of_file
from .named import is_name, locate_treebank
from .reader import STDIN, Data, is_literal_text
from .sources import file_source, stdin_source, text_source
from .treebank import PREDICTED

Inputs = Data | Sequence[str | os.PathLike[str]]
_OUTPUT_SUFFIX = ".conllu"
_BESIDE_TREEBANKS = "text beside treebanks (name it, or give a folder as the output)"


@dataclass(frozen=True)
class Entry:
    """An input file. name: its way from the folder that was given, or else its last part.

    output: what its file in an output folder is called.
    """

    given: str
    path: Path
    name: str
    output: str = ""

    def document(self, reading: Reading) -> Document:
        encoding = None if is_name(self.given) else reading.reader.encoding
        title = Title(printable(self.name), self.output.removesuffix(_OUTPUT_SUFFIX))
        return Document(file_source(self.given, self.path, encoding), reading, title)


def places_in(data: Inputs) -> list[str | Path] | None:
    """The files, folders and names that are given. None stands for text or for loaded data."""
    if isinstance(data, str | os.PathLike):
        return None if is_literal_text(data) else [_place(data)]
    if not isinstance(data, list | tuple) or not data:
        return None
    if not all(isinstance(item, str | os.PathLike) for item in data):
        return None
    has_path = any(isinstance(item, os.PathLike) for item in data)
    return list(map(_place, data)) if has_path or all(map(_is_file_name, data)) else None


def is_collection(places: Sequence[str | Path]) -> bool:
    return len(places) > 1 or (not is_name(places[0]) and os.path.isdir(places[0]))


def language_of_all(places: Sequence[str | Path]) -> str | None:
    """The language that the name of every file tells, if there is one."""
    names = (scan(Path(p), texts=True)[0] if is_collection([p]) else [p] for p in places)
    told = {language_of_file(name) for some in names for name in some}
    return told.pop() if len(told) == 1 else None


def documents_of(data: Inputs, reading: Reading) -> list[Document]:
    """The documents that go to one output, in order."""
    if (places := places_in(data)) is None:
        if isinstance(data, str):
            return [Document(text_source(data), reading)]
        if isinstance(data, list | tuple) and all(isinstance(item, str) for item in data):
            between = "\n" if reading.cutting.by_line else "\n\n"
            return [Document(text_source(between.join(map(str, data))), reading)]
        return [Document(reading.reader.treebank(cast(Data, data)), reading)]
    if places == [STDIN]:
        return [Document(stdin_source(reading.reader.encoding), reading)]
    if is_collection(places):
        return [entry.document(reading) for entry in entries_of(places, reading)]
    return [replace(_entry(places[0]).document(reading), title=None)]


def entries_of(
    places: Sequence[str | Path], reading: Reading, output: Path | None = None
) -> list[Entry]:
    """Each file once, with a name of its own. output: the folder that takes a file for each."""
    entries: dict[str, Entry] = {}
    for place in places:
        if place == STDIN:
            raise DataError(
                "Standard input is parsed alone, and into one output. Save it as a file first."
            )
        found = _of_folder(Path(place), reading, output) if is_collection([place]) else None
        for entry in found or [_entry(place)]:
            entries.setdefault(os.path.realpath(entry.path), entry)
    return _with_outputs(list(entries.values()))


def _place(item: str | os.PathLike[str]) -> str | Path:
    return item if isinstance(item, str) else Path(item)


def _is_file_name(text: str) -> bool:
    """A mistyped name among those of files must not turn them all into text."""
    is_like_one = text.endswith(".txt") or has_treebank_suffix(Path(text))
    return is_name(text) or os.path.isfile(text) or (is_like_one and len(text.split()) == 1)


def _entry(place: str | Path) -> Entry:
    return Entry(str(place), locate_treebank(place), Path(place).name)


def _of_folder(folder: Path, reading: Reading, output: Path | None) -> list[Entry]:
    files, left_out = scan(folder, texts=True)
    if output is not None:  # there a missing file is a failure, and stops no other
        files = sorted([*files, *(path for path, cause in left_out.items() if cause == DANGLING)])
        left_out = {path: cause for path, cause in left_out.items() if cause != DANGLING}
    entries = [Entry(str(file), file, file.relative_to(folder).as_posix()) for file in files]
    if output is not None:
        entries = _without_outputs(entries, folder, output)
    treebanks = [entry for entry in entries if has_treebank_suffix(entry.path)]
    drafts = {entry.path for entry in treebanks if entry.document(reading).is_predicted()}
    unread = dict.fromkeys(drafts, PREDICTED) if len(drafts) < len(entries) else {}
    if output is None and len(drafts) < len(treebanks):
        texts = (entry.path for entry in entries if not has_treebank_suffix(entry.path))
        unread |= dict.fromkeys(texts, _BESIDE_TREEBANKS)
    entries = [entry for entry in entries if entry.path not in unread]
    read = [entry.path for entry in entries] if output is None else []
    notes = describe_files(folder, read, dict(sorted((left_out | unread).items())))
    if not entries:
        nothing = f"{folder} holds no .txt, CoNLL-U or .spacy file. Name other files one by one."
        raise DataError(" ".join([nothing, *notes]))
    note(*notes)
    return entries


def _without_outputs(entries: list[Entry], folder: Path, output: Path) -> list[Entry]:
    """What an earlier run has written into the input's own folder is no input."""
    inner, outer = Path(os.path.realpath(output)), Path(os.path.realpath(folder))
    if inner == outer:
        written = {_output_for(e.name) for e in entries if _output_for(e.name) != e.name}
        return [entry for entry in entries if entry.name not in written]
    if inner.is_relative_to(outer):
        return [entry for entry in entries if not (outer / entry.name).is_relative_to(inner)]
    return entries


def _output_for(name: str) -> str:
    plain = PurePosixPath(name[:-3] if name.lower().endswith(".gz") else name)
    return f"{str(plain.with_suffix('')).removesuffix(_OUTPUT_SUFFIX)}{_OUTPUT_SUFFIX}"


def _with_outputs(entries: list[Entry]) -> list[Entry]:
    """Namesakes keep their endings, and as much of their paths as tells them apart."""
    named = {entry: replace(entry, output=_output_for(entry.name)) for entry in entries}
    for namesakes in _sharing_an_output(named):
        if len({entry.name for entry in namesakes}) == len(namesakes):
            names = [entry.name for entry in namesakes]
        else:
            paths = [Path(os.path.abspath(entry.path)) for entry in namesakes]
            names = [path.relative_to(os.path.commonpath(paths)).as_posix() for path in paths]
        shortened = {_output_for(name).casefold() for name in names}
        for entry, name in zip(namesakes, names, strict=True):
            whole = f"{name.removesuffix(_OUTPUT_SUFFIX)}{_OUTPUT_SUFFIX}"
            output = _output_for(name) if len(shortened) == len(names) else whole
            named[entry] = replace(entry, name=name, output=output)
    for first, second, *_ in _sharing_an_output(named):
        raise DataError(f"{first.given} and {second.given} have one name. Rename one of them.")
    return list(named.values())


def _sharing_an_output(named: dict[Entry, Entry]) -> list[list[Entry]]:
    """Letter case does not count, as on macOS and Windows."""
    groups = defaultdict(list)
    for entry, with_output in named.items():
        groups[with_output.output.casefold()].append(entry)
    return [group for group in groups.values() if len(group) > 1]
