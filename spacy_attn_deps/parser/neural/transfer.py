"""What the scorer and the tagger share when they go on from a start: a parser of other trees."""

from collections.abc import Iterable
from typing import NamedTuple

import torch

from ...about import ANY_LANGUAGE


class LanguagePair(NamedTuple):
    """The language that a start has learned, if that is on record, and that of the new trees."""

    source: str | None
    target: str

    @property
    def is_new(self) -> bool:
        """Whether the trees are in another language than the start's."""
        return self.source != self.target

    @property
    def is_known(self) -> bool:
        """Whether the start has learned this very language. `xx` on both sides names none."""
        return not self.is_new and self.source != ANY_LANGUAGE

    @property
    def needs_recentring(self) -> bool:
        """Whether the start's inputs were standardised for one language, and another one."""
        return self.is_new and self.source != ANY_LANGUAGE


def with_rows(
    fresh: torch.Tensor, learned: torch.Tensor, sources: Iterable[int | None]
) -> torch.Tensor:
    """Fill the rows of `fresh` from `learned`. sources: for each row, a learned one or None."""
    for row, source in enumerate(sources):
        if source is not None:
            fresh[row] = learned[source]
    return fresh
