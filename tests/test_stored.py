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

from .helpers import assert_one_tree_a_sentence, cli, heads_of

VERSIONS = sorted((Path(__file__).parent / "stored").glob("v*"))


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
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
            assert asdict(outcomes[name].score(0)).items() >= scores[name].items()
    assert run.metrics == stored
    cli("compare", folder / "run", folder / "run", "--output", tmp_path)
    assert "tiny-bert" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_pipeline_still_gives_the_docs_stored_with_it(folder, tmp_path):
    shutil.unpack_archive(folder / "pipeline.zip", tmp_path)
    nlp = spacy.load(tmp_path)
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
    shutil.unpack_archive(VERSIONS[0] / "pipeline.zip", tmp_path)
    old = read_run(VERSIONS[0] / "run")
    new = ad.evaluate("sample", model=tmp_path / "attn_deps" / "transformer", limit=6)
    assert new.manifest["model_hash"] == old.manifest["model_hash"]
    assert (new.paper, new.heldout, new.baselines) == (old.paper, old.heldout, old.baselines)
    flags = np.load(VERSIONS[0] / "run" / "arrays.npz")["flags"]
    assert np.array_equal(old.scored.hits.flags, flags) and np.array_equal(
        new.scored.hits.flags, flags
    )
    assert old.table("heads").equals(new.table("heads"))
    assert ad.compare([old, new]).comparisons[0].results["uuas"]["difference"] == 0
    assert "format version 1" in ad.report([old, new])
    with pytest.raises(ad.DataError, match="format version 1.*Evaluate again"):
        old.table("words", head="1-1")


def test_a_sweep_of_version_1_is_not_computed_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(VERSIONS[0] / "pipeline.zip", "pipeline")
    shutil.unpack_archive(VERSIONS[0].parent / "sweep-v1.zip", "sweep")
    options = {"model": "pipeline/attn_deps/transformer", "random": False, "output": "sweep"}
    assert ad.sweep("sample", limit=6, **options).computed == 0
    assert ad.sweep("sample", limit=7, **options).computed == 1
