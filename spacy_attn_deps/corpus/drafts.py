"""The mark on each sentence that a parser wrote, which tells whether a person has changed it.

`# draft = 3fa9c1d2-77b0e4aa` holds two checksums. The first covers the annotation, and while it
fits, the sentence is no gold. The second covers all that a person can type, and while it fits,
the sentence may be replaced. Neither covers what editors change unasked: layout and order.
"""

import re
import unicodedata
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from ..errors import DataError
from .conllu import stream_conllu
from .lines import Line, Start, lines_of
from .sentence import CONFIDENCE_KEY, DEPREL, Sentence
from .text import decode, file_chunks

TELLING_ARCS = 3  # a shorter sentence can be all `dep`, or a chain, by right
_MARK = re.compile(r"#\s*draft\s*=\s*(checked|[0-9a-f]{8})(?:-([0-9a-f]{8})(-kept)?)?\s*$")
_DROPPED_BY_EDITORS = re.compile(r"#\s*(source_)?new(par|doc)\s*$")


def marked(conllu: str, *, kept: Sentence | None = None) -> str:
    """One sentence of a parser's CoNLL-U, with the mark in place of any earlier one.

    kept: the input, if its annotation was kept. Where that was whole, the parser added no tree.
    """
    lines = conllu.rstrip("\n").split("\n")
    comments = [line for line in lines if line.startswith("#") and not _MARK.match(line)]
    rows = [line for line in lines if not line.startswith("#")]
    is_a_persons = kept is not None and not is_untouched(kept)
    is_whole = kept is not None and is_a_persons and _has_whole_tree(kept)
    annotation = "checked" if is_whole else _annotation_sum(rows)
    mark = f"# draft = {annotation}-{_whole_sum(comments, rows)}{'-kept' * is_a_persons}"
    return "\n".join([*comments, mark, *rows]) + "\n\n"


def is_untouched(sentence: Sentence) -> bool:
    """Whether a parser wrote this annotation, and nobody has changed or approved it."""
    mark = _mark_of(sentence)
    return mark is not None and mark[1] == _annotation_sum(sentence.rows)


def is_replaceable(path: Path, kept: Callable[[], Collection[str]] = set) -> bool:
    """Whether a file holds nothing but drafts as we wrote them.

    kept: gives the `text_of` each sentence whose annotation the new output keeps. A draft that
    holds a person's annotation may go only for one of these.
    """
    kept = cache(kept)
    last = ""

    def may_go(sentence: Sentence | DataError | None) -> bool:
        if not isinstance(sentence, Sentence) or (mark := _mark_of(sentence)) is None:
            return False
        comments = [comment for comment in sentence.comments if not _MARK.match(comment)]
        is_approved = mark[1] == "checked" and not mark[3]
        is_same = mark[2] == _whole_sum(comments, sentence.rows) and not is_approved
        return is_same and (not mark[3] or text_of(sentence) in kept())

    def watched(lines: Iterable[Line | None]) -> Iterator[Line]:
        nonlocal last
        for line in filter(None, lines):
            last = line.text.strip() or last
            yield line

    try:
        start = Start.of(decode(file_chunks(path), str(path)))
        found = stream_conllu(watched(lines_of(start.texts())), start.lines, str(path))
        return all(map(may_go, found)) and not last.startswith("#")
    except DataError:
        return False


def text_of(sentence: Sentence) -> str:
    """What makes two sentences the same one, however they are cut into words."""
    return "".join(sentence.words)


def arc_labels(sentence: Sentence) -> list[str]:
    return [r for r, head in zip(sentence.relations, sentence.governors, strict=True) if head >= 0]


def is_unlabelled(sentence: Sentence) -> bool:
    """`attn_deps` labels every arc `dep`."""
    return set(arc_labels(sentence)) == {"dep"}


def is_clearly_unlabelled(sentence: Sentence) -> bool:
    return is_unlabelled(sentence) and len(arc_labels(sentence)) >= TELLING_ARCS


def is_unmarked_parse(sentence: Sentence) -> bool:
    """A parser's confidence on every word, and no mark to tell whether it was corrected."""
    words = (row for row in sentence.rows if row.partition("\t")[0].isdigit())
    return _mark_of(sentence) is None and all(f"{CONFIDENCE_KEY}=" in row for row in words)


def is_uncorrected(sentence: Sentence) -> bool:
    """Whether nothing shows that a person has worked on this tree."""
    if _mark_of(sentence) is not None:
        return is_untouched(sentence)
    return is_unlabelled(sentence) or is_unmarked_parse(sentence)


def _mark_of(sentence: Sentence) -> re.Match[str] | None:
    return next(filter(None, map(_MARK.match, sentence.comments)), None)


def _has_whole_tree(sentence: Sentence) -> bool:
    return bool((sentence.governors >= -1).all()) and "_" not in sentence.relations


def _annotation_sum(rows: Sequence[str]) -> str:
    return _checksum(cell for row in rows for cell in row.split("\t")[: DEPREL + 1])


def _whole_sum(comments: Sequence[str], rows: Sequence[str]) -> str:
    typed = sorted(_tidy(c) for c in comments if not _DROPPED_BY_EDITORS.match(c))
    return _checksum([*typed, *(cell for row in rows for cell in row.split("\t"))])


def _checksum(cells: Iterable[str]) -> str:
    text = "\t".join("|".join(sorted(_tidy(cell).split("|"))) for cell in cells)
    return f"{zlib.crc32(unicodedata.normalize('NFC', text).encode(errors='replace')):08x}"


def _tidy(text: str) -> str:
    return "".join(text.split())
