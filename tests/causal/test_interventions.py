"""Replacing heads gives what transformers gives with zeroed weights, or with separate hooks."""

import copy
import functools
from contextlib import ExitStack

import numpy as np
import peft
import pytest
import torch
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.causal.likelihood import PairScorer
from spacy_attn_deps.causal.pairs import load_pairs
from spacy_attn_deps.core.heads import Head
from spacy_attn_deps.models.language_model import LanguageModel
from spacy_attn_deps.models.reference import ModelRef

from ..tiny_models import save_tiny_model
from ..verbs.test_own_models import state_of

# A shared start, a word of several pieces, a longer bad sentence, a tie, and a sentence used twice.
PAIRS = [
    ("the dog has run far away from it", "the dog have run far away from it"),
    ("we saw gulls", "us saw gulls"),
    ("it is here", "it is here now"),
    ("we saw it", "we saw it"),
    ("it is here", "it are here"),
]
MASKED = {
    "bert": "encoder.layer.{}.attention.output.dense",
    "roberta": "encoder.layer.{}.attention.output.dense",
    "distilbert": "transformer.layer.{}.attention.out_lin",
}
PROJECTIONS = {
    **MASKED,
    "gpt2": "h.{}.attn.c_proj",
    "neox": "layers.{}.attention.dense",
    "gpt-neo": "h.{}.attn.attention.out_proj",
    "bloom": "h.{}.self_attention.dense",
    "falcon": "h.{}.self_attention.dense",
    "phi": "layers.{}.self_attn.dense",
    "llama": "layers.{}.self_attn.o_proj",  # grouped queries
    "llama4": "model.layers.{}.self_attn.o_proj",  # experts
    "lfm2": "layers.{}.self_attn.out_proj",  # a hybrid
    "gemma3": "language_model.layers.{}.self_attn.o_proj",  # multimodal
    "qwen3.5": "language_model.layers.{}.self_attn.o_proj",  # both
    "gemma3n": "layers.{}.self_attn.o_proj",
    "gemma4": "layers.{}.self_attn.o_proj",
}


def saved_model(folder, family):
    """A tiny language model: its folder, the model and the tokenizer."""
    kind = hf.AutoModelForMaskedLM if family in (*MASKED, "albert") else hf.AutoModelForCausalLM
    kind = hf.AutoModelForImageTextToText if family in ("gemma3", "qwen3.5") else kind
    folder = save_tiny_model(folder, family, auto_class=kind)
    return folder, kind.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    return functools.cache(lambda family: saved_model(tmp_path_factory.mktemp("lm"), family))


def inputs_of(tokenizer, text, whole_words=True):
    """For each piece: the input from which it is predicted, the position there, and the piece."""
    encoded = tokenizer(text)
    ids, words, mask = encoded["input_ids"], encoded.word_ids(), tokenizer.mask_token_id
    if mask is None:
        return [([tokenizer.bos_token_id, *ids], at, piece) for at, piece in enumerate(ids)]
    found = []
    for at in range(1, len(ids) - 1):
        hidden = words[at:].count(words[at]) if whole_words else 1
        found.append(([*ids[:at], *[mask] * hidden, *ids[at + hidden :]], at, ids[at]))
    return found


@torch.no_grad()
def score_of(model, inputs):
    rows = list(dict.fromkeys(tuple(ids) for ids, _, _ in inputs))
    found = model(torch.tensor(rows)).logits.log_softmax(-1)
    return sum(found[rows.index(tuple(ids)), at, piece].item() for ids, at, piece in inputs)


def plain_scores(model, tokenizer, pairs=PAIRS, **how):
    return np.array([[score_of(model, inputs_of(tokenizer, s, **how)) for s in p] for p in pairs])


def margins(scores):
    return scores[..., 0] - scores[..., 1]


def projection(model, family, layer):
    return model.base_model.get_submodule(PROJECTIONS[family].format(layer))


def zeroed(model, family, heads):
    cut = copy.deepcopy(model)
    for layer, head in heads:
        weight = projection(cut, family, layer).weight.data
        (weight if family == "gpt2" else weight.T).chunk(2)[head].zero_()
    return cut


