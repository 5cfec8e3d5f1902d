"""Where a head is changed, and what a causal model reads before a sentence."""

import functools

import numpy as np
import pytest
import torch

import spacy_attn_deps as ad
from spacy_attn_deps.causal.differences import differing_pieces, word_follows

from .test_interventions import inputs_of, projection, saved_model, score_of

# Each has the places, among a sentence's own pieces, in which the good and the bad one differ.
PAIRS = {
    ("so it is in it", "so it are in it"): ({2}, {2}),
    ("so it is in it", "so we is on it"): ({1, 3}, {1, 3}),
    ("so it is in it", "so it is not in it"): ({3}, {3}),
}


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    return functools.cache(lambda family: saved_model(tmp_path_factory.mktemp("lm"), family))


def score_with_head_zeroed_at(model, family, inputs, differing):
    total = 0
    for one in inputs:
        positions = [inputs[n][1] for n in differing if inputs[n][0] == one[0]]

        def zero(_, given, positions=positions):
            outputs = given[0].clone()
            outputs[:, positions, 12:] = 0
            return outputs

        with projection(model, family, 1).register_forward_pre_hook(zero):
            total += score_of(model, [one])
    return total


@pytest.mark.parametrize("family", ["gpt2", "bert"])
@pytest.mark.parametrize("memory", [None, "30kB"])
def test_at_the_difference_a_head_changes_only_where_the_word_is_predicted(
    language_model, family, memory
):
    folder, model, tokenizer = language_model(family)
    options = {"model": folder, "heads": "1-1", "mode": "zero", "controls": 0, "max_memory": memory}
    found, everywhere = (ad.ablate(list(PAIRS), at=at, **options) for at in ("difference", "all"))
    expected = []
    for pair, places in PAIRS.items():
        inputs = [inputs_of(tokenizer, text) for text in pair]
        shift = len(inputs[0]) - 5  # the first word may have several pieces
        expected += [
            [
                score_with_head_zeroed_at(model, family, own, [n + shift for n in at])
                for own, at in zip(inputs, places, strict=True)
            ]
        ]
    scores = found.table()[["ablated_good", "ablated_bad"]].to_numpy()
    assert scores == pytest.approx(np.array(expected), abs=2e-3)
    assert abs(found.ablated.margin - everywhere.ablated.margin) > 0.01
    assert found.manifest["settings"]["at"] == "difference"


def test_the_pieces_that_differ():
    assert differing_pieces([1, 2, 3, 9], [1, 5, 6, 7, 9]) == {1, 2}
    assert differing_pieces([1, 1], [1, 1, 1]) == set() == differing_pieces([1], [1])
    assert differing_pieces([1, 1, 1], [1, 1]) == {2}


def test_patching_does_not_go_with_the_difference():
    with pytest.raises(ad.AttnDepsError, match="--mode patch .* --at difference"):
        ad.ablate(list(PAIRS), model="missing", heads="1-1", mode="patch", at="difference")


@pytest.mark.parametrize(
    "good, bad, follows",
    [
        ("Ann hurt herself.", "Ann hurt himself.", False),
        ("He said “she does.” !", "He said “she do.” !", False),
        ("She doesn't.", "She don't.", False),
        ("他们来了。", "他们来吗。", False),
        ("他们来了。", "他个来了。", True),
        ("The dogs run.", "The dog run.", True),
    ],
)
def test_only_a_word_counts_as_following_the_difference(good, bad, follows):
    assert word_follows(good, bad) == follows


def test_a_pair_with_only_marks_after_the_difference_is_not_patched(language_model):
    pairs = [("so it is.", "so it are."), ("so it is.", "so we is.")]
    options = {"heads": "1-1", "mode": "patch", "controls": 0}
    result = ad.ablate(pairs, model=language_model("gpt2")[0], **options)
    assert (result.pairs, result.left_out["nothing_follows"]) == (1, 1)


@pytest.mark.parametrize("token, start", [("none", []), ("</s>", [2])])
@torch.no_grad()
def test_the_start_token_is_what_the_model_reads(language_model, token, start):
    folder, model, tokenizer = language_model("llama")
    pairs = [("it is in it", "it are in it"), ("it is in it", "we is in it")]
    result = ad.ablate(pairs, model=folder, heads="1-1", controls=0, start_token=token)
    rows = [[start + tokenizer(text)["input_ids"] for text in pair] for pair in pairs]
    expected = [
        [score_of(model, [(ids, at, i) for at, i in enumerate(ids[1:])]) for ids in pair]
        for pair in rows
    ]
    found = result.table()[["whole_good", "whole_bad"]].to_numpy()
    assert found == pytest.approx(np.array(expected), abs=2e-3)
    assert any("first word piece is not scored" in note for note in result.notes) == (not start)

    (read,) = ad.read_attention("a", model=folder, start_token=token, lang="en")
    model.set_attn_implementation("eager")
    weights = model(torch.tensor([start + tokenizer("a")["input_ids"]]), output_attentions=True)
    assert read.weights[2, :, 0, 0] == pytest.approx(weights.attentions[2][0, :, -1, -1], abs=1e-5)


@pytest.mark.usefixtures("no_figures")
def test_a_run_records_its_start_token_and_a_comparison_names_it(tiny):
    encoder = ad.Encoder.load(tiny("gpt2"))
    usual, same, bare = (
        ad.evaluate("sample", model=encoder, limit=5, start_token=t) for t in (None, "<s>", "none")
    )
    assert usual.metrics == same.metrics and encoder.start_token == "<s>"
    assert bare.manifest["start_token"] == "" and bare.heldout != usual.heldout
    assert bare.scores(random=True) != usual.scores(random=True)
    assert ad.compare([usual, bare]).comparisons[0].results["differing_settings"] == [
        "--start-token"
    ]
    with pytest.raises(ad.AttnDepsError, match="--start-token"):
        bare.config()


@pytest.mark.parametrize(
    "family, token, cause", [("bert", "none", "causal"), ("gpt2", "two words", "not one token")]
)
def test_a_start_token_that_cannot_be_read_is_refused(tiny, family, token, cause):
    with pytest.raises(ad.ModelError, match=cause):
        ad.evaluate("sample", model=tiny(family), start_token=token)
