"""A cut arc is an explicit attention mask in plain transformers, and its test keeps its level."""

import copy
import functools
import json
from contextlib import ExitStack

import accelerate
import numpy as np
import pandas as pd
import pytest
import torch

import spacy_attn_deps as ad
from spacy_attn_deps.causal.arcs.effects import ArcChanges, judge_arcs
from spacy_attn_deps.causal.arcs.page import arc_findings

from ..helpers import cli, conllu, error_of
from ..verbs.test_own_models import state_of
from ..views.browsing import NARROW, WIDE, WORD, saved, scrolls_sideways, text_of
from ..views.tabled import assert_findings_are_tabled
from . import planted
from .test_effects import MOST_ERRORS, RUNS, fewer_draws  # noqa: F401
from .test_interventions import MASKED, saved_model

# Words of several pieces, arcs to either side, and arcs between neighbours.
TREES = [
    "the/2/det gulls/6/nsubj of/5/case the/5/det bay/2/nmod sang/0/root to/8/case us/6/obl",
    "we/4/nsubj all/1/det just/4/advmod saw/0/root a/7/det big/7/amod walrus/4/obj",
]
RELATIONS = "nsubj,obj,nmod,det"


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    return functools.cache(lambda family: saved_model(tmp_path_factory.mktemp("lm"), family))


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    path = tmp_path_factory.mktemp("arcs") / "trees.conllu"
    path.write_text(conllu(*TREES))
    return path


@torch.no_grad()
def masked_score(model, tokenizer, row, hidden_word, heads=None):
    """The target's log-probability when an attention mask hides a word from where it is predicted.

    heads: (layer, head) pairs. They get their own mask as GPT-2's attention is called.
    """
    words = [word.split("/")[0] for word in TREES[row.sentence].split()]
    encoded, causal = (
        tokenizer(" ".join(words), return_offsets_mapping=True),
        not tokenizer.mask_token,
    )
    ids = [tokenizer.bos_token_id] * causal + encoded["input_ids"]
    ends = np.cumsum([len(word) + 1 for word in words])
    word_of = [0] * causal + [
        1 + ends.searchsorted(b) if b else 0 for _, b in encoded.offset_mapping
    ]
    target = [at for at, word in enumerate(word_of) if word == row.target_word]
    source = [at for at, word in enumerate(word_of) if word == hidden_word]
    predicting, lowest = [at - causal for at in target], torch.finfo(torch.float32).min
    plain = torch.full((len(ids),) * 2, lowest).triu(1) * causal
    cut = plain.clone()
    cut[np.ix_(predicting, source)] = lowest
    shown = [
        tokenizer.mask_token_id if not causal and n in target else i for n, i in enumerate(ids)
    ]

    def use_own_mask(layer, _, args, kwargs):
        masks = [cut if (layer, head) in heads else plain for head in range(2)]
        return args, kwargs | {"attention_mask": torch.stack(masks)[None]}

    with ExitStack() as hooks:
        for layer, block in enumerate(model.transformer.h if heads else ()):
            hook = functools.partial(use_own_mask, layer)
            hooks.enter_context(block.attn.register_forward_pre_hook(hook, with_kwargs=True))
        logits = model(torch.tensor([shown]), attention_mask=cut[None, None]).logits[0]
    return logits.log_softmax(-1)[predicting, [ids[at] for at in target]].sum().item()


def assert_equals_masks(table, model, tokenizer, heads=None):
    for row in table.itertuples():
        whole, cut, control = (
            masked_score(model, tokenizer, row, word, heads)
            for word in (-1, row.source_word, row.control_word)
        )
        expected = whole, cut - whole, control - whole
        assert (row.whole, row.change, row.control) == pytest.approx(expected, abs=1e-3)
    assert table.change.abs().max() > 0.01


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "llama", "neox", "mixtral"])
def test_a_cut_arc_is_an_explicit_attention_mask(language_model, trees, family):
    folder, model, tokenizer = language_model(family)
    result = ad.ablate(trees, model=folder, arcs=RELATIONS)
    assert_equals_masks(result.table(), model, tokenizer)
    # Three determiners stand beside their noun, so a causal model cannot have those cut.
    det = result.arcs["det"]
    assert (det.count, det.left_out["self_attention"]) == ((4, 0) if family in MASKED else (1, 3))
    assert det.change == pytest.approx(result.table().query("relation == 'det'").change.mean())
    assert det.outcome == "not tested" and det.p_corrected is None


