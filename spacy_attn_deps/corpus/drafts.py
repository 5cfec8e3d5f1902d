"""The mark on each sentence that a parser wrote, which tells whether it can be gold.

`# draft = 3fa9c1d2-77b0e4aa` holds two checksums. The first covers the annotation, and while it
fits, the sentence is no gold. The second covers all that a person can type. Neither covers layout,
which editors change unasked.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence

from .sentence import CONFIDENCE_KEY, DEPREL, XPOS, Sentence

TELLING_ARCS = 3  # a shorter sentence can be all `dep`, or a chain, by right
_MARK = re.compile(r"#\s*draft\s*=\s*(checked|[0-9a-f]{8})(?:-([0-9a-f]{8})(-kept)?)?\s*$")
_DROPPED_BY_EDITORS = re.compile(r"#\s*(source_)?new(par|doc)\s*$")


def marked(conllu: str, *, kept: Sentence | None = None) -> str:
    """One sentence of a parser's CoNLL-U, with the mark in place of any earlier one.

    kept: the input, if its annotation was kept. It stays gold only if the parser added nothing.
    """
    lines = conllu.rstrip("\n").split("\n")
    comments = _without_mark(line for line in lines if line.startswith("#"))
    rows = [line for line in lines if not line.startswith("#")]
    annotation, is_users_own = _annotation_sum(rows), kept is not None and not is_untouched(kept)
    if kept is not None and is_users_own and _has_same_annotation(rows, kept.rows):
        annotation = "checked"
    mark = f"# draft = {annotation}-{_whole_sum(comments, rows)}{'-kept' * is_users_own}"
    return "\n".join([*comments, mark, *rows]) + "\n\n"


def is_untouched(sentence: Sentence) -> bool:
    """Whether a parser wrote this annotation, and nobody has changed or approved it.

    Our parsers give no XPOS, so filling that column corrects nothing of theirs.
    """
    if (mark := _mark_of(sentence)) is None:
        return False
    without_xpos = [
        "\t".join([*cells[:XPOS], "_", *cells[XPOS + 1 :]])
        for cells in (row.split("\t") for row in sentence.rows)
    ]
    return mark[1] in (_annotation_sum(sentence.rows), _annotation_sum(without_xpos))


def is_as_written(sentence: Sentence) -> bool:
    """Whether nobody has typed anything in a parser's sentence, in a comment or in MISC either."""
    if (mark := _mark_of(sentence)) is None or (mark[1] == "checked" and not mark[3]):
        return False
    return mark[2] == _whole_sum(_without_mark(sentence.comments), sentence.rows)


def has_same_parse(old: Sentence, new: Sentence, *, trees: bool) -> bool:
    """Whether two sentences have the same words and comments and, with `trees`, annotation.

    Confidence does not count, since its last digit depends on the machine, and nor does `# lang`.
    """

    def comments(sentence: Sentence) -> list[str]:
        return [c for c in _without_mark(sentence.comments) if not c.startswith("# lang = ")]

    is_same = old.words == new.words and comments(old) == comments(new)
    return is_same and (not trees or _has_same_annotation(old.rows, new.rows))


def holds_kept_annotation(sentence: Sentence) -> bool:
    """Whether a parser wrote this sentence around a person's annotation."""
    return (mark := _mark_of(sentence)) is not None and bool(mark[3])


def text_of(sentence: Sentence) -> str:
    """What makes two sentences the same one, however they are cut into words."""
    return "".join(sentence.words)


def arc_labels(sentence: Sentence) -> list[str]:
    return [r for r, head in zip(sentence.relations, sentence.governors, strict=True) if head >= 0]


def is_unlabelled(sentence: Sentence) -> bool:
    """Whether every arc is labelled `dep`, as those of `attn_deps` are."""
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


def _without_mark(comments: Iterable[str]) -> list[str]:
    return [comment for comment in comments if not _MARK.match(comment)]


def _has_same_annotation(rows: Sequence[str], others: Sequence[str]) -> bool:
    """Whether two sentences have the same words, tags and arcs.

    Empty nodes do not count, since they are dropped with the enhanced graph.
    """

    def cells(some: Sequence[str]) -> list[list[str]]:
        split = (row.split("\t")[: DEPREL + 1] for row in some)
        return [[*row[:DEPREL], row[DEPREL].casefold()] for row in split if "." not in row[0]]

    return cells(rows) == cells(others)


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
