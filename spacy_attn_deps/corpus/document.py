"""One input, as text or as a treebank. It is read as a stream, and never held whole."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Literal, TypeVar

from ..about import DEFAULT_LANGUAGE, MAX_WORDS
from ..errors import AttnDepsError, DataError, note
from .conllu import stream_conllu
from .conllu_layout import looks_like_conllu
from .constraints import Constraints
from .drafts import is_uncorrected
from .folder import has_treebank_suffix, is_docbin
from .labels import merge_cases
from .language_choice import Excerpt, LanguageChoice, TextSample, choose_language, told_language
from .languages import known_code, language_code, language_of_file
from .lines import Preview, numbered, stream_lines
from .named import is_name
from .not_prose import check_prose
from .ordering import closing_paragraphs, language_comment_of, opening_document
from .prose import SentenceIds, SplitOptions, TextBlock, text_blocks, text_digest
from .sentence import Sentence
from .sources import Source, spooled
from .treebank import Treebank, refusal, tell_notes, tell_skipped, valid_only

if TYPE_CHECKING:
    from spacy.language import Language

    from .splitting import Zone

# What a verb wants of an input. `gold` and `treebank` take every file for a treebank, and `gold`
# and `annotation` refuse a broken tree.
Wanted = Literal["words", "annotation", "treebank", "gold"]
Items = Iterable[Sentence | DataError | None]
Item = TypeVar("Item", Sentence | DataError | None, TextBlock | DataError | None)


@dataclass(frozen=True)
class ReadOptions:
    """How all the inputs of one command are read. The verbs' options describe each field."""

    skip_invalid: bool = False
    max_words: int = MAX_WORDS
    encoding: str | None = None
    drafts: str | None = None
    lang: str | None = None
    language_check: bool = True
    lines: bool = False
    pretokenized: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "lang", language_code(self.lang) if self.lang else None)

    @property
    def split_options(self) -> SplitOptions:
        return SplitOptions(self.lines or self.pretokenized, self.pretokenized, self.max_words)


@dataclass(frozen=True)
class Title:
    """What tells a document from the others: its `# newdoc id`, and the start of its `sent_id`s."""

    name: str
    stem: str


@dataclass(frozen=True)
class Summary:
    """What a first reading of the whole input has found, before any model is loaded.

    characters: how many its words have. It is None for a pipe, which cannot be read ahead.
    checksum: covers all that was read, and so changes whenever the sentences may.
    digest: covers the words of a text alone, and is part of each `sent_id`.
    spelling: for each label that has another spelling, the usual one.
    may_be_too_long: only a tokenizer can tell whether every sentence is within the limit.
    """

    characters: int | None = None
    checksum: str | None = None
    digest: str | None = None
    spelling: Mapping[str, str] = field(default_factory=dict)
    may_be_too_long: bool = False


def characters_in(sentence: Sentence) -> int:
    return sum(map(len, sentence.words))


