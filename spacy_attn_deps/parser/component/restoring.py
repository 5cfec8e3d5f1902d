"""Puts the tokens of a folded text back in the user's own characters."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from ...corpus.multiword import Written
from ..folding import Folded
from ..segmenting.segmenter import Placed

_SPACES = re.compile(r"\s+")


def as_written(sentences: Sequence[Sequence[Placed]], folded: Folded) -> list[list[Placed]]:
    """The same sentences in the text before folding. Every character but spaces is in a token."""
    # A cut within a ligature leaves one of its two tokens no character.
    kept = [[t for t in s if folded.offset(t.start) < folded.offset(t.end)] for s in sentences]
    tokens, text = [placed for sentence in kept for placed in sentence], folded.written
    ends = [0, *(folded.offset(placed.end) for placed in tokens)]
    starts = [*(folded.offset(placed.start) for placed in tokens), len(text)]
    gaps = [_gap(text, end, start) for end, start in zip(ends, starts, strict=True)]
    restored = (
        _restore(placed, folded, start, end)
        for placed, ((_, start), (end, _)) in zip(tokens, pairwise(gaps), strict=True)
    )
    return [list(islice(restored, len(sentence))) for sentence in kept if sentence]


def _gap(text: str, start: int, end: int) -> tuple[int, int]:
    """The spaces that stay between two tokens. Invisible characters around them join the tokens."""
    between = text[start:end]
    if start == 0:
        return 0, end - len(between.lstrip())
    if end == len(text):
        return start + len(between.rstrip()), end
    runs = _SPACES.finditer(text, start, end)
    widest = max(runs, key=lambda run: (run[0].count("\n"), run.start()), default=None)
    return widest.span() if widest else (end, end)


def _restore(placed: Placed, folded: Folded, start: int, end: int) -> Placed:
    token, form = placed.token, folded.written[start:end]
    if form == token.form:
        return Placed(start, token)
    words = tuple(_words(placed, folded, start, end))
    return Placed(start, Written(form, words, token.space_after))


def _words(placed: Placed, folded: Folded, start: int, end: int) -> Iterator[str]:
    """Each word in the user's characters, if the token spells it."""
    form, reached = placed.token.form, 0
    edges = {0: start, len(form): end} if placed.token.is_spelled else {}
    for word in placed.token.words:
        if (first := form.find(word, reached)) < 0:
            yield word
            continue
        reached = first + len(word)
        a, b = (edges.get(n, folded.offset(placed.start + n)) for n in (first, reached))
        yield folded.written[a:b] or word
