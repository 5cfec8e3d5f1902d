"""Sentences in another order or with gaps, whose documents and paragraphs stay valid."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .sentence import ID, MISC, Sentence

_NEWDOC = re.compile(r"#\s*newdoc(?:\s+id\s*=\s*(.*))?$")
_NEWPAR = re.compile(r"#\s*newpar\b")
_SOURCE_DOC = "# source_doc = "
_POSITION = "# source_position = "


def reorder(sentences: Sequence[Sentence], order: Sequence[int]) -> list[Sentence]:
    """The sentences in that order, each still saying where it came from."""
    return close_paragraphs(list(_moved(sentences, order)))


def close_paragraphs(sentences: Sequence[Sentence]) -> list[Sentence]:
    """UD forbids `SpaceAfter=No` at the end of a sentence before `# newdoc` or `# newpar`."""
    opens = [any(_NEWDOC.match(c) or _NEWPAR.match(c) for c in s.comments) for s in sentences]
    return [
        _with_final_space(sentence) if is_last else sentence
        for sentence, is_last in zip(sentences, [*opens[1:], False], strict=False)
    ]


def _with_final_space(sentence: Sentence) -> Sentence:
    rows = [line.split("\t") for line in sentence.rows]
    for row in rows:
        if row[ID].rpartition("-")[2] == str(len(sentence)):  # the last word, or its token
            row[MISC] = "|".join(x for x in row[MISC].split("|") if x != "SpaceAfter=No") or "_"
    return replace(sentence, rows=tuple(map("\t".join, rows)))


def _moved(sentences: Sequence[Sentence], order: Sequence[int]) -> Iterator[Sentence]:
    """`# newdoc` covers all that follows, so it is written anew wherever the document changes."""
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
