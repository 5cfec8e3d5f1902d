"""An adapter gives the attention that peft computes, or is refused."""

import json
import os
import shutil

import peft
import pytest
import safetensors.torch
import torch
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.models.loading.checkpoint import load_engine
from spacy_attn_deps.models.memory import Budget

from ...tiny_models import save_tiny_model
from ..helpers import TEXT, trained, weights_of

KINDS = {
    "llama": hf.AutoModelForCausalLM,
    "gpt2": hf.AutoModelForCausalLM,
    "bert": hf.AutoModelForMaskedLM,
    "t5": hf.AutoModelForSeq2SeqLM,
}
PROJECTIONS = ["q_proj", "v_proj"]


def lora(targets=PROJECTIONS, **options):
    return peft.LoraConfig(target_modules=targets, r=2, **options)


ADAPTERS = {
    "replication": ("llama", lambda: lora(layer_replication=[[0, 2], [1, 3]])),
    "replication-bert": ("bert", lambda: lora(["query"], layer_replication=[[0, 3], [1, 3]])),
    "dora": ("llama", lambda: lora(use_dora=True)),
    "full-names": ("llama", lambda: lora(alpha_pattern={"model.layers.0.self_attn.q_proj": 40})),
    "regex": ("llama", lambda: lora(r"model\.layers\.[01]\.self_attn\.q_proj")),
    "embeddings": ("llama", lambda: lora(["embed_tokens", "lm_head", "q_proj"])),
    "saved-modules": ("llama", lambda: lora(modules_to_save=["input_layernorm", "lm_head"])),
    "tokens": ("llama", lambda: lora(trainable_token_indices=[0, 5])),
    "pissa": ("llama", lambda: lora(init_lora_weights="pissa", use_rslora=True)),
    "biases": ("bert", lambda: lora(["query", "dense"], bias="all")),
    "tied-head": ("gpt2", lambda: lora(["c_attn", "lm_head"])),
    "t5": ("t5", lambda: lora(["q", "v"])),
    "ia3": ("llama", peft.IA3Config),
    "vera": ("llama", lambda: peft.VeraConfig(r=2, target_modules=["q_proj"])),
    "norms": ("llama", lambda: peft.LNTuningConfig(target_modules=["input_layernorm"])),
    "loha": ("llama", lambda: peft.LoHaConfig(r=2, target_modules=PROJECTIONS)),
}


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    return {
        family: save_tiny_model(tmp_path_factory.mktemp(family), family, auto_class=kind)
        for family, kind in KINDS.items()
    }


def piece_attention(model, ids):
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    with torch.no_grad():
        return torch.cat(encoder(input_ids=ids, output_attentions=True).attentions)


def assert_as_peft_computes(adapted, folder):
    encoder = ad.Encoder.load(folder, model_options={"attn_implementation": "eager"})
    ids = torch.tensor([[0, *encoder.tokenizer(TEXT)["input_ids"]]])
    expected = piece_attention(adapted, ids)
    torch.testing.assert_close(piece_attention(encoder.module, ids), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ADAPTERS)
def test_an_adapter_is_as_peft_computes_it(bases, kind, tmp_path):
    family, config = ADAPTERS[kind]
    base = KINDS[family].from_pretrained(bases[family], attn_implementation="eager")
    adapted = trained(base, config())
    adapted.save_pretrained(tmp_path)
    assert_as_peft_computes(adapted, tmp_path)
    assert weights_of(tmp_path) == pytest.approx(weights_of(adapted), abs=1e-4)


def test_replicated_layers_are_read_live_and_saved(bases, tmp_path):
    base = KINDS["llama"].from_pretrained(bases["llama"])
    adapted = trained(base, ADAPTERS["replication"][1]())
    adapted.save_pretrained(tmp_path / "adapter")
    ad.Encoder.load(tmp_path / "adapter").save(tmp_path / "merged")
    live = weights_of(adapted)
    assert len(live) == 4 and weights_of(tmp_path / "merged") == pytest.approx(live, abs=1e-4)
    assert base.model.layers[3].self_attn.config._attn_implementation == "sdpa"


def test_an_adapter_may_bring_added_tokens(bases, tmp_path):
    base = KINDS["llama"].from_pretrained(bases["llama"], attn_implementation="eager")
    tokenizer = hf.AutoTokenizer.from_pretrained(bases["llama"])
    tokenizer.add_tokens(["old dog"])
    base.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    adapted = trained(base, lora())
    adapted.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert_as_peft_computes(adapted, tmp_path)


def test_an_adapter_on_a_tied_head_leaves_the_embeddings_alone(bases, tmp_path):
    adapted = trained(KINDS["gpt2"].from_pretrained(bases["gpt2"]), ADAPTERS["tied-head"][1]())
    adapted.save_pretrained(tmp_path)
    merged = load_engine(
        str(tmp_path), {}, Budget.on(None, None), KINDS["gpt2"], with_head=True
    ).module
    ids = torch.tensor([[0, 7, 9]])
    torch.testing.assert_close(merged(ids).logits, adapted(ids).logits, atol=1e-4, rtol=0)


def test_a_folder_with_a_model_and_its_adapter_needs_no_links(bases, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("A required privilege is not held by the client")

    base = KINDS["llama"].from_pretrained(bases["llama"], attn_implementation="eager")
    adapted = trained(base, lora())
    adapted.save_pretrained(both := shutil.copytree(bases["llama"], tmp_path / "both"))
    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(os, "link", refuse)
    assert_as_peft_computes(adapted, both)
    weights = safetensors.torch.load((both / "model.safetensors").read_bytes())
    del weights["model.layers.0.self_attn.k_proj.weight"]
    safetensors.torch.save_file(weights, both / "model.safetensors", {"format": "pt"})
    with pytest.raises(ad.ModelError, match="lacks 1 weight"):
        ad.Encoder.load(both)


def test_an_adapter_that_is_no_change_of_weights_is_refused(bases, tmp_path):
    config = lora(alora_invocation_tokens=[5], task_type="CAUSAL_LM")
    adapted = trained(KINDS["llama"].from_pretrained(bases["llama"]), config)
    adapted.save_pretrained(tmp_path)
    for model in (adapted, tmp_path):
        with pytest.raises(ad.ModelError, match="aLoRA, whose effect is no fixed change"):
            weights_of(model)


def test_an_adapter_of_another_model_is_refused(bases, tmp_path):
    trained(KINDS["llama"].from_pretrained(bases["llama"]), lora()).save_pretrained(tmp_path)
    file = tmp_path / "adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"target_modules": ["q_proj"]}))
    with pytest.raises(ad.ModelError, match="does not fit its base model: see .*v_proj"):
        weights_of(tmp_path)
