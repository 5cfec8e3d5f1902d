"""The probe finds a tree that is planted in hidden states, and never learns what it scores."""

import copy
import json
from dataclasses import replace

import accelerate
import numpy as np
import pytest
import torch
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.core import probe
from spacy_attn_deps.core.decoding import WordAttention
from spacy_attn_deps.core.pooling import Units
from spacy_attn_deps.progress import SILENT
from spacy_attn_deps.scoring.accuracy.metrics import score_probe
from spacy_attn_deps.scoring.accuracy.probes import SpooledStates, hold_out_probe

from ...helpers import cli, error_of
from ...views.browsing import NARROW, WIDE, saved, scrolls_sideways, text_of
from ...views.tabled import assert_findings_are_tabled, findings_of
from ..made_runs import part

WIDTH = 64


def planted_states(sentences, scale=1.0):
    """Three layers of noise. In layer 1, each arc also has a dimension of its own."""
    kept, generator = SpooledStates(sentences, 3), np.random.default_rng(0)

    def read(sentence):
        states = generator.normal(0, 1, (len(sentence), 3, WIDTH)).astype(np.float32)
        states[:, 1, :48] = 0
        dimensions = generator.permutation(48)
        for word in range(len(sentence)):
            above = word
            while sentence.governors[above] >= 0:
                states[word, 1, dimensions[above]], above = 1, sentence.governors[above]
        units, hidden = Units.led_by(np.ones(len(sentence), bool)), states.reshape(len(states), -1)
        return {"mean": WordAttention(units, None, None, scale * hidden)}

    list(kept.keep(enumerate(map(read, sentences))))
    return kept


def test_distances_follow_the_tree_and_are_unknown_across_a_gap():
    distances = probe.tree_distances(np.array([1, -1, 3, 1, -2, 4]))
    assert distances[0].tolist() == [0, 1, 3, 2, 0, 0] and distances[5].tolist() == [
        0,
        0,
        0,
        0,
        1,
        0,
    ]


def test_the_gradient_is_that_of_the_mean_absolute_error():
    generator = np.random.default_rng(0)
    states, maps = generator.normal(size=(5, 4)), generator.normal(size=(4, 1, 3))
    distances = probe.tree_distances(np.array([1, -1, 3, 1, -2]))
    weights = torch.tensor(maps[:, 0], requires_grad=True)
    points = torch.tensor(states) @ weights
    errors = ((points[:, None] - points).square().sum(-1) - torch.tensor(distances)).abs()
    errors[torch.tensor(distances > 0)].mean().backward()
    found = probe._gradient(maps, [probe.ProbeExample(states, distances)], np.ones((1, 1), bool))
    assert 4 * found[:, 0] == pytest.approx(weights.grad.numpy(), abs=1e-4)


@pytest.mark.parametrize("scale", [1.0, 1e6], ids=["usual", "beyond half precision"])
def test_the_planted_layer_is_chosen_and_its_trees_are_found(sample, scale):
    held = hold_out_probe(planted_states(sample.sentences, scale), None, 0, SILENT)
    scores = score_probe(sample.gold, held)
    assert scores.folds == [1] * 5 and scores.uuas == scores.by_layer[1] > 0.9
    assert max(scores.by_layer[::2]) < 0.25
    assert 0.7 * len(sample.sentences) < scores.learned_from < 0.8 * len(sample.sentences)


def test_a_folds_own_gold_changes_neither_its_trees_nor_its_layer(sample):
    kept, sentences = planted_states(sample.sentences[:40]), list(sample.sentences[:40])
    spoiled = SpooledStates(sentences, 3)
    for index in range(2, 40, 5):
        sentences[index] = replace(sentences[index], governors=np.arange(len(sentences[index])) - 1)
    states = (np.hstack([kept.read(layer, i).states for layer in range(3)]) for i in range(40))
    stream = ({"mean": WordAttention(kept.units(i), None, None, s)} for i, s in enumerate(states))
    again = list(enumerate(stream))
    list(spoiled.keep(again))
    list((clean := SpooledStates(sample.sentences[:40], 3)).keep(again))
    before, after = (hold_out_probe(states, None, 0, SILENT) for states in (clean, spoiled))
    in_fold = part(sample, "first", slice(40)).gold.sentence % 5 == 2
    assert np.array_equal(before.trees[in_fold], after.trees[in_fold])
    assert before.layers[2] == after.layers[2]
    assert not np.array_equal(before.trees[~in_fold], after.trees[~in_fold])


def test_a_copy_of_a_scored_sentence_is_not_learned(sample):
    copies = [sample.sentences[0]] * 10
    assert hold_out_probe(planted_states(copies), None, 0, SILENT).learned == 0


