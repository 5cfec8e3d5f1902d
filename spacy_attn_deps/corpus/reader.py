"""The one way in: every verb gets its text and its trees from a `Reader`, as documents."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..about import ANY_LANGUAGE, DEFAULT_LANGUAGE, MAX_WORDS
from ..errors import DataError
from .document import Document, ReadOptions, Wanted, language_of
from .inputs import STDIN, Data, input_file, input_files, is_collection, places_in
from .language_choice import model_by_language
from .named import is_name
from .namesakes import with_outputs
from .ordering import close_paragraphs
from .sources import stdin_source, text_source
from .treebank import Treebank, collect, tell_notes
from .validation import validate_gold

if TYPE_CHECKING:
    from spacy.language import Language

_ITEMS_AT_ONCE = 64
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Input:
    """The documents that one argument of a verb stands for.

    notes: say which files of a folder were read, and which were left out.
    """

    name: str
    documents: Sequence[Document]
    notes: Sequence[str] = ()

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(file for document in self.documents for file in document.files)

    @property
    def is_text(self) -> bool:
        return any(document.is_text for document in self.documents)

    def collect(self, nlp: "Language | None" = None, limit: int | None = None) -> Treebank:
        """All its sentences in memory, or the first `limit`. nlp: cuts any text into words."""
        source, options = self.documents[0].source, self.documents[0].options
        if isinstance(source, Treebank) and limit is None:
            return source
        items = chain.from_iterable(document.items(nlp) for document in self.documents)
        found = collect(
            self.name,
            items,
            limit=limit,
            skip_invalid=options.skip_invalid,
            max_words=options.max_words,
        )
        if isinstance(source, Treebank):
            return replace(source, sentences=found.sentences, limit=limit)
        stated = chain.from_iterable(document.stated_languages for document in self.documents)
        return replace(
            found,
            notes=(*self.notes, *found.notes),
            files=self.files,
            options=_recorded(options, self.name),
            languages=tuple(sorted(set(stated))),
        )

    def words(self, nlp: "Language | None" = None, limit: int | None = None) -> Treebank:
        """As `collect`, in a form that can be written. What was left out is told at once."""
        treebank = _closed(self.collect(nlp, limit))
        tell_notes(treebank)
        return treebank


@dataclass(frozen=True)
class Reader(ReadOptions):
    """Opens a verb's data with the options that all of its inputs share."""

    def open(self, data: Data, wanted: Wanted = "words") -> Input:
        """Find the documents. None of them is read yet, unless the data is loaded Docs."""
        places = places_in(data, may_be_text=wanted in ("words", "annotation"))
        if places is None:
            return self._open_loaded(data, wanted)
        if places == [STDIN]:
            document = Document(stdin_source(self.encoding), self, wanted)
            return Input(document.name, [document])
        name = ", ".join(map(str, places))
        if not is_collection(places):
            return Input(name, [replace(input_file(places[0]).document(self, wanted), title=None)])
        files, notes = input_files(places, self, wanted)
        return Input(name, [file.document(self, wanted) for file in with_outputs(files)], notes)

    def text(self, *texts: str, wanted: Wanted = "words") -> Input:
        """Open strings that are the text itself, whatever they look like."""
        between = "\n" if self.split_options.by_line else "\n\n"
        text = between.join(texts)
        if _SURROGATE.search(text):
            raise DataError("The text holds bytes that are not Unicode. Remove or decode them.")
        document = Document(text_source(text), self, wanted)
        return Input(document.name, [document])

    def checked(self, data: Data) -> Input:
        """Open words to read, and raise their faults now, before any model is loaded."""
        found = self.open(data)
        documents = [document.held() for document in found.documents]
        for document in documents:
            document.check()
        return replace(found, documents=documents)

    def stream(self, data: Data) -> Iterator[Input]:
        """As `open`, but any iterable of texts and Docs is read only as far as it is needed."""
        is_one = isinstance(data, str | os.PathLike | Treebank) or _is_doc(data)
        if is_one or places_in(data) is not None or not isinstance(data, Iterable):
            yield self.open(data)
            return
        items: Iterator[Any] = (item for item in data if str(item).strip())
        while some := list(islice(items, _ITEMS_AT_ONCE)):
            for _, alike in groupby(some, lambda item: isinstance(item, str)):
                yield self._open_loaded(list(alike), "words")

    def treebank(self, data: Data, limit: int | None = None, *, trees: bool = True) -> Treebank:
        """Read a treebank into memory.

        trees: false where only the words are needed, so that a broken tree is no error.
        """
        return self.open(data, "gold" if trees else "treebank").collect(limit=limit)

    def gold(self, data: Data, limit: int | None = None, *, learning: bool = False) -> Treebank:
        """Trees to score on or to learn from. What was left out of them is told at once."""
        treebank = _closed(
            validate_gold(self.treebank(data, limit), learning=learning, drafts=self.drafts)
        )
        tell_notes(treebank)
        return treebank

    def document(self, treebank: Treebank) -> Document:
        """A treebank that was collected, as a document again."""
        return Document(treebank, self)

    def default_model_for(self, *treebanks: Treebank | None) -> str:
        """The one transformer for all of these, where the user names none."""
        documents = [self.document(treebank) for treebank in treebanks if treebank is not None]
        return model_by_language((d.name, partial(language_of, [d])) for d in documents)

    def _open_loaded(self, data: Data, wanted: Wanted) -> Input:
        if isinstance(data, str):
            return self.text(data, wanted=wanted)
        if not isinstance(data, Treebank):
            items = _listed(data)
            if wanted in ("words", "annotation") and all(isinstance(item, str) for item in items):
                return self.text(*items, wanted=wanted)
            data = self._from_docs(items)
        return Input(data.name, [Document(data, self, wanted)])

    def _from_docs(self, docs: Sequence[Any]) -> Treebank:
        from spacy.tokens import Doc, Span

        from .docs import read_docs

        for doc in docs:
            if not isinstance(doc, Doc | Span):
                raise DataError(
                    f"The data is of type {type(doc).__name__}. Give a name, a path or Docs."
                )
        found = collect(
            "Docs",
            read_docs(docs, "Docs"),
            skip_invalid=self.skip_invalid,
            max_words=self.max_words,
        )
        # A blank English pipeline is used for any text, so English tells nothing.
        stated = {doc.vocab.lang for doc in docs} - {None, "", DEFAULT_LANGUAGE, ANY_LANGUAGE}
        return replace(found, languages=tuple(sorted(stated)))


