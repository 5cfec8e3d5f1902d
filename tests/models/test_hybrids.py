"""A multimodal model's heads are named by its text model's own layer numbers."""

import peft
import pytest
import torch
import transformers as hf

import spacy_attn_deps as ad

from .helpers import TEXT, plain_pipeline, trained, weights_of

SIZES = {"hidden_size": 16, "intermediate_size": 16}
TEXT_SIZES = {
    "vocab_size": 1500,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "initializer_range": 0.3,
    **SIZES,
}


def qwen():
    linear = {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
    linear |= {"linear_num_key_heads": 2, "linear_num_value_heads": 2}
    types = ["linear_attention", "full_attention"] * 2
    return hf.Qwen3_5Config(
        text_config={**TEXT_SIZES, **linear, "head_dim": 32, "layer_types": types},
        vision_config={**SIZES, "depth": 1, "num_heads": 2, "out_hidden_size": 16},
    )


def lfm():
    vision = {**SIZES, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = {**TEXT_SIZES, "layer_types": ["conv", "full_attention"] * 2}
    return hf.Lfm2VlConfig(text_config=text, vision_config=vision, projector_hidden_size=16)


@pytest.mark.parametrize("config", [qwen, lfm])
def test_a_multimodal_hybrid_keeps_its_text_models_layer_numbers(tiny, tmp_path, config):
    torch.manual_seed(0)
    whole, tokenizer = (
        hf.AutoModel.from_config(config()),
        hf.AutoTokenizer.from_pretrained(tiny("llama")),
    )
    whole.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    (found,) = ad.read_attention(TEXT, model=tmp_path)
    (alone,) = ad.read_attention(TEXT, model=whole.language_model, tokenizer=tokenizer)
    assert found.layers == alone.layers == (1, 3)
    assert found.weights == pytest.approx(alone.weights, abs=1e-5)
    doc = plain_pipeline(str(tmp_path), heads=["1-1"], keep_attention=True)(TEXT)
    assert doc[:]._.attn_matrix[-1] == pytest.approx(alone.weights[0, 1, -1], abs=1e-5)
    run = ad.evaluate("sample", model=tmp_path, limit=3)
    assert set(run.table("heads").layer) == {1, 3}


@pytest.mark.parametrize("kind", [hf.AutoModelForCausalLM, hf.AutoModelForImageTextToText])
def test_an_adapter_may_be_of_the_text_model_or_of_the_whole(tiny, tmp_path, kind):
    hf.AutoModelForImageTextToText.from_config(qwen()).save_pretrained(tmp_path / "base")
    hf.AutoTokenizer.from_pretrained(tiny("llama")).save_pretrained(tmp_path / "base")
    config = peft.LoraConfig(target_modules=["q_proj"], r=2)
    adapted = trained(kind.from_pretrained(tmp_path / "base"), config)
    adapted.save_pretrained(tmp_path / "adapter")
    assert weights_of(tmp_path / "adapter") == pytest.approx(weights_of(adapted), abs=1e-4)
