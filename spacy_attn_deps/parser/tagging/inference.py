"""From a tagger's scores to tags, around those that are given."""

from collections.abc import Sequence

import numpy as np
import torch

from ...core.pooling import Units
from ...formats.tags import UNIVERSAL_TAGS, Tags, join_features
from ..features import Features, word_vectors
from .inventory import lexicon_key
from .network import Tagger, Words, padded, tag_numbers

_RELATION_WEIGHT = 0.2  # chosen on EWT dev


@torch.no_grad()
def score_tags(
    tagger: Tagger, forms: Sequence[str], units: Units, features: Features
) -> np.ndarray:
    """(words, universal tags), for one sentence."""
    words = Words.of([forms], [word_vectors(units, *features[1:])], tagger.device)
    return tagger.eval()(words)[1].cpu().numpy()


@torch.no_grad()
def tag_words(
    tagger: Tagger,
    words: Words,
    forms: Sequence[str],
    relations: Sequence[str],
    given: Sequence[Tags],
) -> list[Tags]:
    """A part of speech that suits the word's relation is preferred, so that the two agree."""
    inventory, device = tagger.inventory, tagger.device
    states, scores = tagger.eval()(words)
    best = (scores.cpu().numpy() + _RELATION_WEIGHT * inventory.affinities(relations)).argmax(1)
    learned = inventory.columns
    upos = [
        tags.upos or (UNIVERSAL_TAGS[number] if "upos" in learned else None)
        for tags, number in zip(given, best, strict=True)
    ]
    known = [tag if "upos" in learned and tag in inventory.tags else None for tag in upos]
    index = inventory.edit_index
    offered = [
        inventory.lexicon.get(lexicon_key(form, tag)) or index.candidates(form)
        for form, tag in zip(forms, known, strict=True)
    ]
    features, edits = tagger.details(
        states, tag_numbers(known, device), padded(offered, -1, device)
    )
    chosen = zip(features.argmax(-1).tolist(), edits.argmax(-1).tolist(), strict=True)
    found = []
    for word, (values, edit) in enumerate(chosen):
        _, feats, lemma = given[word]
        if feats is None and "feats" in learned:
            named = zip(inventory.feature_values.items(), values, strict=True)
            feats = join_features({name: row[value] for (name, row), value in named if value})
        if lemma is None and "lemma" in learned:
            lemma = index.edits[offered[word][edit]].apply(forms[word]) or forms[word]
        found.append(Tags(upos[word], feats, lemma))
    return found
