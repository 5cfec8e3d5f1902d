"""`compare` tells a head that changed from a change in which head was chosen."""

import numpy as np
import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.scoring.accuracy.folds import evidence
from spacy_attn_deps.scoring.report.page import Contents, render_page
from spacy_attn_deps.scoring.significance.comparison import _find_cause
from spacy_attn_deps.scoring.significance.paired import HeldoutCounts, answer, paired_difference

from ...views.tabled import assert_findings_are_tabled, findings_of, tables_of
from ..made_runs import level, marked_run, near_and_far, part

pytestmark = pytest.mark.usefixtures("no_figures")


def compared(*runs):
    """The results, and the page."""
    study = ad.compare(runs)
    return study.comparisons[0].results, render_page(Contents.of([study]))


def changed(results):
    """The measures on which a same-head test is shown, with the head."""
    same = results["same_head"]
    measures = {"uuas": same["uuas"], **same["relations"], **same["by_length"]}
    return {
        (m, h["head"]) for m, heads in measures.items() for h in heads if h["outcome"] == "shown"
    }


def test_another_choice_between_two_unchanged_heads_is_no_finding(sample):
    runs = []
    for head, name in enumerate(("base", "chat")):
        draws = (marked_run(sample, near_and_far(sample.gold), seed, name) for seed in range(20))
        runs.append(next(run for run in draws if {f.head for f in run.heldout.mst.folds} == {head}))
    results, page = compared(*runs)
    said = " ".join(findings_of(page))
    neighbours = results["by_length"]["1"]
    assert neighbours["difference"] < -0.3 and neighbours["p_holm"] < 0.05
    assert (neighbours["outcome"], neighbours["cause"]) == ("not shown", "choice")
    heads = results["same_head"]["by_length"]["1"]
    assert [(h["head"], h["chosen_by"], h["outcome"]) for h in heads] == [
        (0, "first", "not shown"),
        (1, "second", "not shown"),
    ]
    assert "base and chat score differently because they chose different heads" in said
    assert "do not differ clearly" in said and "the other way" not in said
    verdicts = {row[0]: row[-1] for row in tables_of(page)["comparison-1"][1]}
    assert verdicts["arcs of length 1"] == "another head"
    assert_findings_are_tabled(page)


@pytest.mark.parametrize(
    "change, outcome, cause",
    [
        (-0.1, "shown", "head"),
        (-0.09, "shown", "choice"),
        (0.3, "shown", "choice"),
        (-0.2, "not shown", "choice"),
    ],
)
def test_a_head_explains_a_difference_only_by_moving_that_way(change, outcome, cause):
    row, still = {"difference": -0.2, "outcome": "shown"}, {"difference": 0, "outcome": "not shown"}
    _find_cause(row, [still, {"difference": change, "outcome": outcome}])
    assert (row["cause"], row["outcome"] == "shown") == (cause, cause == "head")


def test_the_head_that_changed_on_one_relation_is_named(sample):
    gold = sample.gold
    before = level(gold, 0.6, 0.3, 0.3)
    before[gold.by_relation["nsubj"], 2] = 0.9
    after = before.copy()
    after[gold.by_relation["nsubj"], 2] = 0.2
    runs = marked_run(sample, before, 0, "base"), marked_run(sample, after, 1, "tuned")
    results, page = compared(*runs)
    assert changed(results) == {("nsubj", 2)} and results["relations"]["nsubj"]["cause"] == "head"
    lost, kept = results["same_head"]["relations"]["nsubj"]
    for row in (lost, kept):
        tables = (
            run.table("heads").query("relation == 'nsubj' and method == 'max'") for run in runs
        )
        own = [table[table["head"] == row["head"]].accuracy.item() for table in tables]
        assert [row["first"], row["score"]] == pytest.approx(own)
    rare = [r for r, arcs in gold.by_relation.items() if len(arcs) < 20]
    assert rare and all(results["same_head"]["relations"][r] == [] for r in rare)
    assert [r for r, row in results["relations"].items() if row["outcome"] == "not tested"] == rare
    assert "changes are those of 0-2 on nsubj (from " in " ".join(findings_of(page))
    assert_findings_are_tabled(page)


def test_a_few_sentences_are_not_tested(sample):
    few = part(sample, "few", slice(4))
    runs = [marked_run(few, level(few.gold, skill, 0), 0, f"m{skill}") for skill in (0, 1)]
    results, page = compared(*runs)
    rows = [results["uuas"], *results["heads"], *results["same_head"]["uuas"]]
    assert results["uuas"]["count"] >= 20 and results["uuas"]["difference"] > 0.8
    assert {row["outcome"] for row in rows} == {"not tested"}
    found = findings_of(page)
    assert found[0].startswith("On few, there is too little data to tell whether m1 and m0 differ")
    assert "significant" not in " ".join(found)


@pytest.mark.parametrize(
    "is_shown, totals, tests, expected",
    [
        (True, [2] * 10, 1, "shown"),
        (True, [1] * 19, 1, "not tested"),
        (False, [4] * 6, 1, "not shown"),
        (False, [4] * 5 + [0] * 9, 1, "not tested"),
        (False, [4] * 6, 2, "not tested"),
    ],
)
def test_a_test_that_could_not_pass_is_not_tested(is_shown, totals, tests, expected):
    assert answer(is_shown, np.array(totals), tests) == expected


def test_the_error_rate_among_equal_heads_and_the_power_for_a_planted_one():
    """The first run's head is the luckiest of twenty, so it must not seem to have got worse."""

    def is_shown(seed, loss, rival=0.4):
        generator, totals = np.random.default_rng(seed), np.full(60, 10)
        skills = [[0.4 + planted, rival, *[0.4] * 18] for planted in (loss, 0)]
        found = generator.binomial(10, np.array(skills)[:, None], (2, 60, 20))
        choices, basis = evidence(found[0], np.arange(60), dev=False).argmax(1), found[0]
        pair = (HeldoutCounts(counts, choices, True, chosen_by=basis) for counts in found)
        return paired_difference(*pair, totals, resamples=100, seed=seed)["outcome"] == "shown"

    # 400 trials at 5% give more than 30 false findings about once in a hundred seeds.
    assert sum(is_shown(seed, 0) for seed in range(400)) <= 30
    assert sum(is_shown(seed, 0.15) for seed in range(20)) >= 18
    # A rival that is nearly as good, and that did not change, must not hide the change.
    assert sum(is_shown(seed, 0.3, rival=0.66) for seed in range(20)) >= 16
