"""Fits the parts of a parser, in the same way for `fit` and for `curve`."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch

from ...core.trees import UNANNOTATED
from ...corpus.sentence import Sentence
from ...corpus.tags import is_tagged
from ...corpus.tokenising import blank_pipeline
from ...corpus.treebank import Treebank
from ...corpus.validation import unseen
from ...errors import DataError
from ...models.encoder import Encoder
from ...progress import SILENT, Progress
from ..arcs.examples import find_labels
from ..arcs.network import Recipe, Scorer
from ..arcs.training import choose_recipe, new_scorer, train_scorer
from ..arcs.transfer import (
    adapt_recipe,
    adapt_scorer,
    blend,
    check_start,
    keep_dropouts,
)
from ..inference import Parser, parse_stored
from ..neural.optimising import TrainingRun, with_gradients
from ..neural.store import FeatureStore, standardising_sample
from ..neural.transfer import LanguagePair
from ..rules import rules_kept_by, same_relation
from ..segmenting.expansions import unsplit
from ..segmenting.segmenter import Segmenter
from ..segmenting.training import learn_segmenter
from ..tagging.inventory import take_inventory
from ..tagging.lemmatiser import learn_lemmas
from ..tagging.training import choose_tag_recipe, train_tagger

# For self-training. Chosen on a split of EWT dev.
_RAW_EPOCHS, _RAW_FOR_EACH_GOLD, _SMALLEST_BATCH = 3, 5, 8
_LEAST_CONFIDENCE = 0.5
_TEMPERATURE = 2.5
_FEWEST_TELLING_ARCS = 100


@dataclass(frozen=True)
class Trainer:
    """Fits the parts of a parser on one transformer.

    lang: that of the trees. start: a parser to go on from.
    """

    encoder: Encoder
    store: FeatureStore
    lang: str
    start: Parser | None = None
    seed: int = 0
    progress: Progress = SILENT

    def read(self, sentences: Mapping[str, Sequence[Sentence]]) -> None:
        """Have the transformer read those of each language's sentences that the store lacks."""
        missing = {lang: self.store.missing(own) for lang, own in sentences.items()}
        if count := sum(map(len, missing.values())):
            with self.progress.bar("Reading", count) as advance:
                for lang, own in missing.items():
                    self.store.add(self.encoder, own, lang, advance)

    @with_gradients()
    def fit_arcs(
        self,
        training: Sequence[Sentence],
        raw: Sequence[Sentence] = (),
        recipe: Recipe | None = None,
    ) -> Parser:
        """Learn labelled arcs. raw: sentences to self-train on, whose trees are not read."""
        store, recipe = self.store, recipe or choose_recipe(training)
        initial = self.start.scorer if self.start else None
        if initial:
            check_start(initial, store.spec, self.encoder)
        self.read({self.lang: [*training, *raw]})
        if initial:
            accuracy = _attachment_accuracy(initial, store, standardising_sample(training))
            recipe = adapt_recipe(recipe, initial, accuracy)
            recipe = keep_dropouts(recipe, initial) if self._languages.is_known else recipe
        scorer = self._train_scorer("Learning arcs", training, recipe)
        inherited = self.start.learned if self.start else frozenset()
        credit = self.start.credit if self.start else None
        first = Parser(scorer, rules_kept_by(training), learned=inherited, credit=credit)
        first = first.having_learned(training)
        if not raw:
            return first
        return replace(first, scorer=self._self_train(first, training, raw)).having_learned(raw)

    @with_gradients()
    def fit_words(self, parser: Parser, sentences: Sequence[Sentence]) -> Parser:
        """Add a segmenter to the parser, and a tagger if the sentences have tags."""
        lang, start = self.lang, self.start
        segmenter = self.fit_segmenter(sentences, lang, start)
        parser = replace(parser, segmenter=segmenter).having_learned(sentences)
        tagged, initial = list(filter(is_tagged, sentences)), start.tagger if start else None
        if not tagged:
            return parser
        inventory = take_inventory(tagged, lang, initial.inventory if initial else None)
        inventory = learn_lemmas(inventory, tagged)
        recipe = choose_tag_recipe(tagged, lang, initial)
        if any(expansion.whole_tag for expansion in segmenter.expansions.values()):
            tagged += filter(None, list(map(unsplit, tagged)))
        with self.run("Learning tags", recipe.steps) as run:
            self.store.add(self.encoder, tagged, lang)
            tagger = train_tagger(self.store, tagged, inventory, recipe, start=initial, run=run)
        return replace(parser, tagger=tagger)

    def fit_segmenter(
        self, sentences: Sequence[Sentence], lang: str, start: Parser | None
    ) -> Segmenter:
        """Learn words and sentences. Without spaces, the word pieces serve as a dictionary."""
        rules, pieces = blank_pipeline(lang).tokenizer, self.encoder.tokenizer.get_vocab()
        initial = start.segmenter if start else None
        return learn_segmenter(sentences, lang, rules, initial, vocabulary=pieces)

    def _self_train(
        self, first: Parser, gold: Sequence[Sentence], raw: Sequence[Sentence]
    ) -> Scorer:
        """Train a second scorer on the gold, and on the raw arcs of which the first is sure."""
        parsed = []
        for sentence, parse in zip(raw, parse_stored(first, self.store, raw), strict=True):
            sure = np.where(parse.confidence > _LEAST_CONFIDENCE, parse.governors, UNANNOTATED)
            parsed.append(replace(sentence, governors=sure, relations=tuple(parse.relations)))
        repeats = max(round(len(raw) / len(gold) / _RAW_FOR_EACH_GOLD), 1)
        recipe = _second_recipe(first.scorer.recipe, len(raw))
        return self._train_scorer("Self-training", [*gold] * repeats + parsed, recipe)

    def _train_scorer(self, title: str, sentences: Sequence[Sentence], recipe: Recipe) -> Scorer:
        with self.run(title, recipe.steps) as run, run.seeded():
            initial = self._untrained(sentences, recipe)
            trained = train_scorer(self.store, sentences, copy.deepcopy(initial), run)
        return blend(trained, initial, sentences) if self._languages.is_known else trained

    @property
    def _languages(self) -> LanguagePair:
        return LanguagePair(self.start.lang if self.start else None, self.lang)

    def _untrained(self, sentences: Sequence[Sentence], recipe: Recipe) -> Scorer:
        if not self.start:
            return new_scorer(self.store, sentences, recipe)
        labels = find_labels(sentences)
        if self._languages.is_known and any(":" in label for label in labels):
            labels += self.start.scorer.labels  # a few trees show only some of the subtypes
        scorer = adapt_scorer(self.start.scorer, self.store.spec, labels, recipe)
        if self._languages.needs_recentring:
            hidden = [self.store.read(s).hidden for s in standardising_sample(sentences)]
            scorer.standardise[-1].recentre(torch.cat(hidden))  # type: ignore[operator]
        return scorer

    @contextmanager
    def run(self, title: str, steps: int) -> Iterator[TrainingRun]:
        """The setting for training one network, with a progress bar."""
        with self.progress.bar(title, steps) as advance:
            yield TrainingRun(self.seed, self.encoder.device, advance)


