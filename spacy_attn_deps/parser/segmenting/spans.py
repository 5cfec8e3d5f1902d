"""The lattice's candidate words and their features. Stored weights depend on each feature."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from ...corpus.scripts import SEGMENTED
from .features import kind_of
from .lexicon import Lexicon, key_of
from .semi_markov import IMPOSSIBLE, forward_backward

_ADDRESS = (
    r"(?:https?://|www\.|[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}@)[!#-'*-~]*[A-Za-z0-9/]"
    r"(?![\p{GCB=EX}\p{GCB=ZWJ}\p{GCB=SM}])"
)
# No word ends after a Thai or Lao vowel that is written first, or before one that trails.
_UNIT = regex.compile(
    rf"{_ADDRESS}"
    rf"|(?=\p{{L}})[เ-ไເ-ໄ]?(?=[{SEGMENTED}])\X(?:(?=[ะาๅະາ]|[ก-ฮ][ิุ]?์)\X)*"
    r"|(?:(?=\d)\X)+(?:[.,](?:(?=\d)\X)+)*"
    rf"|(?:(?=\p{{L}})(?![{SEGMENTED}])\X)+"
    r"|\X"
)
_RUN = re.compile(r"\S+")
_STANDS_ALONE = regex.compile(
    _ADDRESS + r"|[\p{Extended_Pictographic}\p{Ps}\p{Pe}“”‘«»\",;:!?，。、；：！？]"
)
_NUMERALS = frozenset("〇零一二三四五六七八九十百千万萬亿億两兩")
_PROBABILITY_BINS = (0.01, 0.1, 0.5, 0.9, 0.99)
_UNKNOWN_PIECE = -17.0


class Unit(NamedTuple):
    """A stretch of text that is never cut.

    It is a character of a script without spaces, a run of other letters, a number, an address or
    a mark. gap: the whitespace before it.
    """

    start: int
    text: str
    gap: str


def units_of(text: str, start: int, end: int) -> list[Unit]:
    """Cut a part of the text into units."""
    units, reached = [], start
    runs = _RUN.finditer(text, start, end)
    for found in (found for run in runs for found in _UNIT.finditer(text, *run.span())):
        units.append(Unit(found.start(), found[0], text[reached : found.start()]))
        reached = found.end()
    return units


@dataclass(frozen=True)
class Spans:
    """The candidates for words, which are the runs of up to `longest` units.

    firsts, lasts: the (spans,) positions of their units.
    cut_features: (units, features) hashes, for a cut before each unit.
    word_features: (spans, features) hashes.
    """

    longest: int
    firsts: np.ndarray
    lasts: np.ndarray
    cut_features: np.ndarray
    word_features: np.ndarray

    def grid(self, cut_scores: np.ndarray, word_scores: np.ndarray) -> np.ndarray:
        """The scores as (units, longest): by each span's first unit, and its length less one."""
        scores = np.full((len(cut_scores), self.longest), IMPOSSIBLE)
        scores[self.firsts, self.lasts - self.firsts] = cut_scores[self.firsts] + word_scores
        return scores


class _Found(NamedTuple):
    """What the lexicon says of each span.

    All are (units, longest). A span's hash is 0 if it is no candidate.
    """

    hashes: np.ndarray
    words: np.ndarray
    pieces: np.ndarray


def spans_of(units: Sequence[Unit], lexicon: Lexicon, longest: int, has_spaces: bool) -> Spans:
    """Find the candidate words. has_spaces: whether one may hold a space, as in Vietnamese."""
    found = _look_up(units, lexicon, longest, has_spaces)
    texts, kinds = np.array([_hashes(unit.text) for unit in units]).T
    spaced = np.array([bool(unit.gap) for unit in units])
    firsts, extra = np.nonzero(found.hashes)
    cut_features = _cut_features(texts, kinds, spaced, found)
    word_features = _word_features(texts, kinds, firsts, firsts + extra, found)
    return Spans(
        longest, firsts, firsts + extra, _hashed(cut_features, 0), _hashed(word_features, 100)
    )


def bonds(units: Sequence[Unit], has_spaces: bool) -> list[bool]:
    """For each unit, whether it may be in one word with the unit before it."""
    alone = [bool(_STANDS_ALONE.match(unit.text)) for unit in units]
    return [False] + [
        (has_spaces and unit.gap == " " and before.text[-1].isalnum() and unit.text[0].isalnum())
        if unit.gap
        else not (alone[position] or alone[position + 1])
        for position, (before, unit) in enumerate(zip(units, units[1:], strict=False))
    ]


