"""Finds words where spaces don't show them, as in Chinese, with a semi-Markov CRF."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

import numpy as np
import regex

from ...corpus.multiword import Written
from ...corpus.scripts import SEGMENTED
from .dictionaries import DICTIONARIES, ICU, Dictionary, choose_dictionary
from .lexicon import Lexicon
from .linear import (
    BinaryClassifier,
    features_worth_a_weight,
    minimise,
    numbered,
    sum_by_feature,
    sum_rows,
)
from .semi_markov import IMPOSSIBLE, forward_backward, viterbi
from .spans import Spans, Unit, bonds, cutting_of, spans_of, units_of

_PENALTY, _ITERATIONS, _LEAST_COUNT, _MOST_WEIGHTS = 1.0, 60, 5, 80_000
_SHARE_THAT_FITS, _LONGEST = 0.998, (5, 10)
_LEAST_SHARE_UNSPACED, _LEAST_SHARE_WITH_SPACES = 0.2, 0.05
_UNITS_AT_ONCE = 2**12
_UNSPACED_LETTER = regex.compile(rf"(?=\p{{L}})[{SEGMENTED}]")
_UNSPACED_LETTER_OR_SIGN = regex.compile(rf"(?=[\p{{L}}\p{{M}}])[{SEGMENTED}]")

Tokens = Sequence[Written]


@dataclass(frozen=True)
class Lattice:
    """Scores every run of up to `longest` units as a word, and finds the best segmentation.

    has_spaces: whether a word may hold a space.
    dictionary: the name of one whose words are features. Without weights, they are the words.
    """

    longest: int
    has_spaces: bool
    dictionary: str | None = None
    weights: BinaryClassifier = field(default_factory=BinaryClassifier)

    def spans(self, units: Sequence[Unit], lexicon: Lexicon) -> Spans:
        """The candidate words, with the features that this lattice has weights for."""
        dictionary = DICTIONARIES[self.dictionary] if self.dictionary else None
        return spans_of(units, lexicon, self.longest, self.has_spaces, dictionary)

    def words(self, text: str, start: int, end: int, lexicon: Lexicon) -> Iterator[tuple[int, int]]:
        """Yield the offsets at which each word of this part of the text starts and ends."""
        units = units_of(text, start, end)
        while units:
            part = units[:_UNITS_AT_ONCE]
            cuts = self._cuts(part, lexicon)
            if len(part) < len(units):  # the last words are cut again, with what follows them
                cuts = cuts[: max(len(cuts) - 10, 2)]
            for first, following in pairwise(cuts):
                last = part[following - 1]
                yield part[first].start, last.start + len(last.text)
            units = units[cuts[-1] :]

    def _cuts(self, units: Sequence[Unit], lexicon: Lexicon) -> list[int]:
        """The first unit of each word, and then the number of units."""
        if self.dictionary and not self.weights:
            return _dictionary_cuts(units, DICTIONARIES[self.dictionary])
        spans = self.spans(units, lexicon)
        at_cuts, of_words = map(self.weights.sums, (spans.cut_features, spans.word_features))
        return viterbi(spans.grid(at_cuts, np.where(spans.is_barred, IMPOSSIBLE, of_words)))


ICU_ALONE = Lattice(_LONGEST[1], has_spaces=False, dictionary=ICU)


def _dictionary_cuts(units: Sequence[Unit], dictionary: Dictionary) -> list[int]:
    """ICU's cuts, and those that it omits around numbers and foreign words."""
    is_native = np.array([bool(_UNSPACED_LETTER_OR_SIGN.match(unit.text)) for unit in units])
    is_cut = cutting_of(units, dictionary).is_cut | np.diff(is_native, prepend=False)
    is_cut |= np.logical_not(bonds(units, has_spaces=False))
    return [*np.flatnonzero(is_cut).tolist(), len(units)]


