"""One input of `parse`, which is read as a stream and never held whole."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from ..errors import AttnDepsError, DataError, note
from .conllu import stream_conllu
from .conllu_layout import looks_like_conllu
from .constraints import Constraints
from .drafts import is_uncorrected, text_of
from .folder import has_treebank_suffix, is_docbin
from .labels import merge_cases
from .lines import Start, lines_of, numbered
from .not_prose import check_prose
from .ordering import closing_paragraphs, opening_document
from .prose import Cutting, SentenceIds, Stretch, stretches, text_digest
from .reader import Reader, empty, tell_notes, tell_skipped
from .sentence import Sentence
from .sources import Source, spooled
from .treebank import Treebank, refusal, valid_only

if TYPE_CHECKING:
    from spacy.language import Language

    from .cutting import Zone

_SAMPLE_LINES = 200
_Items = Iterable[Sentence | DataError | None]


@dataclass(frozen=True)
class Reading:
    """How all the inputs of one command are read. trees: their annotation is to be kept."""

    reader: Reader
    cutting: Cutting
    trees: bool = False


@dataclass(frozen=True)
class Title:
    """What tells a document from the others: its `# newdoc id`, and the start of its `sent_id`s."""

    name: str
    stem: str


@dataclass(frozen=True)
class Survey:
    """What a first reading of the whole input has found, before any model is loaded.

    characters: of its words. It is None for a pipe, which cannot be read ahead.
    spelling: for each label that has another spelling, the usual one.
    may_be_too_long: only a tokenizer can tell whether every sentence is within the limit.
    """

    is_text: bool
    characters: int | None = None
    digest: str | None = None
    spelling: Mapping[str, str] = field(default_factory=dict)
    may_be_too_long: bool = False


def characters_in(sentence: Sentence) -> int:
    return sum(map(len, sentence.words))


@dataclass(frozen=True)
class Document:
    """Text or a treebank. It has a title where it is one of several."""

    source: Source | Treebank
    reading: Reading
    title: Title | None = None

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def files(self) -> tuple[Path, ...]:
        if isinstance(self.source, Treebank):
            return self.source.files
        return (self.source.path,) if self.source.path else ()

    @property
    def is_pipe(self) -> bool:
        return isinstance(self.source, Source) and self.source.is_pipe

    @cached_property
    def survey(self) -> Survey:
        """Raises the input's first fault. Of a pipe, only the start is seen."""
        is_text = self._is_text()
        if is_text and self.reading.trees:
            raise AttnDepsError(
                f"{self.name} is read as text, which has no annotation to keep. Give CoNLL-U, "
                "without --lines or --pretokenized, or drop --keep-annotation."
            )
        if self.is_pipe:
            return Survey(is_text)
        return self._survey_text() if is_text else self._survey_treebank()

    @contextmanager
    def spooled(self, near: Path | None) -> Iterator["Document"]:
        """One that can be read ahead. near: a file beside which there is room for a pipe's text."""
        if isinstance(self.source, Source) and self.source.is_pipe:
            with spooled(self.source, near) as source:
                yield replace(self, source=source)
        else:
            yield self

    def sentences(self, nlp: "Language", zone: "Zone") -> Iterator[Sentence | None]:
        """The valid sentences, and None at each pause of a pipe. nlp: cuts any text."""
        found = self._valid(self._cut(nlp, zone) if self.survey.is_text else self._read())
        title, spelling = self.title, self.survey.spelling
        for sentence in closing_paragraphs(found, more_follow=title is not None):
            if sentence and title:
                sentence, title = opening_document(sentence, title.name), None
            if sentence and spelling:
                relations = tuple(spelling.get(label, label) for label in sentence.relations)
                sentence = replace(sentence, relations=relations)
            yield sentence

    def sample(self) -> list[str]:
        """Some text from the start, which tells the language."""
        if self.survey.is_text:
            return list(islice(filter(str.strip, self._start().lines), _SAMPLE_LINES))
        found = (item for item in self._read(only_start=self.is_pipe) if isinstance(item, Sentence))
        return [" ".join(sentence.words) for sentence in islice(found, _SAMPLE_LINES)]

    def kept_texts(self) -> set[str]:
        """The `text_of` each sentence whose annotation is kept."""
        found = self._read() if self.reading.trees else ()
        return {text_of(item) for item in found if isinstance(item, Sentence)}

    def is_predicted(self) -> bool:
        """Whether it holds a parser's trees, and no sign of a person's work on any of them."""
        try:
            found = () if self.is_pipe else self._read()
            trees = (s for s in found if isinstance(s, Sentence) and (s.governors >= 0).any())
            return is_uncorrected(next(trees)) and all(map(is_uncorrected, trees))
        except (StopIteration, DataError):  # a fault is told when the file is parsed
            return False

    def _is_text(self) -> bool:
        if isinstance(self.source, Treebank):
            return False
        path, by_line = self.source.path, self.reading.cutting.by_line
        if path is None:  # a string is the text itself, whatever it looks like
            return True
        if not by_line and (has_treebank_suffix(path) or looks_like_conllu(self._start().lines)):
            return False
        start = self._start()
        check_prose(start.lines, self.name, is_whole=start.rest is None)
        if start.rest is None and not any(map(str.strip, start.lines)):
            raise empty(self.name)
        return True

    def _survey_text(self) -> Survey:
        characters, may_be_too_long, is_empty = 0, False, True
        limit, skips = self.reading.cutting.max_words, self.reading.reader.skip_invalid
        for item in self._stretches():
            is_empty = False
            if isinstance(item, Stretch):
                characters += len(item.text) - item.text.count(" ")
                may_be_too_long |= len(item.text) > limit and item.longest_clause() > limit
            elif item and not skips:
                raise refusal(item)
        if is_empty:
            raise empty(self.name)
        digest = text_digest(lines_of(self._start().texts(), in_parts=True))
        return Survey(True, characters, digest, may_be_too_long=may_be_too_long and not skips)

    def _survey_treebank(self) -> Survey:
        characters, labels = 0, Counter[str]()
        for sentence in filter(None, self._valid(self._read())):
            characters += characters_in(sentence)
            labels.update(sentence.relations)
            if self.reading.trees:
                Constraints.of(sentence)  # refuses annotation that contradicts itself
        spelling, notes = merge_cases(labels.elements(), self.name)
        note(*notes)
        return Survey(False, characters, spelling=spelling if notes else {})

    def _valid(self, items: _Items) -> Iterator[Sentence | None]:
        reader, skipped = self.reading.reader, 0

        def skip(message: str) -> None:
            nonlocal skipped
            skipped += 1
            note(f"Skipped {message}")

        leave_out: Callable[[str], None] | None = skip if reader.skip_invalid else None
        yield from valid_only(items, self.name, reader.max_words, leave_out)
        tell_skipped(self.name, skipped)

    def _read(self, *, only_start: bool = False) -> _Items:
        if isinstance(self.source, Treebank):
            tell_notes(self.source)
            return self.source.sentences
        if self.source.path and is_docbin(self.source.path):
            from .docs import read_docbin  # spaCy is slow to import

            return read_docbin(self.source.path)
        start = self._start()
        lines = numbered(start.lines) if only_start else lines_of(start.texts())
        return stream_conllu(lines, start.lines, self.name, trees=self.reading.trees)

    def _cut(self, nlp: "Language", zone: "Zone") -> _Items:
        from .cutting import Cutter  # spaCy is slow to import

        stem = self.title.stem if self.title else PurePath(self.name).stem
        cutter = Cutter(nlp, self.reading.cutting, SentenceIds(stem, self.survey.digest), zone)
        return cutter.sentences(self._stretches())

    def _stretches(self) -> Iterator[Stretch | DataError | None]:
        lines = lines_of(self._start().texts(), in_parts=True)
        return stretches(lines, self.name, self.reading.cutting)

    def _start(self) -> Start:
        """A file is opened anew each time, so that waiting documents hold none of their text."""
        return self._start_of_pipe if self.is_pipe else self._open()

    @cached_property
    def _start_of_pipe(self) -> Start:
        return self._open()

    def _open(self) -> Start:
        assert isinstance(self.source, Source)
        return Start.of(self.source.texts(), has_comments=not self.reading.cutting.by_line)
