"""The attention is the named model's, or we refuse."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers

import spacy_attn_deps as ad
from spacy_attn_deps.models.devices import choose_device
from spacy_attn_deps.models.pieces import cut_pieces
from spacy_attn_deps.models.request import Passage

from ..helpers import error_of, heads_of, own_pipeline, upstream_pipeline
from .helpers import TEXT, plain_pipeline, weights_of


@pytest.fixture
def altered(tiny, tmp_path):
    """A copy of a tiny model, with other weights or another config."""

    def make(family="bert", weights=lambda found: found, **settings):
        folder = Path(shutil.copytree(tiny(family), tmp_path / family))
        found = safetensors.torch.load((folder / "model.safetensors").read_bytes())
        safetensors.torch.save_file(weights(found), folder / "model.safetensors", {"format": "pt"})
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | settings))
        return str(folder)

    return make


@pytest.mark.parametrize("family", ["distilbert", "gpt2", "upstream"])
def test_four_threads_give_the_serial_trees(tiny, sample, family):
    build = upstream_pipeline if family == "upstream" else own_pipeline
    model = tiny("bert" if family == "upstream" else family)
    texts = [" ".join(sentence.words[:10]) for sentence in sample.sentences[:60]]
    expected, nlp = list(map(heads_of, map(build(model), texts))), build(model)
    with ThreadPoolExecutor(4) as threads:
        assert list(map(heads_of, threads.map(nlp, texts))) == expected


def test_a_replaced_forward_is_obeyed(tiny):
    encoder = ad.Encoder.load(tiny())
    before, layer = weights_of(encoder), encoder.module.encoder.layer[0].output
    layer.forward = lambda states, residual: residual * 0
    after = weights_of(encoder)
    assert np.allclose(before[0], after[0], atol=1e-5) and np.ptp(after[1], axis=-1).max() < 1e-5


def test_a_registered_attention_function_is_obeyed(tiny):
    def uniform(module, query, key, value, mask, **options):
        weights = (query @ key.mT * 0).softmax(-1)
        return (weights @ value).transpose(1, 2), weights

    hf.AttentionInterface.register("uniform", uniform)
    model = hf.AutoModel.from_pretrained(tiny(), attn_implementation="uniform")
    assert weights_of(model, ["a dog", TEXT]) == pytest.approx(np.full((3, 2, 2, 2), 1 / 4))


@pytest.mark.parametrize(
    "family, change, cause",
    [
        (
            "opt",
            {"weights": lambda w: {k: v for k, v in w.items() if ".layers." not in k}},
            "would be random",
        ),
        ("bert", {"position_embedding_type": "relative_key"}, "relative_key"),
        ("bert", {"num_hidden_layers": 2}, "would leave unused"),
        ("bert", {"intermediate_size": 16}, "shape"),
        ("bert", {"pruned_heads": {"0": [1]}}, "pruned heads"),
        ("bert", {"weights": lambda w: {k: v * torch.nan for k, v in w.items()}}, "NaN"),
        (
            "bert",
            {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}},
            "--trust-remote-code",
        ),
        ("squeezebert", {}, "not probabilities"),
        ("convbert", {}, "changes with padding"),
        ("nystromformer", {}, "changes with padding"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(altered, trees, tmp_path, family, change, cause):
    assert cause in error_of(
        "fit", trees, "--model", altered(family, **change), "-o", tmp_path / "p"
    )


def test_nan_in_one_embedding_is_refused(altered, tiny):
    def spoil(weights):
        piece = hf.AutoTokenizer.from_pretrained(tiny()).convert_tokens_to_ids("dog")
        weights["embeddings.word_embeddings.weight"][piece] = torch.nan
        return weights

    with pytest.raises(ad.ModelError, match="NaN"):
        weights_of(altered(weights=spoil))


def test_a_multimodal_model_and_a_tokenizer_that_is_too_large(tiny):
    small = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    clip = hf.CLIPModel(hf.CLIPConfig(text_config=small, vision_config=small))
    tokenizer = hf.AutoTokenizer.from_pretrained(tiny())
    with pytest.raises(ad.ModelError, match="multimodal"):
        ad.read_attention(TEXT, model=clip, tokenizer=tokenizer)
    tokenizer.add_tokens(["zebra"])
    with pytest.raises(ad.ModelError, match="resize_token_embeddings"):
        list(ad.read_attention("a zebra", model=tiny(), tokenizer=tokenizer))


@pytest.mark.parametrize("family", ["bigbird", "opt"])
def test_other_architectures_are_read(tiny, family):
    assert weights_of(tiny(family)).shape[:2] == (3, 2)


def test_a_hybrid_keeps_its_own_layer_numbers(tiny, tmp_path):
    (sentence,) = ad.read_attention(TEXT, model=tiny("lfm2"))
    doc = plain_pipeline(tiny("lfm2"), heads=["2-1"], keep_attention=True)(TEXT)
    assert sentence.layers == (0, 2)
    assert np.tril(doc[:]._.attn_matrix) == pytest.approx(sentence.weights[1, 1], abs=1e-6)
    ad.evaluate("sample", model=tiny("lfm2"), limit=5, output=tmp_path)
    assert set(ad.read_run(tmp_path).table("heads").layer) == {0, 2}
    with pytest.raises(ad.AttnDepsError, match=r"Only layers \[0, 2\] attend"):
        plain_pipeline(tiny("lfm2"), heads=["1-1"])(TEXT)


def test_overwriting_the_checkpoint_changes_no_tree(altered, tiny):
    nlp = plain_pipeline(folder := altered())
    before = heads_of(nlp(TEXT))
    with open(Path(folder, "model.safetensors"), "r+b") as file:
        file.write(Path(tiny("bert", 1), "model.safetensors").read_bytes())
    assert heads_of(nlp(TEXT)) == before != heads_of(plain_pipeline(folder)(TEXT))


def test_any_changed_weight_gives_another_identity(tiny):
    encoder = ad.Encoder.load(tiny())
    hashes, identity = encoder.hashes, encoder.identity
    with torch.no_grad():
        encoder.module.encoder.layer[0].attention.self.query.bias[3] += 1e-4
    assert encoder.hashes.fingerprint == hashes.fingerprint  # so version 1 could not tell
    assert not encoder.hashes.matches(*hashes) and encoder.identity != identity


def test_max_links_of_a_causal_model_look_back(tiny):
    links = heads_of(plain_pipeline(tiny("gpt2"))(TEXT), "attn_max_head")
    assert links[0] == 0 and all(link < word for word, link in enumerate(links) if word)


def test_words_in_one_unknown_piece_are_parted_and_counted(tiny):
    words, tokenizer = ["dog", "ครู", "ran"] * 2, hf.AutoTokenizer.from_pretrained(tiny())
    (pieces,) = cut_pieces(tokenizer, [Passage.from_words(words, [False] * 6)])
    assert tokenizer.convert_ids_to_tokens(pieces.ids) == ["dog", "[UNK]", "ran"] * 2
    assert pieces.links.words.tolist() == [*range(6)] and pieces.unknown == 2
    with pytest.warns(ad.AttnDepsWarning, match="unknown token: 2"):
        ad.parse("a ครู and a ครู", model=tiny())


def test_a_special_token_in_a_unigram_vocabulary_is_text():
    entries = ["<unk>", "<s>", "▁", "▁a", "▁<", "<", "s", ">"]
    backend = Tokenizer(models.Unigram([(piece, -float(i)) for i, piece in enumerate(entries)], 0))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", unk_token="<unk>"
    )
    (pieces,) = cut_pieces(tokenizer, [Passage.from_words(["a", "<s>", "a"], [True] * 3)])
    assert tokenizer.convert_ids_to_tokens(pieces.ids) == ["▁a", "▁<", "s", ">", "▁a"]
    assert pieces.links.words.tolist() == [0, 1, 1, 1, 2]


@pytest.mark.parametrize("build", [own_pipeline, upstream_pipeline])
def test_line_breaks_and_decomposed_letters_change_no_head(tiny, build):
    nlp, raw = build(tiny("roberta")), "the cafe\u0301 sold\nwarm  bread"

    def weights(doc):
        return [token._.attn_mst_weight for token in doc if not token.is_space]

    assert nlp(raw).text == raw
    assert weights(nlp(raw)) == pytest.approx(weights(nlp("the café sold warm bread")), abs=1e-5)


def test_a_macs_gpu_is_chosen_where_there_is_no_cuda(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device(0).type == "mps"
