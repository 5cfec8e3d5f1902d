"""The one way to fit a parser, which `fit` and `curve` share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from spacy.language import Language

from ..corpus.sentence import HEAD, Sentence
from ..corpus.treebank import Treebank
from ..models.encoder import Encoder
from ..progress import SILENT, Progress
from .examples import standardising_sample
from .model import Parser
from .optimising import with_gradients
from .rules import rules_kept_by
from .segmenting.expansions import unsplit
from .segmenting.learning import learn_segmenter
from .self_training import second_recipe, self_train
from .store import FeatureStore
from .tagging.inventory import take_inventory
from .tagging.training import choose_tag_recipe, is_tagged, train_tagger
from .training import choose_recipe, train_scorer
from .transfer import adapt_recipe, check_start, share_right


@dataclass(frozen=True)
class Trainer:
    """start: a parser to go on from."""

    encoder: Encoder
    store: FeatureStore
    start: Parser | None = None
    seed: int = 0
    progress: Progress = SILENT

    @with_gradients()
    def fit_arcs(self, training: Sequence[Sentence], raw: Sequence[Sentence] = ()) -> Parser:
        """raw: sentences to self-train on."""
        store, seed, bar = self.store, self.seed, self.progress.bar
        initial, recipe = self.start.scorer if self.start else None, choose_recipe(training)
        if initial:
            check_start(initial, store.spec)
        with bar("Reading", len(training) + len(raw)) as advance:
            store.add(self.encoder, training, advance)
            store.add(self.encoder, raw, advance)
        if initial:
            right_already = share_right(initial, store, standardising_sample(training))
            recipe = adapt_recipe(recipe, initial, right_already)
        with bar("Learning arcs", recipe.steps) as advance:
            device = self.encoder.module.device
            scorer = train_scorer(
                store, training, recipe, start=initial, seed=seed, device=device, advance=advance
            )
        inherited = self.start.learned if self.start else frozenset()
        first = Parser(scorer, rules_kept_by(training), learned=inherited).having_learned(training)
        if not raw:
            return first
        with bar("Self-training", second_recipe(scorer.recipe, len(raw)).steps) as advance:
            scorer = self_train(
                first, store, training, raw, start=initial, seed=seed, advance=advance
            )
        return replace(first, scorer=scorer).having_learned(raw)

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
        with self.progress.bar("Learning tags", recipe.steps) as advance:
            self.store.add(self.encoder, tagged)
            tagger = train_tagger(
                self.store,
                tagged,
                inventory,
                recipe,
                start=initial,
                seed=self.seed,
                device=self.encoder.module.device,
                advance=advance,
            )
        return replace(parser, tagger=tagger)


def with_tagged_alone(treebank: Treebank, trees: Iterable[int]) -> list[Sentence]:
    """Those at `trees`, and those that have tags and no tree yet, which teach words and tags."""
    chosen = set(trees)
    # Sentences that were withdrawn as unfit have lost their governors, but not their heads.
    return [
        sentence
        for index, sentence in enumerate(treebank.sentences)
        if index in chosen or (set(sentence.column(HEAD)) == {"_"} and is_tagged(sentence))
    ]
