import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import spacy
import torch
import transformers

from spacy_attn_deps import ModelError
from spacy_attn_deps.core.heads import Grid, Head
from spacy_attn_deps.models.devices import choose_device
from spacy_attn_deps.models.encoder import Encoder
from spacy_attn_deps.models.parts import text_encoder
from spacy_attn_deps.models.request import Passage, Request, passages_of

from ..helpers import assert_one_tree_a_sentence, heads_of
from ..tiny_models import save_tiny_model
from .helpers import plain_pipeline

CAUSAL = ["gpt2", "llama"]
FAMILIES = ["bert", "distilbert", "roberta", "xlm-roberta", "albert", "deberta", "t5", "bart"]
FAMILIES += CAUSAL


def plain_attention(encoder, passage, causal):
    """Mean pooling and hidden states, written out from one unbatched call to transformers."""
    encoded = encoder.tokenizer(passage.text, return_offsets_mapping=True)
    ids = [encoder.tokenizer.bos_token_id] * causal + encoded["input_ids"]
    offsets = [(0, 0)] * causal + encoded["offset_mapping"]
    with torch.no_grad():
        output = text_encoder(encoder.module)(
            input_ids=torch.tensor([ids]), output_attentions=True, output_hidden_states=True
        )
    member = np.array([[max(a, s) < min(b, e) for a, b in offsets] for s, e in passage.word_spans])
    rows, columns = member / member.sum(1)[:, None], member / np.maximum(member.sum(0), 1)
    weights = rows @ torch.cat(output.attentions, 1)[0].numpy() @ columns.T
    return weights, rows @ torch.cat(output.hidden_states[1::2], -1)[0].numpy()


@pytest.mark.parametrize("family", FAMILIES)
def test_batches_give_what_transformers_gives_for_one_sentence(tiny, sample, family):
    encoder = Encoder.load(tiny(family))
    assert (encoder.grid, encoder.causal) == (Grid(3, 2), family in CAUSAL)
    passages = passages_of([s for s in sample.sentences if len(s) <= 10][:8])
    whole = dict(encoder.read(passages, Request(encoder.grid.all(), hidden_layers=(1, 3))))
    part = dict(encoder.read(passages, Request((Head(0, 1), Head(1, 0)), average=True)))
    for index, passage in enumerate(passages):
        weights, hidden = plain_attention(encoder, passage, family in CAUSAL)
        assert whole[index]["mean"].weights == pytest.approx(weights, abs=1e-4)
        assert whole[index]["mean"].hidden == pytest.approx(hidden, abs=1e-3)
        assert part[index]["mean"].weights[0] == pytest.approx(weights[1:3].mean(0), abs=1e-4)


@pytest.mark.parametrize(
    "library, precision, tolerance",
    [
        ("torch", "float32", 1e-4),
        ("onednn", "float32", 1e-4),
        ("torch", "bfloat16", 0.03),
        ("torch", "int8", 0.03),
    ],
)
def test_one_head_of_the_last_layer(tiny, sample, monkeypatch, library, precision, tolerance):
    monkeypatch.setenv("ATTN_DEPS_MATRIX_LIBRARY", library)
    encoder = Encoder.load(tiny())
    (passage,) = passages_of(sample.sentences[:1])
    expected, _ = plain_attention(encoder, passage, causal=False)
    ((_, pooled),) = encoder.read([passage], Request((Head(1, 1),), precision=precision))
    assert pooled["mean"].weights[0] == pytest.approx(expected[3], abs=tolerance)
    assert np.abs(expected[3] - expected[2]).max() > 2 * tolerance  # the other head would fail


@pytest.mark.parametrize("family", FAMILIES)
def test_long_sentences_and_saving(tiny, family, tmp_path):
    nlp, text = plain_pipeline(tiny(family)), "the old dog ran " * 40
    assert_one_tree_a_sentence(nlp(text))
    nlp.to_disk(tmp_path / "saved")
    assert heads_of(spacy.load(tmp_path / "saved")(text)) == heads_of(nlp(text))


@pytest.mark.parametrize("family, last", [("bert", "encoder.layer.2"), ("gpt2", "h.2")])
def test_later_layers_are_not_run(tiny, family, last):
    encoder = Encoder.load(tiny(family))
    encoder.module.get_submodule(last).to("meta")  # to use it would be an error
    passage = Passage.from_words(["a", "dog"], [True, False])
    assert len(dict(encoder.read([passage], Request((Head(1, 0),))))) == 1


def test_batches_are_sorted_and_under_the_budget(tiny, sample):
    encoder, shapes = Encoder.load(tiny("distilbert")), []
    encoder.batch_pieces = 200
    encoder.module.embeddings.register_forward_hook(lambda _, __, out: shapes.append(out.shape))
    list(encoder.read(passages_of(sample.sentences), Request((Head(0, 0),))))
    assert max(rows * width for rows, width, _ in shapes) <= 200
    assert [width for _, width, _ in shapes] == sorted(width for _, width, _ in shapes)


def test_a_users_hook_is_obeyed(tiny):
    encoder, passage = Encoder.load(tiny()), Passage.from_words(["a", "dog"], [True, False])
    query = encoder.module.encoder.layer[0].attention.self.query
    query.register_forward_hook(lambda _, __, output: output * 0)
    ((_, pooled),) = encoder.read([passage], Request((Head(0, 0),)))
    assert pooled["mean"].weights == pytest.approx(np.full((1, 2, 2), 1 / 4))


def test_a_task_head_is_left_aside(tmp_path):
    kind = transformers.AutoModelForSequenceClassification
    tuned = save_tiny_model(tmp_path, auto_class=kind)
    expected = kind.from_pretrained(tuned).bert.embeddings.word_embeddings.weight
    assert torch.equal(Encoder.load(tuned).module.embeddings.word_embeddings.weight, expected)


def test_random_weights_follow_the_seed(tiny):
    encoder = Encoder.load(tiny())
    first, again, other = (encoder.randomised(seed).fingerprint for seed in (1, 1, 2))
    assert first == again and len({first, other, encoder.fingerprint}) == 3


def test_a_model_without_attention(tiny):
    with pytest.raises(ModelError, match="no attention.*Use a text transformer"):
        Encoder.load(tiny("fnet"))


def test_incomplete_folders(tiny, tmp_path):
    with pytest.raises(ModelError, match="save_pretrained"):
        Encoder.load(tmp_path)
    folder = Path(shutil.copytree(tiny(), tmp_path / "copy"))
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(ModelError, match="tokenizer"):
        Encoder.load(folder)
    shutil.copytree(tiny(), folder, dirs_exist_ok=True)
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    del weights["encoder.layer.0.attention.self.key.weight"]
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(ModelError, match="lacks 1 weight,"):
        Encoder.load(folder)


def test_a_gpu_that_is_not_there():
    with pytest.raises(ModelError, match="There is no GPU 99"):
        choose_device(99)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_a_gpu_gives_the_same_attention(tiny, sample, family):
    on_cpu, on_gpu = (Encoder.load(tiny(family), device=choose_device(n)) for n in (-1, 0))
    passages, request = passages_of(sample.sentences), Request(on_cpu.grid.all())
    expected = dict(on_cpu.read(passages, request))
    for index, pooled in on_gpu.read(passages, request):
        assert pooled["mean"].weights == pytest.approx(expected[index]["mean"].weights, abs=1e-3)