def _look_up(units: Sequence[Unit], lexicon: Lexicon, longest: int, has_spaces: bool) -> _Found:
    keys, bonded = [key_of(unit.text) for unit in units], [*bonds(units, has_spaces), False]
    found = np.zeros((len(units), longest, 3), np.uint32)
    for first in range(len(units)):
        word, entries = "", []
        for last in range(first, first + longest):
            word += keys[last]
            entries.append((_hash(word), lexicon.words.get(word, 0), lexicon.pieces.get(word, 0)))
            if not bonded[last + 1]:
                break
        found[first, : len(entries)] = entries
    return _Found(*found.transpose(2, 0, 1))


@lru_cache(2**13)
def _hashes(unit: str) -> tuple[int, int]:
    kind = "n" if unit in _NUMERALS else kind_of(unit[0])
    return _hash(key_of(unit)), _hash(kind)


def _hash(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace")) | 1


def _at(values: np.ndarray, offset: int) -> np.ndarray:
    """For each unit, the value of the one so far on, or zero past either end."""
    margin = np.zeros(abs(offset), values.dtype)
    return np.concatenate([margin, values, margin])[abs(offset) + offset :][: len(values)]


def _cut_features(
    texts: np.ndarray, kinds: np.ndarray, spaced: np.ndarray, found: _Found
) -> list[tuple[np.ndarray, ...]]:
    a, b, c, d = (_at(texts, offset) for offset in (-2, -1, 0, 1))
    ka, kb, kc, kd = (_at(kinds, offset) for offset in (-2, -1, 0, 1))
    features: list[tuple[np.ndarray, ...]] = [
        *((spaced,), (a,), (b,), (c,), (d,), (a, b), (b, c), (c, d), (a, b, c), (b, c, d)),
        *((kb, kc, spaced), (ka, kb, kc, kd), (b, kc), (kb, c)),
        (a == b, a == c, b == c, b == d, c == d),
    ]
    for known in (found.words > 0, found.pieces > 0):
        starting, ending, crossing = _longest_known(known)
        features += [(starting, crossing), (ending, crossing), (starting, ending, crossing)]
    share = _share_of_cuts(found)
    is_cut = share > 0.5
    features += [
        (np.digitize(share, _PROBABILITY_BINS),),
        (_at(is_cut, -1), is_cut, _at(is_cut, 1)),
    ]
    return [*features, (is_cut, b), (is_cut, c), (is_cut, kb, kc)]


def _longest_known(known: np.ndarray) -> np.ndarray:
    """The lengths of the longest known words that start at, end at and cross each cut."""
    lengths = np.zeros((3, len(known)), np.uint8)
    for extra, column in enumerate(known.T):
        length = min(extra + 1, 5)
        lengths[0, column] = lengths[1, _at(column, -extra - 1)] = length
        for within in range(1, extra + 1):
            lengths[2, _at(column, -within)] = length
    return lengths


def _share_of_cuts(found: _Found) -> np.ndarray:
    """How likely a cut is before each unit, if the text is made of pieces that obey Zipf's law."""
    scores = np.where(found.pieces > 0, -2.5 - np.log(2) / 2 * found.pieces, IMPOSSIBLE)
    scores[:, 0] = np.maximum(scores[:, 0], _UNKNOWN_PIECE)
    return forward_backward(np.ascontiguousarray(scores))[1].sum(1)


def _word_features(
    texts: np.ndarray, kinds: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, found: _Found
) -> list[tuple[np.ndarray, ...]]:
    extra = lasts - firsts
    length, rough = np.minimum(extra, 5), np.minimum(extra, 2)
    entries = ((found.words > 0) + 2 * (found.pieces > 0)).astype(np.uint8)
    known, is_long = entries[firsts, extra], extra > 0
    but_last = entries[firsts, extra - 1] * is_long
    but_first = entries[firsts + is_long, extra - 1] * is_long
    changes = np.cumsum(kinds != _at(kinds, -1))
    first, last, first_kind, last_kind = texts[firsts], texts[lasts], kinds[firsts], kinds[lasts]
    return [
        (found.hashes[firsts, extra],),
        (extra, first_kind, last_kind, np.minimum(changes[lasts] - changes[firsts], 3)),
        (length, found.words[firsts, extra]),
        (length, found.pieces[firsts, extra] // 2),
        (length, known, first_kind, last_kind),
        (length, known, but_last, but_first),
        *((rough, first), (rough, last)),
        (rough, known > 0, _at(texts, -1)[firsts]),
        (rough, known > 0, _at(texts, 1)[lasts]),
        (is_long, known > 0, but_last > 0, last),
        (is_long, known > 0, but_first > 0, first),
    ]


def _hashed(features: Sequence[Sequence[np.ndarray]], seed: int) -> np.ndarray:
    """One column of hashes for each feature, from the numbers that it is made of."""
    columns = np.empty((len(features[0][0]), len(features)), np.uint32)
    for number, parts in enumerate(features):
        mixed = np.full(len(columns), 7919 * (seed + number + 1), np.uint64)
        for part in parts:
            mixed = (mixed ^ part.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        columns[:, number] = mixed >> np.uint64(32)
    return columns
