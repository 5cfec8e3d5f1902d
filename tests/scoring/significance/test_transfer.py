"""Each treebank's head on every other treebank."""

import json
from dataclasses import replace

import numpy as np
import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.scoring.significance.study import group_runs
from spacy_attn_deps.scoring.significance.transfer import transfers

from ...helpers import SAMPLE, cli
from ...views.tabled import assert_findings_are_tabled, findings_of
from ..made_runs import level, marked_run, part


@pytest.fixture(scope="module")
def halves(sample):
    return part(sample, "one", slice(50)), part(sample, "two", slice(50, None))


def cells_of(*runs):
    (transfer,) = transfers(group_runs(runs))
    return transfer.cells


def test_a_sweep_scores_each_head_on_each_treebank_from_its_stored_runs(tiny, tmp_path):
    sentences, files = SAMPLE.read_text().split("\n\n"), [tmp_path / "a", tmp_path / "b"]
    for file, start in zip(files, (0, 15), strict=True):
        file.write_text("\n\n".join(sentences[start : start + 15]) + "\n\n")
    out, options = tmp_path / "out", {"model": tiny(), "random": False}
    said = cli("sweep", "--treebank", *files, "--model", tiny(), "--no-random", "-o", out).stdout
    record = json.loads((out / "sweep.json").read_text())
    runs = {(c["model"], c["treebank"]): ad.read_run(out / c["folder"]) for c in record["cells"]}
    assert len(record["transfer"]) == 4 and "beats the chain" in said
    for row in record["transfer"]:
        source, target = (runs[row["model"], row[side]] for side in ("from", "to"))
        head, own = source.heldout.mst, target.heldout.mst
        assert (row["layer"], row["head"], row["attender"]) == (
            head.layer,
            head.head,
            head.attender,
        )
        if source is target:
            assert (row["uuas"], row["ci"], row["gap"]) == (own.uuas, own.uuas_ci, 0)
        else:
            assert row["uuas"] == own.by_head[head.attender][head.layer][head.head]
            assert row["gap"] == pytest.approx(row["uuas"] - own.uuas)
        assert row["ci"][0] < row["uuas"] < row["ci"][1]
        assert row["chain"] == target.baselines.right_branching.uuas
    kinds = {path.suffix for path in out.glob("*/transfer-*")}
    assert kinds == {".csv", ".tex", ".svg", ".pdf"}
    again = ad.sweep(files, **options, output=out)
    assert again.computed == 0
    assert [row["ci"] for row in again.transfer] == [row["ci"] for row in record["transfer"]]


def test_a_head_is_not_flattered_by_sentences_that_it_was_chosen_on(sample):
    """Of many equal heads the chosen one was lucky, and its luck is in the shared sentences."""
    whole = marked_run(sample, level(sample.gold, *[0.4] * 60), 0)
    hits, chosen = whole.outcomes["heldout"].hits, whole.outcomes["heldout"].chosen.mst
    most = part(sample, "most", slice(1, None))
    run = marked_run(most, level(most.gold, *[0.4] * 60), 0)
    run.outcomes["heldout"].hits.marks[:] = hits.marks[len(sample.sentences[0]) :]
    del run.outcomes["heldout"].hits.__dict__["trees_per_sentence"]
    (own, other), _ = cells_of(whole, run)
    by_folds = sum(hits.trees_per_sentence[s, chosen[s % 5]] for s in range(1, 100))
    assert other.shared == 99 and other.uuas == by_folds / run.counts.arcs
    flattered = whole.heldout.mst.by_head["dependent"][0][whole.heldout.mst.head]
    assert max(own.uuas, other.uuas) < flattered - 0.01


def test_only_runs_of_the_same_weights_are_joined(halves):
    one, two = (marked_run(data, level(data.gold, 0.5), 0) for data in halves)
    assert len(transfers(group_runs([one, two]))) == 1
    for change in ({"weights_hash": "other"}, {"model": "other"}, {"start_token": "<s>"}):
        other = replace(two, metrics={**two.metrics, "manifest": two.manifest | change})
        assert transfers(group_runs([one, other])) == []


@pytest.mark.usefixtures("no_figures")
def test_the_finding_has_three_outcomes(sample, halves):
    def finding(treebanks, *skills):
        pairs = zip(treebanks, skills, strict=True)
        page = ad.report([marked_run(data, level(data.gold, *s), 0) for data, s in pairs])
        assert_findings_are_tabled(page)
        return findings_of(page)[1]

    shared = finding(halves, (0.9, 0.7), (0.6, 0.9))
    assert shared.startswith("One head of model, 0-1, beats the chain on every treebank")
    assert "It is the best head for two. It loses most on one" in shared
    apart = finding(halves, (0.9, 0.1), (0.2, 0.9))
    assert apart.startswith("No head") and "It is worse than the chain on two" in apart
    few = [part(sample, "one", slice(3)), part(sample, "two", slice(3, 6))]
    assert "too little data" in finding(few, (1, 1), (1, 1))


def test_the_error_rate_the_coverage_and_the_power(halves):
    """Every head is as good as the chain, but for one that is planted."""

    def simulate(seed, gain):
        runs = []
        for number, data in enumerate(halves):
            chain = (np.abs(data.gold.offsets[data.gold.arcs]) == 1).mean()
            skill = level(data.gold, chain + gain, *[chain] * 19)
            runs.append(marked_run(data, skill, 2 * seed + number))
        return cells_of(*runs)

    trials = [simulate(seed, 0) for seed in range(30)]
    assert sum(any(c.outcome == "shown" for row in cells for c in row) for cells in trials) <= 3
    across = [cell for cells in trials for cell in (cells[0][1], cells[1][0])]
    assert sum(cell.ci[0] <= cell.chain <= cell.ci[1] for cell in across) >= 52  # of 60
    assert sum(simulate(seed, 0.15)[0][1].outcome == "shown" for seed in range(5)) == 5
