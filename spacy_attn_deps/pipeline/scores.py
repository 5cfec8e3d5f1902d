"""Scores `attn_deps` in `nlp.evaluate`, by aligning its tokens with the gold words.

A gold arc whose words the tokenizer cut differently counts as missed.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from spacy.tokens import Token
from spacy.training import Example

from ..core.gold import Gold
from ..core.trees import ELSEWHERE, ROOT, match_arcs
from ..corpus.boundaries import sentences_of
from ..corpus.docs import gold_governors, words_of
from ..scoring.accuracy.baselines import share
from .extensions import get_governor

Aligned = tuple[list[Token], list[Token | None]]


def score_attention(examples: Iterable[Example], prefix: str) -> dict[str, object]:
    """The scores of `attn_deps`, as `attn-deps evaluate` counts them."""
    sentences = [sentence for example in examples for sentence in aligned_sentences(example)]
    if not sentences:
        return {f"{prefix}_uuas": None, f"{prefix}_uas": None, f"{prefix}_per_type": {}}
    gold = gold_of(sentences)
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


def aligned_sentences(example: Example) -> Iterator[Aligned]:
    """Each gold sentence's words, and the predicted tokens that match them one to one."""
    forward, backward = example.alignment.x2y, example.alignment.y2x

    def counterpart(word: Token) -> Token | None:
        found = backward[word.i]
        is_single = len(found) == 1 and len(forward[int(found[0])]) == 1
        return example.predicted[int(found[0])] if is_single else None

    for words in filter(None, map(words_of, sentences_of(example.reference))):
        yield words, list(map(counterpart, words))


def gold_of(sentences: list[Aligned]) -> Gold:
    """The gold trees of the sentences, joined."""
    trees = [gold_governors(words) for words, _ in sentences]
    return Gold.join(trees, [[word.dep_ for word in words] for words, _ in sentences])


def _matches(sentences: list[Aligned], governor_of: Callable[[Token], Token | None]) -> np.ndarray:
    """(2, words): whether each word's gold arc was found as it is, and reversed."""
    parts = [
        np.stack(match_arcs(predicted_links(predicted, governor_of), gold_governors(words)))
        for words, predicted in sentences
    ]
    return np.hstack(parts)


def predicted_links(
    predicted: list[Token | None], governor_of: Callable[[Token], Token | None]
) -> np.ndarray:
    """Each gold word's predicted governor, as a position in the gold sentence."""
    position = {token.i: index for index, token in enumerate(predicted) if token is not None}
    links = np.full(len(predicted), ELSEWHERE)
    for index, token in enumerate(predicted):
        if token is not None and (governor := governor_of(token)) is not None:
            links[index] = ROOT if governor.i == token.i else position.get(governor.i, ELSEWHERE)
    return links
