"""Claims are tested against a fair opponent."""

import numpy as np
import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.scoring.report.findings import answers, findings
from spacy_attn_deps.scoring.significance.comparison import compare_family
from spacy_attn_deps.scoring.significance.paired import HeldoutCounts
from spacy_attn_deps.scoring.significance.position import leads_over_distance
from spacy_attn_deps.scoring.significance.study import Comparison, Study
from spacy_attn_deps.scoring.significance.verdicts import beats_position, mnli_helps, near_chain

from ...helpers import gold_matrices
from ..made_runs import one_head


def positional(sentence, offset, edge, generator):
    """A head that attends `offset` words ahead, and does `edge` where there is no such word."""
    words = np.arange(len(sentence))
    target = {
        "clip": (words + offset).clip(0, len(words) - 1),
        "wrap": (words + offset) % len(words),
    }
    noise = generator.random((len(words),) * 2) * 0.01 * (edge == "noise")
    return noise + (target.get(edge, words + offset)[:, None] == words)


@pytest.fixture(scope="module", params=["sample", "pud"])
def treebank(request):
    return ad.load_treebank(request.getfixturevalue("pud") if request.param == "pud" else "sample")


@pytest.mark.parametrize("edge", ["nothing", "clip", "wrap", "noise"])
def test_a_positional_head_wins_no_verdict_on_any_relation(treebank, edge):
    generator, offsets = np.random.default_rng(0), [-999, -8, -3, -2, -1, 1, 2, 3, 999]
    stacks = [
        np.stack([positional(s, o, edge, generator) for o in offsets]) for s in treebank.sentences
    ]
    together = ad.score_matrices(treebank, stacks, causal=False)
    for run in [together, *(one_head(together, head) for head in range(len(offsets)))]:
        for relation in run.gold.by_relation:  # alone, so that no correction helps
            assert not leads_over_distance({"made-up": run}, [relation])["made-up", relation].wins
        assert beats_position(Study({"made-up": run})).outcome == "Not supported"


def test_a_head_that_knows_the_trees_wins(sample):
    study = Study({"gold": ad.score_matrices(sample, gold_matrices(sample))})
    verdict = beats_position(study)
    assert verdict.outcome == "Holds" and "100.0% against" in verdict.evidence[1]
    assert "beats the distance baseline" in " ".join(findings(study))


def test_the_distance_baseline_on_pud(pud):
    treebank = ad.load_treebank(pud)
    found = ad.score_matrices(treebank, gold_matrices(treebank)).metrics["baselines"]["distance"]
    expected = {"nsubj": (1, 40.6), "obj": (2, 40.3), "advmod": (1, 58.1), "advcl": (8, 11.3)}
    assert {
        r: (found[r]["distance"], round(100 * found[r]["accuracy"], 1)) for r in expected
    } == expected


@pytest.mark.parametrize(
    "advcl, csubj, outcome",
    [
        ((0.1, 0.02), (0.2, 0.04), "Holds"),
        ((0.1, 0.02), (0.2, 0.5), "Holds for advcl only"),
        ((0.1, 0.03), (-0.2, 0.5), "Not supported"),
        ((-0.1, 0.02), (0.2, 0.5), "Contradicted for advcl"),
    ],
)
def test_the_mnli_relations_are_their_own_family(advcl, csubj, outcome):
    rest = {"count": 20, "first": 0.5, "score": 0.5, "ci": [0, 0], "p_holm": 1}
    rows = {
        r: {"difference": d, "p": p, **rest} for r, (d, p) in [("advcl", advcl), ("csubj", csubj)]
    }
    assert mnli_helps(Comparison("a", "b", {"relations": rows})).outcome == outcome


@pytest.mark.parametrize(
    "governor, dependent, outcome",
    [(0.4, 0.4, "Holds"), (0.4, 0.9, "not in the other"), (0.9, 0.9, "free root")],
)
def test_direction_is_credited_only_where_nothing_else_changed(
    run_folders, governor, dependent, outcome
):
    stored = ad.read_run(run_folders[0])
    stored.metrics["heldout"]["mst"]["by_head"] = {
        "governor": [[governor]],
        "dependent": [[dependent]],
    }
    run = ad.Run(stored.metrics, stored.outcomes)
    assert near_chain(Study({"a": run})).outcome.endswith(outcome)


def test_a_claim_on_too_few_arcs_is_not_tested():
    few = ad.load_treebank("sample", limit=1)
    study = Study({"gold": ad.score_matrices(few, gold_matrices(few))})
    rows = {"advcl": {"count": 19, "difference": 1, "p": 0.001}}
    verdicts = beats_position(study), mnli_helps(Comparison("a", "b", {"relations": rows}))
    assert [verdict.outcome for verdict in verdicts] == ["Not tested"] * 2


def test_a_score_from_several_heads_says_so(sample):
    right = list(gold_matrices(sample))
    stacks = [np.stack([m * (i % 5 < 2), m * (i % 5 in (2, 3))]) for i, m in enumerate(right)]
    assert (
        "folds chose different heads" in answers(Study({"a": ad.score_matrices(sample, stacks)}))[0]
    )
    assert "of a, 0-0, finds 100.0%" in answers(Study({"a": ad.score_matrices(sample, right)}))[0]


def test_a_large_family_takes_no_more_resamples_and_still_finds_a_difference(monkeypatch):
    from spacy_attn_deps.scoring.significance import comparison

    monkeypatch.setattr(comparison, "_RESAMPLES", 200)
    ones, choices = np.ones((40, 1), int), np.zeros(5, int)

    def counts_of(number):
        return (
            HeldoutCounts(ones * bool(number), choices, False),
            HeldoutCounts(ones, choices, False),
            ones[:, 0],
        )

    results = compare_family(range(300), counts_of)
    assert [number for number, row in results.items() if row["p_holm"] < 0.05] == [0]
