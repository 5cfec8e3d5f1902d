import numpy as np
import pytest

from spacy_attn_deps.scoring.accuracy.folds import evidence
from spacy_attn_deps.scoring.significance.paired import (
    HeldoutCounts,
    holm,
    max_statistic_p,
    paired_difference,
    sign_flip_p,
)


def simulate(seed, sentences, arcs, accuracies, gain=0.0):
    """Two models with the same heads, whose errors share each sentence's difficulty."""
    generator = np.random.default_rng(seed)
    totals = 1 + generator.poisson(arcs - 1, sentences)
    difficulty = generator.normal(0, 0.1, (sentences, 1))
    systems = []
    for shift in (0, gain):
        chances = accuracies + shift + difficulty + generator.normal(0, 0.1, (sentences, 1))
        found = generator.binomial(totals[:, None], chances.clip(0, 1))
        choices = evidence(found, np.arange(sentences), dev=False).argmax(1)
        systems.append(HeldoutCounts(found, choices, cross_validated=True))
    return paired_difference(*systems, totals, resamples=200, seed=seed)


@pytest.mark.parametrize(
    "sentences, arcs, accuracies",
    [
        (200, 20, np.linspace(0.2, 0.6, 8)),  # one head is clearly the best
        (200, 2, np.full(40, 0.4)),  # many equal heads, so the winner is luck
        (27, 1, np.full(40, 0.3)),  # a rare relation
        (4, 1, np.full(10, 0.5)),
    ],
)
def test_error_rate_under_no_difference(sentences, arcs, accuracies):
    results = [simulate(seed, sentences, arcs, accuracies) for seed in range(400)]
    # 400 trials at 5% give more than 30 false findings about once in a hundred seeds.
    assert sum(result["p"] < 0.05 for result in results) <= 30
    if sentences >= 27:
        assert sum(not row["ci"][0] <= 0 <= row["ci"][1] for row in results) <= 36


def test_a_real_difference_is_found():
    results = [simulate(seed, 200, 20, np.linspace(0.2, 0.6, 8), 0.06) for seed in range(40)]
    assert sum(result["p"] < 0.05 for result in results) >= 34
    assert np.mean([row["difference"] for row in results]) == pytest.approx(0.06, abs=0.01)


def test_sign_flips_are_exact():
    assert sign_flip_p(np.array([1, 1, 1, 0])) == 2 / 8
    assert sign_flip_p(np.array([3, -1, 2])) == 4 / 8
    assert sign_flip_p(np.array([0, 0])) == 1


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def correlated_heads(seed, gain):
    """(sentences, heads) differences in arcs found. Heads of a layer move together."""
    generator = np.random.default_rng(seed)
    layers = np.repeat(generator.normal(size=(100, 6)), 12, axis=1)
    changes = (layers + generator.normal(size=(100, 72))).round()
    changes[:, :3] += generator.binomial(1, gain, (100, 3))
    return max_statistic_p(changes, flips=250, seed=seed) < 0.05


def test_the_error_over_all_heads_is_held_and_a_changed_head_is_found():
    assert 8 <= sum(correlated_heads(seed, 0).any() for seed in range(400)) <= 30
    found = np.array([correlated_heads(seed, 0.7) for seed in range(100)])
    assert found[:, :3].mean() > 0.8 and found[:, 3:].any(1).mean() <= 0.1


def test_an_interval_holds_its_difference_when_nearly_all_resamples_tie():
    """Only a resample that lacks most sentences with an arc chooses the head that differs."""
    found = np.zeros((30, 2), int)
    found[:12, 0] = 1
    other = found.copy()
    other[29, 1] = other[28, 1] = 1
    pair = [HeldoutCounts(f, np.zeros(5, int), cross_validated=True) for f in (found, other)]
    result = paired_difference(*pair, np.ones(30, int), resamples=1000)
    assert result["ci"][0] <= result["difference"] <= result["ci"][1] < 0.01
