"""Chooses the head or the ensemble that `attn_deps` reads when its user names none."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spacy.util import logger

from ..about import DATA_DIR
from ..core.ensemble import Member
from ..core.heads import Grid
from ..core.pooling import POOLINGS, Pooling
from ..core.trees import ATTENDERS, Attender
from ..corpus.named import SAMPLE
from ..corpus.reader import load_treebank
from ..corpus.sentence import Sentence
from ..scoring.best_heads import best_ensemble, best_heads
from .source import AttentionSource

SHIPPED_HEADS = DATA_DIR / "heads.json"


@dataclass(frozen=True)
class ScoredHead:
    """The head that finds most arcs with one attender, and the share that it finds."""

    head: str
    uuas: float


def _table_of(record: Mapping[str, Mapping[str, Any]]) -> dict[Attender, ScoredHead]:
    return {name: ScoredHead(record[name]["head"], record[name]["uuas"]) for name in ATTENDERS}


@dataclass(frozen=True)
class HeadChoice:
    """A model's best head for each attender, on the data `chosen_on`."""

    model: str
    pooling: Pooling
    chosen_on: str
    table: dict[Attender, ScoredHead]

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "HeadChoice":
        return cls(**{**record, "table": _table_of(record["table"])})

    def pick(self, attender: Attender | None) -> tuple[list[str], Attender]:
        attender = attender or max(ATTENDERS, key=lambda name: self.table[name].uuas)
        return [self.table[attender].head], attender

    def renumbered(self, grid: Grid) -> "HeadChoice":
        """Upgrade a choice of version 1, which numbered only a hybrid model's attention layers."""
        table = {}
        for attender, best in self.table.items():
            row, _, head = best.head.partition("-")
            table[attender] = replace(best, head=f"{grid.numbers[int(row)]}-{head}")
        return replace(self, table=table) if grid.is_hybrid else self


@dataclass(frozen=True)
class ShippedHeads:
    """The best heads and the ensemble that are shipped for one model.

    treebank: the data that they were chosen on. tables: by pooling and attender.
    """

    treebank: str
    tables: dict[Pooling, dict[Attender, ScoredHead]]
    ensemble: list[Member]


def choose_on(
    source: AttentionSource, pooling: Pooling, sentences: Sequence[Sentence], name: str
) -> HeadChoice:
    """Choose the best heads on these trees. name: what the choice records as its data."""
    for sentence in sentences:
        source.check_length(len(sentence), sentence.origin)
    return HeadChoice(source.encoder().name, pooling, name, _best_on(source, pooling, sentences))


def shipped_heads(source: AttentionSource) -> ShippedHeads | None:
    """Find the heads that are shipped for the source's model, if there are any.

    The model is known by its weights, so a renamed copy has them and a fine-tuned one does not.
    """
    hashes, shipped = source.current().hashes, json.loads(SHIPPED_HEADS.read_bytes())
    for entry in shipped["models"].values():
        if hashes.matches(entry["fingerprint"], entry["weights_hash"]):
            tables = {pooling: _table_of(entry[pooling]) for pooling in POOLINGS}
            members = list(map(Member.from_json, entry["ensemble"]))
            return ShippedHeads(shipped["treebank"], tables, members)
    return None


def _best_on(
    source: AttentionSource, pooling: Pooling, sentences: Sequence[Sentence]
) -> dict[Attender, ScoredHead]:
    return _table_of(best_heads(source.encoder(), sentences, (pooling,))[pooling])


def default_choice(source: AttentionSource, pooling: Pooling) -> HeadChoice:
    """The shipped heads, or else the best ones on the bundled sample."""
    current = source.current()
    if shipped := shipped_heads(source):
        return HeadChoice(current.name, pooling, shipped.treebank, shipped.tables[pooling])
    table = _best_on(source, pooling, load_treebank(SAMPLE).sentences)
    choice = HeadChoice(current.name, pooling, SAMPLE, table)
    logger.warning(
        "No head is shipped for %s, so attn_deps chose on its small, model-labelled sample: %s. "
        "Set `heads`, or initialize with your own trees, to choose otherwise.",
        current.name,
        ", ".join(f"{best.head} with the {name} attending" for name, best in table.items()),
    )
    return choice


def ensemble_on(source: AttentionSource, sentences: Sequence[Sentence]) -> list[Member]:
    """Choose an ensemble on these trees."""
    for sentence in sentences:
        source.check_length(len(sentence), sentence.origin)
    return best_ensemble(source.encoder(), sentences)


def default_ensemble(source: AttentionSource) -> list[Member]:
    """The shipped ensemble, or else one that is chosen on the bundled sample."""
    if shipped := shipped_heads(source):
        return shipped.ensemble
    logger.warning(
        "No ensemble is shipped for %s, so attn_deps chose one on its small, model-labelled "
        "sample. Initialize with your own trees to choose otherwise.",
        source.current().name,
    )
    return best_ensemble(source.encoder(), load_treebank(SAMPLE).sentences)
