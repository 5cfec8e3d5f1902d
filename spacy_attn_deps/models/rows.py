"""The inputs from which a language model's scores of sentences are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_BATCH_PIECES = 640

Ids = tuple[int, ...]


@dataclass
class Row:
    """One input. It is a tree where sentences share their first pieces.

    parents: the position of the piece before each, or -1. counts: the sentences through each.
    reads: each a position, the piece whose log-probability is read there, and its sentence.
    """

    ids: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    reads: list[tuple[int, int, int]] = field(default_factory=list)


def causal_row(sentences: Sequence[tuple[int, Ids]], *, to_the_end: bool) -> Row:
    """sentences: numbered, each with its start token. Nothing is read at the last piece."""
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


def masked_rows(number: int, ids: Ids, own: range, mask: int) -> Iterator[Row]:
    """One copy of the sentence for each of its `own` positions, with that one masked."""
    for position in own:
        masked = [*ids[:position], mask, *ids[position + 1 :]]
        yield Row(masked, [], [1] * len(ids), [(position, ids[position], number)])


def batches(rows: Sequence[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    for row in sorted(rows, key=lambda row: len(row.ids)):
        if batch and (len(batch) + 1) * len(row.ids) > _BATCH_PIECES:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
