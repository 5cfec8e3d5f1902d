"""A run in a notebook: typed scores, tables, matrices from any method, and protocols."""

import inspect
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import spacy
import torch
import typer

import spacy_attn_deps as ad
from spacy_attn_deps.cli import app

from ...helpers import error_of, files_of, gold_matrices, rows_of


@pytest.fixture(scope="module")
def run(run_folders):
    return ad.read_run(run_folders[0])


def test_every_flag_is_a_keyword_of_its_function():
    for name, command in typer.main.get_command(app).commands.items():
        data, *others = inspect.signature(getattr(ad, name)).parameters.values()
        assert all(parameter.kind is parameter.KEYWORD_ONLY for parameter in others)
        assert {flag.name for flag in command.params} <= {data.name, *(p.name for p in others)}


@pytest.mark.usefixtures("no_figures")
def test_nothing_is_written_without_an_output(tiny, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = ad.evaluate(run.treebank, model=tiny("bert", 1), random=False)
    assert len(ad.compare([run, other]).comparisons) == 1 and "<html" in ad.report(run)
    assert "<svg" in ad.visualize("a dog", model=tiny()) and ad.heads("sample", model=tiny())
    assert not files_of(tmp_path)


@pytest.mark.usefixtures("no_figures")
def test_a_saved_run_is_the_same_run(run, run_folders, tmp_path):
    run.save(tmp_path)
    assert (
        files_of(tmp_path)["predictions.conllu"] == files_of(run_folders[0])["predictions.conllu"]
    )
    again = ad.read_run(tmp_path)
    assert again.treebank.digest == run.manifest["data_hash"]
    assert again.outcomes["heldout"].score(0) == run.heldout
    assert again.random_outcomes["paper"].score(0) == run.scores("paper", random=True)
    assert run.heldout.mst.uuas == run.metrics["heldout"]["mst"]["uuas"]


def test_the_tables_agree_with_the_scores(run, run_folders):
    heads = run.table("heads").set_index(["protocol", "method", "relation"]).sort_index()
    assert heads.loc["paper", "max", "det"].accuracy.max() == run.paper.max["det"].accuracy
    assert heads.loc["paper", "mst", "all"].accuracy.max() == run.paper.mst.uuas
    relations = run.table("relations").set_index(["protocol", "method", "relation"])
    assert relations.loc["heldout", "max", "obj"].accuracy == run.heldout.max["obj"].accuracy
    words = run.table("words", head="2-1", attender="governor")
    assert words.found.mean() == run.heldout.mst.by_head["governor"][2][1]
    chosen, written = (
        run.table("words"),
        rows_of((run_folders[0] / "predictions.conllu").read_text()),
    )
    assert chosen.correct.mean() == run.heldout.mst.uas
    assert [[row[1], row[3], int(row[6])] for row in written] == chosen[
        ["form", "upos", "predicted"]
    ].values.tolist()
    best = run.paper.max["nsubj"]
    subjects = run.table("words", head=best.name, method="max", protocol="paper").query(
        "relation == 'nsubj'"
    )
    assert subjects.found.mean() == best.accuracy


def test_a_notebook_shows_a_summary_with_names_as_text(sample):
    html = ad.score_matrices(sample, gold_matrices(sample), name="<b>mine")._repr_html_()
    assert "&lt;b&gt;mine" in html and "100.0" in html and "model-labelled" in html


def test_gold_trees_score_100_and_have_no_paper_protocol(sample, run, tmp_path):
    stacks = (torch.tensor(np.stack([m, m.T]), requires_grad=True) for m in gold_matrices(sample))
    ad.score_matrices("sample", stacks, output=tmp_path)
    found = ad.read_run(tmp_path)
    assert (found.heldout.mst.uuas, found.heldout.mst.uas) == (1, 1)
    assert {entry.accuracy for entry in found.heldout.max.values()} == {1}
    assert found.paper is None and "paper" not in found.metrics
    (comparison,) = ad.compare([run, found], output=tmp_path / "both").comparisons
    assert comparison.results["uuas"]["p_holm"] < 0.05


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_attention_passed_back_gives_evaluates_figures(tiny, sample, family):
    odd = replace(sample.sentences[0], words=("\u200b", *sample.sentences[0].words[1:]))
    treebank = ad.Treebank("odd", [odd, *sample.sentences[1:40]])
    expected = ad.evaluate(treebank, model=tiny(family), random=False).metrics["heldout"]
    weights = (sentence.weights for sentence in ad.read_attention(treebank, model=tiny(family)))
    assert ad.score_matrices(treebank, weights).metrics["heldout"] == expected


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda m: m[:30], "Sentence 31 .*has no matrix"),
        (lambda m: [*m, m[0]], "more matrices than the 100"),
        (lambda m: [*m[:30], m[30][1:], *m[31:]], "Sentence 31 .*shape"),
        (lambda m: [*m[:30], np.stack([m[30]] * 2), *m[31:]], "Sentence 31 .*same number"),
        (lambda m: [*m[:30], m[30] * np.nan, *m[31:]], r"Sentence 31 \(.*sample.conllu:\d+.*NaN"),
    ],
)
def test_bad_matrices_name_their_sentence(sample, spoil, cause):
    with pytest.raises(ad.DataError, match=cause):
        ad.score_matrices(sample, spoil(list(gold_matrices(sample))))


