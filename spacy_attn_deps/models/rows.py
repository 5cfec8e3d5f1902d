"""The inputs from which a language model predicts pieces, and their batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .batches import batches_by_length

_BATCH_PIECES = 640

Ids = tuple[int, ...]


class Encoded(NamedTuple):
    """A sentence with its special tokens. words: which word each piece is of, or -1."""

    ids: Ids
    words: Ids


@dataclass
class Row:
    """One input to the model, which is a tree where sentences share their first pieces.

    parents: the position of the piece before each, or -1. counts: the sentences through each.
    reads: each a position, the piece whose log-probability is read there, and its sentence.
    donor: in patching, the same input of the bad sentence.
    marked: the positions at which heads are replaced, where that is not everywhere.
    """

    ids: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    reads: list[tuple[int, int, int]] = field(default_factory=list)
    donor: "Row | None" = None
    marked: list[int] = field(default_factory=list)


def causal_row(sentences: Sequence[tuple[int, Ids]], *, to_the_end: bool) -> Row:
    """One input for numbered sentences with their start tokens. The last piece is not read."""
    row, nodes = Row(), dict[tuple[int, int], int]()
    for number, ids in sentences:
        node = -1
        for position, piece in enumerate(ids if to_the_end else ids[:-1]):
            if (node, piece) not in nodes:
                nodes[node, piece] = len(row.ids)
                row.ids.append(piece)
                row.parents.append(node)
                row.counts.append(0)
            node = nodes[node, piece]
            row.counts[node] += 1
            if position + 1 < len(ids):
                row.reads.append((node, ids[position + 1], number))
    return row


def masked_rows(number: int, sentence: Encoded, mask: int) -> Iterator[Row]:
    """A copy of the sentence for each of its own pieces, which hides it and its word's rest."""
    ids, words = sentence
    for position, word in enumerate(words):
        if word >= 0:
            masked = [mask if n >= position and words[n] == word else i for n, i in enumerate(ids)]
            yield Row(masked, [], [1] * len(ids), [(position, ids[position], number)])


def batches(rows: Sequence[Row]) -> Iterator[list[Row]]:
    return batches_by_length(rows, _BATCH_PIECES)
