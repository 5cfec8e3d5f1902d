"""The one way to fit a parser, which `fit` and `curve` share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from spacy.language import Language

from ..core.trees import UNANNOTATED
from ..corpus.sentence import HEAD, Sentence
from ..corpus.treebank import Treebank
from ..corpus.vetting import unseen
from ..errors import DataError
from ..models.encoder import Encoder
from ..progress import SILENT, Progress
from .inference import Parser, parse_stored
from .network import Recipe, Scorer
from .optimising import Course, with_gradients
from .rules import rules_kept_by
from .segmenting.expansions import unsplit
from .segmenting.learning import learn_segmenter
from .store import FeatureStore, standardising_sample
from .tagging.inventory import take_inventory
from .tagging.training import choose_tag_recipe, is_tagged, train_tagger
from .training import choose_recipe, train_scorer
from .transfer import adapt_recipe, check_start, share_right

# For self-training. Chosen on a split of EWT dev.
_RAW_EPOCHS, _RAW_FOR_EACH_GOLD, _SMALLEST_BATCH = 3, 5, 8
_LEAST_CONFIDENCE = 0.5
_TEMPERATURE = 2.5


@dataclass(frozen=True)
class Trainer:
    """Fits the parts of a parser on one transformer. start: a parser to go on from."""

    encoder: Encoder
    store: FeatureStore
    start: Parser | None = None
    seed: int = 0
    progress: Progress = SILENT

    @with_gradients()
    def fit_arcs(self, training: Sequence[Sentence], raw: Sequence[Sentence] = ()) -> Parser:
        """Learn labelled arcs. raw: sentences to self-train on, whose trees are not read."""
        store = self.store
        initial, recipe = self.start.scorer if self.start else None, choose_recipe(training)
        if initial:
            check_start(initial, store.spec, self.encoder)
        with self.progress.bar("Reading", len(training) + len(raw)) as advance:
            store.add(self.encoder, training, advance)
            store.add(self.encoder, raw, advance)
        if initial:
            right_already = share_right(initial, store, standardising_sample(training))
            recipe = adapt_recipe(recipe, initial, right_already)
        scorer = self._train_scorer("Learning arcs", training, recipe)
        inherited = self.start.learned if self.start else frozenset()
        first = Parser(scorer, rules_kept_by(training), learned=inherited).having_learned(training)
        if not raw:
            return first
        return replace(first, scorer=self._self_train(first, training, raw)).having_learned(raw)

    @with_gradients()
    def fit_words(self, parser: Parser, sentences: Sequence[Sentence], nlp: Language) -> Parser:
        """Add words, sentences and tags. nlp: with spaCy's own tokenizer for the language."""
        lang, start = str(nlp.lang), self.start
        segmenter = learn_segmenter(
            sentences, lang, nlp.tokenizer, start.segmenter if start else None
        )
        parser = replace(parser, segmenter=segmenter).having_learned(sentences)
        tagged, initial = list(filter(is_tagged, sentences)), start.tagger if start else None
        if not tagged:
            return parser
        inventory = take_inventory(tagged, lang, initial.inventory if initial else None)
        recipe = choose_tag_recipe(tagged, lang, initial)
        if any(expansion.whole_tag for expansion in segmenter.expansions.values()):
            tagged += filter(None, list(map(unsplit, tagged)))
        with self._course("Learning tags", recipe.steps) as course:
            self.store.add(self.encoder, tagged)
            tagger = train_tagger(
                self.store, tagged, inventory, recipe, start=initial, course=course
            )
        return replace(parser, tagger=tagger)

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
        initial = self.start.scorer if self.start else None
        with self._course(title, recipe.steps) as course:
            return train_scorer(self.store, sentences, recipe, start=initial, course=course)

    @contextmanager
    def _course(self, title: str, steps: int) -> Iterator[Course]:
        with self.progress.bar(title, steps) as advance:
            yield Course(self.seed, self.encoder.device, advance)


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


def with_tagged_alone(treebank: Treebank, trees: Iterable[int]) -> list[Sentence]:
    """The sentences that teach words and tags: those at `trees`, and those with tags alone."""
    chosen = set(trees)
    # Sentences that were withdrawn as unfit have lost their governors, but not their heads.
    return [
        sentence
        for index, sentence in enumerate(treebank.sentences)
        if index in chosen or (set(sentence.column(HEAD)) == {"_"} and is_tagged(sentence))
    ]
