"""Resampling of sentences."""

from collections.abc import Iterator

import numpy as np

_CELLS_AT_ONCE = 1_000_000
LEVEL = 0.05
FREQUENT = 20  # arcs; rarer relations are too noisy to single out


def resample(sentences: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """Draw bootstrap resamples of the sentences.

    Blocks of (resamples, sentences): how often each sentence is drawn.
    """
    generator = np.random.default_rng(seed)
    block = max(_CELLS_AT_ONCE // sentences, 1)
    for start in range(0, resamples, block):
        count = min(block, resamples - start)
        draws = generator.integers(sentences, size=(count, sentences))
        draws += sentences * np.arange(count)[:, None]
        drawn = np.bincount(draws.ravel(), minlength=draws.size)
        yield drawn.reshape(count, sentences).astype(np.float32)


def interval(estimates: np.ndarray) -> list[float]:
    """The middle 95% of the estimates."""
    return [float(bound) for bound in np.percentile(estimates, [2.5, 97.5])]


def ratio_interval(
    found: np.ndarray, totals: np.ndarray, *, resamples: int = 2000, seed: int = 0
) -> list[float]:
    """A 95% interval for `found.sum() / totals.sum()`, from (sentences,) counts."""
    counts = np.stack([found, totals], axis=1)[totals > 0].astype(np.float64)
    sums = np.concatenate([drawn @ counts for drawn in resample(len(counts), resamples, seed)])
    return interval(sums[:, 0] / sums[:, 1])
