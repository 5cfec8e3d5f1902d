"""What a verb's data stands for: named data, files, the files of a folder, or the text itself."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

from ..errors import DataError
from ..wording import printable
from .document import Document, ReadOptions, Title, Wanted
from .folder import DANGLING, UNREADABLE, describe_files, has_treebank_suffix, scan
from .named import is_name, locate_treebank
from .sources import file_source
from .treebank import Treebank

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

STDIN = "-"
OUTPUT_SUFFIX = ".conllu"
Place: TypeAlias = str | Path
Data: TypeAlias = Union[
    str,
    os.PathLike[str],
    Treebank,
    "Doc",
    "Span",
    Iterable[Union[str, os.PathLike[str], "Doc", "Span"]],
]
_PREDICTED = "a parser's output with no sign of correction"
_BESIDE_TREEBANKS = "text beside treebanks (name it to have it read)"


@dataclass(frozen=True)
class InputFile:
    """One of several input files.

    given: what messages call it.
    name: its way from the folder that was given, or else its last part.
    output: what its file in an output folder is called.
    fault: why it cannot be read, if that is known before it is opened.
    """

    given: str
    path: Path
    name: str
    output: str = ""
    fault: str | None = None

    def document(self, options: ReadOptions, wanted: Wanted = "words") -> Document:
        if self.fault:
            raise DataError(self.fault)
        encoding = None if is_name(self.given) else options.encoding
        title = Title(printable(self.name), self.output.removesuffix(OUTPUT_SUFFIX))
        is_pinned = is_name(self.given) and wanted in ("gold", "treebank")
        name = str(self.path) if is_pinned else self.given  # an error then names a file to open
        return Document(file_source(name, self.path, encoding), options, wanted, title)


def places_in(data: object, *, may_be_text: bool = True) -> list[Place] | None:
    """The files, folders and names that are given. None stands for text or for loaded data."""
    if isinstance(data, str | os.PathLike):
        return None if may_be_text and _is_literal_text(data) else [_place(data)]
    if not isinstance(data, list | tuple) or not data:
        return None
    if not all(isinstance(item, str | os.PathLike) for item in data):
        return None
    has_path = any(isinstance(item, os.PathLike) for item in data)
    are_places = has_path or not may_be_text or all(map(_is_place_in_list, data))
    return list(map(_place, data)) if are_places else None


def is_collection(places: Sequence[Place]) -> bool:
    return len(places) > 1 or (not is_name(places[0]) and os.path.isdir(places[0]))


def input_file(place: Place) -> InputFile:
    return InputFile(str(place), locate_treebank(place), _composed(Path(place).name))


def input_files(
    places: Sequence[Place], options: ReadOptions, wanted: Wanted, output: Path | None = None
) -> tuple[list[InputFile], list[str]]:
    """Each file once, and notes on what was read and left out.

    output: the folder that takes a file for each. There a bad file stops no other.
    """
    files: dict[str, InputFile] = {}
    notes: list[str] = []
    for place in places:
        if place == STDIN:
            raise DataError(
                "Standard input is read alone, and into one output. Save it as a file first."
            )
        if is_collection([place]):
            found, described = _files_of_folder(Path(place), options, wanted, output)
            notes += described
        else:
            found = [input_file(place)]
        for file in found:
            files.setdefault(os.path.realpath(file.path), file)
    return list(files.values()), notes


def output_name(name: str) -> str:
    """What the output of a file with this name is called, unless it has a namesake."""
    plain = Path(name[:-3] if name.lower().endswith(".gz") else name).with_suffix("")
    return f"{plain.as_posix().removesuffix(OUTPUT_SUFFIX)}{OUTPUT_SUFFIX}"


def _place(item: str | os.PathLike[str]) -> Place:
    return item if isinstance(item, str) else Path(item)


def _is_literal_text(data: object) -> bool:
    """Whether a string is text itself, and no name or path, not even a mistyped one."""
    if not isinstance(data, str) or data == STDIN or is_name(data) or os.path.exists(data):
        return False
    is_file = has_treebank_suffix(Path(data)) or data.lower().endswith((".txt", ".gz"))
    is_one_word = len(data.split()) == 1
    return not (is_file or (is_one_word and re.search(r"[/\\_]|\.\w", data)))


def _is_place_in_list(text: str) -> bool:
    """Whether a string in a list names a file, a folder or named data.

    A mistyped name among those of files must not turn them all into text.
    """
    is_like_one = text.endswith(".txt") or has_treebank_suffix(Path(text))
    return is_name(text) or os.path.exists(text) or (is_like_one and len(text.split()) == 1)


def _composed(name: str) -> str:
    """A file's name in NFC, which CoNLL-U requires and macOS does not give."""
    return unicodedata.normalize("NFC", name)


def _files_of_folder(
    folder: Path, options: ReadOptions, wanted: Wanted, output: Path | None
) -> tuple[list[InputFile], list[str]]:
    takes_text = wanted in ("words", "annotation")
    paths, left_out = scan(folder, texts=takes_text)
    failing = (UNREADABLE, DANGLING) if output else (UNREADABLE,)
    faults = {path: left_out.pop(path) for path in list(left_out) if left_out[path] in failing}
    files = [
        InputFile(str(path), path, _composed(path.relative_to(folder).as_posix()))
        for path in sorted([*paths, *faults])
    ]
    files = [
        _with_fault(file, faults[file.path]) if file.path in faults else file for file in files
    ]
    if output is not None:
        files = _without_outputs(files, folder, output)
    treebanks = [file for file in files if has_treebank_suffix(file.path) and not file.fault]
    drafts = [file.path for file in treebanks if file.document(options).is_predicted()]
    if len(drafts) < len(files) and options.drafts != "accept":
        way = "name it to have it read" if takes_text else "--drafts accept reads it"
        left_out |= dict.fromkeys(drafts, f"{_PREDICTED} ({way})")
    if output is None and len(drafts) < len(treebanks):
        texts = (f.path for f in files if not has_treebank_suffix(f.path) and not f.fault)
        left_out |= dict.fromkeys(texts, _BESIDE_TREEBANKS)
    files = [file for file in files if file.path not in left_out]
    read = [file.path for file in files] if output is None else []
    notes = describe_files(folder, read, dict(sorted(left_out.items())))
    if not files:
        nothing = (
            f"{folder} holds no .txt, CoNLL-U or .spacy file. Name other files one by one."
            if takes_text
            else f"{folder} holds no CoNLL-U or .spacy file to read."
        )
        raise DataError(" ".join([nothing, *notes]))
    return files, notes


def _with_fault(file: InputFile, cause: str) -> InputFile:
    fix = "Change its permissions" if cause == UNREADABLE else "Restore the file"
    return replace(file, fault=f"{file.given} is {cause}. {fix}, or move it away.")


def _without_outputs(files: list[InputFile], folder: Path, output: Path) -> list[InputFile]:
    """What an earlier run has written into the input's own folder is no input."""
    inner, outer = Path(os.path.realpath(output)), Path(os.path.realpath(folder))
    if inner == outer:
        outputs = ((f.name, output_name(f.name)) for f in files if not f.fault)
        written = {output for name, output in outputs if output != name}
        return [file for file in files if file.name not in written]
    if inner.is_relative_to(outer):
        return [f for f in files if not (outer / f.path.relative_to(folder)).is_relative_to(inner)]
    return files
