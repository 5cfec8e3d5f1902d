import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import spacy

import spacy_attn_deps as ad
from spacy_attn_deps.core.heads import Grid
from spacy_attn_deps.pipeline.training_data import ConlluCorpus
from spacy_attn_deps.scoring.accuracy import ensembles, weighting
from spacy_attn_deps.scoring.report.findings import answers, findings
from spacy_attn_deps.scoring.significance.study import Study

from ...helpers import SAMPLE, cli, gold_matrices, heads_of, own_pipeline, rows_of, udeval


def halves(treebank, seed=0):
    """Among heads of noise, 0-1 knows the governors to the left, and 0-2 the others, reversed."""
    generator = np.random.default_rng(seed)
    for gold in gold_matrices(treebank):
        stack = generator.random((4, *gold.shape)) * 0.01
        stack[1] += np.tril(gold)
        stack[2] += np.triu(gold).T
        yield stack


def test_two_heads_that_each_know_half_find_the_whole(sample, tmp_path):
    run = ad.score_matrices(sample, halves(sample), ensemble=3, output=tmp_path)
    found = ad.read_run(tmp_path).heldout.ensemble
    assert {(m.name, m.attender) for m in found.heads[:2]} == {
        ("0-1", "dependent"),
        ("0-2", "governor"),
    }
    assert found.by_size[0] < 0.8 and found.uuas > 0.99 and run.heldout.mst.uuas < 0.8
    assert next(iter(next(m for m in found.heads if m.name == "0-1").good_at.values())) > 0.95
    assert udeval(SAMPLE, tmp_path / "ensemble.conllu")[0] == pytest.approx(found.uas)
    assert "Heads together" in (tmp_path / "report.html").read_text()


def test_an_ensemble_is_never_scored_on_what_chose_it(sample):
    """Head k knows the trees of fold k alone, so only a leak could make use of it."""
    generator = np.random.default_rng(0)
    stacks = [
        generator.random((5, *gold.shape)) * 0.01
        + gold * (np.arange(5) == index % 5)[:, None, None]
        for index, gold in enumerate(gold_matrices(sample))
    ]
    assert ad.score_matrices(sample, stacks, ensemble=4).heldout.ensemble.uuas < 0.25
    reworded = [replace(s, words=("other", *s.words[1:])) for s in sample.sentences]
    dev = ad.Treebank("the same trees", reworded)
    leaked = ad.score_matrices(sample, stacks, ensemble=5, dev=dev, dev_matrices=stacks)
    assert leaked.heldout.ensemble.uuas > 0.9


def test_the_sample_to_choose_on_is_bounded(sample, monkeypatch):
    monkeypatch.setattr(ensembles, "_SAMPLE_WEIGHTS", 20_000)
    drawn = ensembles.draw_sample(sample.sentences, Grid(1, 4))
    assert 15_000 < sum(4 * len(sample.sentences[index]) ** 2 for index in drawn) <= 20_000
    found = ad.score_matrices(sample, halves(sample), ensemble=2).heldout.ensemble
    assert found.chosen_on == len(drawn) and found.uuas > 0.99


def test_a_sample_in_blocks_gives_the_ensemble_of_the_whole(sample, monkeypatch):
    whole = ad.score_matrices(sample, halves(sample), ensemble=4).heldout.ensemble
    monkeypatch.setattr(weighting, "_PAIRS_AT_ONCE", 0)
    monkeypatch.setattr(weighting, "_PAIRS_A_BLOCK", 3000)
    found = ad.score_matrices(sample, halves(sample), ensemble=4).heldout.ensemble
    assert found.by_size == whole.by_size
    for ours, theirs in zip([found.heads, *found.folds], [whole.heads, *whole.folds], strict=True):
        assert [(m.name, m.attender) for m in ours] == [(m.name, m.attender) for m in theirs]
        assert [m.weight for m in ours] == pytest.approx([m.weight for m in theirs], abs=1e-3)


