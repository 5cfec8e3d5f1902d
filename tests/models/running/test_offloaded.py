"""A model that the user has offloaded or quantised is read as it is, and left as it was."""

import pytest
import torch
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.models.encoder import Encoder
from spacy_attn_deps.models.reference import ModelRef
from spacy_attn_deps.models.resolve import frozen, open_encoder

from .helpers import KINDS, PAIRS, by_transformers, each_family, read


def offloaded(family, folder, tmp_path):
    parts = {
        "bert": {"bert": "disk", "cls": "disk"},
        "gpt2": {"transformer": "disk", "lm_head": "disk"},
        "llama": {"model": "disk", "lm_head": "cpu"},
    }
    model = KINDS[family].from_pretrained(folder, device_map=parts[family], offload_folder=tmp_path)
    assert model.device.type == "meta"
    return model


@each_family
def test_an_offloaded_model_is_read_and_left_as_it_was(
    saved, reference, passages, tmp_path, family
):
    model, ids = offloaded(family, saved(family), tmp_path / "offload"), torch.tensor([[5, 9, 7]])
    logits, kept = model(ids).logits, [(w.dtype, w.device) for w in model.parameters()]

    def assert_as_it_was():
        assert [(w.dtype, w.device) for w in model.parameters()] == kept
        assert torch.equal(model(ids).logits, logits)

    encoder, expected = open_encoder(ModelRef(model)), reference(family)
    assert read(encoder, passages) == pytest.approx(expected, abs=2e-5)
    assert encoder.hashes == Encoder.load(saved(family)).hashes and encoder.device.type == "cpu"
    assert_as_it_was()

    encoder.save(tmp_path / "saved")
    for copy in (Encoder.load(tmp_path / "saved"), frozen(ModelRef(model)).source):
        assert read(copy, passages) == pytest.approx(expected, abs=2e-5)
    options = {"heads": ["1-1"], "controls": 1}
    live, named = (ad.ablate(PAIRS, model=m, **options) for m in (model, saved(family)))
    assert live.ablated == named.ablated
    assert_as_it_was()

    part = [part for part in model.base_model.modules() if part._parameters][6]
    forward, part._old_forward = part._old_forward, lambda *_: 1 / 0  # with its weights fetched
    with pytest.raises(ZeroDivisionError):
        read(encoder, passages)
    part._old_forward = forward
    assert_as_it_was()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_a_quantised_model_runs_as_it_is_and_the_run_says_so(tiny, passages):
    plain = hf.AutoModel.from_pretrained(tiny(), attn_implementation="eager")
    model = torch.ao.quantization.quantize_dynamic(plain, {torch.nn.Linear})
    found = read(open_encoder(ModelRef(model)), passages)
    assert found == pytest.approx(by_transformers(tiny(), passages, model), abs=2e-5)
    assert found != pytest.approx(by_transformers(tiny(), passages), abs=1e-3)
    run = ad.evaluate("sample", model=model, limit=5, precision="bfloat16")
    assert run.precision == "float32 quantised by torch"