def _attachment_accuracy(
    start: Scorer, store: FeatureStore, sentences: Sequence[Sentence]
) -> float:
    """The share of the annotated arcs that a start gets right, with any relations that are given.

    A handful of errors is no reason to forget the start, so too few arcs are padded as right.
    """
    right = [
        governor == found and (relation == "_" or same_relation(relation, label))
        for s, parse in zip(sentences, parse_stored(Parser(start), store, sentences), strict=True)
        for governor, relation, found, label in zip(
            s.governors, s.relations, parse.governors, parse.relations, strict=True
        )
        if governor != UNANNOTATED
    ]
    return 1 - right.count(False) / max(len(right), _FEWEST_TELLING_ARCS)


def _second_recipe(first: Recipe, raw_sentences: int) -> Recipe:
    batch_size = max(first.batch_size, _SMALLEST_BATCH)
    return replace(
        first,
        steps=first.steps + _RAW_EPOCHS * raw_sentences // batch_size,
        batch_size=batch_size,
        temperature=_TEMPERATURE,
    )


def without_gold(raw: Treebank, gold: Sequence[Sentence]) -> list[Sentence]:
    """The raw sentences, less the annotated ones that such text often still holds."""
    rest = unseen(raw.sentences, gold)
    if not rest:
        raise DataError(
            f"Every sentence of {raw.name} is among the training trees, or is scored. "
            "Give --raw other text."
        )
    return rest
