"""Sentences in another order or with gaps, whose documents and paragraphs stay valid."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from .sentence import Sentence

_NEWDOC = re.compile(r"#\s*newdoc(?:\s+id\s*=\s*(.*))?$")
_NEWPAR = re.compile(r"#\s*newpar\b")
_LANGUAGE = re.compile(r"#\s*lang\s*=\s*(\S+)$")
_SOURCE_DOC = "# source_doc = "
_POSITION = "# source_position = "


def reorder(sentences: Sequence[Sentence], order: Sequence[int]) -> list[Sentence]:
    """The sentences in that order, each still saying where it came from."""
    return close_paragraphs(list(_moved(sentences, order)))


def close_paragraphs(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Give the last sentence of each paragraph its final space.

    UD forbids `SpaceAfter=No` at the end of a sentence before `# newdoc` or `# newpar`.
    """
    return list(filter(None, closing_paragraphs(sentences)))


def closing_paragraphs(
    sentences: Iterable[Sentence | None], *, more_follow: bool = False
) -> Iterator[Sentence | None]:
    """The same for a stream, in which only a sentence that ends so waits for the next one.

    more_follow: another document comes after the last sentence.
    """
    held = None
    for sentence in sentences:
        if held and sentence:
            opens = any(_NEWDOC.match(c) or _NEWPAR.match(c) for c in sentence.comments)
            yield _with_final_space(held) if opens else held
            held = None
        if sentence and _with_final_space(sentence).rows != sentence.rows:
            held = sentence
        else:
            yield sentence
    if held:
        yield _with_final_space(held) if more_follow else held


def opening_document(sentence: Sentence, title: str, lang: str | None) -> Sentence:
    """The first sentence of a document, with `# newdoc id` and `# lang`. Its own id stays."""
    own = [found[0] for found in map(_NEWDOC.match, sentence.comments) if found and found[1]]
    others = [c for c in sentence.comments if not (_NEWDOC.match(c) or _LANGUAGE.match(c))]
    opening = own or [f"# newdoc id = {title}"]
    lang = lang or language_comment_of(sentence)
    return replace(sentence, comments=(*opening, *[f"# lang = {lang}"] * bool(lang), *others))


def language_comment_of(sentence: Sentence) -> str | None:
    return next((found[1] for found in map(_LANGUAGE.match, sentence.comments) if found), None)


def _with_final_space(sentence: Sentence) -> Sentence:
    rows, last = list(sentence.rows), str(len(sentence))
    for position, line in enumerate(rows):
        if line.partition("\t")[0].rpartition("-")[2] == last:  # the last word, or its token
            cells, _, misc = line.rpartition("\t")
            kept = "|".join(item for item in misc.split("|") if item != "SpaceAfter=No")
            rows[position] = f"{cells}\t{kept or '_'}"
    return replace(sentence, rows=tuple(rows))


def _moved(sentences: Sequence[Sentence], order: Sequence[int]) -> Iterator[Sentence]:
    """The sentences in another order, with comments on where they stood.

    `# newdoc` covers all that follows, so it is written anew wherever the document changes.
    """
    documents, previous = list(_documents(sentences)), None
    for index in order:
        sentence, document = sentences[index], documents[index]
        kept = [
            _NEWPAR.sub("# source_newpar", c) for c in sentence.comments if not _NEWDOC.match(c)
        ]
        if not any(comment.startswith(_POSITION) for comment in kept):
            kept += [f"{_SOURCE_DOC}{document}"] if document else []
            kept.append(f"{_POSITION}{index + 1}")
        if document != previous:
            kept.insert(0, f"# newdoc id = {document}" if document else "# newdoc")
        previous = document
        yield replace(sentence, comments=tuple(kept))


def _documents(sentences: Sequence[Sentence]) -> Iterator[str | None]:
    document = None
    for position, sentence in enumerate(sentences, 1):
        for found in filter(None, map(_NEWDOC.match, sentence.comments)):
            document = found[1] or f"from-sentence-{position}"
        yield document