def lattice_for(sentences: Sequence[Tokens]) -> Lattice | None:
    """An untrained lattice, if spaces are a poor guide to these words."""
    tokens = [token for sentence in sentences for token in sentence]
    unspaced = sum(
        not before.space_after and bool(_UNSPACED_LETTER.match(token.form))
        for sentence in sentences
        for before, token in pairwise(sentence)
    )
    with_spaces = sum(" " in t.form and t.form.replace(" ", "").isalpha() for t in tokens)
    has_spaces = with_spaces > _LEAST_SHARE_WITH_SPACES * len(tokens)
    is_unspaced = unspaced > _LEAST_SHARE_UNSPACED * len(tokens)
    if not (has_spaces or is_unspaced):
        return None
    lengths = [len(units_of(token.form, 0, len(token.form))) for token in tokens]
    longest = int(np.clip(np.quantile(lengths, _SHARE_THAT_FITS), *_LONGEST))
    dictionary = choose_dictionary(token.form for token in tokens) if is_unspaced else None
    return Lattice(longest, has_spaces, dictionary)


def learn_lattice(parts: Iterable[tuple[Sequence[Tokens], Lexicon]], start: Lattice) -> Lattice:
    """Train a lattice, going on from `start`.

    parts: folds of sentences, each with a lexicon that was made without it.
    """
    spans, is_word = _joined([_labelled(*part, start) for part in parts])
    cut_prior, word_prior = map(start.weights.sums, (spans.cut_features, spans.word_features))
    names = np.union1d(
        spans.cut_features, features_worth_a_weight(spans.word_features, is_word, _LEAST_COUNT)
    )
    cuts, words = numbered(spans.cut_features, names), numbered(spans.word_features, names)
    spans = replace(spans, cut_features=cuts, word_features=words)  # frees the hashes
    places = spans.firsts, spans.lasts - spans.firsts

    def by_feature(values: np.ndarray) -> np.ndarray:
        at_cuts = np.bincount(spans.firsts, values, len(cuts))
        return sum_by_feature(at_cuts, cuts, len(names)) + sum_by_feature(values, words, len(names))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = spans.grid(
            cut_prior + sum_rows(weights, cuts), word_prior + sum_rows(weights, words)
        )
        total, shares = forward_backward(scores)
        return total - scores[places][is_word].sum(), by_feature(shares[places] - is_word)

    weights = minimise(loss, by_feature(np.where(is_word, 0.05, 0.005)), _PENALTY, _ITERATIONS)
    return replace(start, weights=start.weights.plus(names, weights, _MOST_WEIGHTS))


def _labelled(
    sentences: Sequence[Tokens], lexicon: Lexicon, lattice: Lattice
) -> tuple[Spans, np.ndarray]:
    """The spans of the sentences, and whether each is a word. One that is too long is cut."""
    written = [t.form + " " * t.space_after for sentence in sentences for t in sentence]
    text, starts = "".join(written), {0, *accumulate(map(len, written))}
    units: list[Unit] = units_of(text, 0, len(text))
    owners, first = [], 0
    for position, is_bonded in enumerate(bonds(units, lattice.has_spaces)):
        if units[position].start in starts or not is_bonded or position - first == lattice.longest:
            first = position
        owners.append(first)
    spans = lattice.spans(units, lexicon)
    owner = np.array([*owners, -1])
    return spans, (owner[spans.lasts] == spans.firsts) & (owner[spans.lasts + 1] != spans.firsts)


def _joined(parts: Sequence[tuple[Spans, np.ndarray]]) -> tuple[Spans, np.ndarray]:
    each, answers = zip(*parts, strict=True)
    offsets = list(accumulate((len(spans.cut_features) for spans in each[:-1]), initial=0))
    joined = Spans(
        each[0].longest,
        np.concatenate([spans.firsts + n for spans, n in zip(each, offsets, strict=True)]),
        np.concatenate([spans.lasts + n for spans, n in zip(each, offsets, strict=True)]),
        np.concatenate([spans.cut_features for spans in each]),
        np.concatenate([spans.word_features for spans in each]),
        np.concatenate([spans.is_barred for spans in each]),
    )
    return joined, np.concatenate(answers)
