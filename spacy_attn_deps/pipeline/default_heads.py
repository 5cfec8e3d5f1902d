"""Which head or ensemble `attn_deps` reads when its user names none."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from spacy.util import logger

from ..about import DATA_DIR
from ..core.ensemble import Member
from ..core.heads import Grid
from ..core.pooling import Pooling
from ..core.trees import ATTENDERS, Attender
from ..corpus.named import SAMPLE
from ..corpus.sentence import Sentence
from ..corpus.treebank import load_treebank
from ..scoring.best_heads import best_ensemble, best_heads
from .source import AttentionSource

SHIPPED_HEADS = DATA_DIR / "heads.json"


@dataclass(frozen=True)
class HeadChoice:
    """table: for each attender, its best `head` and that head's `uuas` on the data `chosen_on`."""

    model: str
    pooling: Pooling
    chosen_on: str
    table: dict[str, dict[str, Any]]

    def pick(self, attender: Attender | None) -> tuple[list[str], Attender]:
        attender = attender or max(ATTENDERS, key=lambda name: self.table[name]["uuas"])
        return [self.table[attender]["head"]], attender

    def renumbered(self, grid: Grid) -> "HeadChoice":
        """Version 1 counted only the layers of a hybrid model that attend."""
        table = {}
        for attender, best in self.table.items():
            row, _, head = best["head"].partition("-")
            table[attender] = {**best, "head": f"{grid.numbers[int(row)]}-{head}"}
        return replace(self, table=table) if grid.is_hybrid else self


def choose_on(
    source: AttentionSource, pooling: Pooling, sentences: Sequence[Sentence], name: str
) -> HeadChoice:
    for sentence in sentences:
        source.check_length(len(sentence), sentence.origin)
    encoder = source.encoder()
    table = best_heads(encoder, sentences, (pooling,))[pooling]
    return HeadChoice(encoder.name, pooling, name, table)


def shipped_entry(source: AttentionSource) -> dict[str, Any] | None:
    """Shipped heads are found by the weights, so a renamed copy has them and a tuned one not."""
    hashes, shipped = source.current().hashes, json.loads(SHIPPED_HEADS.read_bytes())
    for entry in shipped["models"].values():
        if hashes.matches(entry["fingerprint"], entry["weights_hash"]):
            return {**entry, "treebank": shipped["treebank"]}
    return None


def default_choice(source: AttentionSource, pooling: Pooling) -> HeadChoice:
    current = source.current()
    if entry := shipped_entry(source):
        return HeadChoice(current.name, pooling, entry["treebank"], entry[pooling])
    table = best_heads(source.encoder(), load_treebank(SAMPLE).sentences, (pooling,))[pooling]
    choice = HeadChoice(current.name, pooling, SAMPLE, table)
    logger.warning(
        "No head is shipped for %s, so attn_deps chose on its small, model-labelled sample: %s. "
        "Set `heads`, or initialize with your own trees, to choose otherwise.",
        current.name,
        ", ".join(f"{best['head']} with the {name} attending" for name, best in table.items()),
    )
    return choice


def ensemble_on(source: AttentionSource, sentences: Sequence[Sentence]) -> list[Member]:
    for sentence in sentences:
        source.check_length(len(sentence), sentence.origin)
    return best_ensemble(source.encoder(), sentences)


def default_ensemble(source: AttentionSource) -> list[Member]:
    if entry := shipped_entry(source):
        return [Member.from_json(member) for member in entry["ensemble"]]
    logger.warning(
        "No ensemble is shipped for %s, so attn_deps chose one on its small, model-labelled "
        "sample. Initialize with your own trees to choose otherwise.",
        source.current().name,
    )
    return best_ensemble(source.encoder(), load_treebank(SAMPLE).sentences)
