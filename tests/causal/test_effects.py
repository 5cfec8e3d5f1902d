"""The error rates of ablate's tests, in simulated experiments in which nothing is special."""

from functools import partial

import numpy as np
import pytest

from spacy_attn_deps.causal import effects
from spacy_attn_deps.causal.controls import draw_controls
from spacy_attn_deps.causal.effects import associate, judge_changes, judge_heads
from spacy_attn_deps.core.heads import Grid, Head

GRID, PAIRS, RUNS = Grid(6, 12), 60, 150
MOST_ERRORS = 13 / RUNS  # a true rate of 5% gives more in under 2% of such simulations
EVERY = [np.ones(PAIRS, bool)]
GROUPS = [*EVERY, *(np.arange(PAIRS) % 3 == n for n in range(3))]


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    """No verdict rests on an interval, and a permutation test holds its level with few draws."""
    monkeypatch.setattr(effects, "_RESAMPLES", 199)
    monkeypatch.setattr(effects, "ratio_interval", lambda *_, seed: [0.0, 0.0])
    monkeypatch.setattr(effects, "_lost_interval", lambda *_: None)
    monkeypatch.setattr(effects, "_SHUFFLES", 199)
    monkeypatch.setattr(effects, "max_statistic_p", partial(effects.max_statistic_p, flips=199))


def model_of(generator):
    """Margins, and each head's loss on each pair: a few are large, the more so in low layers."""
    sizes = generator.lognormal(-3, 1.5, (GRID.size, 3)) / (1 + np.arange(GRID.size)[:, None] // 12)
    sizes *= generator.lognormal(0, 1.5, (GRID.size, 1))
    losses = sizes[:, np.arange(PAIRS) % 3] * generator.exponential(1, (GRID.size, PAIRS))
    return generator.normal(2, 2, PAIRS), losses


def changes_of(whole, losses, chosen, groups, seed, *, overlapping=True):
    control_sets = draw_controls(chosen, GRID, 19, seed)
    sets = [chosen, *control_sets.controls, *control_sets.overlapping * overlapping]
    changed = np.array([whole - losses[list(map(GRID.position, heads))].sum(0) for heads in sets])
    return judge_changes(whole, changed, 19, groups, seed)


def rate_for_random_heads(size, runs=RUNS, groups=GROUPS, **how):
    """How often anything is shown for so many heads that are drawn from one layer."""
    errors = 0
    for seed in range(runs):
        generator = np.random.default_rng([size, seed])
        layer, heads = generator.integers(6), generator.choice(12, size, replace=False)
        chosen = tuple(Head(int(layer), int(head)) for head in sorted(heads))
        changes = changes_of(*model_of(generator), chosen, groups, seed, **how)
        errors += any(change.outcome == "shown" for change in changes)
    return errors / runs


def rate_for_each_head(runs=RUNS):
    """No head changes the mean margin, though each changes single pairs, with a skew."""
    errors = 0
    for seed in range(runs):
        generator = np.random.default_rng(seed)
        noise = generator.gamma(2, 1, (GRID.size, PAIRS)) - 2
        noise *= generator.choice([-1, 1], (GRID.size, 1)) * generator.lognormal(0, 1, PAIRS)
        heads = judge_heads(np.ones(PAIRS), 1 + noise, GRID, seed)
        errors += any(head.outcome == "shown" for head in heads)
    return errors / runs


def rate_of_association(slope, runs=RUNS):
    """Syntax and loss both depend on the layer, and within it on each other by `slope`."""
    shown = 0
    for seed in range(runs):
        generator = np.random.default_rng(seed)
        layers, own = 3 * generator.normal(size=(6, 1)), generator.normal(size=GRID.shape)
        losses = np.exp(layers + slope * own + generator.normal(size=GRID.shape))
        shown += associate("UUAS", layers + own, losses, PAIRS, seed).outcome == "shown"
    return shown / runs


@pytest.mark.parametrize("size", [1, 3])
def test_random_heads_are_seldom_shown_to_matter_for_any_phenomenon_or_measure(size):
    assert rate_for_random_heads(size) <= MOST_ERRORS


def test_no_head_of_many_is_shown_to_matter_by_chance():
    assert rate_for_each_head() <= MOST_ERRORS


def test_an_association_is_found_within_layers_and_not_between_them():
    assert rate_of_association(0) <= MOST_ERRORS
    assert rate_of_association(0.7, runs=20) >= 0.9 and not rate_of_association(-0.7, runs=5)


def test_phenomena_and_measures_are_corrected_as_one_family():
    whole, groups = np.full(13 * 20, 5.0), [np.arange(13 * 20) // 20 == n for n in range(13)]
    changed = np.tile(whole, (20, 1))
    for n, group in enumerate(groups):  # each phenomenon has a set that happens to hurt it most
        changed[n, group] -= 1 + n / 13
    first = judge_changes(whole, changed, 19, groups, 0)[0].margin
    assert (first.p, first.p_corrected, first.outcome) == (0.05, 13 / 20, "not shown")
    changed[0, groups[0]] -= 2
    outcomes = [change.outcome for change in judge_changes(whole, changed, 19, groups, 0)]
    assert outcomes == ["shown", *["not shown"] * 12]


def test_a_loss_that_rests_on_one_pair_is_not_shown():
    changed = np.ones((20, PAIRS))
    changed[0, 0] = -100
    (change,) = judge_changes(np.ones(PAIRS), changed, 19, EVERY, 0)
    assert change.margin.p == 0.05 and change.outcome == "not shown"


def test_a_set_does_not_win_just_by_holding_its_layers_strong_head():
    whole, losses = np.full(PAIRS, 9.0), np.full((GRID.size, PAIRS), 0.01)
    losses[:12] *= 1 + np.arange(12)[:, None]
    losses[0], chosen = 1, (Head(0, 0), Head(0, 1), Head(0, 2))
    assert changes_of(whole, losses, chosen, EVERY, 0, overlapping=False)[0].outcome == "shown"
    assert changes_of(whole, losses, chosen, EVERY, 0)[0].outcome == "not shown"


def test_an_association_needs_heads_that_could_show_one():
    scores = np.array([[1.0, 2.0]] * 3)
    found = associate("UUAS", scores, scores, PAIRS, 0)
    assert (found.correlation, found.p, found.outcome) == (1, None, "not tested")
    assert associate("UUAS", np.ones((6, 12)), np.eye(6, 12), PAIRS, 0).correlation is None


def test_controls_are_as_many_other_heads_of_the_same_layers():
    heads = (Head(1, 0), Head(1, 5), Head(4, 2))
    controls = draw_controls(heads, GRID, 19, 0).controls
    assert len(set(controls)) == 19 and not any(set(control) & set(heads) for control in controls)
    assert {tuple(head.layer for head in control) for control in controls} == {(1, 1, 4)}


def test_controls_come_from_the_nearest_layers_once_their_own_run_out():
    layers = [head.layer for (head,) in draw_controls((Head(3, 3),), GRID, 19, 0).controls]
    assert layers.count(3) == 11 and len(layers) == 19 and set(layers) == {2, 3, 4}
    whole_layer = draw_controls(GRID.expand(["0-*"]), GRID, 19, 0).controls
    assert len(whole_layer) == 19 and {h.layer for heads in whole_layer for h in heads} == {1, 2}
    assert not draw_controls(GRID.expand(["0-*", "1-*", "2-*", "3-*"]), GRID, 19, 0).controls