def load_treebank(
    source: str | os.PathLike[str],
    *,
    limit: int | None = None,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    trees: bool = True,
    drafts: str | None = None,
) -> Treebank:
    """Read a treebank.

    Args:
        source: A name such as `en_pud`, a CoNLL-U or `.spacy` file, or a folder of them.
        limit: Read only the first so many valid sentences.
        skip_invalid: Leave out invalid sentences and list them in `skipped`, instead of failing.
        max_words: A sentence with more words is invalid.
        encoding: The encoding of any file that is not UTF-8, UTF-16 or UTF-32.
        trees: Set it to false if only the words are needed. Broken heads are then no error.
        drafts: With `"accept"`, a folder's files of untouched drafts are read too.
    """
    return Reader(skip_invalid, max_words, encoding, drafts).treebank(source, limit, trees=trees)


def _listed(data: object) -> list[Any]:
    return list(data) if isinstance(data, Iterable) and not _is_doc(data) else [data]


def _is_doc(data: object) -> bool:
    """Whether this is a Doc or a Span, told without the slow import of spaCy."""
    return hasattr(data, "vocab")


def _recorded(options: ReadOptions, name: str) -> dict[str, object]:
    """The options that a manifest holds. Named data is always UTF-8."""
    encoding = None if is_name(name) else options.encoding
    return {
        "skip_invalid": options.skip_invalid,
        "max_words": options.max_words,
        "encoding": encoding,
    }


def _closed(treebank: Treebank) -> Treebank:
    """The treebank with a space at the end of each paragraph, as UD requires.

    Joining files or leaving sentences out can put any sentence at a paragraph's end.
    """
    closed = close_paragraphs(treebank.sentences)
    is_same = all(a.rows == b.rows for a, b in zip(closed, treebank.sentences, strict=True))
    return treebank if is_same else replace(treebank, sentences=closed)