def test_only_the_chosen_heads_are_cut(language_model, trees):
    folder, model, tokenizer = language_model("gpt2")
    result = ad.ablate(trees, model=folder, arcs=RELATIONS, heads="0-1,2-0")
    assert_equals_masks(result.table(), model, tokenizer, [(0, 1), (2, 0)])
    run = ad.evaluate(trees, model=folder, random=False)
    assert ad.ablate(trees, model=folder, arcs="obj", run=run).heads == [run.heldout.mst.name]


@pytest.mark.parametrize("family", ["bloom", "falcon", "albert", "lfm2", "gemma3"])
def test_other_architectures_are_cut_too(language_model, trees, family):
    folder = language_model(family)[0]
    every, some = (ad.ablate(trees, model=folder, arcs="nsubj", heads=h) for h in (None, "0-0"))
    assert list(every.table().whole) == pytest.approx(list(some.table().whole))
    assert 0 != some.arcs["nsubj"].change != every.arcs["nsubj"].change


def test_the_control_is_unrelated_and_at_the_most_similar_distance(language_model, trees):
    def controls(family):
        table = ad.ablate(trees, model=language_model(family)[0], arcs="nsubj,obj").table()
        return list(zip(table.target_form, table.source_form, table.control_form, strict=True))

    # "bay" depends on "gulls", so the next most similar distance is that of "to".
    assert controls("bert") == [
        ("gulls", "sang", "to"),
        ("we", "saw", "just"),
        ("walrus", "saw", "just"),
    ]
    # "a" and "big" depend on "walrus", and "bay" is where "sang" is predicted.
    assert controls("gpt2") == [
        ("sang", "gulls", "of"),
        ("saw", "we", "all"),
        ("walrus", "saw", "just"),
    ]


@pytest.mark.parametrize("family, target, source", [("bert", 1, 5), ("gpt2", 5, 1)])
def test_the_same_offset_is_cut_for_the_nearest_other_word(
    language_model, trees, family, target, source
):
    """The first subject is four words before its verb, as "the" is before "bay"."""
    folder, model, tokenizer = language_model(family)
    row = next(ad.ablate(trees, model=folder, arcs="nsubj").table().itertuples())
    other = row._replace(target_word=target)
    whole, cut = (masked_score(model, tokenizer, other, word) for word in (-1, source))
    assert row.same_offset == pytest.approx(cut - whole, abs=1e-3) and abs(cut - whole) > 0.01


@pytest.mark.parametrize("family", ["bert", "llama"])
def test_live_offloaded_and_streamed_models_give_the_same(
    language_model, trees, family, tmp_path, monkeypatch
):
    monkeypatch.setattr("spacy_attn_deps.models.rows._BATCH_PIECES", 30)
    folder, model, _ = language_model(family)
    offloaded, before = accelerate.disk_offload(copy.deepcopy(model), tmp_path), state_of(model)
    ways = [{"model": m} for m in (folder, model, offloaded)]
    ways += [{"model": folder, "max_memory": "30kB"}]
    first, *others = (ad.ablate(trees, arcs=RELATIONS, heads="1-*", **way).table() for way in ways)
    for table in others:
        pd.testing.assert_frame_equal(table, first, atol=1e-4)
    assert state_of(model) == before


def test_what_does_not_fit_arcs_is_refused_before_the_model_loads(trees, tmp_path):
    command = ["ablate", trees, "--model", tmp_path / "missing", "-o", tmp_path / "out", "--arcs"]
    assert "'dobj'" in error_of(*command, "dobj")
    assert "--each and --mode" in error_of(*command, "obj", "--each", "--mode", "zero")


def test_a_treebank_with_nothing_to_cut_says_why(language_model, tmp_path):
    (tmp_path / "near.conllu").write_text(conllu("so/3/mark we/3/nsubj ran/0/root"))
    with pytest.raises(ad.DataError, match="No arc can be cut.*attention to itself. That is 1 arc"):
        ad.ablate(tmp_path / "near.conllu", model=language_model("gpt2")[0], arcs="nsubj")


