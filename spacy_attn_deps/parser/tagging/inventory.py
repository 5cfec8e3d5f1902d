"""The tags, features and lemma edits that a tagger can give, as counted in its treebank."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import islice

import numpy as np

from ...corpus.sentence import Sentence
from ...corpus.tags import TAG_COLUMNS, UNIVERSAL_TAGS, Tags, split_features
from ..rules import base_relation
from .lemmas import Casing, Edit, EditIndex, lemma_form
from .particles import learn_joint, tags_to_learn

ANY_TAG = "_"
_START_COUNT, _SMOOTHING = 20, 0.05
_TELLING_WORDS = 500
_SLIP_SHARE = 0.05  # a rarer lemma is that of a typing slip, as where "in" stood for "into"


@dataclass(frozen=True)
class Inventory:
    """The tags, features and lemma edits that a tagger chooses from.

    columns: those that were learned.
    features: each Name=Value, with the parts of speech that have it.
    lexicon: for each "UPOS form", the numbers of the edits that it has had.
    pairings: for each relation without its subtype, how often it goes with each part of speech.
    lemma_weights: those of the lemmatiser's features. Without any, the best edit gives the lemma.
    particle_joint: what joins a verb's separate particle to its lemma, if the lemma holds it.
    dictionary: the language whose dictionary alone gives the lemmas, if none were learned for it.
    """

    lang: str
    columns: Sequence[str] = ()
    tags: Sequence[str] = ()
    features: dict[str, list[str]] = field(default_factory=dict)
    edits: Sequence[Sequence[str]] = (Edit(),)
    lexicon: dict[str, list[int]] = field(default_factory=dict)
    pairings: dict[str, dict[str, float]] = field(default_factory=dict)
    lemma_weights: dict[str, float] = field(default_factory=dict)
    particle_joint: str | None = None
    dictionary: str | None = None

    @cached_property
    def edit_index(self) -> EditIndex:
        return EditIndex([Edit(*edit) for edit in self.edits], Casing.of(self.lang))

    def lemma_choices(self, form: str, upos: str | None) -> tuple[str, list[int]]:
        """A spelling of the form, and the edits of it that may give its lemma.

        A known word keeps its lemma in any case, but for a name: Bush is no bush.
        """
        plain, casing = lemma_form(form, self.lang), self.edit_index.casing
        cases = ["title"] * plain.isupper() if upos == "PROPN" else ["lower", "title"]
        for spelling in (plain, *(casing.change(plain, case) for case in cases), form):
            if known := self.lexicon.get(lexicon_key(spelling, upos)):
                return spelling, known
        return plain, self.edit_index.candidates(plain)

    @cached_property
    def feature_values(self) -> dict[str, list[str]]:
        """Each name's values, of which the first is the empty one."""
        values: dict[str, list[str]] = {}
        for name, value in (feature.split("=") for feature in self.features):
            values.setdefault(name, [""]).append(value)
        return values

    @cached_property
    def some_words(self) -> str:
        """The first forms that were learned, which are most of a running text."""
        return " ".join(key.partition(" ")[2] for key in islice(self.lexicon, _TELLING_WORDS))

    @cached_property
    def _affinities(self) -> dict[str, np.ndarray]:
        rows = [[row.get(tag, 0) for tag in UNIVERSAL_TAGS] for row in self.pairings.values()]
        counts = np.array(rows, float).reshape(-1, len(UNIVERSAL_TAGS)) + _SMOOTHING
        lift = counts * counts.sum() / counts.sum(0) / counts.sum(1, keepdims=True)
        return dict(zip(self.pairings, np.log(lift), strict=True))

    def affinities(self, relations: Sequence[str]) -> np.ndarray:
        """The (relations, universal tags) pointwise mutual information of the two."""
        neutral = np.zeros(len(UNIVERSAL_TAGS))
        return np.array([self._affinities.get(base_relation(r), neutral) for r in relations])


def lexicon_key(form: str, upos: str | None) -> str:
    return f"{upos or ANY_TAG} {form}"


def take_inventory(sentences: Sequence[Sentence], lang: str, start: Inventory | None) -> Inventory:
    """Count what the sentences hold. A start of another language adds only its parts of speech."""
    words = [
        (form, relation, tags)
        for s in sentences
        for form, relation, tags in zip(s.words, s.relations, tags_to_learn(s, lang), strict=True)
    ]
    columns = [c for c in TAG_COLUMNS if any(getattr(tags, c) for _, _, tags in words)]
    start = start or Inventory(lang)
    own = start if start.lang == lang else Inventory(lang)
    features = defaultdict(set, {feature: set(tags) for feature, tags in own.features.items()})
    pairings: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for relation, counts in start.pairings.items():
        share = min(_START_COUNT / sum(counts.values()), 1)
        pairings[relation].update({tag: count * share for tag, count in counts.items()})
    for _, relation, tags in words:
        for name, value in split_features(tags.feats or "").items():
            features[f"{name}={value}"].add(tags.upos or ANY_TAG)
        if tags.upos and relation != "_":
            pairings[base_relation(relation)][tags.upos] += 1
    return Inventory(
        lang,
        columns,
        sorted({tags.upos for _, _, tags in words if tags.upos}.union(start.tags)),
        {feature: sorted(features[feature]) for feature in sorted(features)},
        *_learn_edits([(form, tags) for form, _, tags in words], own),
        {relation: dict(counts) for relation, counts in pairings.items()},
        own.lemma_weights,
        learn_joint(sentences, own.particle_joint),
    )


def _learn_edits(
    words: Sequence[tuple[str, Tags]], start: Inventory
) -> tuple[list[Edit], dict[str, list[int]]]:
    between = cache(partial(Edit.between, casing=start.edit_index.casing))
    seen: dict[str, Counter[Edit]] = defaultdict(Counter)
    for word, tags in words:
        if tags.lemma:
            form = lemma_form(word, start.lang)
            seen[lexicon_key(form, tags.upos)][between(form, tags.lemma)] += 1
    counts = Counter(edit for edits in seen.values() for edit in edits)
    edits = dict.fromkeys([*start.edit_index.edits, *sorted(counts, key=lambda e: (-counts[e], e))])
    numbers = {edit: number for number, edit in enumerate(edits)}
    lexicon = {
        key: sorted(numbers[e] for e in found if found[e] >= _SLIP_SHARE * max(found.values()))
        for key, found in seen.items()
    }
    return list(edits), start.lexicon | lexicon
