"""The features of the lattice's cuts and candidate words. Stored weights depend on each."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .features import kind_of
from .lexicon import key_of
from .semi_markov import IMPOSSIBLE, forward_backward

_NUMERALS = frozenset("〇零一二三四五六七八九十百千万萬亿億两兩")
_PROBABILITY_BINS = (0.01, 0.1, 0.5, 0.9, 0.99)
_UNKNOWN_PIECE = -17.0
_TONE, _ONSET = re.compile("[\u0300\u0301\u0303\u0309\u0323]"), re.compile("^[^aeiouy]*")

# A feature is made of some arrays, which have a number for each cut or for each span.
Features = list[tuple[np.ndarray, ...]]


class LexiconMatches(NamedTuple):
    """What the lexicon says of each span.

    All are (units, longest). A span's hash is 0 if it is no candidate.
    """

    hashes: np.ndarray
    words: np.ndarray
    pieces: np.ndarray

    @property
    def entries(self) -> np.ndarray:
        """1 for a word, 2 for a piece and 3 for both."""
        return ((self.words > 0) + 2 * (self.pieces > 0)).astype(np.uint8)


class Candidates(NamedTuple):
    """The (units,) hashes of texts and kinds, and the (spans,) positions of each span's ends."""

    texts: np.ndarray
    kinds: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray
    found: LexiconMatches


class Cutting(NamedTuple):
    """A dictionary's words: for each unit, whether one starts there, and the hash of its tag."""

    is_cut: np.ndarray
    tags: np.ndarray


@lru_cache(2**13)
def unit_hashes(unit: str) -> tuple[int, int]:
    """The hashes of a unit's text and of its kind."""
    kind = "n" if unit in _NUMERALS else kind_of(unit[0])
    return hash_of(key_of(unit)), hash_of(kind)


def hash_of(text: str) -> int:
    """A number for a text, which is never zero."""
    return zlib.crc32(text.encode("utf-8", "replace")) | 1


def _at(values: np.ndarray, offset: int) -> np.ndarray:
    """For each unit, the value of the one so far on, or zero past either end."""
    margin = np.zeros(abs(offset), values.dtype)
    return np.concatenate([margin, values, margin])[abs(offset) + offset :][: len(values)]