def simulated(seed, effect=0.0, recency=0.0):
    """Five relations, whose changes are skewed and alike within a sentence. One may be planted."""
    generator, size = np.random.default_rng(seed), 300
    sentence, relation = generator.integers(60, size=size), generator.choice(list("abcde"), size)
    scale, is_further = generator.lognormal(0, 1, 60)[sentence], generator.random(size) < 0.6
    change, control, same_offset = -scale * generator.exponential(1, (3, size))
    change += generator.normal(0, 0.5, 60)[sentence] - effect * (relation == "a")
    arcs = ArcChanges(sentence, relation, change, control + recency * is_further, same_offset)
    found = judge_arcs(arcs, {name: {} for name in "abcde"}, seed)
    return {name for name, arc in found.items() if arc.outcome == "shown"}


def rate_of_false_findings(runs=RUNS, recency=0.0):
    return np.mean([bool(simulated(seed, recency=recency)) for seed in range(runs)])


@pytest.mark.parametrize("recency", [0, 5], ids=["no effect", "near words matter more"])
def test_false_findings_are_no_more_frequent_than_the_level(recency, monkeypatch):
    monkeypatch.setattr("spacy_attn_deps.causal.arcs.effects.ratio_interval", lambda *_, seed: [])
    assert rate_of_false_findings(recency=recency) <= MOST_ERRORS
    assert sum("a" in simulated(seed, effect=5) for seed in range(20)) >= 16


@pytest.fixture(scope="module")
def planted_arcs(tiny, tmp_path_factory):
    """The planted head carries the subject to its verb."""
    folder, sentences = tmp_path_factory.mktemp("planted-arcs"), []
    for number, (good, _, _) in enumerate(planted.PAIRS):
        so, subject, a, b, verb = good.split()
        other = WORD.replace("/", "") if number % 2 else "obl"
        sentences += [f"{so}/5/{other} {subject}/5/nsubj {a}/2/dep {b}/2/dep {verb}/0/root"]
    (folder / "trees.conllu").write_text(conllu(*sentences))
    tokenizer = ad.Encoder.load(tiny("gpt2")).tokenizer
    planted.planted_model(tokenizer, strength=3).save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    command = ["ablate", folder / "trees.conllu", "--model", folder / "model", "-o", folder / "out"]
    return folder, cli(*command, "--arcs", "all").stdout


def test_a_planted_arc_is_found_in_its_head_and_not_in_another(planted_arcs):
    folder, printed = planted_arcs
    arcs = json.loads((folder / "out" / "ablation.json").read_text())["arcs"]
    planted_change, *others = sorted(arc["change"] for arc in arcs.values())
    assert arcs["nsubj"]["outcome"] == "shown" and planted_change == arcs["nsubj"]["change"]
    assert planted_change < 3 * min(others)  # the random heads use other words a little
    low, high = arcs["nsubj"]["ci"]
    assert low < arcs["nsubj"]["change"] < high < arcs["nsubj"]["control"]
    assert "uses its attention along the arcs of nsubj" in printed
    options = {"model": folder / "model", "arcs": "nsubj"}
    own, other = (ad.ablate(folder / "trees.conllu", heads=h, **options) for h in ("1-5", "1-4"))
    assert (own.arcs["nsubj"].outcome, other.arcs["nsubj"].outcome) == ("shown", "not shown")
    assert arc_findings(other)[0].startswith("There is no significant sign")


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_the_page_shows_text_as_text_and_exports_its_figure(visit, planted_arcs, width):
    out = planted_arcs[0] / "out"
    page = visit(out / "report.html", width=width)
    assert_findings_are_tabled(page.content())
    assert WORD.replace("/", "") in page.inner_text("#arcs") and not scrolls_sideways(page)
    assert "nsubj (40)" in text_of(saved(page, "#cut-arcs [data-save]"))
    assert (out / "figures/cut-arcs.pdf").is_file() and (out / "tables/each-arc.csv").is_file()
