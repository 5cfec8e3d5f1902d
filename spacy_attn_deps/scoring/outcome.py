"""What one model did under one protocol."""

from dataclasses import dataclass

import numpy as np

from ..core.gold import Gold
from .folds import Choices, choose_heads, fold_of
from .hits import Hits
from .metrics import score_best, score_heldout
from .protocols import HELDOUT
from .results import Scores
from .tally import Tally


@dataclass(frozen=True)
class Outcome:
    """choices: where the protocol is held out. links: (words, decodings, heads), where kept.

    ensemble: (words,) held-out governors, where one was scored.
    """

    hits: Hits
    choices: Choices | None = None
    links: np.ndarray | None = None
    ensemble: np.ndarray | None = None

    @property
    def chosen(self) -> Choices:
        assert self.choices is not None, "only a held-out protocol chooses heads"
        return self.choices

    def score(self, seed: int) -> Scores:
        if self.choices is None:
            return score_best(self.hits)
        return score_heldout(self.hits, self.choices, seed=seed)

    def heldout_trees(self) -> np.ndarray:
        """(words,) governors, each from the head of its sentence's fold."""
        assert self.links is not None
        folds = fold_of(self.hits.gold.sentence)
        attender, head = np.divmod(self.chosen.mst[folds], self.hits.grid.size)
        return self.links[np.arange(len(folds)), 1 + attender, head]


def outcomes_of(tally: Tally, gold: Gold, dev: tuple[Tally, Gold] | None) -> dict[str, Outcome]:
    outcomes = {}
    for protocol, marks in tally.marks.items():
        hits, choices = Hits(protocol, gold, tally.grid, marks), None
        if protocol.held_out:
            on_dev = Hits(protocol, dev[1], tally.grid, dev[0].marks[protocol]) if dev else None
            choices = choose_heads(hits, on_dev)
        trees = tally.ensemble.trees[:, -1] if tally.ensemble and protocol == HELDOUT else None
        outcomes[protocol.name] = Outcome(hits, choices, tally.links.get(protocol), trees)
    return outcomes
