"""Fits a tagger on whichever columns are annotated."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, cast

import torch
from torch import nn
from torch.nn import functional

from ...about import ANY_LANGUAGE
from ...corpus.sentence import Sentence
from ...corpus.tags import Tags, split_features
from ..neural.layers import IMPOSSIBLE
from ..neural.optimising import UNKNOWN, TrainingRun, interpolate, optimise
from ..neural.store import FeatureStore, standardising_sample
from ..neural.transfer import LanguagePair, with_rows
from .inventory import Inventory, lexicon_key
from .lemmas import Edit, lemma_form
from .particles import tags_to_learn
from .tagger import NO_TAG, Tagger, TaggerInput, TagRecipe, padded, tag_numbers

# Between these counts of tagged words, settings are interpolated on a log scale.
_WORDS = (350, 1750, 20_000, 200_000)
_SETTINGS = {
    "steps": (150, 300, 1000, 4000),
    "batch_size": (6, 8, 16, 32),
    "input_dropout": (0.5, 0.5, 0.4, 0.3),
    "unit_dropout": (0.3, 0.3, 0.2, 0.15),
    "weight_decay": (0.1, 0.1, 0.1, 0.1),
}
_RATE_FOR_A_NEW_LANGUAGE = 5e-3  # chosen on the last hundred sentences of three PUD treebanks
_SHARED_LAYERS = ("standardise", "read", "spelled", "neighbours", "tags", "detail")
_SHARED_UNITS, _SHARED_BATCH, _SHARED_EPOCHS = 320, 12, 8


class _TagExample(NamedTuple):
    """For each word: its tag's number, its value of each feature, and the edits to choose from."""

    sentence: Sentence
    tags: list[str | None]
    features: list[list[int]]
    edits: list[list[int]]
    right_edits: list[list[int]]


def choose_tag_recipe(sentences: Sequence[Sentence], lang: str, start: Tagger | None) -> TagRecipe:
    """The hyperparameters that suit this many tagged words, and the start if there is one."""
    recipe = TagRecipe(**interpolate(sum(map(len, sentences)), _WORDS, _SETTINGS))
    if start and LanguagePair(start.inventory.lang, lang).is_new:
        recipe = replace(recipe, learning_rate=_RATE_FOR_A_NEW_LANGUAGE)
    return replace(recipe, units=start.recipe.units) if start else recipe


def train_tagger(
    store: FeatureStore,
    sentences: Sequence[Sentence],
    inventory: Inventory,
    recipe: TagRecipe,
    *,
    start: Tagger | None = None,
    run: TrainingRun,
) -> Tagger:
    """Train a tagger on sentences that the store holds."""
    with run.seeded():
        tagger = Tagger(store.spec, inventory, recipe)
        if start:
            _take_over(tagger, start)
        else:
            tagger.standardise.fit(_sample(store, sentences))
        if start and LanguagePair(start.inventory.lang, inventory.lang).needs_recentring:
            tagger.standardise.recentre(_sample(store, sentences))
        examples = _make_examples(sentences, inventory)
        return optimise(
            tagger.to(run.device),
            lambda batch: _loss(tagger, store, [examples[index] for index in batch]),
            list(map(len, sentences)),
            recipe,
            run,
        )


