"""The systems that a curve compares: our parser with each set of features, and spaCy's."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import spacy
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from ...core.trees import ROOT
from ...corpus.docs import doc_from_sentence
from ...corpus.sentence import Sentence
from ...models.encoder import Encoder
from ..inference import Parse, Parser, parse_stored
from ..neural.features import FeatureSpec
from ..neural.store import FeatureStore
from ..training.trainer import Trainer
from .splits import Split

_SPACY_BATCH, _SPACY_DROPOUT = 8, 0.2


def make_system(
    name: str, encoder: Encoder, start: Parser | None, lang: str
) -> Callable[[Split], list[Parse]]:
    """A function that fits this system as `fit` would, and parses the scored sentences."""
    if name == "spacy":
        return lambda split: _parse_with_spacy(split.train, split.scored.sentences, split.seed)
    source = encoder.randomised(0) if name == "random" else encoder
    spec = FeatureSpec.of(source, "attention" if name in ("attention", "random") else "all")
    store = FeatureStore(replace(spec, attention=name != "hidden"))
    own_start = start.for_language(lang) if start and name == "start" else None

    def parse(split: Split) -> list[Parse]:
        trainer = Trainer(source, store, lang, own_start, split.seed)
        parser = trainer.fit_arcs(split.train, split.raw if name == "raw" else ())
        store.add(source, split.scored.sentences, lang)
        return parse_stored(parser, store, split.scored.sentences)

    return parse


def _parse_with_spacy(
    train: Sequence[Sentence], test: Sequence[Sentence], seed: int
) -> list[Parse]:
    """Train spaCy's own parser from scratch, and parse with it.

    It has its default settings, except that rare labels are kept, and is given the boundaries.
    """
    fix_random_seed(seed)
    nlp = spacy.blank("xx")
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    examples = [
        Example(doc_from_sentence(nlp.vocab, s), doc_from_sentence(nlp.vocab, s, gold=True))
        for s in train
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(int(np.clip(4000 // len(examples), 10, 60))):
        random.shuffle(examples)
        for batch in minibatch(examples, _SPACY_BATCH):
            nlp.update(batch, drop=_SPACY_DROPOUT, sgd=optimizer)
    parses = []
    for doc in nlp.pipe(doc_from_sentence(nlp.vocab, sentence) for sentence in test):
        governors = np.array([ROOT if word.head == word else word.head.i for word in doc])
        parses.append(
            Parse(
                governors,
                ["root" if word.head == word else word.dep_ for word in doc],
                *np.zeros((2, len(doc))),
            )
        )
    return parses
