"""Every head's trees for one sentence, and how far they agree with another tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.decoding import MAX, WordAttention
from ..core.ensemble import EnsembleArcs, Member
from ..core.heads import Grid, Head
from ..core.trees import ATTENDERS, Attender, match_arcs
from ..corpus.sentence import Sentence


@dataclass(frozen=True)
class Subject:
    """The model that is explored.

    grid: the heads that are shown. first: the head to open on, or None for the ensemble, with
    its attender.
    chosen_on: the data on which the members were chosen, if that is known.
    """

    name: str
    grid: Grid
    causal: bool
    first: tuple[Head | None, Attender]
    members: Sequence[Member]
    chosen_on: str | None

    @property
    def heads(self) -> tuple[Head, ...]:
        """The heads that must be read, in order."""
        return tuple(sorted({*self.grid.all(), *(member.head for member in self.members)}))


@dataclass(frozen=True)
class Reference:
    """A tree to set the heads against. name: as a caption calls it."""

    name: str
    tree: Sentence


@dataclass(frozen=True)
class Parsed(Reference):
    """A parser's tree.

    tags: its own parts of speech, since the tree's may be the input's.
    warning: why not to trust it, if there is a reason.
    """

    tags: Sequence[str]
    confidence: Sequence[float]
    label_confidence: Sequence[float]
    warning: str


@dataclass(frozen=True)
class Reading:
    """Every shown head's trees for one sentence.

    The arrays have a row for each shown head, and then one for the ensemble, if there is one.
    weights: (rows, attending, attended). The ensemble's are probabilities, [dependent, governor].
    outside: (rows, words), the weight on special tokens.
    links: (rows, words), for MAX and for each attender's trees.
    references: `gold` and `parser`, where the sentence has them.
    """

    sentence: Sentence
    weights: np.ndarray
    outside: np.ndarray
    links: dict[str, np.ndarray]
    references: Mapping[str, Reference]

    def agreement(self, reference: Reference) -> dict[str, np.ndarray]:
        """By decoding, how many of the reference's arcs each row finds, in either direction."""
        governors = reference.tree.governors
        return {
            decoding: np.logical_or(*match_arcs(links, governors))[:, governors >= 0].sum(1)
            for decoding, links in self.links.items()
        }


def decode_reading(
    sentence: Sentence,
    attention: WordAttention,
    subject: Subject,
    references: Mapping[str, Reference],
) -> Reading:
    """Decode every shown head's trees for one sentence.

    attention: of `subject.heads`.
    """
    row_of, units = {head: row for row, head in enumerate(subject.heads)}, attention.units
    shown = [row_of[head] for head in subject.grid.all()]
    links, weights = (
        {MAX: attention.max_links()[shown]},
        units.word_matrix(attention.weights[shown]),
    )
    for attender in ATTENDERS:
        links[attender] = attention.trees(attender)[shown]
    outside = np.zeros((len(shown) + bool(subject.members), len(sentence)), np.float32)
    outside[: len(shown), units.first] = attention.outside[shown].clip(0)
    if subject.members:
        together = EnsembleArcs.of(attention, subject.heads, subject.members)
        weights = np.concatenate([weights, [together.chances()]])
        for name, rows in links.items():
            links[name] = np.vstack(
                [rows, together.max_links() if name == MAX else together.tree()]
            )
    return Reading(sentence, weights, outside, links, references)
