"""Each way to load and run a large model gives transformers' own attention."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import peft
import pytest
import safetensors.torch
import torch
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.models.encoder import Encoder
from spacy_attn_deps.models.loading import temp_files
from spacy_attn_deps.models.request import Request
from spacy_attn_deps.models.running import upcasting
from spacy_attn_deps.models.running.pooling import copy_at_once

from .helpers import CAP, KINDS, by_transformers, each_family, read


@each_family
@pytest.mark.parametrize("shard", ["1GB", "10kB"])
@pytest.mark.parametrize("cap", [None, CAP])
def test_whole_streamed_and_sharded(saved, reference, passages, family, shard, cap):
    folder = saved(family, shard)
    assert (len(list(Path(folder).glob("*.safetensors"))) > 1) == (shard == "10kB")
    encoder = Encoder.load(folder, max_memory=cap)
    assert bool(encoder.engine.stream) == bool(cap)
    assert read(encoder, passages) == pytest.approx(reference(family), abs=2e-5)
    assert encoder.module.get_input_embeddings().weight.dtype == torch.bfloat16


@pytest.mark.parametrize("family", [*KINDS, "t5", "bart", "deberta", "albert", "lfm2", "mixtral"])
def test_no_bit_differs_from_the_same_weights_in_float32(saved, in_float32, passages, family):
    wide = Encoder.load(in_float32(family))
    request = Request(wide.grid.all(), hidden_layers=(1, 2))
    expected, weights = dict(wide.read(passages, request)), read(wide, passages)
    for cap in (None, {"albert": "20kB", "mixtral": "40kB", "lfm2": "90kB"}.get(family, CAP)):
        encoder = Encoder.load(saved(family), max_memory=cap)
        assert bool(encoder.engine.stream) == bool(cap)
        for index, pooled in encoder.read(passages, request):
            assert np.array_equal(pooled["mean"].hidden, expected[index]["mean"].hidden)
        assert np.array_equal(read(encoder, passages), weights)
        assert encoder.hashes == wide.hashes


def test_a_checkpoint_of_mixed_types_is_not_rounded(tiny, passages, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "mixed")
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    weights = {key: w if "q_proj" in key else w.half() for key, w in weights.items()}
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"dtype": "bfloat16"}))
    loaded = Encoder.load(folder).module.state_dict()
    assert all(loaded[key].dtype == w.dtype and loaded[key].equal(w) for key, w in weights.items())


@each_family
def test_bfloat16_is_near_and_the_same_from_disk(saved, reference, passages, family):
    whole, streamed = (
        read(Encoder.load(saved(family), max_memory=cap), passages, precision="bfloat16")
        for cap in (None, CAP)
    )
    errors = np.abs(whole - reference(family))
    assert 1e-5 < errors.mean() < 3e-3 and np.array_equal(whole, streamed)


@each_family
def test_a_layer_is_upcast_once_for_all_batches(saved, passages, monkeypatch, family):
    encoder, bring, sizes = (
        Encoder.load(saved(family), max_memory=CAP),
        upcasting.Upcasting._copy,
        [],
    )

    def counting(self, values, dtype=None):
        sizes.append(tuple(values.shape))
        return bring(self, values, dtype)

    monkeypatch.setattr(upcasting.Upcasting, "_copy", counting)
    read(encoder, passages[:1])
    for_one = sizes.count((24, 24))
    read(encoder, passages)
    assert sizes.count((24, 24)) == 2 * for_one > 0


@pytest.mark.parametrize("cap", [None, CAP])
def test_an_adapter_is_merged_in_float32(saved, passages, tmp_path, monkeypatch, cap):
    monkeypatch.setattr(temp_files, "_WORTH_A_FILE", 100)
    options = {"dtype": torch.float32, "attn_implementation": "eager"}
    base = KINDS["llama"].from_pretrained(saved("llama"), **options)
    lora = peft.LoraConfig(target_modules=["q_proj", "k_proj"], init_lora_weights=False)
    (adapted := peft.get_peft_model(base, lora)).save_pretrained(tmp_path)
    encoder = Encoder.load(tmp_path, max_memory=cap)
    expected = by_transformers(saved("llama"), passages, adapted)
    assert read(encoder, passages) == pytest.approx(expected, abs=2e-5)
    assert bool(encoder.engine.stream) == bool(cap)


def test_experts_that_are_joined_in_loading_go_to_files(saved, passages, monkeypatch):
    monkeypatch.setattr(temp_files, "_WORTH_A_FILE", 100)
    encoder = Encoder.load(saved("mixtral"), max_memory="40kB")
    assert encoder.module.layers[0].mlp.experts.gate_up_proj.untyped_storage().filename
    expected = by_transformers(saved("mixtral"), passages)
    assert read(encoder, passages) == pytest.approx(expected, abs=2e-5)


def test_random_weights_in_files_are_those_of_transformers(tiny, monkeypatch):
    monkeypatch.setattr(temp_files, "_WORTH_A_FILE", 100)
    random = Encoder.load(tiny()).randomised(3).module
    torch.manual_seed(3)
    expected = hf.AutoModel.from_config(hf.AutoConfig.from_pretrained(tiny()))
    assert all(map(torch.equal, random.state_dict().values(), expected.state_dict().values()))
    assert random.get_input_embeddings().weight.untyped_storage().filename


def test_a_streamed_model_is_pickled_and_saved(saved, passages, tmp_path):
    folder = shutil.copytree(saved("llama"), tmp_path / "model")
    encoder = Encoder.load(folder, max_memory=CAP)
    expected, random = read(encoder, passages), encoder.randomised(0)
    restored = pickle.loads(pickled := pickle.dumps(encoder))
    assert restored.engine.stream and np.array_equal(read(restored, passages), expected)
    assert pickle.loads(pickle.dumps(random)).hashes == random.hashes
    encoder.save(folder)  # over the very file that it reads
    assert np.array_equal(read(encoder, passages), expected)
    assert np.array_equal(read(Encoder.load(folder), passages), expected)
    random.save(folder)
    with pytest.raises(ad.ModelError, match="changed since it was pickled"):
        pickle.loads(pickled)


def test_a_failure_in_one_batch_leaves_no_hook(saved, passages):
    encoder, calls = Encoder.load(saved("llama"), max_memory=CAP), iter([1, 0])
    expected = read(encoder, passages)
    layer = encoder.module.layers[1]
    failing = layer.register_forward_hook(lambda _, __, output: output * (1 / next(calls)))
    with failing, pytest.raises(ZeroDivisionError):
        read(encoder, passages)
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in encoder.module.modules())
    assert np.array_equal(read(encoder, passages), expected)


def test_one_copy_brings_a_whole_batch():
    tensors = [torch.rand(2, 5, 5)[:, :3, :3], torch.rand(3, 4), torch.rand(2, 1, 1)]
    copies = copy_at_once(tensors)
    assert all(map(torch.equal, copies, tensors))
    assert len({copy.untyped_storage().data_ptr() for copy in copies}) == 1
