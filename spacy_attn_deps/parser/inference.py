"""A fitted parser, and its way from features to labelled, tagged trees with confidences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import torch

from ..core.pooling import Units
from ..corpus.aliases import usual_code
from ..corpus.constraints import Constraints
from ..corpus.dictionary import dictionary_name
from ..corpus.sentence import Sentence
from ..corpus.tags import UNIVERSAL_TAGS, Tags
from ..corpus.validation import text_hash
from ..output.credit import Credit
from .arcs.decoding import RULED_OUT, SentenceScores, Tree, decode_tree
from .arcs.network import BatchScores, Scorer
from .neural.features import Features, LongPairs, pad, word_vectors
from .neural.store import FeatureStore
from .segmenting.segmenter import Segmenter
from .tagging.particles import particles_of
from .tagging.tagger import Tagger, TaggerInput, tag_words

_PAIRS_IN_BATCH = 2**13
_UNSEEN = "dep"


@dataclass(frozen=True)
class Parser:
    """A fitted parser: its arc scorer, tagger and segmenter. Old files have only a scorer.

    rules: those of UD that the training trees keep.
    learned: a hash of each sentence that any part of it or of its start was fitted to.
    languages: a parser for each, if it learned several. Its own networks then serve any other.
    """

    scorer: Scorer
    rules: tuple[str, ...] = ()
    tagger: Tagger | None = None
    segmenter: Segmenter | None = None
    learned: frozenset[int] = frozenset()
    languages: Mapping[str, "Parser"] = field(default_factory=dict)
    credit: Credit | None = None
    _by_language: dict[str, "Parser"] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def lang(self) -> str | None:
        """The language whose words and tags it has learned."""
        if self.tagger:
            return self.tagger.inventory.lang
        return self.segmenter.lang if self.segmenter else None

    def for_language(self, lang: str) -> "Parser":
        """The parser of one language, out of one that has learned several."""
        if not self.languages:
            return self
        if lang not in self._by_language:
            self._by_language[lang] = replace(
                self._part_for(lang), languages={}, learned=self.learned, credit=self.credit
            )
        return self._by_language[lang]

    def _part_for(self, lang: str) -> "Parser":
        if lang in self.languages:
            return self.languages[lang]
        for alias in self.languages:
            if usual_code(alias) == usual_code(lang):
                return self.languages[alias]._with_code(lang)
        return self.for_unlearned(lang)

    def _with_code(self, lang: str) -> "Parser":
        """The same parser, under another code for its language."""
        tagger = self.tagger and self.tagger.with_inventory(lang=lang)
        segmenter = self.segmenter and replace(self.segmenter, lang=lang)
        return replace(self, tagger=tagger, segmenter=segmenter)

    def for_unlearned(self, lang: str) -> "Parser":
        """For a language that it has not learned: arcs, UPOS, and a dictionary's lemmas if any."""
        if tagger := self.tagger:
            dictionary = lang if dictionary_name(lang) else None
            columns = ["upos"] * ("upos" in self.columns) + ["lemma"] * bool(dictionary)
            tagger = tagger.with_inventory(columns=columns, dictionary=dictionary)
        return replace(self, tagger=tagger, segmenter=None)

    @property
    def columns(self) -> tuple[str, ...]:
        """Which of `upos`, `feats` and `lemma` it gives."""
        return tuple(self.tagger.inventory.columns) if self.tagger else ()

    def having_learned(self, sentences: Iterable[Sentence]) -> "Parser":
        """The same networks, with these sentences on record too."""
        new = frozenset(map(text_hash, sentences)) - self.learned
        return replace(self, learned=self.learned | new) if new else self

    @torch.inference_mode(False)  # weights that are made in that mode could never learn again
    def to(self, device: torch.device) -> "Parser":
        """Move the networks to a device, in place."""
        for network in filter(None, (self.scorer, self.tagger)):
            if network.device != device:  # a move that changes nothing still visits every weight
                network.to(device)
        return self


class ParserInput(NamedTuple):
    """A numbered sentence to parse."""

    number: int
    forms: Sequence[str]
    units: Units
    features: Features
    given: Constraints | None = None


@dataclass(frozen=True)
class Parse(Tree):
    """A sentence's tree, with its tags if any were learned.

    A word that the model cannot see is `dep`, with confidence 0.
    """

    tags: Sequence[Tags] = ()


