"""Ensembles that are chosen on some sentences, and decoded on others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.ensemble import EnsembleArcs, Member, combine, features_of
from ...core.heads import Grid
from ...core.pooling import Units
from ...core.spool import Spool
from ...core.trees import ATTENDERS
from ...corpus.sentence import Sentence
from ...errors import AttnDepsError
from ..protocols import HELDOUT, Stream
from .folds import FOLDS
from .weighting import Sample, grow

SHIPPED_SIZE, LARGEST = 16, 64
_SAMPLE_WEIGHTS = 80_000_000  # 320 MB: all of English PUD, for 144 heads
_LONGEST_SAMPLED = 100

Path = list[list[Member]]


@dataclass(frozen=True)
class HeldoutEnsemble:
    """An ensemble's members, and the held-out trees that they give.

    members: chosen on the whole sample. folds: the members that scored each fold.
    trees: (words, sizes) held-out governors, with 1 to all members. sampled: sentences chosen on.
    """

    members: list[Member]
    folds: list[list[Member]]
    trees: np.ndarray
    sampled: int


class SpooledFeatures:
    """Every head's features for some sentences, kept in a temporary file."""

    def __init__(self, sentences: Sequence[Sentence], grid: Grid) -> None:
        self.sentences, self.grid = sentences, grid
        self._spool = Spool[int]()

    def keep(self, stream: Stream) -> Stream:
        """Store each sentence's features as the stream passes."""
        for index, pooled in stream:
            attention = pooled[HELDOUT.pooling]
            if attention.weights.min() < 0:
                raise AttnDepsError(
                    f"{self.sentences[index].origin}: an ensemble takes the fourth roots of "
                    "weights, and one is negative. Give weights of zero or more."
                )
            self._spool.write(index, attention.units, [features_of(attention)])
            yield index, pooled

    def read(self, index: int) -> tuple[Units, np.ndarray]:
        (features,) = self._spool.read(index)
        return self._spool.units(index), features

    def sample(self, drawn: Sequence[int]) -> Sample:
        features = (units.word_matrix(found) for units, found in map(self.read, drawn))
        return Sample.of(features, [self.sentences[index].governors for index in drawn], drawn)


def check_size(size: int, grid: Grid | None = None) -> None:
    largest = min(LARGEST, len(ATTENDERS) * grid.size) if grid else LARGEST
    if isinstance(size, bool) or not 1 <= size <= largest:
        raise AttnDepsError(
            f"An ensemble of {size} is asked for. Give a number from 1 to {largest}."
        )


def draw_sample(sentences: Sequence[Sentence], grid: Grid) -> list[int]:
    """The annotated sentences to choose on: all, or as many as fit, drawn the same every time."""
    annotated = [i for i, sentence in enumerate(sentences) if (sentence.governors >= 0).any()]
    short = [index for index in annotated if len(sentences[index]) <= _LONGEST_SAMPLED]
    drawn = np.random.default_rng(0).permutation(short or annotated)
    weights = np.cumsum([len(sentences[index]) ** 2 * grid.size for index in drawn])
    return sorted(drawn[: max((weights <= _SAMPLE_WEIGHTS).sum(), 1)].tolist())


def choose_members(kept: SpooledFeatures, size: int) -> list[Member]:
    return _path(kept.sample(draw_sample(kept.sentences, kept.grid)), size, kept.grid)[-1]


def hold_out(scored: SpooledFeatures, dev: SpooledFeatures | None, size: int) -> HeldoutEnsemble:
    """Choose on `dev`, or else for each fold on the other folds, and decode all of `scored`."""
    source = dev or scored
    drawn = draw_sample(source.sentences, source.grid)
    sample = source.sample(drawn)
    whole = _path(sample, size, source.grid)
    paths = [whole if dev else _path(sample, size, source.grid, fold) for fold in range(FOLDS)]
    trees = np.concatenate(list(_decode(scored, paths)))
    return HeldoutEnsemble(whole[-1], [path[-1] for path in paths], trees, len(drawn))


def _path(sample: Sample, size: int, grid: Grid, without_fold: int | None = None) -> Path:
    """The members of the ensemble at each size up to `size`.

    Weights are rounded, so that a stored ensemble is exactly the one that was scored.
    """
    return [
        [
            Member(grid.head(c % grid.size), ATTENDERS[c // grid.size], round(float(weight), 4))
            for c, weight in zip(candidates, weights, strict=True)
        ]
        for candidates, weights in grow(sample, size, without_fold=without_fold)
    ]


def _decode(kept: SpooledFeatures, paths: Sequence[Path]) -> Iterator[np.ndarray]:
    for index in range(len(kept.sentences)):
        (units, features), path = kept.read(index), paths[index % FOLDS]
        own = features[[kept.grid.position(member.head) for member in path[-1]]].astype(np.float32)
        scores = np.stack([combine(own[: len(members)], members) for members in path])
        yield EnsembleArcs(units, scores).tree().T.astype(np.int16)
