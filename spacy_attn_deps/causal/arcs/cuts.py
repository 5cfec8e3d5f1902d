"""Which attention is cut for each gold arc, and for its control."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ...core.alignment import Window
from ...core.trees import UNANNOTATED
from ...corpus.sentence import Sentence

# Why an arc cannot be cut, by its key in `left_out`.
CAUSES = {
    "self_attention": "join neighbours, for which the cut would be a word's attention to itself",
    "shared_piece": "have a word that shares a word piece with another, or has none",
    "no_control": "have no unrelated word to compare with",
    "too_long": "are in a sentence that is longer than the model reads",
}


class Cut(NamedTuple):
    """One arc's experiment. Words count from zero in their sentence.

    target: the word that the model predicts. source: the arc's other word.
    control: a word that has no arc to the target, at the most similar distance.
    other_target: the nearest word that has an unrelated word at the same offset, if any has.
    pieces: each word's positions in the model's input.
    """

    dependent: int
    target: int
    source: int
    control: int
    other_target: int | None
    pieces: list[list[int]]


def predicting(positions: list[int], causal: bool) -> list[int]:
    """The positions at which the pieces at these positions are predicted."""
    return [position - causal for position in positions]


def own_pieces(links: Window, words: int, start: int) -> list[list[int]]:
    """Each word's positions in the input, or none if it shares a piece with another word."""
    positions: list[list[int]] = [[] for _ in range(words)]
    sharing = set(links.words[np.bincount(links.pieces)[links.pieces] > 1].tolist())
    for piece, word in zip(links.pieces.tolist(), links.words.tolist(), strict=True):
        if word not in sharing:
            positions[word].append(start + piece)
    return positions


def cuts_of(
    sentence: Sentence,
    pieces: list[list[int]] | None,
    relations: Collection[str],
    causal: bool,
    left_out: Counter[tuple[str, str]],
) -> Iterator[Cut]:
    """The cuts of a sentence's arcs. The others are counted in `left_out`, by relation and cause.

    pieces: None if the sentence is too long.
    """
    for dependent, relation in enumerate(sentence.relations):
        if relation in relations and sentence.governors[dependent] >= 0:
            found = _cut(sentence.governors, dependent, pieces, causal) if pieces else "too_long"
            if isinstance(found, Cut):
                yield found
            else:
                left_out[relation, found] += 1


def _cut(governors: np.ndarray, dependent: int, pieces: list[list[int]], causal: bool) -> Cut | str:
    """An arc's cut, or the cause why it has none."""
    target, source = dependent, int(governors[dependent])
    if causal and source > target:
        target, source = source, target
    if not pieces[target] or not pieces[source]:
        return "shared_piece"

    def can_cut(predicted: int, word: int) -> bool:
        return not set(predicting(pieces[predicted], causal)) & set(pieces[word])

    def is_unrelated(predicted: int, word: int) -> bool:
        """Whether the attention from one word to another can be cut, and follows no arc."""
        is_seen = 0 <= word < (predicted if causal else len(pieces)) and word != predicted
        if not (is_seen and pieces[predicted] and pieces[word] and can_cut(predicted, word)):
            return False
        return not {governors[word], governors[predicted]} & {word, predicted, UNANNOTATED}

    def unlikeness(word: int) -> tuple[int, int, bool]:
        """Near words tend to matter more, so on a tie the nearer one is the harder control."""
        further = abs(word - target) - abs(source - target)
        return abs(further), further, (word > target) != (source > target)

    if not can_cut(target, source):
        return "self_attention"
    words = range(len(pieces))
    control = min((w for w in words if is_unrelated(target, w)), key=unlikeness, default=None)
    if control is None:
        return "no_control"
    others = (word for word in words if is_unrelated(word, word + source - target))
    other_target = min(others, key=lambda word: abs(word - target), default=None)
    return Cut(dependent, target, source, control, other_target, pieces)