def parse_stream(parser: Parser, items: Iterable[ParserInput]) -> Iterator[tuple[int, Parse]]:
    """Parse numbered sentences in batches. It is quickest when they come sorted by length."""
    if parser.scorer.training:
        parser.scorer.eval()
    batch: list[ParserInput] = []
    longest = 0
    for item in items:
        is_long = isinstance(item.features.pairs, LongPairs)
        length = _PAIRS_IN_BATCH if is_long else len(item.units)  # so that it goes alone
        if batch and (len(batch) + 1) * max(longest, length) ** 2 > _PAIRS_IN_BATCH:
            yield from _parse_batch(parser, batch)
            batch, longest = [], 0
        batch.append(item)
        longest = max(longest, length)
    if batch:
        yield from _parse_batch(parser, batch)


def parse_stored(parser: Parser, store: FeatureStore, sentences: Sequence[Sentence]) -> list[Parse]:
    """Parse sentences whose features the store holds, and return the parses in order."""
    by_length = sorted(enumerate(sentences), key=lambda item: len(item[1]))
    items = (ParserInput(index, s.words, store.units(s), store.read(s)) for index, s in by_length)
    parses = dict(parse_stream(parser, items))
    return [parses[index] for index in range(len(sentences))]


def _parse_batch(parser: Parser, batch: list[ParserInput]) -> list[tuple[int, Parse]]:
    with torch.no_grad():
        scores = parser.scorer(*pad([item.features for item in batch], parser.scorer.device))
    constraints = [item.given or Constraints.empty(len(item.forms)) for item in batch]
    parses = [
        _decode(parser, scores, row, batch[row].units, g) for row, g in enumerate(constraints)
    ]
    if parser.tagger:
        parses = _tagged(parser.tagger, batch, parses, constraints)
    return [(item.number, parse) for item, parse in zip(batch, parses, strict=True)]


def _tagged(
    tagger: Tagger, batch: list[ParserInput], parses: list[Parse], constraints: list[Constraints]
) -> list[Parse]:
    forms = [item.forms for item in batch]
    vectors = [word_vectors(item.units, *item.features[1:]) for item in batch]
    starts = list(accumulate(map(len, forms), initial=0))
    particles = {
        start + verb: particle
        for start, words, parse in zip(starts, forms, parses, strict=False)
        for verb, particle in particles_of(words, parse.governors, parse.relations).items()
    }
    tags = tag_words(
        tagger,
        TaggerInput.of(forms, vectors, tagger),
        [form for sentence in forms for form in sentence],
        [relation for parse in parses for relation in parse.relations],
        [tags for given in constraints for tags in given.tags],
        particles,
    )
    spans = zip(parses, pairwise(starts), strict=True)
    return [replace(parse, tags=tags[start:end]) for parse, (start, end) in spans]


def _decode(
    parser: Parser, scores: BatchScores, row: int, units: Units, given: Constraints
) -> Parse:
    """Decode the tree of one row of a batch. Words without a word piece follow their neighbour."""
    recipe, unit_of = parser.scorer.recipe, units.of_word
    arcs = scores.arcs[row].cpu().numpy()[np.ix_(unit_of, unit_of)] / recipe.temperature
    unseen = np.flatnonzero(units.first[unit_of] != np.arange(len(unit_of))).tolist()
    arcs[:, unseen] = arcs[unseen] = RULED_OUT / 2
    arcs[unseen, units.first[unit_of[unseen]]] = 0
    priors = _label_priors(parser, given) if given.is_binding else {}

    def labels(word: int) -> np.ndarray:
        found = scores.labels(int(unit_of[word]))[row, unit_of] / recipe.label_temperature
        return found + priors.get(word, 0)

    relations = list(given.relations)
    for word in unseen:
        relations[word] = relations[word] or _UNSEEN
    for word, prior in priors.items():
        plain, with_prior = (np.logaddexp.reduce(labels(word) - x, -1) for x in (prior, 0))
        arcs[word] += (with_prior - plain) * (np.arange(len(arcs)) != word)
    sentence_scores = SentenceScores(arcs, labels, parser.scorer.labels)
    tree = decode_tree(sentence_scores, parser.rules, given.governors, relations)
    for word in unseen:
        tree.confidence[word] = given.has_governor(word)
        tree.label_confidence[word] = bool(given.relations[word])
    return Parse(**vars(tree))


def _label_priors(parser: Parser, given: Constraints) -> dict[int, np.ndarray]:
    """For each word with a given part of speech, a (labels,) bonus for those that suit it."""
    if parser.tagger is None:
        return {}
    affinities = parser.tagger.inventory.affinities(parser.scorer.labels)
    return {
        word: affinities[:, UNIVERSAL_TAGS.index(tags.upos)]
        for word, tags in enumerate(given.tags)
        if tags.upos in UNIVERSAL_TAGS
    }
