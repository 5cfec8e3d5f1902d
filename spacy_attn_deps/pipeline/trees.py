"""Writes trees to `token.head` and `token.dep_`."""

from collections.abc import Sequence

import numpy as np
from spacy.tokens import Doc, Span

from ..core.trees import ROOT
from ..formats.boundaries import sentences_of
from ..formats.docs import keep_boundaries, words_of, write_trees


def set_trees(doc: Doc, trees: Sequence[tuple[Span, np.ndarray, Sequence[str] | None]]) -> None:
    """Each tree is a sentence with its words' governors and, if known, their relations.

    spaCy gives every token a head, so whitespace hangs from the token before, or else after.
    """
    if not len(doc):
        return
    starts = [sentence.start for sentence in sentences_of(doc)]
    heads = np.arange(len(doc)) - 1
    heads[starts] = starts
    labels = ["dep"] * len(doc)
    for sentence, governors, relations in trees:
        words = np.array([word.i for word in words_of(sentence)])
        heads[sentence.start : words[0]] = words[0]
        heads[words] = np.where(governors == ROOT, words, words[governors])
        for word, relation in zip(words, relations or (), strict=False):
            labels[word] = relation
    offsets = heads - np.arange(len(doc))
    for root in np.flatnonzero(offsets == 0):
        labels[root] = "ROOT"
    write_trees(doc, offsets, labels)
    # spaCy infers boundaries from the heads, and gives up on trees with many crossing arcs.
    keep_boundaries(doc, starts)
