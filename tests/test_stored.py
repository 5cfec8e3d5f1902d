"""What earlier releases stored must still open. The files are never regenerated."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin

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