@pytest.mark.parametrize("family", ["bert", "gpt2", "lfm2", "t5"])
def test_hidden_states_are_the_mean_of_each_words_pieces(tiny, family):
    (found,) = ad.read_attention("Walruses sang", model=tiny(family), hidden=True, lang="en")
    encoded = hf.AutoTokenizer.from_pretrained(tiny(family))("Walruses sang")
    start, model = [0] * found.causal, hf.AutoModel.from_pretrained(tiny(family))
    model = model.encoder if family == "t5" else model
    with torch.no_grad():
        output = model(torch.tensor([start + encoded["input_ids"]]), output_hidden_states=True)
    states, words = (
        torch.cat(output.hidden_states),
        np.array([None] * len(start) + encoded.word_ids()),
    )
    expected = torch.stack([states[:, words == word].mean(1) for word in (0, 1)], 1)
    assert found.hidden.shape == (4, 2, 24) and (words == 0).sum() > 1
    assert found.hidden == pytest.approx(expected.numpy(), abs=1e-4)
    assert next(ad.read_attention("a", model=tiny(family), lang="en")).hidden is None


def test_live_offloaded_and_streamed_models_give_the_same_probe(tiny, tmp_path):
    live = hf.AutoModel.from_pretrained(tiny("llama"))
    ways = [{"model": m} for m in (live, accelerate.disk_offload(copy.deepcopy(live), tmp_path))]
    ways += [{"model": tiny("llama"), "max_memory": "30kB"}]
    first, *others = (
        ad.evaluate("sample", limit=12, probe=True, random=False, **way).heldout.probe
        for way in ways
    )
    for found in others:
        assert found.by_layer == pytest.approx(first.by_layer, abs=0.02)


def test_what_cannot_be_probed_is_refused_by_name(tiny, tmp_path, monkeypatch):
    command = ["evaluate", "sample", "--probe", "-o", tmp_path / "run", "--model"]
    assert "--leftward" in error_of(*command, tiny(), "--leftward")
    assert "one hidden state of one width" in error_of(*command, tiny("gemma3n"))
    full = type("Usage", (), {"free": 1000})
    monkeypatch.setattr("spacy_attn_deps.core.spool.shutil.disk_usage", lambda folder: full)
    assert "hidden states for --probe need" in error_of(*command, tiny(), "--no-random")


@pytest.fixture(scope="module")
def probed(tiny, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("probed")
    scored, dev = part(sample, "scored", slice(20)), part(sample, "dev", slice(20, 50))
    runs = [
        ad.evaluate(scored, dev=dev, model=tiny("bert", seed), probe=True, ensemble=2)
        for seed in (0, 1)
    ]
    runs[0].save(folder / "run")
    return folder, runs


def test_a_run_keeps_its_probe_and_that_of_its_random_weights(probed):
    folder, (run, _) = probed
    stored = json.loads((folder / "run" / "metrics.json").read_text())
    found, again = stored["heldout"]["probe"], ad.read_run(folder / "run")
    assert found["learned_from"] == 27 and found["uuas"] == found["by_layer"][found["layer"]]
    assert found["uuas_ci"][0] < found["uuas"] < found["uuas_ci"][1] and found["uuas_no_punct"]
    assert stored["baselines"]["random"]["heldout"]["probe"]["by_layer"] != found["by_layer"]
    words = again.table("words", head="probe")
    assert words.found.mean() == pytest.approx(found["uuas"]) and words.correct.isna().all()


@pytest.mark.parametrize("width", [WIDE, NARROW])
def test_the_report_answers_with_the_probe_and_draws_all_readings_together(visit, probed, width):
    page = visit(probed[0] / "run" / "report.html", width=width)
    first, second, *_ = findings_of(page.content())
    assert "hidden states" in first and "learned from 27 sentences" in second
    assert_findings_are_tabled(page.content())
    legend = text_of(saved(page, "#figure-4-uuas-by-layer [data-save]"))
    assert [legend.count(name) for name in ("best head", "probe", "ensemble")] == [2, 2, 2]
    assert "chain" in legend and not scrolls_sideways(page)


@pytest.mark.usefixtures("no_figures")
def test_compare_sweep_and_trace_carry_the_probe(probed, tiny, tmp_path):
    first, second = probed[1]
    row = ad.compare([first, second]).comparisons[0].results["probe"]
    assert (row["first"], row["score"]) == (first.heldout.probe.uuas, second.heldout.probe.uuas)

    alone = ad.evaluate("sample", model=tiny(), limit=12, probe=True, random=False).heldout.probe
    options = ["--limit", 12, "--probe", "-o"]
    sweep = ["sweep", "--treebank", "sample", "--model", tiny(), "--shard-size", 5, "--no-random"]
    assert ", probe" in cli(*sweep, *options, tmp_path / "sweep").stdout
    (cell,) = json.loads((tmp_path / "sweep" / "sweep.json").read_text())["cells"]
    assert cell["probe_uuas"] == alone.uuas

    (tmp_path / "steps").mkdir()
    for seed in (0, 1):
        (tmp_path / "steps" / f"checkpoint-{seed}").symlink_to(tiny("bert", seed))
    trace = ["trace", "sample", "--checkpoints", tmp_path / "steps", *options, tmp_path / "trace"]
    assert "A probe's UUAS goes from" in cli(*trace).stdout
    points = json.loads((tmp_path / "trace" / "trace.json").read_text())["points"]
    assert points[0]["probe"] == {"accuracy": alone.uuas, "ci": alone.uuas_ci, "layer": alone.layer}