def test_attention_comes_from_text_docs_and_an_endless_stream(tiny):
    text = "The dog ran.  It sat."
    from_text, from_doc = (
        list(ad.read_attention(x, model=tiny("gpt2"))) for x in (text, spacy.blank("en")(text))
    )
    assert [sentence.words for sentence in from_text] == [
        ["The", "dog", "ran", "."],
        ["It", "sat", "."],
    ]
    for sentence, same in zip(from_text, from_doc, strict=True):
        assert (
            np.array_equal(sentence.weights, same.weights)
            and not np.triu(sentence.weights, 1).any()
        )
        assert sentence.weights.sum(-1) + sentence.outside == pytest.approx(
            np.ones((3, 2, len(sentence.words)))
        )
    assert next(ad.read_attention(iter(lambda: "a dog", None), model=tiny())).words == ["a", "dog"]
    with pytest.raises(ad.DataError, match="does not exist"):
        ad.read_attention("en_pdu", model=tiny())


class Chain(ad.Protocol):
    def decode(self, attention, gold):
        return np.zeros_like(super().decode(attention, gold)) + np.arange(len(gold)) - 1


def test_a_protocol_is_added_from_outside(tiny, tmp_path):
    toys = [
        Chain("chain", attenders=("dependent",)),
        ad.Protocol("rooted", gold_root=True, held_out=False),
    ]
    ad.evaluate("sample", model=tiny(), protocols=toys, output=tmp_path)
    run = ad.read_run(tmp_path)
    assert (
        run.scores("chain").mst.uuas == run.baselines.right_branching.uuas != run.heldout.mst.uuas
    )
    assert set(run.table("heads").protocol) == {"chain", "rooted", "heldout"} and run.paper is None
    assert "Rooted UUAS" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "path",
    [
        "counts",
        "heldout.mst.uuas",
        "paper.max.det",
        "manifest.data_hash",
        "baselines.random",
        "notes",
    ],
)
def test_a_run_without_a_key_gives_one_message(run_folders, tmp_path, path):
    folder = shutil.copytree(run_folders[0], tmp_path / "run")
    part = metrics = json.loads((folder / "metrics.json").read_text())
    *parents, key = path.split(".")
    for name in parents:
        part = part[name]
    del part[key]
    (folder / "metrics.json").write_text(json.dumps(metrics))
    assert key in error_of("report", folder, "-o", tmp_path / "r.html")
