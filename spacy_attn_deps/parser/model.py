"""All that `fit` learns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import torch

from ..corpus.sentence import Sentence
from ..corpus.vetting import text_hash
from .network import Scorer
from .segmenting.segmenter import Segmenter
from .tagging.tagger import Tagger


@dataclass(frozen=True)
class Parser:
    """Earlier formats have only a scorer.

    rules: those of UD that the training trees keep.
    learned: a hash of each sentence that any part of it or of its start was fitted to.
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

    def having_learned(self, sentences: Iterable[Sentence]) -> "Parser":
        """The same networks, with these sentences on record too."""
        new = frozenset(map(text_hash, sentences)) - self.learned
        return replace(self, learned=self.learned | new) if new else self

    @torch.inference_mode(False)  # weights that are made in that mode could never learn again
    def to(self, device: torch.device) -> "Parser":
        for network in filter(None, (self.scorer, self.tagger)):
            network.to(device)
        return self
