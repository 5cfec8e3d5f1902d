"""Draws the sentences that each fit of a curve learns, and those that it is scored on."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...corpus.sentence import Sentence
from ...corpus.treebank import Treebank
from ...corpus.validation import hashes_of, held_out
from ...errors import note
from ...output.ledger import PIPELINE
from ..inference import Parser
from ..shipped import locate_start
from ..training.trainer import without_gold


@dataclass(frozen=True)
class Split:
    """One draw of training sentences, with the sentences that a fit on them is scored on.

    overlap: how many sentences are not scored, because some system has learned them.
    raw: the sentences to self-train on, without any that is learned or scored.
    """

    seed: int
    train: list[Sentence]
    scored: Treebank
    overlap: int
    raw: Sequence[Sentence]


def draw_splits(
    treebank: Treebank,
    test: Treebank | None,
    sizes: Sequence[int | None],
    seeds: int,
    learned: frozenset[int],
    raw: Treebank | None,
) -> Iterator[Split]:
    """Draw the sentences of each fit. A size of 0 is the whole treebank, which is drawn once.

    learned: the hashes of the sentences that a start knows.
    """
    for size in sizes:
        for seed in range(seeds if size else 1):
            drawn = treebank.draw(size or None, seed)
            train = [treebank.sentences[index] for index in drawn]
            fix = "Give --test other sentences, or draw fewer."
            scored = held_out(
                test or treebank, hashes_of(train) | learned, "the training data", fix
            )
            candidates = len(test.sentences) if test else len(treebank.sentences) - len(train)
            unparsed = without_gold(raw, [*train, *scored.sentences]) if raw else []
            yield Split(seed, train, scored, candidates - len(scored.sentences), unparsed)


def learned_by(start: str, parser: Parser, sources: Sequence[Treebank]) -> frozenset[int]:
    """The hashes of a start's training sentences. Its oldest format has them only by position."""
    if parser.learned:
        return parser.learned
    try:
        record = json.loads((locate_start(start).parent.parent / str(PIPELINE.record)).read_bytes())
        same = (source for source in sources if source.digest == record["data_hash"])
        return hashes_of(
            source.sentences[index] for source in same for index in record["sentences"]
        )
    except (OSError, ValueError, KeyError):
        note(f"{start} has no record of its trees. Check that none of them is scored here.")
        return frozenset()
