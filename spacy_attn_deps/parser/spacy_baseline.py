"""spaCy's own parser, trained from scratch on the same sentences as ours."""

import random
from collections.abc import Sequence

import numpy as np
import spacy
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from ..core.trees import ROOT
from ..corpus.docs import doc_from_sentence
from ..corpus.sentence import Sentence
from .inference import Parse

_BATCH, _DROPOUT = 8, 0.2


def parse_with_spacy(train: Sequence[Sentence], test: Sequence[Sentence], seed: int) -> list[Parse]:
    """Default settings, except that rare labels are kept. It is given the sentence boundaries."""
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
        for batch in minibatch(examples, _BATCH):
            nlp.update(batch, drop=_DROPOUT, sgd=optimizer)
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
