"""A protocol: how a head's attention becomes links, and how the best head is chosen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.decoding import MAX, WordAttention
from ..core.pooling import POOLINGS, Pooling
from ..core.trees import ATTENDERS, Attender, find_root
from ..errors import AttnDepsError, check_choice
from ..models.request import Pooled

_OTHER_KEYS = ("schema", "manifest", "counts", "unscored", "notes", "baselines")
Stream = Iterable[tuple[int, Pooled]]


@dataclass(frozen=True)
class Protocol:
    """One way to score heads. Give your own to `evaluate` as `protocols=`.

    To decode in another way, subclass it and override `decode`.

    Attributes:
        name: Its key in `metrics.json`, and its name in tables.
        pooling: How word pieces become words: `"mean"` or `"merge"`.
        attenders: The readings to try: the attending word as `"dependent"`, `"governor"` or both.
        gold_root: Whether trees are given the gold root.
        held_out: Whether heads are chosen on other sentences than those that they are scored on.
    """

    name: str
    pooling: Pooling = "mean"
    attenders: tuple[Attender, ...] = ATTENDERS
    gold_root: bool = False
    held_out: bool = True

    def __post_init__(self) -> None:
        if not self.name.isidentifier() or self.name in _OTHER_KEYS:
            raise AttnDepsError(f"A protocol cannot be named {self.name!r}. Use another word.")
        check_choice("pooling", self.pooling, POOLINGS)
        for attender in self.attenders or [None]:
            check_choice("attender", attender, ATTENDERS)
        object.__setattr__(self, "attenders", tuple(dict.fromkeys(self.attenders)))

    @property
    def decodings(self) -> tuple[str, ...]:
        """The names of the ways to decode: `"max"`, and then a tree for each attender."""
        return MAX, *self.attenders

    def decode(self, attention: WordAttention, gold: np.ndarray) -> np.ndarray:
        """Turn one sentence into (decodings, heads, words) links, with -1 for a root."""
        return attention.links(self.decodings, find_root(gold) if self.gold_root else None)


PAPER = Protocol("paper", "merge", ("governor",), gold_root=True, held_out=False)

HELDOUT = Protocol("heldout")

PROTOCOLS = (PAPER, HELDOUT)


def with_heldout(protocols: Sequence[Protocol]) -> tuple[Protocol, ...]:
    """Add `heldout` to some protocols, since predictions and reports all rest on it."""
    found = tuple(dict.fromkeys([*protocols, HELDOUT]))
    if len({protocol.name for protocol in found}) < len(found):
        raise AttnDepsError("Two protocols have one name. Give each its own.")
    return found
