"""The one way to fit a parser, which `fit` and `curve` share."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from spacy.language import Language

from ..formats.sentence import Sentence
from ..models.encoder import Encoder
from .model import Parser
from .optimising import with_gradients
from .rules import rules_kept_by
from .segmenting.expansions import unsplit
from .segmenting.learning import learn_segmenter
from .segmenting.segmenter import Segmenter
from .self_training import second_recipe, self_train
from .store import FeatureStore
from .tagging.inventory import take_inventory
from .tagging.network import Tagger
from .tagging.training import choose_tag_recipe, is_tagged, train_tagger
from .training import choose_recipe, standardising_sample, train_scorer
from .transfer import adapt_recipe, check_start, share_right

Stage = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def _silent(title: str, steps: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done: None)


@with_gradients()
def fit_arcs(
    encoder: Encoder,
    store: FeatureStore,
    training: Sequence[Sentence],
    *,
    start: Parser | None = None,
    raw: Sequence[Sentence] = (),
    seed: int = 0,
    stage: Stage = _silent,
) -> Parser:
    """raw: sentences to self-train on. stage: shows the progress of a titled number of steps."""
    initial, recipe = start.scorer if start else None, choose_recipe(training)
    if initial:
        check_start(initial, store.spec)
    with stage("Reading", len(training) + len(raw)) as advance:
        store.add(encoder, training, advance)
        store.add(encoder, raw, advance)
    if initial:
        right_already = share_right(initial, store, standardising_sample(training))
        recipe = adapt_recipe(recipe, initial, right_already)
    with stage("Learning arcs", recipe.steps) as advance:
        device = encoder.module.device
        scorer = train_scorer(
            store, training, recipe, start=initial, seed=seed, device=device, advance=advance
        )
    inherited = start.learned if start else frozenset()
    first = Parser(scorer, rules_kept_by(training), learned=inherited).having_learned(training)
    if not raw:
        return first
    with stage("Self-training", second_recipe(scorer.recipe, len(raw)).steps) as advance:
        scorer = self_train(first, store, training, raw, start=initial, seed=seed, advance=advance)
    return replace(first, scorer=scorer).having_learned(raw)


@with_gradients()
def fit_words(
    encoder: Encoder,
    store: FeatureStore,
    sentences: Sequence[Sentence],
    nlp: Language,
    *,
    start: Parser | None = None,
    seed: int = 0,
    stage: Stage = _silent,
) -> tuple[Segmenter, Tagger | None]:
    """nlp: with spaCy's own tokenizer for the language."""
    lang = str(nlp.lang)
    segmenter = learn_segmenter(sentences, lang, nlp.tokenizer, start.segmenter if start else None)
    tagged, initial = list(filter(is_tagged, sentences)), start.tagger if start else None
    if not tagged:
        return segmenter, None
    inventory = take_inventory(tagged, lang, initial.inventory if initial else None)
    recipe = choose_tag_recipe(tagged, lang, initial)
    if any(expansion.whole_tag for expansion in segmenter.expansions.values()):
        tagged += filter(None, list(map(unsplit, tagged)))
    with stage("Learning tags", recipe.steps) as advance:
        store.add(encoder, tagged)
        options: dict[str, Any] = {"start": initial, "seed": seed, "device": encoder.module.device}
        return segmenter, train_tagger(store, tagged, inventory, recipe, advance=advance, **options)