def replaced(model, sets, mode="zero", pairs=PAIRS, **options):
    scorer = PairScorer(LanguageModel(ModelRef(model, **options)), load_pairs(pairs).pairs, mode)
    return scorer.replacing([[Head(*head) for head in heads] for heads in sets], lambda steps: None)


@pytest.mark.parametrize("family", PROJECTIONS)
def test_zeroing_a_head_is_zeroing_its_slice_of_the_projection(language_model, family):
    folder, model, tokenizer = language_model(family)
    sets = [[(0, 1), (2, 0)], [(2, 1)]]
    found = replaced(folder, sets)
    assert found[0] == pytest.approx(plain_scores(model, tokenizer), abs=2e-3)
    first, second = (plain_scores(zeroed(model, family, heads), tokenizer) for heads in sets)
    assert found[1] == pytest.approx(first, abs=2e-3)
    assert margins(found[2]) == pytest.approx(margins(second), abs=2e-3)
    assert abs(margins(found[1:]) - margins(found[0])).max(1).min() > 0.01
    assert not margins(found)[:, 3].any()


@pytest.mark.parametrize("family", ["bert", "falcon", "gemma4"])
def test_a_live_model_gives_the_same_and_is_left_as_it_was(language_model, family):
    folder, model, _ = language_model(family)
    before, sets = state_of(model), [[(2, 0)]]
    assert replaced(model, sets) == pytest.approx(replaced(folder, sets), abs=1e-3)
    assert state_of(model) == before


def test_an_adapters_share_of_a_head_is_zeroed_too(language_model):
    _, model, tokenizer = language_model("llama")
    config = peft.LoraConfig(target_modules=["o_proj"], r=2, init_lora_weights=False)
    adapted = peft.get_peft_model(copy.deepcopy(model), config).eval()
    found = replaced(adapted, [[(1, 0)]], tokenizer=tokenizer)[1]
    cut = zeroed(adapted.merge_and_unload(), "llama", [(1, 0)])
    assert found == pytest.approx(plain_scores(cut, tokenizer), abs=2e-3)


def test_layers_that_share_one_module_lose_a_head_in_one_of_them(language_model):
    folder, model, tokenizer = language_model("albert")
    dense, calls = model.albert.encoder.albert_layer_groups[0].albert_layers[0].attention.dense, []

    def zero_in_second_layer(_, given):
        calls.append(None)
        return given[0] * (torch.arange(24) < 12) if len(calls) % 3 == 2 else None

    with dense.register_forward_pre_hook(zero_in_second_layer):
        expected = plain_scores(model, tokenizer)
    assert replaced(folder, [[(1, 1)]])[1] == pytest.approx(expected, abs=2e-3)


def test_a_model_that_mixes_its_heads_fails_the_trial(language_model):
    _, model, _ = language_model("bloom")
    exact = copy.deepcopy(model)
    attention = exact.transformer.h[1].self_attention
    attention.pretraining_tp, attention.slow_but_exact = 2, True
    with pytest.raises(ad.ModelError, match="In layer 1 .*slow_but_exact"):
        replaced(exact, [[(0, 0)]])


def test_every_head_shares_the_layers_below_it(language_model):
    model, runs = copy.deepcopy(language_model("gpt2")[1]), np.zeros(3, int)
    scorer = PairScorer(LanguageModel(ModelRef(model)), load_pairs(PAIRS).pairs)
    for layer, block in enumerate(model.transformer.h):
        block.mlp.register_forward_pre_hook(
            lambda _, given, layer=layer: np.add.at(runs, layer, len(given[0]) > 1)
        )
    scorer.replacing([[head] for head in scorer.model.encoder.grid.all()], lambda steps: None)
    assert runs.tolist() == [1 + 2, 1 + 4, 1 + 6]