@dataclass(frozen=True)
class Document:
    """Text or a treebank, with its language.

    title: it has one where it is one of several, and may then be empty.
    """

    source: Source | Treebank
    options: ReadOptions
    wanted: Wanted = "words"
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
    def is_text(self) -> bool:
        if isinstance(self.source, Treebank) or self.wanted in ("treebank", "gold"):
            return False
        if (path := self.source.path) is not None:  # a string is text, whatever it looks like
            may_be_treebank = not self.options.split_options.by_line
            if may_be_treebank and has_treebank_suffix(path):
                return False
            start = self._start()
            if may_be_treebank and looks_like_conllu(start.lines):
                return False
            check_prose(start.lines, self.name, is_whole=start.rest is None)
        return True

    @cached_property
    def summary(self) -> Summary:
        """Read it through, and raise its first fault. Of a pipe, only the start is seen."""
        if self.is_text and self.wanted == "annotation":
            raise AttnDepsError(
                f"{self.name} is read as text, which has no annotation to keep. Give CoNLL-U, "
                "without --lines or --pretokenized, or drop --keep-annotation."
            )
        if self.is_text and not self.title and self._is_blank():
            raise DataError(f"{self.name} is empty. Give text or CoNLL-U.")
        if self.is_pipe:
            return Summary()
        return self._summarise_text() if self.is_text else self._summarise_treebank()

    @cached_property
    def language(self) -> LanguageChoice:
        return language_of([self])

    @property
    def stated_languages(self) -> tuple[str, ...]:
        """What the input says of its own language, by its name or by a `# lang` comment."""
        if isinstance(self.source, Treebank):
            return self.source.languages
        if stated := language_of_file(self.source.path or ""):
            return (stated,)
        first = None if self.is_text else next(self._sentences_ahead(), None)
        code = known_code(comment) if first and (comment := language_comment_of(first)) else None
        return (code,) if code else ()

    def excerpts(self) -> Iterator[Excerpt]:
        """Its lines or sentences as plain text. Of a pipe, only the start is seen."""
        if not self.is_text:
            return (Excerpt(sentence.origin, sentence.text) for sentence in self._sentences_ahead())
        start = self._start()
        lines = (
            numbered(start.lines) if self.is_pipe else stream_lines(start.texts(), in_parts=True)
        )
        return (Excerpt(f"{self.name}:{line.number}", line.text) for line in lines if line)

    @contextmanager
    def spooled(self, near: Path | None) -> Iterator["Document"]:
        """One that can be read ahead. near: a file beside which there is room for a pipe's text."""
        if isinstance(self.source, Source) and self.source.is_pipe:
            with spooled(self.source, near) as source:
                yield replace(self, source=source)
        else:
            yield self

    def held(self) -> "Document":
        """One that can be read ahead, for a verb that will hold all of it in memory anyway."""
        if not (isinstance(self.source, Source) and self.source.is_pipe):
            return self
        texts = list(filter(None, self.source.texts()))
        return replace(self, source=replace(self.source, texts=texts.__iter__, is_pipe=False))

    def check(self) -> None:
        """Raise its first fault now."""
        _ = self.summary

    def items(self, nlp: "Language | None" = None, zone: "Zone" = nullcontext) -> Items:
        """Each sentence or its fault, and None at each pause of a pipe. nlp: cuts any text."""
        return self._items(nlp, zone, _Checksum())

    def sentences(
        self, nlp: "Language | None", zone: "Zone" = nullcontext, lang: str | None = None
    ) -> Iterator[Sentence | None]:
        """The valid sentences, ready to be written, and None at each pause of a pipe.

        lang: the language in which it is parsed, which a document with a title records.
        """
        title, spelling, checksum = self.title, self.summary.spelling, _Checksum()
        found = self._valid(self._items(nlp, zone, checksum))
        for sentence in closing_paragraphs(found, more_follow=title is not None):
            if sentence and title:
                sentence, title = opening_document(sentence, title.name, lang), None
            if sentence and spelling:
                relations = tuple(spelling.get(label, label) for label in sentence.relations)
                sentence = replace(sentence, relations=relations)
            yield sentence
        if self.summary.checksum not in (None, checksum.of(self)):
            raise changed_meanwhile(self.name)

    def is_predicted(self) -> bool:
        """Whether it holds a parser's trees, and no sign of a person's work on any of them."""
        try:
            found = () if self.is_pipe else self._sentences_ahead()
            trees = (sentence for sentence in found if (sentence.governors >= 0).any())
            return is_uncorrected(next(trees)) and all(map(is_uncorrected, trees))
        except (StopIteration, DataError):  # a fault is told when the file is read
            return False

    def _is_blank(self) -> bool:
        if self.is_pipe and self._start().rest is not None:
            return False
        return not any(excerpt.text.strip() for excerpt in self.excerpts())

    def _summarise_text(self) -> Summary:
        characters, may_be_too_long, checksum = 0, False, _Checksum()
        limit, skips = self.options.max_words, self.options.skip_invalid
        for item in map(checksum.add, self._text_blocks()):
            if isinstance(item, TextBlock):
                characters += len(item.text) - item.text.count(" ")
                may_be_too_long |= len(item.text) > limit and item.longest_clause() > limit
            elif item and not skips:
                raise refusal(item)
        digest = text_digest(stream_lines(self._start().texts(), in_parts=True))
        return Summary(characters, checksum.of(self), digest, {}, may_be_too_long and not skips)

    def _summarise_treebank(self) -> Summary:
        characters, labels, checksum = 0, Counter[str](), _Checksum()
        for sentence in filter(None, self._valid(map(checksum.add, self._read()))):
            characters += characters_in(sentence)
            labels.update(sentence.relations)
            if self.wanted == "annotation":
                Constraints.of(sentence)  # refuses annotation that contradicts itself
        spelling, notes = merge_cases(labels.elements(), self.name)
        note(*notes)
        return Summary(characters, checksum.of(self), spelling=spelling if notes else {})

    def _valid(self, items: Items) -> Iterator[Sentence | None]:
        skipped = 0

        def skip(message: str) -> None:
            nonlocal skipped
            skipped += 1
            note(f"Skipped {message}")

        if isinstance(self.source, Treebank):
            tell_notes(self.source)
        leave_out = skip if self.options.skip_invalid else None
        limit, may_be_empty = self.options.max_words, self.title is not None
        yield from valid_only(items, self.name, limit, leave_out, may_be_empty=may_be_empty)
        tell_skipped(self.name, skipped)

    def _items(self, nlp: "Language | None", zone: "Zone", checksum: "_Checksum") -> Items:
        if not self.is_text:
            return map(checksum.add, self._read())
        from .splitting import SentenceSplitter  # spaCy is slow to import

        assert nlp is not None
        stem = self.title.stem if self.title else PurePath(self.name).stem
        cutter = SentenceSplitter(
            nlp, self.options.split_options, SentenceIds(stem, self.summary.digest), zone
        )
        return cutter.sentences(map(checksum.add, self._text_blocks()))

    def _sentences_ahead(self) -> Iterator[Sentence]:
        """The sentences that can be read without using up a pipe, whatever their faults."""
        return (item for item in self._read(self.is_pipe) if isinstance(item, Sentence))

    def _read(self, only_start: bool = False) -> Items:
        if isinstance(self.source, Treebank):
            return self.source.sentences
        if self.source.path and is_docbin(self.source.path):
            from .docs import read_docbin  # spaCy is slow to import

            return read_docbin(self.source.path)
        start = self._start()
        lines = numbered(start.lines) if only_start else stream_lines(start.texts())
        needs_trees = self.wanted in ("annotation", "gold")
        return stream_conllu(lines, start.lines, self.name, trees=needs_trees)

    def _text_blocks(self) -> Iterator[TextBlock | DataError | None]:
        lines = stream_lines(self._start().texts(), in_parts=True)
        return text_blocks(lines, self.name, self.options.split_options)

    def _start(self) -> Preview:
        """The start of the text.

        A file is opened anew each time, so that waiting documents hold none of their text.
        """
        return self._start_of_pipe if self.is_pipe else self._open()

    @cached_property
    def _start_of_pipe(self) -> Preview:
        return self._open()

    def _open(self) -> Preview:
        assert isinstance(self.source, Source)
        return Preview.of(self.source.texts(), has_comments=not self.options.split_options.by_line)


