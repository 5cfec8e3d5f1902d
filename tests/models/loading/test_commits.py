"""A model of the hub is read at the commit that was meant, and that commit is recorded."""

import json
import shutil

import peft
import pytest
import torch
import transformers as hf
from huggingface_hub import constants

import spacy_attn_deps as ad

from ..helpers import weights_of

NAME, OLD, NEW = "toy/bert", "a" * 40, "b" * 40


@pytest.fixture
def snapshots(tiny, tmp_path, monkeypatch):
    """A cache in which main has other weights and another tokenizer than the tag v1."""
    repository = tmp_path / "hub" / "models--toy--bert"
    (repository / "refs").mkdir(parents=True)
    for seed, (ref, commit) in enumerate({"v1": OLD, "main": NEW}.items()):
        shutil.copytree(tiny("bert", seed), repository / "snapshots" / commit)
        (repository / "refs" / ref).write_text(commit)
    file = repository / "snapshots" / NEW / "tokenizer.json"
    tokenizer = json.loads(file.read_text())
    pieces = tokenizer["model"]["vocab"]
    pieces["the"], pieces["a"] = pieces["a"], pieces["the"]
    file.write_text(json.dumps(tokenizer))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return repository / "snapshots"


def manifest_of(model, **options):
    return ad.evaluate("sample", model=model, limit=3, random=False, **options).manifest


def test_an_adapter_builds_on_the_revision_that_it_names(snapshots, tmp_path):
    config = peft.LoraConfig(target_modules=["query"], init_lora_weights=False)
    base = hf.AutoModel.from_pretrained(NAME, revision="v1")
    adapted = peft.get_peft_model(base, config, revision="v1")
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    adapted.merge_and_unload().save_pretrained(shutil.copytree(snapshots / OLD, tmp_path / "whole"))
    expected = weights_of(tmp_path / "whole")
    assert weights_of(tmp_path / "adapter") == pytest.approx(expected, abs=1e-5)
    assert manifest_of(tmp_path / "adapter")["base_revision"] == OLD


@pytest.mark.parametrize("revision, commit", [("v1", OLD), ("main", NEW)])
def test_a_live_model_has_its_commit_and_that_commits_tokenizer(snapshots, revision, commit):
    live = hf.AutoModel.from_pretrained(NAME, revision=revision)
    assert weights_of(live) == pytest.approx(weights_of(snapshots / commit), abs=1e-5)
    assert manifest_of(live)["revision"] == commit
    assert manifest_of(live, revision=revision)["revision"] == commit


def test_a_live_model_keeps_its_commit_through_training(snapshots):
    live = hf.AutoModelForSequenceClassification.from_pretrained(NAME, revision="v1").bfloat16()
    with torch.no_grad():
        for weights in live.parameters():
            weights.add_(0.01)
    assert manifest_of(live)["revision"] == OLD


def test_commits_that_differ_only_in_their_tokenizers_need_a_revision(snapshots):
    shutil.copy(snapshots / OLD / "model.safetensors", snapshots / NEW)
    live = hf.AutoModel.from_pretrained(NAME, revision="v1")
    with pytest.raises(ad.ModelError, match="tokenizers differ.*revision="):
        weights_of(live)
    assert manifest_of(live, revision="v1")["revision"] == OLD
