"""Chooses an unknown word's lemma, by a log-linear model that learns how far to trust each source.

A dictionary knows far more words than a treebank, but only the treebank knows its conventions.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, repeat

import numpy as np

from ...corpus.dictionary import dictionary_for, guess_lemma
from ...corpus.sentence import Sentence
from ..segmenting.linear import minimise, sum_by_feature, sum_rows
from .candidates import LemmaProposer, UnknownWord
from .inventory import ANY_TAG, Inventory
from .lemmas import Casing, lemma_form
from .particles import tags_to_learn

# Chosen on the held-out tenths of the shipped parser's treebanks.
_PENALTY, _ITERATIONS, _MOST_WEIGHTS, _NEGLIGIBLE = 1.0, 50, 8000, 0.02
_TAGGER_WEIGHT, _LEAST_LOG_PROBABILITY = 0.5, -3.0
_REMEMBERED = 2**14
_BEFORE_ENDINGS = ":'"
_UNINFLECTED = ("PUNCT", "SYM", "X")
_CAPITAL_NOUNS = ("de", "lb")


class Lemmatiser:
    """Gives a lemma to each word that its treebank lacks."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._scores = lru_cache(_REMEMBERED)(self._score)

    def __reduce__(self) -> tuple[type["Lemmatiser"], tuple[Inventory]]:
        return Lemmatiser, (self._inventory,)

    @cached_property
    def _proposer(self) -> LemmaProposer:
        return LemmaProposer(self._inventory)

    def choose(self, word: UnknownWord, by_tagger: Mapping[str, float]) -> str:
        """The best lemma. by_tagger: the log-probability of each one that an edit gives."""
        scores = self._scores(word, max(by_tagger, key=by_tagger.__getitem__))

        def total(lemma: str) -> float:
            in_context = max(by_tagger.get(lemma, -np.inf), _LEAST_LOG_PROBABILITY)
            return scores[lemma] + _TAGGER_WEIGHT * in_context

        best = max(scores, key=total)
        # The mark before an ending, as in Finnish "YK:ssa", goes with that ending.
        is_stem = best != word.form and word.form.startswith(best)
        return (best.rstrip(_BEFORE_ENDINGS) or best) if is_stem else best

    def _score(self, word: UnknownWord, suggested: str) -> dict[str, float]:
        weights = self._inventory.lemma_weights
        return {
            candidate.lemma: sum(map(weights.get, candidate.features, repeat(0.0)))
            for candidate in self._proposer.of(word, suggested)
            if not candidate.is_invented
        }


def dictionary_lemma(form: str, upos: str | None, lang: str) -> str:
    """A word's lemma by the dictionary alone, for a language whose trees were not learned."""
    if upos in _UNINFLECTED or not any(map(str.isalpha, form)):
        return form
    dictionary, lower = dictionary_for(lang), Casing.of(lang).change(form, "lower")
    if upos == "PROPN":  # a name keeps its capital: Bush is no bush
        lemma = dictionary.get(form, form)
        return lemma if lemma[0].isupper() == form[0].isupper() else form
    spellings = (form, lower) if upos == "NOUN" and lang in _CAPITAL_NOUNS else (lower, form)
    return next(filter(None, map(dictionary.get, spellings)), None) or (
        guess_lemma(spellings[0], lang) or spellings[0]
    )


def learn_lemmas(inventory: Inventory, sentences: Sequence[Sentence]) -> Inventory:
    """The inventory with weights for choosing lemmas, which go on from those that it has."""
    examples = dict.fromkeys(
        (
            UnknownWord(lemma_form(form, inventory.lang), tags.upos or ANY_TAG, tags.feats or ""),
            tags.lemma,
        )
        for sentence in sentences
        for form, tags in zip(sentence.words, tags_to_learn(sentence, inventory.lang), strict=True)
        if tags.lemma
    )
    propose, rows, sizes, right = LemmaProposer(inventory).of, [], [], []
    for word, lemma in examples:
        found = propose(word)
        if len(found) > 1 and any(candidate.lemma == lemma for candidate in found):
            rows += [candidate.features for candidate in found]
            right += [candidate.lemma == lemma for candidate in found]
            sizes.append(len(found))
    if not rows:
        return inventory
    weights = _train(rows, np.array(sizes), np.array(right), inventory.lemma_weights)
    return replace(inventory, lemma_weights=weights)


def _train(
    rows: Sequence[Sequence[str]], sizes: np.ndarray, right: np.ndarray, start: Mapping[str, float]
) -> dict[str, float]:
    """Fit a softmax over each word's candidates.

    rows, right: each candidate's features, and whether it is the lemma. sizes: each word's rows.
    """
    counts = Counter(chain.from_iterable(rows))
    names = [name for name, count in counts.items() if count > 1]
    positions = {name: position for position, name in enumerate(names)}
    numbers = np.full((len(rows), max(map(len, rows))), -1, np.int32)
    for target, row in zip(numbers, rows, strict=True):
        target[: len(row)] = list(map(positions.get, row, repeat(-1)))
    prior = np.array([sum(map(start.get, row, repeat(0.0))) for row in rows]) if start else 0.0
    firsts = np.cumsum(sizes) - sizes

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = prior + sum_rows(weights, numbers)
        scores -= np.repeat(np.logaddexp.reduceat(scores, firsts), sizes)
        slopes = np.exp(scores) - right
        return float(-scores[right].sum()), sum_by_feature(slopes, numbers, len(names))

    curvature = sum_by_feature(np.where(right, 0.05, 0.005), numbers, len(names))
    learned = Counter(start)
    learned.update(dict(zip(names, minimise(loss, curvature, _PENALTY, _ITERATIONS), strict=True)))
    largest = sorted(learned, key=lambda name: -abs(learned[name]))[:_MOST_WEIGHTS]
    kept = (name for name in sorted(largest) if abs(learned[name]) > _NEGLIGIBLE)
    return {name: round(float(learned[name]), 2) for name in kept}
