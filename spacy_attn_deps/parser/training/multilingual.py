"""One parser for several languages: networks that all share, which each then tunes.

Each language's parser is an ordinary one, so nothing that runs a parser knows of the sharing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...about import ANY_LANGUAGE
from ...corpus.sentence import Sentence
from ...corpus.tags import is_tagged
from ...progress import SILENT
from ..arcs.examples import find_labels, without_subtypes
from ..arcs.network import Recipe, Scorer
from ..arcs.training import choose_recipe, train_scorer
from ..arcs.transfer import adapt_scorer
from ..inference import Parser
from ..neural.optimising import with_gradients
from ..rules import rules_kept_by
from ..segmenting.expansions import unsplit
from ..tagging.inventory import Inventory, take_inventory
from ..tagging.lemmatiser import learn_lemmas
from ..tagging.tagger import Tagger
from ..tagging.training import shared_tag_recipe, train_taggers
from .selection import Selection
from .trainer import Trainer

_SHARED_UNITS, _SHARED_EPOCHS = 192, 7
_OWN_EPOCHS, _FEWEST_OWN_STEPS, _MOST_OWN_STEPS = 5, 40, 500
# Chosen on the held-out tenths of four of the shipped parser's treebanks.
_TEMPERATURE, _LABEL_TEMPERATURE = 1.4, 1.7
_OWN_RECIPE: dict[str, Any] = {
    "batch_size": 12,
    "learning_rate": 2.5e-3,
    "weight_decay": 0.6,
    "head_dropout": 0.1,
    "word_dropout": 0.3,
    "hidden_dropout": 0.4,
    "unit_dropout": 0.2,
    "label_temperature": 2.0,
}
_FEWEST_TAGGED, _MOST_REPEATS = 600, 4  # a small treebank is repeated, so that its part is trained
_MOST_UNSPLIT = 300
_TAGGED_FOR_ANY = 10  # one sentence in so many also teaches the tagger for any language


@dataclass(frozen=True)
class _LanguageData:
    """What one language is learned from, as in `Selection`."""

    trees: list[Sentence] = field(default_factory=list)
    annotated: list[Sentence] = field(default_factory=list)


@with_gradients()
def fit_languages(trainer: Trainer, selections: Sequence[Selection]) -> Parser:
    """A parser that holds one for each language. For any other, it gives arcs and UPOS itself."""
    data, whole = dict[str, _LanguageData](), trainer.start
    for selection in selections:
        own = data.setdefault(selection.lang, _LanguageData())
        own.trees.extend(selection.trees)
        own.annotated.extend(selection.annotated)
    starts = {lang: whole and whole.for_language(lang) for lang in (ANY_LANGUAGE, *data)}
    trainer = replace(trainer, start=starts[ANY_LANGUAGE], lang=ANY_LANGUAGE)
    trainer.read({lang: own.trees for lang, own in data.items()})
    trees = [without_subtypes(s) for own in data.values() for s in own.trees]
    shared = trainer.fit_arcs(trees, recipe=_shared_recipe(trees))
    taggers = _fit_taggers(trainer, data, starts)
    languages = {}
    with trainer.progress.bar("Learning each language", len(data)) as advance:
        for lang, own in data.items():
            languages[lang] = Parser(
                _specialise(trainer, shared.scorer, own.trees),
                rules_kept_by(own.trees),
                taggers.get(lang),
                trainer.fit_segmenter(own.annotated, lang, starts[lang]),
            )
            shared = shared.having_learned(own.annotated)
            advance(1)
    return replace(shared, tagger=taggers.get(ANY_LANGUAGE), languages=languages)


def _shared_recipe(trees: Sequence[Sentence]) -> Recipe:
    recipe = choose_recipe(trees)
    steps = max(recipe.steps, _SHARED_EPOCHS * len(trees) // recipe.batch_size)
    recipe = replace(recipe, temperature=_TEMPERATURE, label_temperature=_LABEL_TEMPERATURE)
    return replace(recipe, steps=steps, units=_SHARED_UNITS)


def _specialise(trainer: Trainer, shared: Scorer, trees: Sequence[Sentence]) -> Scorer:
    """The shared scorer with a language's subtypes, tuned on that language's trees."""
    steps = _OWN_EPOCHS * len(trees) // _OWN_RECIPE["batch_size"]
    steps = min(max(steps, _FEWEST_OWN_STEPS), _MOST_OWN_STEPS)
    recipe = replace(shared.recipe, steps=steps, **_OWN_RECIPE)
    with replace(trainer, progress=SILENT).run("", steps) as run, run.seeded():
        scorer = adapt_scorer(shared, shared.spec, find_labels(trees), recipe)
        return train_scorer(trainer.store, trees, scorer, run)


def _fit_taggers(
    trainer: Trainer, data: Mapping[str, _LanguageData], starts: Mapping[str, Parser | None]
) -> dict[str, Tagger]:
    """A tagger for each language that has tags, and one for any other."""
    tagged = {lang: list(filter(is_tagged, m.annotated)) for lang, m in data.items()}
    everything = [sentence for sentences in tagged.values() for sentence in sentences]
    if not everything:
        return {}
    initial = {lang: start.tagger if start else None for lang, start in starts.items()}
    sample = everything[::_TAGGED_FOR_ANY]
    tasks = {ANY_LANGUAGE: (_universal_inventory(everything), sample, initial[ANY_LANGUAGE])}
    for lang, sentences in tagged.items():
        if sentences:
            start = initial[lang]
            inventory = take_inventory(sentences, lang, start.inventory if start else None)
            inventory = learn_lemmas(inventory, sentences)
            repeats = min(max(round(_FEWEST_TAGGED / len(sentences)), 1), _MOST_REPEATS)
            # Words also come unsplit: from spaCy's own tokenizer, and where ours is in doubt.
            as_written = list(filter(None, map(unsplit, sentences)))[:_MOST_UNSPLIT]
            tasks[lang] = inventory, sentences * repeats + as_written, start
    examples = [sentence for _, sentences, _ in tasks.values() for sentence in sentences]
    recipe = shared_tag_recipe(examples, initial[ANY_LANGUAGE])
    trainer.read({lang: tasks[lang][1] for lang in tagged if lang in tasks})
    with trainer.run("Learning tags", recipe.steps) as run:
        taggers = train_taggers(trainer.store, list(tasks.values()), recipe, run)
    return dict(zip(tasks, taggers, strict=True))


def _universal_inventory(sentences: Sequence[Sentence]) -> Inventory:
    """Parts of speech alone, since features and lemmas belong to a language."""
    found = take_inventory(sentences, ANY_LANGUAGE, None)
    columns = [column for column in found.columns if column == "upos"]
    return Inventory(ANY_LANGUAGE, columns, found.tags, pairings=found.pairings)
