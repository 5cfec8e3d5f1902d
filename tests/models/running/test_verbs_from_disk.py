"""The verbs and the components give the same results when their model is read from disk."""

import re
import shutil

import numpy as np
import pytest
import spacy

import spacy_attn_deps as ad
from spacy_attn_deps.models.running import streaming

from ...helpers import cli, heads_of
from ..helpers import plain_pipeline
from .helpers import CAP, PAIRS, each_family


@each_family
def test_ablation_from_disk_gives_the_same_margins(saved, in_float32, monkeypatch, family):
    monkeypatch.setattr("spacy_attn_deps.models.rows._BATCH_PIECES", 8)
    options = {"heads": ["2-1"], "controls": 1}
    wide = ad.ablate(PAIRS, model=in_float32(family), **options)
    for cap in (None, CAP):
        found = ad.ablate(PAIRS, model=saved(family), max_memory=cap, **options)
        assert found.whole.margin == pytest.approx(wide.whole.margin, abs=1e-5)
        assert found.ablated.margin == pytest.approx(wide.ablated.margin, abs=1e-5)


@pytest.mark.usefixtures("bars")
def test_evaluate_from_disk_gives_the_same_run_and_a_bar(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(saved("llama"), "llama")
    options = ["sample", "--model", "llama", "--limit", 12]
    cli("evaluate", *options, "--output", tmp_path / "whole")
    shown = cli("evaluate", *options, "--max-memory", CAP, "--output", tmp_path / "capped").stderr
    assert shown.count("12/12") == 2 and shown.count("layer by layer") == 2
    whole, capped = (ad.read_run(tmp_path / name).metrics for name in ("whole", "capped"))
    assert all(whole[part] == capped[part] for part in ("paper", "heldout", "baselines"))


@pytest.mark.usefixtures("bars")
def test_other_verbs_show_a_bar_of_layers(saved, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(saved("llama"), "llama")
    monkeypatch.setattr(streaming, "_is_free_terminal", lambda: True)
    monkeypatch.setattr(streaming, "_LAYERS_WORTH_A_BAR", 0)
    (capped,) = ad.read_attention("a dog ran", model="llama", max_memory=CAP)
    assert re.search("llama, layers.*3/3", capsys.readouterr().err)
    (whole,) = ad.read_attention("a dog ran", model="llama")
    assert np.array_equal(capped.weights, whole.weights) and not capsys.readouterr().err


def test_components_and_their_verbs_obey_the_limit(saved, trees, short_training, tmp_path):
    folder, text = str(saved("llama")), "the dog ran. we saw a cat."
    whole, capped = (plain_pipeline(folder, max_memory=cap) for cap in (None, CAP))
    assert heads_of(capped(text)) == heads_of(whole(text))
    assert capped.get_pipe("attn_deps").source.encoder().engine.stream
    ad.fit(trees, model=folder, max_memory=CAP, output=tmp_path / "parser")
    assert (
        not spacy.load(tmp_path / "parser").get_pipe("attn_parser").source.encoder().engine.stream
    )
    options = {"pipeline": tmp_path / "parser"}
    assert ad.parse(text, max_memory=CAP, **options) == ad.parse(text, **options)
    for given in (options, {"model": folder}):
        with pytest.raises(ad.ModelError, match="One layer"):
            ad.parse(text, max_memory="1kB", **given)