def shared_tag_recipe(sentences: Sequence[Sentence], start: Tagger | None) -> TagRecipe:
    """The hyperparameters for the taggers of several languages, which learn together."""
    recipe = choose_tag_recipe(sentences, ANY_LANGUAGE, None)
    batch_size = min(recipe.batch_size, _SHARED_BATCH)
    return replace(
        recipe,
        steps=max(recipe.steps, _SHARED_EPOCHS * len(sentences) // batch_size),
        batch_size=batch_size,
        units=start.recipe.units if start else _SHARED_UNITS,
    )


def train_taggers(
    store: FeatureStore,
    tasks: Sequence[tuple[Inventory, Sequence[Sentence], Tagger | None]],
    recipe: TagRecipe,
    run: TrainingRun,
) -> list[Tagger]:
    """Train a tagger for each inventory, on its sentences and from its start.

    They share their large layers. The first serves languages that none has learned, so it does
    not read spellings.
    """
    with run.seeded():
        taggers = [Tagger(store.spec, inventory, recipe) for inventory, _, _ in tasks]
        examples, owners = list[_TagExample](), list[int]()
        for number, (inventory, sentences, start) in enumerate(tasks):
            if start:
                _take_over(taggers[number], start)
            for name in _SHARED_LAYERS:
                setattr(taggers[number], name, getattr(taggers[0], name))
            examples += _make_examples(sentences, inventory)
            owners += [number] * len(sentences)
        taggers[0].spellings.weight.requires_grad_(False).zero_()
        if tasks[0][2] is None:
            taggers[0].standardise.fit(_sample(store, tasks[0][1]))
        trained = optimise(
            nn.ModuleList(taggers).to(run.device),
            lambda batch: _loss(taggers[owners[batch[0]]], store, [examples[i] for i in batch]),
            [len(example.sentence) for example in examples],
            recipe,
            run,
            groups=owners,
        )
        return cast(list[Tagger], list(trained.requires_grad_()))


def _sample(store: FeatureStore, sentences: Sequence[Sentence]) -> torch.Tensor:
    return torch.cat([store.read_words(s) for s in standardising_sample(sentences)]).float()


def _take_over(tagger: Tagger, start: Tagger) -> None:
    """Copy a start's weights. Of its features and edits, copy those that the tagger has too."""
    fresh, state = tagger.state_dict(), start.state_dict()
    edits = [[tuple(edit) for edit in t.inventory.edits] for t in (tagger, start)]
    features = [t.feature_names for t in (tagger, start)]
    shared: dict[str, Sequence[Sequence[object]]] = {"edits.weight": edits}
    shared |= {"features.weight": features, "features.bias": features}
    for name, (ours, theirs) in shared.items():
        rows = {item: row for row, item in enumerate(theirs)}
        state[name] = with_rows(fresh[name], state[name], map(rows.get, ours))
    tagger.load_state_dict(state)


def _make_examples(sentences: Sequence[Sentence], inventory: Inventory) -> list[_TagExample]:
    index, named = inventory.edit_index, inventory.feature_values
    numbers = {edit: number for number, edit in enumerate(index.edits)}

    @cache
    def values(features: str | None) -> list[int]:
        if features is None:
            return [UNKNOWN] * len(named)
        given = split_features(features)
        return [options.index(given.get(name, "")) for name, options in named.items()]

    @cache
    def edits(form: str, upos: str | None, lemma: str | None) -> tuple[list[int], list[int]]:
        """The edits to offer, and which are right: several may give the lemma."""
        if lemma is None or "lemma" not in inventory.columns:
            return [0], [1]
        form = lemma_form(form, inventory.lang)
        own = numbers[Edit.between(form, lemma, index.casing)]
        known = inventory.lexicon[lexicon_key(form, upos)]
        negatives = sorted({*known, *index.candidates(form)} - {own})
        return [own, *negatives], [1, *(index.apply(n, form) == lemma for n in negatives)]

    def example(sentence: Sentence, tags: list[Tags]) -> _TagExample:
        choices = [edits(w, t.upos, t.lemma) for w, t in zip(sentence.words, tags, strict=True)]
        offered, right = map(list, zip(*choices, strict=True))
        return _TagExample(
            sentence, [t.upos for t in tags], [values(t.feats) for t in tags], offered, right
        )

    return [example(sentence, tags_to_learn(sentence, inventory.lang)) for sentence in sentences]


def _loss(tagger: Tagger, store: FeatureStore, examples: Sequence[_TagExample]) -> torch.Tensor:
    device, sentences = tagger.device, [example.sentence for example in examples]
    vectors = list(map(store.read_words, sentences))
    words = TaggerInput.of([s.words for s in sentences], vectors, tagger)
    names = [tag for example in examples for tag in example.tags]
    values = [row for example in examples for row in example.features]
    offered = [row for example in examples for row in example.edits]
    right = [row for example in examples for row in example.right_edits]
    tags, (states, tag_scores) = tag_numbers(names, device), tagger(words)
    features, edits = tagger.details(states, tags, padded(offered, -1, device))
    right_edits = edits.masked_fill(padded(right, 0, device) == 0, IMPOSSIBLE)
    losses = [
        functional.cross_entropy(tag_scores, tags, ignore_index=NO_TAG, reduction="sum"),
        functional.cross_entropy(
            features.flatten(0, 1), padded(values, 0, device).flatten(), reduction="sum"
        ),
        (edits.logsumexp(-1) - right_edits.logsumexp(-1)).sum(),
    ]
    return torch.stack(losses).sum()
