"""Tests of what replacing heads does: to a chosen set, to each head, and beside their syntax."""

from collections.abc import Sequence

import numpy as np

from ..about import CONTROLS
from ..core.bootstrap import LEVEL, interval, ratio_interval, resample
from ..core.heads import Grid
from ..scoring.ablation import Association, Change, Effect, HeadEffect
from ..scoring.significance.paired import max_statistic_p
from ..wording import Answer, listing

FEWEST_PAIRS = 20  # with fewer, a bootstrap is far too sure of itself
MORE_PAIRS = f"{FEWEST_PAIRS} pairs or more"
_RESAMPLES, _SHUFFLES = 2000, 4999


def judge_changes(
    whole: np.ndarray, changed: np.ndarray, controls: int, groups: Sequence[np.ndarray], seed: int
) -> list[Change]:
    """Test the chosen heads' change in each group of pairs.

    All groups and measures are one family.
    whole: (pairs,) margins. groups: (pairs,) masks.
    changed: (sets, pairs) margins, of the chosen heads, the controls and the overlapping sets.
    """
    differences = np.stack([(changed > 0) * 1.0 - (whole > 0), changed - whole])
    needs = [_needs(int(group.sum()), controls) for group in groups]
    tested = [number for number, lack in enumerate(needs) if lack is None]
    corrected = _corrected_p(differences, changed, controls, [groups[n] for n in tested], seed)
    by_group, changes = dict(zip(tested, corrected, strict=True)), []
    for number, group in enumerate(groups):
        accuracy, margin = (
            _effect(measure[:, group], controls, p, seed)
            for measure, p in zip(differences, by_group.get(number, [None, None]), strict=True)
        )
        changes.append(
            Change(
                pairs=int(group.sum()),
                accuracy=accuracy,
                margin=margin,
                outcome="shown" if accuracy.exceeds_controls else margin.outcome,
                needs=needs[number],
                lost=_share_lost(margin.difference, whole[group]),
                lost_ci=_lost_interval(whole[group], changed[0, group], seed),
            )
        )
    return changes


def _needs(pairs: int, controls: int) -> str | None:
    lacking = [MORE_PAIRS] * (pairs < FEWEST_PAIRS)
    lacking += [f"{CONTROLS} controls or more"] * (controls < CONTROLS)
    return listing(lacking) or None


def _outcome(p: float | None) -> Answer:
    if p is None:
        return "not tested"
    return "shown" if p <= LEVEL else "not shown"


def _corrected_p(
    differences: np.ndarray,
    changed: np.ndarray,
    controls: int,
    groups: Sequence[np.ndarray],
    seed: int,
) -> list[list[float]]:
    """The (groups, measures) p-values of a loss, corrected as one family.

    A loss must be beyond the controls', and beyond chance in the pairs.
    """
    if not groups:
        return []
    losses, own = [], []
    for group in groups:
        # Losses are compared across the family in units that treat all sets alike.
        units = 0.5, np.sqrt((changed[:, group] ** 2).mean()) or 1
        for measure, unit in zip(differences, units, strict=True):
            losses.append(-measure[:, group].sum(1) / np.sqrt(group.sum()) / unit)
            own.append(measure[0] * group)
    p = np.maximum(_step_down_p(np.array(losses), controls), loss_p(np.array(own), seed))
    return p.reshape(len(groups), -1).tolist()


def _step_down_p(losses: np.ndarray, controls: int) -> np.ndarray:
    """Corrected p-values for the first set's losses, from (tests, sets) losses.

    Each is set against the other sets' largest in the family.
    This is Westfall and Young's step-down, with the random sets as the permutations. Unlike Holm's
    correction, it can reject with 19 of them.
    """
    order = np.argsort(losses[:, 0], kind="stable")
    largest = np.maximum.accumulate(losses[order, 1:], axis=0)
    p = _rank_p(largest >= losses[order, :1], controls)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p[::-1])[::-1]
    return adjusted


def _rank_p(is_beyond: np.ndarray, controls: int) -> np.ndarray:
    """The p-value of a permutation test, from the sets that lose at least as much.

    is_beyond: (..., sets). An overlapping set stands in for a control, so it adds no draw.
    """
    return np.minimum((1 + is_beyond.sum(-1)) / (1 + controls), 1)


def loss_p(differences: np.ndarray, seed: int) -> np.ndarray:
    """Corrected p-values for a mean below zero, from (tests, pairs) differences.

    Sign flips are too sure where differences are skewed, and a bootstrap where few are not zero.
    """
    norms = np.linalg.norm(differences, axis=1, keepdims=True)
    scaled = differences / np.where(norms > 0, norms, 1)
    p = np.maximum(max_statistic_p(scaled.T, seed=seed), _bootstrap_p(scaled, seed))
    return np.where(differences.sum(1) < 0, p, 1)