def test_choosing_on_a_large_sample_takes_little_beyond_its_features():
    generator, sentences, words = np.random.default_rng(0), 1000, 30
    features = (generator.random((4, words, words)) for _ in range(sentences))
    trees = [np.arange(-1, words - 1)] * sentences
    large = weighting.Sample.of(features, trees, range(sentences))
    tracemalloc.start()
    try:
        weighting.grow(large, 2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 16 * sentences * words**2  # the eight candidates' columns alone would take 32


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_the_component_gives_the_trees_that_evaluate_scores(tiny, sample, family, tmp_path):
    dev, test = (
        ad.Treebank(name, part)
        for name, part in [("a", sample.sentences[:30]), ("b", sample.sentences[60:])]
    )
    run = ad.evaluate(test, model=tiny(family), dev=dev, ensemble=12, random=False)
    configured, initialised = (
        spacy.blank("en"),
        own_pipeline(tiny(family), heads=None, ensemble=True),
    )
    configured.add_pipe("attn_deps", config=run.config())
    initialised.initialize(lambda: list(ConlluCorpus("sample", limit=30)(initialised)))
    for number, nlp in enumerate([configured, initialised]):
        nlp.to_disk(tmp_path / str(number))
        governors = [
            int(row[6]) for row in rows_of(ad.parse(test, pipeline=tmp_path / str(number)))
        ]
        assert governors == list(run.table("words", head="ensemble").predicted)
    assert family == "gpt2" or heads_of(configured("a \u200b dog"))[1] == 0


def test_bad_ensembles(tiny):
    with pytest.raises(ad.AttnDepsError, match="from 1 to 12"):
        ad.evaluate("sample", model=tiny(), ensemble=13)
    with pytest.raises(ad.AttnDepsError, match="its own heads"):
        own_pipeline(tiny(), ensemble=True)
    with pytest.raises(ad.AttnDepsError, match="member is"):
        own_pipeline(tiny(), heads=None, ensemble=[{"head": "1-1"}])


def test_leftward_equals_an_encoders_weights_cut_to_a_causal_mask(tiny):
    run = ad.evaluate("sample", model=tiny(), limit=30, leftward=True, ensemble=3, random=False)
    cut = (np.tril(s.weights) for s in ad.read_attention("sample", model=tiny(), limit=30))
    assert ad.score_matrices("sample", cut, limit=30, ensemble=3).heldout == run.heldout


def test_a_causal_models_report_leads_with_its_ensemble(tiny):
    plain, together = (
        ad.evaluate("sample", model=tiny("gpt2"), limit=20, ensemble=n) for n in (None, 2)
    )
    assert "try --ensemble 16" in answers(Study({"m": plain}))[-1]
    assert "an ensemble of 2 heads of m finds" in answers(Study({"m": together}))[0]


@pytest.mark.usefixtures("no_figures")
def test_a_sweep_gives_evaluates_ensemble(tiny, tmp_path):
    options = ["--limit", 30, "--shard-size", 7, "--ensemble", 3, "--no-random", "-o", tmp_path]
    cli("sweep", "--model", tiny(), "--treebank", "sample", *options)
    (cell,) = json.loads((tmp_path / "sweep.json").read_text())["cells"]
    expected = ad.evaluate("sample", model=tiny(), limit=30, ensemble=3, random=False).heldout
    assert ad.read_run(tmp_path / cell["folder"]).heldout == expected
    assert (
        "ensemble of 3 heads" in ad.report(tmp_path)
        and ", ensemble" in (tmp_path / "table.csv").read_text()
    )


def test_compare_finds_the_head_that_changed_and_tests_ensembles(sample):
    spoiled = (np.stack([*stack[:2], stack[0], stack[3]]) for stack in halves(sample, 1))
    runs = [ad.score_matrices(sample, stacks, ensemble=2) for stacks in (halves(sample), spoiled)]
    (comparison,) = (study := ad.compare(runs)).comparisons
    heads = comparison.results["heads"]
    assert len(heads) == 8 and {row["head"] for row in heads if row["p"] < 0.05} == {2}
    assert comparison.results["ensemble"]["difference"] < -0.2
    text = " ".join(findings(study))
    assert "the UUAS of 1 of 4 heads changes significantly. It changes most for 0-2" in text
