import copy
import json
import zipfile

import numpy as np
import pytest
import torch
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.core.heads import Grid, Head
from spacy_attn_deps.corpus.pairs import load_pairs
from spacy_attn_deps.scoring.ablation import draw_controls, measure_change

from ..helpers import cli, error_of
from ..tiny_models import save_tiny_model
from .test_own_models import state_of

PAIRS = [
    ("the dog has run far", "the dog have run far", "one"),
    ("we saw it", "us saw it", "two"),
    ("it is here", "it is here now not", "three"),
    ("we saw it", "we saw it", "tie"),
]
MASKED = {
    "bert": "encoder.layer.{}.attention.output.dense",
    "distilbert": "transformer.layer.{}.attention.out_lin",
}
MASKED["roberta"] = MASKED["bert"]
CAUSAL = {
    "gpt2": "h.{}.attn.c_proj",
    "neox": "layers.{}.attention.dense",
    "llama": "layers.{}.self_attn.o_proj",
}


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    def make(family):
        kind = hf.AutoModelForCausalLM if family in CAUSAL else hf.AutoModelForMaskedLM
        folder = save_tiny_model(tmp_path_factory.mktemp(family), family, auto_class=kind)
        return folder, kind.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)

    return make


@torch.no_grad()
def plain_score(model, tokenizer, text):
    """One sentence, and for a masked model one piece, at a time."""
    ids = tokenizer(text)["input_ids"]
    if model.can_generate():
        logits = model(torch.tensor([[tokenizer.bos_token_id, *ids]])).logits[0]
        return logits.log_softmax(-1)[range(len(ids)), ids].sum().item()
    masked = ([*ids[:i], tokenizer.mask_token_id, *ids[i + 1 :]] for i in range(len(ids)))
    scores = [
        model(torch.tensor([row])).logits[0, i].log_softmax(-1)[ids[i]]
        for i, row in enumerate(masked)
    ]
    return sum(scores[1:-1]).item()


def plain_margins(model, tokenizer):
    scores = {name: [plain_score(model, tokenizer, text) for text in pair] for *pair, name in PAIRS}
    return pytest.approx({name: good - bad for name, (good, bad) in scores.items()}, abs=2e-3)


@pytest.mark.parametrize("family", [*MASKED, *CAUSAL])
def test_zeroing_a_head_is_zeroing_its_slice_of_the_projection(language_model, family):
    folder, model, tokenizer = language_model(family)
    before = state_of(model)
    result = ad.ablate(PAIRS, model=model, heads="1-1,2-0", mode="zero", controls=1)
    assert state_of(model) == before
    assert result.whole.margin_by_phenomenon == plain_margins(model, tokenizer)
    assert result.whole.by_phenomenon["tie"] == 0 and result.controls[0].heads == ["1-0", "2-1"]
    for scores in (result.ablated, result.controls[0]):
        cut = copy.deepcopy(model)
        for layer, head in (map(int, name.split("-")) for name in scores.heads):
            weight = cut.base_model.get_submodule(
                {**MASKED, **CAUSAL}[family].format(layer)
            ).weight.data
            (weight if family == "gpt2" else weight.T)[12 * head : 12 * head + 12] = 0
        assert scores.margin_by_phenomenon == plain_margins(cut, tokenizer)
        assert abs(scores.margin - result.whole.margin) > 0.01
    assert (
        ad.ablate(PAIRS, model=folder, heads="1-1,2-0", mode="zero", controls=1).ablated
        == result.ablated
    )


def test_the_mean_is_over_every_piece_of_the_sentences(language_model):
    _, model, tokenizer = language_model("gpt2")
    result, outputs = ad.ablate(PAIRS[:3], model=model, heads=["1-0"], controls=0), []
    projection = model.transformer.h[1].attn.c_proj
    with projection.register_forward_pre_hook(lambda _, given: outputs.append(given[0][0, :, :12])):
        for text in (text for pair in PAIRS[:3] for text in pair[:2]):
            plain_score(model, tokenizer, text)
    projection.bias.data += torch.cat(outputs).mean(0) @ projection.weight.data[:12]
    projection.weight.data[:12] = 0
    assert {**result.ablated.margin_by_phenomenon, "tie": 0} == plain_margins(model, tokenizer)