def sample_of(documents: Sequence[Document]) -> TextSample:
    """Passages from all over these documents, as if they were one text."""
    name = documents[0].name if len(documents) == 1 else "The input"
    return TextSample(name, lambda: chain.from_iterable(d.excerpts() for d in documents))


def language_of(documents: Sequence[Document]) -> LanguageChoice:
    """The one language in which these documents are read."""
    named, stated, check = _claims(documents)
    return choose_language(sample_of(documents), named, stated, check=check)


def told_language_of(documents: Sequence[Document]) -> LanguageChoice | None:
    """The same, but None unless the user or the documents state it."""
    named, stated, check = _claims(documents)
    return told_language(sample_of(documents), named, stated, check=check)


def guess_short_texts(
    languages: Sequence[LanguageChoice], documents: Sequence[Document]
) -> list[LanguageChoice]:
    """Each document's language, where one that is too short to tell may take another's."""
    known = sorted({language.code for language in languages if language.basis != "default"})
    return [guess_short_text(*pair, known) for pair in zip(languages, documents, strict=True)]


def guess_short_text(
    language: LanguageChoice, document: Document, others: Sequence[str]
) -> LanguageChoice:
    """The language of a text that is too short to tell: that of another input, or English."""
    if language.basis != "default" or set(others) <= {DEFAULT_LANGUAGE}:
        return language
    return language._replace(code=sample_of([document]).likeliest_of([*others, DEFAULT_LANGUAGE]))


def _claims(documents: Sequence[Document]) -> tuple[str | None, set[str], bool]:
    """The user's language, those that the documents state, and whether to check either."""
    options = documents[0].options
    if options.lang:
        return options.lang, set(), options.language_check
    stated = [document.stated_languages for document in documents]
    is_pinned = all(stated) and all(is_name(document.name) for document in documents)
    return None, set(chain.from_iterable(stated)), options.language_check and not is_pinned


def changed_meanwhile(name: str) -> DataError:
    return DataError(f"{name} changed while it was read. Run the command again.")


class _Checksum:
    """A hash of the text or the sentences that pass through it."""

    def __init__(self) -> None:
        self._hash, self._longest = hashlib.sha256(), 0

    def add(self, item: Item) -> Item:
        if isinstance(item, TextBlock):
            self._update([item.opens_paragraph, item.text])
            self._longest = max(self._longest, len(item.text))
        elif isinstance(item, Sentence):
            self._update([item.comments, item.rows])
            self._longest = max(self._longest, len(item))
        return item

    def of(self, document: Document) -> str:
        """The limit on words counts only where it may have left a sentence out."""
        options, title = document.options, document.title
        may_skip = options.skip_invalid and self._longest > options.max_words
        self._update([title and [title.name, title.stem], may_skip and options.max_words])
        return self._hash.hexdigest()[:32]

    def _update(self, value: object) -> None:
        self._hash.update(json.dumps(value).encode())
