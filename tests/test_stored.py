"""What earlier releases stored must still open. The files are never regenerated."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.tokens import DocBin

import spacy_attn_deps as ad
from spacy_attn_deps import read_run

from .helpers import assert_one_tree_a_sentence, cli, files_of, heads_of, rows_of

STORED = Path(__file__).parent / "stored"
V1 = STORED / "v1"
TEXT = "Le chat va au parc. Il voit les deux chiens du roi."
SIX = {"model": "tiny-bert", "limit": 6}


@pytest.fixture
def v2(tmp_path, monkeypatch):
    """The working folder in which release 0.2 wrote its outputs."""
    shutil.unpack_archive(STORED / "v2" / "stored.tar.xz", tmp_path / "v2", filter="data")
    monkeypatch.chdir(tmp_path / "v2")
    return tmp_path / "v2"


@pytest.fixture(params=["v1", "v2"])
def folder(request, tmp_path):
    if request.param == "v2":
        return request.getfixturevalue("v2")
    shutil.copytree(V1, tmp_path / "v1")
    shutil.unpack_archive(V1 / "pipeline.zip", tmp_path / "v1" / "pipeline")
    return tmp_path / "v1"


def record(path):
    return json.loads(Path(path).read_text())


def assert_holds(new, old, where="", *, but=()):
    """Later releases may add keys. Floats may differ as they do between CPUs."""
    if isinstance(old, dict):
        for key in old.keys() - set(but):
            assert_holds(new[key], old[key], f"{where}.{key}", but=but)
    elif isinstance(old, list):
        for ours, theirs in zip(new, old, strict=True):
            assert_holds(ours, theirs, where, but=but)
    else:
        assert new == (pytest.approx(old, abs=1e-4) if isinstance(old, float) else old), where


def test_a_run_still_gives_its_scores(folder, tmp_path):
    stored, run = (
        json.loads((folder / "run" / "metrics.json").read_text()),
        read_run(folder / "run"),
    )
    for outcomes, scores in [
        (run.outcomes, stored),
        (run.random_outcomes, stored["baselines"]["random"]),
    ]:
        for name in ("paper", "heldout"):
            stored_scores = {key: part for key, part in scores[name].items() if key != "ensemble"}
            assert asdict(outcomes[name].score(0)).items() >= stored_scores.items()
    assert run.metrics == stored
    cli("compare", folder / "run", folder / "run", "--output", tmp_path)
    assert "tiny-bert" in (tmp_path / "report.html").read_text()


def test_a_pipeline_still_gives_the_docs_stored_with_it(folder):
    nlp = spacy.load(folder / "pipeline")
    (stored,) = DocBin().from_disk(folder / "docs.spacy").get_docs(nlp.vocab)
    fresh = nlp(stored.text)
    assert_one_tree_a_sentence(stored)
    for attribute in ("attn_mst_head", "attn_max_head"):
        assert heads_of(stored, attribute) == heads_of(fresh, attribute)
    assert stored.to_array(["HEAD", "DEP"]).tolist() == fresh.to_array(["HEAD", "DEP"]).tolist()
    confidence = [token._.attn_confidence for token in fresh]
    assert [token._.attn_confidence for token in stored] == pytest.approx(confidence, abs=1e-3)
    for old, new in zip(stored.sents, fresh.sents, strict=True):
        assert old._.attn_matrix == pytest.approx(new._.attn_matrix, abs=1e-4)


def test_version_1_compares_with_today_and_says_what_it_lacks(tmp_path):
    shutil.unpack_archive(V1 / "pipeline.zip", tmp_path)
    old = read_run(V1 / "run")
    new = ad.evaluate("sample", model=tmp_path / "attn_deps" / "transformer", limit=6)
    assert new.manifest["model_hash"] == old.manifest["model_hash"]
    assert (new.paper, new.heldout, new.baselines) == (old.paper, old.heldout, old.baselines)
    for name in ("paper", "heldout"):
        ours, theirs = (run.outcomes[name].hits for run in (new, old))
        for decoding in ours.protocol.decodings:
            words = ours.gold.arcs
            assert np.array_equal(ours.found(words, decoding), theirs.found(words, decoding))
    assert old.table("heads").equals(new.table("heads"))
    assert ad.compare([old, new]).comparisons[0].results["uuas"]["difference"] == 0
    assert "format version 1" in ad.report([old, new])
    with pytest.raises(ad.DataError, match="format version 1.*Evaluate again"):
        old.table("words", head="1-1")


def test_a_sweep_of_version_1_is_reported_and_never_replaced(tiny, tmp_path):
    shutil.unpack_archive(STORED / "sweep-v1.zip", tmp_path)
    before = files_of(tmp_path)
    assert f"{100 * record(tmp_path / 'sweep.json')['cells'][0]['uuas']:.1f}" in ad.report(tmp_path)
    with pytest.raises(ad.AttnDepsError, match="not written by"):
        ad.sweep("sample", model=tiny(), output=tmp_path)
    assert files_of(tmp_path) == before


def test_a_run_of_version_2_is_todays_and_saves_again(v2):
    old, new = ad.read_run("run"), ad.evaluate("sample", ensemble=2, **SIX)
    assert_holds(new.metrics, old.metrics, but=("versions", "arrays_sha256"))
    assert old.table("words", head="ensemble").equals(new.table("words", head="ensemble"))
    old.save("copy")
    for name in ("predictions.conllu", "ensemble.conllu"):
        assert rows_of(Path("copy", name).read_text()) == rows_of(Path("run", name).read_text())


def test_the_learned_tokenizer_and_weights_of_version_3_give_their_draft(v2):
    def without_confidence(text):
        return [row[:9] for row in rows_of(text)]

    parsed = ad.parse(TEXT, pipeline="parser")
    assert without_confidence(parsed) == without_confidence(Path("draft.conllu").read_text())
    assert "4-5\tau" in parsed


def test_a_docs_multiword_tokens_are_read(v2):
    text = ad.parse("docs.spacy", pipeline="parser")
    assert "4-5\tau" in text and [row[1] for row in rows_of(text)[3:5]] == ["à", "le"]


def test_half_precision_weights_are_a_start(v2, short_training):
    nlp = ad.fit("french.conllu", model="tiny-bert", lang="fr", start="weights.safetensors")
    assert [row[1:8] for row in rows_of(ad.parse(TEXT, pipeline=nlp))] == [
        row[1:8] for row in rows_of(Path("french.conllu").read_text())
    ]


def test_a_journal_puts_the_earlier_run_back(v2):
    assert files_of("interrupted-run")["arrays.npz"] != files_of("run")["arrays.npz"]
    assert ad.read_run("interrupted-run").metrics == record("run/metrics.json")
    assert files_of("interrupted-run") == files_of("run")


def test_a_sweep_is_reported(v2):
    uuas = record("sweep/sweep.json")["cells"][0]["uuas"]
    assert f"{100 * uuas:.1f}" in ad.report("sweep")


COMMANDS = {
    "comparison/comparison.json": "compare run tuned-run",
    "sweep/sweep.json": "sweep --model tiny-bert --treebank sample --limit 6 --no-random",
    "trace/trace.json": "trace sample --limit 6 --checkpoints tuned",
    "ablation/ablation.json": "ablate pairs.csv --model tiny-bert --heads 1-1 --controls 1 "
    "--masking original",
    "score/score.json": "score test.conllu --pipeline parser",
    "tuned/finetune.json": "finetune train.tsv --dev dev.tsv --model tiny-bert --epochs 1",
    "parser/fit.json": "fit french.conllu --model tiny-bert --lang fr",
    "curve/curve.json": "curve --treebank french.conllu --test test.conllu --sentences 2 "
    "--seeds 1 --model tiny-bert",
}
# Training gives other weights on another CPU, so these are only as repeatable as that.
OF_TRAINING = ("reliance", "fits")


@pytest.mark.parametrize("result", COMMANDS)
def test_a_command_runs_again_over_its_stored_output_and_gives_the_same(v2, short_training, result):
    old = record(result)
    cli(*COMMANDS[result].split(), "--output", Path(result).parent)
    assert_holds(record(result), old, but=("versions", "notes", *OF_TRAINING))


def test_an_ablation_of_release_0_2_names_another_scoring_than_todays_default(v2):
    old, new = (
        record("ablation/ablation.json"),
        ad.ablate("pairs.csv", model="tiny-bert", heads="1-1"),
    )
    assert old["manifest"]["scoring"] == "pseudo-log-likelihood" != new.manifest["scoring"]
