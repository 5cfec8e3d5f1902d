"""Scores for `nlp.evaluate`. A gold arc whose words the tokenizer cut differently is missed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from spacy.pipeline.lemmatizer import lemmatizer_score
from spacy.pipeline.morphologizer import morphologizer_score
from spacy.tokens import Token
from spacy.training import Example

from ..core.gold import Gold
from ..core.trees import ROOT, match_arcs
from ..corpus.boundaries import sentences_of
from ..corpus.docs import gold_governors, words_of
from ..parser.evaluation.attachment import ELSEWHERE, judge_arcs
from ..parser.evaluation.udeval import Figure
from ..scoring.accuracy.baselines import share
from .extensions import get_governor

Aligned = tuple[list[Token], list[Token | None]]


def score_attention(examples: Iterable[Example], prefix: str) -> dict[str, object]:
    """The scores of `attn_deps`, as `attn-deps evaluate` counts them."""
    sentences = [sentence for example in examples for sentence in _aligned(example)]
    if not sentences:
        return {f"{prefix}_uuas": None, f"{prefix}_uas": None, f"{prefix}_per_type": {}}
    gold = _gold(sentences)
    matches = {m: _matches(sentences, partial(get_governor, prefix, m)) for m in ("mst", "max")}
    found = {method: same | opposite for method, (same, opposite) in matches.items()}
    return {
        f"{prefix}_uuas": share(found["mst"][gold.arcs]),
        f"{prefix}_uas": share(matches["mst"][0][gold.annotated]),
        f"{prefix}_per_type": {
            relation: {**{m: share(hits[arcs]) for m, hits in found.items()}, "count": len(arcs)}
            for relation, arcs in gold.by_relation.items()
        },
    }


def score_as_ud(examples: list[Example]) -> dict[str, float | None]:
    """`udeval`'s F1, which counts punctuation and ignores subtypes, unlike spaCy's dep_uas."""
    sentences = [sentence for example in examples for sentence in _aligned(example)]
    if not sentences or not len((gold := _gold(sentences)).annotated):
        return {"ud_uas": None, "ud_las": None}
    governors = np.concatenate([_links(found, lambda token: token.head) for _, found in sentences])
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


def _aligned(example: Example) -> Iterator[Aligned]:
    """Each gold sentence's words, and the predicted tokens that match them one to one."""
    forward, backward = example.alignment.x2y, example.alignment.y2x

    def counterpart(word: Token) -> Token | None:
        found = backward[word.i]
        is_single = len(found) == 1 and len(forward[int(found[0])]) == 1
        return example.predicted[int(found[0])] if is_single else None

    for words in filter(None, map(words_of, sentences_of(example.reference))):
        yield words, list(map(counterpart, words))


def _gold(sentences: list[Aligned]) -> Gold:
    trees = [gold_governors(words) for words, _ in sentences]
    return Gold.join(trees, [[word.dep_ for word in words] for words, _ in sentences])


def _matches(sentences: list[Aligned], governor_of: Callable[[Token], Token | None]) -> np.ndarray:
    """(2, words): whether each word's gold arc was found as it is, and reversed."""
    parts = [
        np.stack(match_arcs(_links(predicted, governor_of), gold_governors(words)))
        for words, predicted in sentences
    ]
    return np.hstack(parts)


def _links(
    predicted: list[Token | None], governor_of: Callable[[Token], Token | None]
) -> np.ndarray:
    """Each gold word's predicted governor, as a position in the gold sentence."""
    position = {token.i: index for index, token in enumerate(predicted) if token is not None}
    links = np.full(len(predicted), ELSEWHERE)
    for index, token in enumerate(predicted):
        if token is not None and (governor := governor_of(token)) is not None:
            links[index] = ROOT if governor.i == token.i else position.get(governor.i, ELSEWHERE)
    return links
