"""What a verb's data may be: a name, a path, or something already loaded."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from ..about import MAX_WORDS
from ..errors import DataError, note
from .conllu import parse_conllu
from .conllu_layout import looks_like_conllu
from .folder import has_treebank_suffix
from .lines import numbered
from .named import is_name, locate_treebank
from .not_prose import check_prose
from .ordering import close_paragraphs
from .prose import Cutting, SentenceIds, stretches, text_digest
from .sentence import Sentence
from .text import decode_lines, read_bytes, split_lines
from .treebank import Treebank, collect, load_treebank, refusal
from .vetting import vet

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Span

STDIN = "-"
Data: TypeAlias = Union[
    str, os.PathLike[str], Treebank, "Doc", "Span", Iterable[Union[str, "Doc", "Span"]]
]


@dataclass(frozen=True)
class Text:
    """Running text that no tokenizer has seen. by_line: each line is one sentence."""

    name: str
    lines: list[str]
    by_line: bool = False
    files: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Reader:
    """The options that every input of one command shares."""

    skip_invalid: bool = False
    max_words: int = MAX_WORDS
    encoding: str | None = None
    drafts: str | None = None

    def treebank(self, data: Data, limit: int | None = None, *, trees: bool = True) -> Treebank:
        if isinstance(data, str | os.PathLike):
            source = data if isinstance(data, str) else Path(data)
            return load_treebank(source, limit=limit, trees=trees, **vars(self))
        if not isinstance(data, Treebank):
            return self._collect("Docs", _read_docs(data), limit)
        if limit is None:
            return data
        kept = self._collect(data.name, data.sentences, limit)
        return replace(data, sentences=kept.sentences, limit=limit)

    def gold(self, data: Data, limit: int | None = None, *, learning: bool = False) -> Treebank:
        """Trees to score on or to learn from. What was left out of them is told at once."""
        treebank = _closed(vet(self.treebank(data, limit), learning=learning, drafts=self.drafts))
        tell_notes(treebank)
        return treebank

    def content(self, data: Data, *, by_line: bool = False, trees: bool = False) -> Treebank | Text:
        """Words to read: a treebank, or else text. A broken tree is an error only with `trees`."""
        if isinstance(data, list | tuple) and all(isinstance(item, str) for item in data):
            return self.text(("\n" if by_line else "\n\n").join(map(str, data)), by_line=by_line)
        if not isinstance(data, str | os.PathLike):
            return self.treebank(data)
        if data == STDIN:
            name, files, raw = "<stdin>", (Path("/dev/stdin"),), sys.stdin.buffer.read()
        else:
            path = locate_treebank(data if isinstance(data, str) else Path(data))
            if path.is_dir() or (has_treebank_suffix(path) and not by_line):
                return self.treebank(data, trees=trees)
            name, files, raw = str(data), (path,), read_bytes(path)
        lines = decode_lines(raw, name, self.encoding)
        if not by_line and looks_like_conllu(lines):
            return replace(self._collect(name, parse_conllu(lines, name, trees=trees)), files=files)
        check_prose(lines, name)
        return self._text(Text(name, lines, by_line, files))

    def words(self, data: Data, *, by_line: bool = False, trees: bool = False) -> Treebank | Text:
        """As `content`, and a string that can be no name or path is the text itself."""
        return (
            self.text(str(data), by_line=by_line)
            if is_literal_text(data)
            else self.content(data, by_line=by_line, trees=trees)
        )

    def text(self, text: str, *, by_line: bool = False) -> Text:
        return self._text(Text("<text>", split_lines(text), by_line))

    def sentences(self, content: Treebank | Text, nlp: "Language") -> Treebank:
        """Text becomes unannotated sentences, by the pipeline's tokenizer."""
        if isinstance(content, Treebank):
            return _closed(content)
        from .cutting import Cutter  # spaCy is slow to import

        cutting = Cutting(content.by_line, max_words=self.max_words)
        ids = SentenceIds(PurePath(content.name).stem, text_digest(numbered(content.lines)))
        parts = stretches(numbered(content.lines), content.name, cutting)
        found = (item for item in Cutter(nlp, cutting, ids).sentences(parts) if item is not None)
        return _closed(replace(self._collect(content.name, found), files=content.files))

    def _text(self, text: Text) -> Text:
        if not any(line.strip() for line in text.lines):
            raise empty(text.name)
        cutting = Cutting(text.by_line, max_words=self.max_words)
        for item in stretches(numbered(text.lines), text.name, cutting):
            if isinstance(item, DataError) and not self.skip_invalid:
                raise refusal(item)
        return text

    def _collect(
        self, name: str, items: Iterable[Sentence | DataError], limit: int | None = None
    ) -> Treebank:
        return collect(
            name, items, limit=limit, skip_invalid=self.skip_invalid, max_words=self.max_words
        )


def empty(name: str) -> DataError:
    return DataError(f"{name} is empty. Give text or CoNLL-U.")


def _closed(treebank: Treebank) -> Treebank:
    """Joining files or leaving sentences out can put any sentence at a paragraph's end."""
    closed = close_paragraphs(treebank.sentences)
    is_same = all(a.rows == b.rows for a, b in zip(closed, treebank.sentences, strict=True))
    return treebank if is_same else replace(treebank, sentences=closed)


def is_literal_text(data: object) -> bool:
    """Whether a string is text itself, and no name or path, not even a mistyped one."""
    if not isinstance(data, str) or data == STDIN or is_name(data) or os.path.isfile(data):
        return False
    is_file = has_treebank_suffix(Path(data)) or data.lower().endswith((".txt", ".gz"))
    is_one_word = len(data.split()) == 1
    return not (is_file or os.path.isdir(data) or (is_one_word and re.search(r"[/\\_]|\.\w", data)))


def tell_notes(treebank: Treebank | None) -> None:
    if treebank:
        note(*(f"Skipped {message}" for message in treebank.skipped), *treebank.notes)
        tell_skipped(treebank.name, len(treebank.skipped))


def tell_skipped(name: str, count: int) -> None:
    if count:
        note(f"Invalid sentences skipped in {name}: {count}.")


def _read_docs(data: object) -> Iterator[Sentence | DataError]:
    from spacy.tokens import Doc, Span

    from .docs import read_docs

    docs: list[Any] = (
        [data] if isinstance(data, Doc | Span) or not isinstance(data, Iterable) else list(data)
    )
    for doc in docs:
        if not isinstance(doc, Doc | Span):
            raise DataError(
                f"The data is of type {type(doc).__name__}. Give a name, a path or Docs."
            )
    return read_docs(docs, "Docs")
