"""A model stays within its memory, and one that cannot is refused before it loads."""

import shutil
import sys

import pytest
import torch
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps import free_memory
from spacy_attn_deps.models import memory
from spacy_attn_deps.models.encoder import Encoder

from ...helpers import error_of, python
from .helpers import CAP, PAIRS


def test_int8_needs_the_whole_model(saved):
    precision, (note,) = Encoder.load(saved("bert"), max_memory=CAP).precision_for("int8")
    assert precision == "float32" and "not in int8" in note


@pytest.mark.parametrize(
    "family, cap, cause",
    [
        ("llama", "10kB", "needs 16.4kB, and --max-memory allows 10kB. Give --max-memory 16.4kB"),
        ("llama", "plenty", "Give a size such as 4GB"),
        ("fnet", "1GB", "no attention"),
    ],
)
def test_refusals_need_no_weights(tiny, tmp_path, family, cap, cause):
    ignored = shutil.ignore_patterns("*.safetensors")
    bare = shutil.copytree(tiny(family), tmp_path / "bare", ignore=ignored)
    options = ["--model", bare, "--max-memory", cap, "--output", tmp_path / "out"]
    assert cause in error_of("evaluate", "sample", *options)


def test_a_head_that_the_config_lacks_is_refused_without_weights(saved, tmp_path):
    ignored = shutil.ignore_patterns("*.safetensors")
    bare = shutil.copytree(saved("llama"), tmp_path / "bare", ignore=ignored)
    with pytest.raises(ad.AttnDepsError, match="7-1"):
        ad.ablate(PAIRS, model=bare, heads=["7-1"])


def test_a_disk_too_small_for_the_random_baseline_is_refused_first(tiny, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    monkeypatch.setattr(Encoder, "read", None)  # to read a sentence would be a TypeError
    with pytest.raises(ad.ModelError, match="1kB free. Set TMPDIR"):
        ad.evaluate("sample", model=tiny())


def test_by_default_the_free_memory_decides(saved, monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "_free_bytes", lambda device: 40_000)
    assert Encoder.load(saved("llama")).engine.stream
    monkeypatch.undo()
    (tmp_path / "memory.max").write_text("1000\n")
    monkeypatch.setattr(free_memory, "_own_cgroups", lambda: [tmp_path])
    with pytest.raises(ad.ModelError, match="One layer.*Free some memory"):
        Encoder.load(saved("llama"))


PEAKS = """
import sys
import spacy_attn_deps as ad
from benchmarks.large import peak_private_bytes

for model, cap in [(sys.argv[1], None), (sys.argv[2], "30MB"), (sys.argv[2], None)]:
    with peak_private_bytes() as peak:
        ad.evaluate("sample", model=model, limit=2, max_memory=cap)
    print(peak[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads RssAnon")
def test_private_memory_follows_the_checkpoint_or_the_cap(saved, tmp_path):
    ignored = shutil.ignore_patterns("*.safetensors")
    folder = shutil.copytree(saved("llama"), tmp_path / "middling", ignore=ignored)
    sizes = {"hidden_size": 512, "intermediate_size": 2048, "num_attention_heads": 4}
    config = hf.LlamaConfig(vocab_size=1500, num_hidden_layers=30, **sizes)
    with torch.device("meta"):
        model = hf.AutoModel.from_config(config, dtype=torch.bfloat16)
    for weights in model.to_empty(device="cpu").parameters():
        weights.data.fill_(0.01)
    model.save_pretrained(folder, max_shard_size="50MB")
    checkpoint = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    output = python("-c", PEAKS, saved("llama"), folder).stdout
    fixed, capped, whole = map(int, output.split())
    assert checkpoint > 200e6 and capped - fixed < 0.4 * checkpoint
    assert 0.8 * checkpoint < whole - fixed < 1.2 * checkpoint