def _bootstrap_p(differences: np.ndarray, seed: int) -> np.ndarray:
    """Bootstrap p-values for a mean below zero, corrected for the family.

    Each studentised mean, against the family's lowest in resamples that are centred on zero.
    """
    means = differences.mean(1, keepdims=True)
    centred, variances = differences - means, differences.var(1, keepdims=True)
    floor = variances / differences.shape[1] + 1e-18  # a resample may hold one value only
    shifts, squares = np.split(_resampled_means(np.vstack([centred, centred**2]), seed), 2)
    lowest = (shifts / np.sqrt((squares - shifts**2).clip(0) + floor)).min(0)
    return _rank_p(lowest <= means / np.sqrt(variances + floor), len(lowest))


def _effect(differences: np.ndarray, controls: int, corrected: float | None, seed: int) -> Effect:
    means = differences.mean(1)
    return Effect(
        difference=float(means[0]),
        ci=ratio_interval(differences[0], np.ones(differences.shape[1]), seed=seed),
        controls=means[1 : 1 + controls].tolist(),
        p=float(_rank_p(means[1:] <= means[0], controls)) if controls else None,
        p_corrected=corrected,
        outcome=_outcome(corrected),
        exceeds_controls=_outcome(corrected) == "shown",
    )


def _share_lost(difference: float, whole: np.ndarray) -> float | None:
    return float(-difference / whole.mean()) if whole.mean() > 0 else None


def _resampled_means(values: np.ndarray, seed: int) -> np.ndarray:
    """The (rows, resamples) means of (rows, pairs) values, with the pairs resampled."""
    pairs = values.shape[1]
    return np.hstack([values @ drawn.T for drawn in resample(pairs, _RESAMPLES, seed)]) / pairs


def _lost_interval(whole: np.ndarray, changed: np.ndarray, seed: int) -> list[float] | None:
    """A 95% interval for the share of the margin lost, if the margin is clearly positive."""
    before, after = _resampled_means(np.stack([whole, changed]), seed)
    if len(whole) < FEWEST_PAIRS or interval(before)[0] <= 0:
        return None
    return interval(1 - after[before != 0] / before[before != 0])


def judge_heads(whole: np.ndarray, changed: np.ndarray, grid: Grid, seed: int) -> list[HeadEffect]:
    """Test whether the margin falls when each head alone is replaced.

    whole: (pairs,) margins. changed: (heads, pairs), with each replaced.
    """
    differences, wins = changed - whole, (changed > 0).mean(1) - (whole > 0).mean()
    resampled = _resampled_means(differences, seed)
    p = loss_p(differences, seed).tolist() if len(whole) >= FEWEST_PAIRS else [None] * grid.size
    return [
        HeadEffect(
            layer=head.layer,
            head=head.head,
            accuracy=float(wins[n]),
            margin=float(differences[n].mean()),
            margin_ci=interval(resampled[n]),
            lost=_share_lost(differences[n].mean(), whole),
            p_corrected=p[n],
            outcome=_outcome(p[n]),
            syntax=None,
        )
        for n, head in enumerate(grid.all())
    ]


def associate(
    score: str, syntax: np.ndarray, losses: np.ndarray, pairs: int, seed: int
) -> Association:
    """Test whether the heads with higher syntactic scores lose more margin.

    syntax, losses: (layers, heads). Only heads of one layer are compared or exchanged.
    """
    first, second = centred_ranks(syntax), centred_ranks(losses)
    spread, found = np.sqrt((first**2).sum() * (second**2).sum()), (first * second).sum()
    generator = np.random.default_rng(seed)
    shuffled = np.zeros(_SHUFFLES)
    for ours, theirs in zip(first, second, strict=True):
        shuffled += generator.permuted(np.tile(ours, (_SHUFFLES, 1)), axis=1) @ theirs

    def p_of(total: float) -> float:
        return float(_rank_p(shuffled >= total, _SHUFFLES))

    lacking = [MORE_PAIRS] * (pairs < FEWEST_PAIRS)
    if p_of((np.sort(first) * np.sort(second)).sum()) > LEVEL:  # even in the best possible order
        lacking.append("more heads that differ within a layer")
    p = None if lacking else p_of(found)
    correlation = float(found / spread) if spread else None
    return Association(score, correlation, p, _outcome(p), listing(lacking) or None)


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Rank the values within each row, centred on zero.

    Within each row: how many are lower, minus how many are higher. Ties share a rank.
    """
    return np.sign(values[:, :, None] - values[:, None, :]).sum(-1)
