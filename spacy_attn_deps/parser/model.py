"""All that `fit` learns."""

from dataclasses import dataclass

import torch

from .network import Scorer
from .segmenting.segmenter import Segmenter
from .tagging.network import Tagger


@dataclass(frozen=True)
class Parser:
    """Earlier formats have only a scorer.

    rules: those of UD that the training trees keep.
    learned: a hash of each sentence that it or its start has learned, so that scores can say so.
    """

    scorer: Scorer
    rules: tuple[str, ...] = ()
    tagger: Tagger | None = None
    segmenter: Segmenter | None = None
    learned: frozenset[int] = frozenset()

    @property
    def columns(self) -> tuple[str, ...]:
        """Which of `upos`, `feats` and `lemma` it has learned."""
        return tuple(self.tagger.inventory.columns) if self.tagger else ()

    def to(self, device: torch.device) -> "Parser":
        for network in filter(None, (self.scorer, self.tagger)):
            network.to(device)
        return self
