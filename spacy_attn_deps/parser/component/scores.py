"""Scores `attn_parser` in `nlp.evaluate`, beyond the scores of spaCy's own parser."""

from collections.abc import Sequence

import numpy as np
from spacy.pipeline.lemmatizer import lemmatizer_score
from spacy.pipeline.morphologizer import morphologizer_score
from spacy.training import Example

from ...corpus.docs import words_of
from ...pipeline.scores import aligned_sentences, gold_of, predicted_links
from ..evaluation.attachment import judge_arcs
from ..evaluation.udeval import Figure


def score_as_ud(examples: list[Example]) -> dict[str, float | None]:
    """UAS and LAS as UD's scorer gives them: with punctuation, and without subtypes."""
    sentences = [sentence for example in examples for sentence in aligned_sentences(example)]
    if not sentences or not len((gold := gold_of(sentences)).annotated):
        return {"ud_uas": None, "ud_las": None}
    governors = np.concatenate(
        [predicted_links(found, lambda token: token.head) for _, found in sentences]
    )
    relations = ["" if token is None else token.dep_ for _, found in sentences for token in found]
    right = judge_arcs(gold.governors, gold.relations, governors, relations)
    extra = sum(len(words_of(example.predicted)) for example in examples) - len(gold.governors)
    counts = len(gold.annotated), len(gold.annotated) + extra
    return {
        "ud_uas": Figure(int(right.attached.sum()), *counts).f1,
        "ud_las": Figure(int(right.labelled.sum()), *counts).f1,
    }


def score_columns(examples: list[Example], columns: Sequence[str]) -> dict[str, object]:
    """The scores that spaCy's morphologizer and lemmatizer give."""
    scorers = {"upos": (morphologizer_score, "pos"), "feats": (morphologizer_score, "morph")}
    scorers["lemma"] = lemmatizer_score, "lemma"
    return {
        key: value
        for score, attribute in map(scorers.__getitem__, columns)
        for key, value in score(examples).items()
        if key.startswith(attribute)
    }
