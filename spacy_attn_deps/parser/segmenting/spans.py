"""The lattice's candidate words, which are runs of the units that a text is made of."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from ...corpus.scripts import SEGMENTED
from . import span_features as features
from .dictionaries import Dictionary, TaggedWords, cut_by_icu
from .lexicon import Lexicon, key_of
from .semi_markov import IMPOSSIBLE
from .span_features import (
    Candidates,
    Cutting,
    Features,
    LexiconMatches,
    hash_of,
    hashed,
    unit_hashes,
)

# Stored weights depend on the units, so this cannot follow the pattern in `guards`.
_ADDRESS_UNIT = (
    r"(?:https?://|www\.|[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}@)[!#-'*-~]*[A-Za-z0-9/]"
    r"(?![\p{GCB=EX}\p{GCB=ZWJ}\p{GCB=SM}])"
)
# No word ends after a Thai or Lao vowel that is written first, or before one that trails.
_UNIT = regex.compile(
    rf"{_ADDRESS_UNIT}"
    rf"|(?=\p{{L}})[เ-ไເ-ໄ]?(?=[{SEGMENTED}])\X(?:(?=[ะาๅະາ]|[ก-ฮ][ิุ]?์)\X)*"
    r"|(?:(?=\d)\X)+(?:[.,](?:(?=\d)\X)+)*"
    rf"|(?:(?=\p{{L}})(?![{SEGMENTED}])\X)+"
    r"|\X"
)
_RUN = re.compile(r"\S+")
_STANDS_ALONE = regex.compile(
    _ADDRESS_UNIT + r"|[\p{Extended_Pictographic}\p{Ps}\p{Pe}“”‘«»\",;:!?，。、；：！？]"
)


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
    is_barred: (spans,), those that would make a new word of a pronoun. Weights cannot be trusted
        there, since a treebank of formal prose may never show "I" or "you" as a word.
    """

    longest: int
    firsts: np.ndarray
    lasts: np.ndarray
    cut_features: np.ndarray
    word_features: np.ndarray
    is_barred: np.ndarray

    def grid(self, cut_scores: np.ndarray, word_scores: np.ndarray) -> np.ndarray:
        """The scores as (units, longest): by each span's first unit, and its length less one."""
        scores = np.full((len(cut_scores), self.longest), IMPOSSIBLE)
        scores[self.firsts, self.lasts - self.firsts] = cut_scores[self.firsts] + word_scores
        return scores


def spans_of(
    units: Sequence[Unit],
    lexicon: Lexicon,
    longest: int,
    has_spaces: bool,
    dictionary: Dictionary | None = None,
) -> Spans:
    """Find the candidate words. has_spaces: whether one may hold a space, as in Vietnamese."""
    found = _look_up(units, lexicon, longest, has_spaces)
    texts, kinds = np.array([unit_hashes(unit.text) for unit in units]).T
    firsts, extra = np.nonzero(found.hashes)
    candidates = Candidates(texts, kinds, firsts, firsts + extra, found)
    at_cuts = features.cut_features(candidates, np.array([bool(unit.gap) for unit in units]))
    of_words = features.word_features(candidates)
    # A feature's position is part of its hash, so new ones go last.
    if has_spaces:
        at_cuts += features.syllable_features([unit.text for unit in units], kinds)
    is_barred = np.zeros(len(firsts), bool)
    if dictionary:
        cuttings = [cutting_of(units, dictionary, cut) for cut in (cut_by_icu, *dictionary.taggers)]
        is_entry = _are_entries(units, candidates, dictionary)
        for more_at_cuts, more_of_words in _dictionary_features(candidates, cuttings, is_entry):
            at_cuts += more_at_cuts
            of_words += more_of_words
        if dictionary.pronoun_tag:
            is_barred = _joins_pronoun(candidates, cuttings[1:], dictionary.pronoun_tag)
            is_barred &= ~is_entry & (found.words[firsts, extra] == 0)
    hashes = hashed(at_cuts, 0), hashed(of_words, 100)
    return Spans(longest, firsts, firsts + extra, *hashes, is_barred)


def _dictionary_features(
    candidates: Candidates, cuttings: Sequence[Cutting], is_entry: np.ndarray
) -> Iterator[tuple[Features, Features]]:
    """cuttings: ICU's, and then those of any taggers."""
    for number, cutting in enumerate(cuttings):
        yield features.cutting_features(candidates, cutting, has_tags=number > 0)
    if len(cuttings) > 1:
        yield features.agreement_features(candidates, cuttings)
        yield features.entry_features(candidates, is_entry)


def _are_entries(
    units: Sequence[Unit], candidates: Candidates, dictionary: Dictionary
) -> np.ndarray:
    """Whether the dictionary has each span. ICU does not tell."""
    if dictionary.has is None:
        return np.zeros(len(candidates.firsts), bool)
    spellings = [dictionary.spelling(unit.text) for unit in units]
    ends = zip(candidates.firsts.tolist(), candidates.lasts.tolist(), strict=True)
    return np.array([dictionary.has("".join(spellings[first : last + 1])) for first, last in ends])


def _joins_pronoun(candidates: Candidates, cuttings: Sequence[Cutting], tag: str) -> np.ndarray:
    """Whether each span crosses the edge of a word that all the taggers take for a pronoun."""
    at_edge = np.ones(len(candidates.texts), bool)
    for is_cut, tags in cuttings:
        is_pronoun = tags == hash_of(tag)
        at_edge &= is_cut & (is_pronoun | np.roll(is_pronoun, 1))
    edges = np.cumsum(at_edge)
    return edges[candidates.lasts] > edges[candidates.firsts]


def cutting_of(
    units: Sequence[Unit], dictionary: Dictionary, cut: Callable[[str], TaggedWords] = cut_by_icu
) -> Cutting:
    """Where a dictionary's words start among the units. A cut within a unit is left out."""
    written = [" " * bool(unit.gap) + unit.text for unit in units]
    starts = np.cumsum(list(map(len, written))) - [len(unit.text) for unit in units]
    words = cut(dictionary.spelling("".join(written)))
    owners = np.searchsorted(np.cumsum([len(word) for word, _ in words]), starts, "right")
    tags = np.array([hash_of(tag) for _, tag in words])
    return Cutting(np.diff(owners, prepend=-1) > 0, tags[owners])


def bonds(units: Sequence[Unit], has_spaces: bool) -> list[bool]:
    """For each unit, whether it may be in one word with the unit before it."""
    alone = [bool(_STANDS_ALONE.match(unit.text)) for unit in units]
    return [False] + [
        (has_spaces and unit.gap == " " and before.text[-1].isalnum() and unit.text[0].isalnum())
        if unit.gap
        else not (alone[position] or alone[position + 1])
        for position, (before, unit) in enumerate(zip(units, units[1:], strict=False))
    ]


def _look_up(
    units: Sequence[Unit], lexicon: Lexicon, longest: int, has_spaces: bool
) -> LexiconMatches:
    keys, bonded = [key_of(unit.text) for unit in units], [*bonds(units, has_spaces), False]
    found = np.zeros((len(units), longest, 3), np.uint32)
    for first in range(len(units)):
        word, entries = "", []
        for last in range(first, first + longest):
            word += keys[last]
            entries.append((hash_of(word), lexicon.words.get(word, 0), lexicon.pieces.get(word, 0)))
            if not bonded[last + 1]:
                break
        found[first, : len(entries)] = entries
    return LexiconMatches(*found.transpose(2, 0, 1))