def test_the_mean_is_over_every_piece_of_the_sentences(language_model):
    _, model, tokenizer = language_model("gpt2")
    found, outputs = replaced(model, [[(1, 0)]], "mean", PAIRS[:3])[1], []
    model = copy.deepcopy(model)
    part = projection(model, "gpt2", 1)
    with part.register_forward_pre_hook(lambda _, given: outputs.append(given[0][0, :, :12])):
        plain_scores(model, tokenizer, PAIRS[:3])
    part.bias.data += torch.cat(outputs).mean(0) @ part.weight.data[:12]
    part.weight.data[:12] = 0
    assert found == pytest.approx(plain_scores(model, tokenizer, PAIRS[:3]), abs=2e-3)


def patched_score(model, family, heads, good, bad):
    """Run the bad inputs and keep the heads' outputs, then put them into the good ones."""
    kept = {}

    def swap(layer, head, _, given):
        outputs = given[0].clone()
        outputs.chunk(2, -1)[head].copy_(
            kept.setdefault((layer, head), given[0]).chunk(2, -1)[head]
        )
        return outputs

    with ExitStack() as hooks:
        for layer, head in heads:
            hook = functools.partial(swap, layer, head)
            hooks.enter_context(projection(model, family, layer).register_forward_pre_hook(hook))
        score_of(model, bad)
        return score_of(model, good)


@pytest.mark.parametrize("family", ["gpt2", "bert", "qwen3.5"])
def test_patching_agrees_with_separate_hooks(language_model, family):
    folder, model, tokenizer = language_model(family)
    kept = [("so it is here, gulls", "so we is here, gulls"), ("a b in it", "it b on it")]
    kept += [("so it is here, gulls", "so it is here. gulls")]
    left_out = [("it is here", "it is not here"), ("we saw it", "we saw a"), ("a b", "a b")]
    pairs = [left_out[0], *kept, *left_out[1:]]
    result = ad.ablate(pairs, model=folder, heads="0-1,2-0", mode="patch", controls=1)
    assert result.left_out == {"unequal_length": 1, "nothing_follows": 2} and result.pairs == 3
    table, expected = result.table(), []
    for pair in kept:
        good, bad = (inputs_of(tokenizer, text) for text in pair)
        after = 1 + max(n for n in range(len(good)) if good[n][2] != bad[n][2])
        good, bad = good[after:], bad[after:]
        sets = [[], [(0, 1), (2, 0)], [(0, 0), (2, 1)]]
        patched = [patched_score(model, family, heads, good, bad) for heads in sets]
        expected.append(np.array(patched) - score_of(model, bad))
    columns = ["whole_margin", "ablated_margin", "margin 0-0 2-1"]
    assert list(zip(table.good, table.bad, strict=True)) == kept
    assert table[columns].to_numpy() == pytest.approx(np.array(expected), abs=2e-3)
    whole, patched, _ = np.mean(expected, axis=0)
    assert result.change.lost == (
        pytest.approx(1 - patched / whole, rel=0.01) if whole > 0 else None
    )


def test_patching_from_disk_gives_the_same(language_model, monkeypatch):
    monkeypatch.setattr("spacy_attn_deps.models.rows._BATCH_PIECES", 8)
    folder, sets = language_model("llama")[0], [[(2, 1)], [(1, 0)]]
    pairs = [("so it is here", "so we is here"), ("a b in it", "it b on it")]
    streamed = replaced(folder, sets, "patch", pairs, max_memory="30kB")
    assert streamed == pytest.approx(replaced(folder, sets, "patch", pairs), abs=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_masked_model_does_not_see_the_rest_of_a_word(language_model, family):
    folder, model, tokenizer = language_model(family)
    pairs = [("Gulls don't fly, 東京 (qz).", "Gulls doesn't flies.")]
    ours, original = (
        ad.ablate(pairs, model=folder, heads="0-0", controls=0, **masking)
        for masking in ({}, {"masking": "original"})
    )
    for result, whole_words in [(ours, True), (original, False)]:
        expected = plain_scores(model, tokenizer, pairs, whole_words=whole_words)
        found = result.table()[["whole_good", "whole_bad"]].to_numpy()
        assert found == pytest.approx(expected, abs=2e-3)
    assert abs(ours.whole.margin - original.whole.margin) > 0.01
    assert ours.manifest["scoring"] == "pseudo-log-likelihood, within_word_l2r"
    assert original.manifest["scoring"] == "pseudo-log-likelihood"