def cut_features(candidates: Candidates, spaced: np.ndarray) -> Features:
    """The units around each cut, and the known words that meet or cross it."""
    texts, kinds, _, _, found = candidates
    a, b, c, d = (_at(texts, offset) for offset in (-2, -1, 0, 1))
    ka, kb, kc, kd = (_at(kinds, offset) for offset in (-2, -1, 0, 1))
    features: Features = [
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


def _share_of_cuts(found: LexiconMatches) -> np.ndarray:
    """How likely a cut is before each unit, if the text is made of pieces that obey Zipf's law."""
    scores = np.where(found.pieces > 0, -2.5 - np.log(2) / 2 * found.pieces, IMPOSSIBLE)
    scores[:, 0] = np.maximum(scores[:, 0], _UNKNOWN_PIECE)
    return forward_backward(np.ascontiguousarray(scores))[1].sum(1)


def word_features(candidates: Candidates) -> Features:
    """Each span's text, its ends and its neighbours, and whether it or a part of it is known."""
    texts, kinds, firsts, lasts, found = candidates
    extra = lasts - firsts
    length, rough = np.minimum(extra, 5), np.minimum(extra, 2)
    entries = found.entries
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


@lru_cache(2**13)
def _sounds(syllable: str) -> tuple[int, int, int]:
    """The hashes of a syllable's onset, rhyme and tone."""
    letters = unicodedata.normalize("NFD", syllable.lower())
    plain = _TONE.sub("", letters)
    rhyme = _ONSET.sub("", plain)
    tone = "".join(_TONE.findall(letters))
    return hash_of(plain.removesuffix(rhyme)), hash_of(rhyme), hash_of(tone)


def syllable_features(syllables: Sequence[str], kinds: np.ndarray) -> Features:
    """The sounds on each side of a cut.

    Many Vietnamese words repeat an onset or a rhyme, and loans from Chinese have their own rhymes.
    """
    onsets, rhymes, tones = np.array(list(map(_sounds, syllables))).T
    echoes = onsets == _at(onsets, -1), rhymes == _at(rhymes, -1)
    return [
        *((*echoes, _at(kinds, -1), kinds), (*echoes, tones, _at(tones, -1))),
        *((rhymes,), (_at(rhymes, -1),)),
    ]


def _fit(candidates: Candidates, cutting: Cutting) -> np.ndarray:
    """Whether each span starts and ends at a dictionary's cuts, and how many it crosses."""
    firsts, lasts, is_cut = candidates.firsts, candidates.lasts, cutting.is_cut
    counts = np.cumsum(is_cut)
    crossed = np.minimum(counts[lasts] - counts[firsts], 2)
    return is_cut[firsts] + 2 * np.append(is_cut, True)[lasts + 1] + 4 * crossed


def cutting_features(
    candidates: Candidates, cutting: Cutting, *, has_tags: bool
) -> tuple[Features, Features]:
    """How a dictionary's words lie at each cut, and against each span.

    They are joined with the text, since a dictionary's words are seldom just a treebank's.
    """
    (texts, kinds, firsts, lasts, found), (is_cut, tags) = candidates, cutting
    starts, owners = np.flatnonzero(is_cut), np.cumsum(is_cut) - 1
    depth = np.minimum(np.arange(len(texts)) - starts[owners], 4)
    size = np.minimum(np.bincount(owners)[owners], 5)
    text_before, size_before, tag_before = _at(texts, -1), _at(size, -1), _at(tags, -1)
    fit, length = _fit(candidates, cutting), np.minimum(lasts - firsts, 5)
    known = found.entries[firsts, lasts - firsts]
    at_cuts: Features = [
        *((), (depth, size, size_before), (_at(kinds, -1), kinds), (text_before,), (texts,)),
        *((np.minimum(size, 3), texts), (np.minimum(size_before, 3), text_before)),
    ]
    of_words: Features = [(length, known), (length, kinds[firsts], kinds[lasts])]
    if has_tags:
        at_cuts += [(tag_before, tags), (tags, depth, size), (tag_before, size_before)]
        at_cuts += [(tag_before, texts), (text_before, tags)]
        of_words += [(length, tags[firsts], tags[lasts]), (known, tags[firsts])]
    return [(is_cut, *parts) for parts in at_cuts], [(fit, *parts) for parts in of_words]


def agreement_features(
    candidates: Candidates, cuttings: Sequence[Cutting]
) -> tuple[Features, Features]:
    """What several dictionaries say together of each cut, and of each span."""
    _, kinds, firsts, lasts, _ = candidates
    return (
        [(*(cutting.is_cut for cutting in cuttings), _at(kinds, -1), kinds)],
        [(*(_fit(candidates, cutting) for cutting in cuttings), np.minimum(lasts - firsts, 5))],
    )


def entry_features(candidates: Candidates, is_entry: np.ndarray) -> tuple[Features, Features]:
    """Which spans a dictionary has, whether or not it cuts this text into them."""
    texts, kinds, firsts, lasts, found = candidates
    extra, entries = lasts - firsts, np.zeros(found.hashes.shape, bool)
    entries[firsts, extra] = is_entry
    length, rough, is_long = np.minimum(extra, 5), np.minimum(extra, 2), extra > 0
    known = found.entries[firsts, extra]
    but_last = entries[firsts, extra - 1] * is_long
    but_first = entries[firsts + is_long, extra - 1] * is_long
    starting, ending, crossing = _longest_known(entries)
    return [(starting, crossing), (ending, crossing), (starting, ending, crossing)], [
        (is_entry, length, known, kinds[firsts], kinds[lasts]),
        (is_entry, but_last, but_first, length, known),
        *((is_entry, rough, texts[lasts]), (is_entry, rough, texts[firsts])),
    ]


def hashed(features: Features, seed: int) -> np.ndarray:
    """One column of hashes for each feature, from the numbers that it is made of."""
    columns = np.empty((len(features[0][0]), len(features)), np.uint32)
    for number, parts in enumerate(features):
        mixed = np.full(len(columns), 7919 * (seed + number + 1), np.uint64)
        for part in parts:
            mixed = (mixed ^ part.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        columns[:, number] = mixed >> np.uint64(32)
    return columns