def test_models_that_cannot_be_ablated_are_refused(tiny, language_model, tmp_path):
    tuned = save_tiny_model(tmp_path, "gpt2", auto_class=hf.AutoModelForSequenceClassification)
    refused = [
        (tiny(), "no trained language-model head"),
        (tuned, "no trained"),
        (tiny("t5"), "encoder-decoder"),
    ]
    for model, cause in [*refused, (language_model("albert")[0], "Cannot find where")]:
        with pytest.raises(ad.ModelError, match=cause):
            ad.ablate(PAIRS, model=model, heads="1-1")


def test_heads_come_from_a_run_of_the_same_model(tiny, run_folders, tmp_path):
    run = ad.evaluate(
        "sample", model=tiny("gpt2"), limit=20, ensemble=2, random=False, output=tmp_path / "run"
    )
    (tmp_path / "pairs.csv").write_text("good,bad,phenomenon\n" + "\n".join(map(",".join, PAIRS)))
    command = [
        "ablate",
        tmp_path / "pairs.csv",
        "--model",
        tiny("gpt2"),
        "-o",
        tmp_path / "out",
        "--run",
    ]
    for options, heads in [
        ([], run.heldout.ensemble.heads),
        (["--relation", "det"], [run.heldout.max["det"]]),
    ]:
        assert "no evidence" in cli(*command, tmp_path / "run", *options).stdout
        record = json.loads((tmp_path / "out" / "ablation.json").read_text())
        assert set(record["ablated"]["heads"]) == {head.name for head in heads}
    assert "weights differ" in error_of(*command, run_folders[0])


def test_controls_are_as_many_other_heads_of_the_same_layers():
    heads = [Head(1, 0), Head(1, 5), Head(4, 2)]
    controls = draw_controls(heads, Grid(6, 12), 19, 0)
    assert len(set(controls)) == 19 and not any(set(control) & set(heads) for control in controls)
    assert {tuple(head.layer for head in control) for control in controls} == {(1, 1, 4)}
    assert draw_controls(heads[:1], Grid(6, 1), 19, 0) == []


def test_a_loss_exceeds_the_controls_only_if_it_is_beyond_them_all():
    whole, losses = np.ones(200), np.random.default_rng(0).random((20, 200))
    for extra, exceeds in [(-0.1, False), (0.5, True)]:
        changed = whole - losses - np.eye(20)[0][:, None] * extra
        assert measure_change(whole, changed, 0).margin.exceeds_controls is exceeds
    assert not measure_change(whole, changed[:6], 0).margin.exceeds_controls


def test_blimps_layouts_and_a_spreadsheets_give_the_same_pairs(tmp_path):
    rows = [
        {
            "sentence_good": f"a, {n}",
            "sentence_bad": "b",
            "linguistics_term": "x",
            "UID": f"p{n // 3}",
        }
        for n in range(6)
    ]
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "data" / "a.jsonl", "data/a.jsonl")
    lines = [
        "My pairs;;;",
        "Good;Bad;Phenomenon;Paradigm",
        *(";".join(row.values()) for row in rows),
    ]
    (tmp_path / "a.csv").write_text("\r\n".join(lines), "utf-16")
    for name in ("data", "data/a.jsonl", "a.zip", "a.csv"):
        assert [pair.good for pair in load_pairs(tmp_path / name, limit=2).pairs] == [
            "a, 0",
            "a, 1",
            "a, 3",
            "a, 4",
        ]


@pytest.mark.parametrize(
    "content, message",
    [
        ("a,b\nc,d", "which sentence is the good one"),
        ("good,bad\na,b\nc,", ":3: the good or"),
        ('{"good": "a", "bad": "b"}\n{', ":2: the line is no JSON"),
    ],
)
def test_bad_pairs_name_their_line(tmp_path, content, message):
    (tmp_path / "pairs.txt").write_text(content)
    with pytest.raises(ad.DataError, match=message):
        load_pairs(tmp_path / "pairs.txt")
