import json
import shutil

import numpy as np
import pandas as pd
import pytest
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.causal.page import ablation_findings

from ..helpers import blank_figures, cli, error_of
from ..tiny_models import save_tiny_model
from . import planted

PAIRS = [
    ("the dog has run far", "the dog have run far", "one"),
    ("we saw it", "us saw it", "two"),
    ("it is here", "it is here now not", "three"),
    ("we saw it", "we saw it", "tie"),
]


@pytest.fixture(scope="module")
def home(tiny, tmp_path_factory):
    """A model with a planted head, a run of it, and its pairs in columns of our own."""
    folder, tokenizer = (
        tmp_path_factory.mktemp("planted"),
        hf.AutoTokenizer.from_pretrained(tiny("gpt2")),
    )
    planted.planted_model(tokenizer).save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    options = {"limit": 20, "ensemble": 2, "random": False}
    with blank_figures():
        ad.evaluate("sample", model=folder / "model", output=folder / "run", **options)
    (folder / "pairs").mkdir()
    rows = [("yes", "no", "phenomenon"), *planted.PAIRS]
    (folder / "pairs" / "ours.csv").write_text("\n".join(map(",".join, rows)))
    return folder


@pytest.fixture(scope="module")
def ablate(home):
    def run(pairs=planted.PAIRS, **options):
        return ad.ablate(pairs, model=home / "model", **options)

    return run


@pytest.fixture(scope="module")
def every_head(home, ablate):
    return ablate(each=True, heads=planted.HEAD, run=home / "run", relation="det", mode="patch")


def findings_of(result):
    return " ".join(ablation_findings(result))


@pytest.mark.parametrize("mode", ["mean", "zero", "patch"])
def test_one_planted_head_is_shown_and_its_neighbour_is_not(ablate, mode):
    found, other = (ablate(heads=head, mode=mode) for head in (planted.HEAD, "1-4"))
    assert found.change.outcome == "shown" and found.change.margin.p_corrected == 0.05
    assert other.change.outcome == "not shown" and abs(other.change.margin.difference) > 1e-3
    assert f"uses head {planted.HEAD}: " in ablation_findings(found)[0]
    assert findings_of(other).startswith("There is no significant sign")
    assert "some controls are from other layers" in found.notes[0]


@pytest.mark.parametrize(
    "pairs, options, needs",
    [
        (40, {"controls": 0}, "19 controls or more"),
        (40, {"controls": 2}, "19 controls or more"),
        (5, {}, "20 pairs or more"),
        (1, {"controls": 2, "each": True}, "20 pairs or more"),
    ],
)
def test_without_a_test_there_is_no_verdict(ablate, pairs, options, needs):
    result = ablate(planted.PAIRS[:pairs], heads=planted.HEAD, **options)
    assert (result.change.outcome, result.change.needs) == ("not tested", needs)
    assert not result.change.margin.exceeds_controls and result.change.margin.p_corrected is None
    assert {head.outcome for head in result.each} <= {"not tested"}
    text = findings_of(result)
    assert text.startswith("We cannot test") and needs in text and "1 pairs" not in text
    assert "significant" not in text


def test_each_head_has_the_effect_that_it_has_alone(ablate, every_head):
    assert [head.name for head in every_head.each] == [f"{n // 8}-{n % 8}" for n in range(24)]
    for head in every_head.each[::11]:
        alone = ablate(heads=head.name, controls=0, mode="patch").change
        assert head.margin == pytest.approx(alone.margin.difference, abs=1e-5)
        assert head.accuracy == pytest.approx(alone.accuracy.difference)
    worst = min(every_head.each, key=lambda head: head.margin)
    assert (worst.name, worst.outcome) == (planted.HEAD, "shown") and worst.lost > 0.5
    assert len(every_head.controls) == 23 and every_head.change.margin.p == 1 / 24


def test_each_head_stands_beside_its_syntactic_score(home, ablate, every_head):
    run = ad.read_run(home / "run")
    heads = run.table("heads").query("protocol == 'heldout'")
    ours = every_head.table("heads")
    assert list(ours.syntax) == list(heads.query("method == 'max' and relation == 'det'").accuracy)
    ranks = ours.assign(loss=-ours.margin).groupby("layer")[["syntax", "loss"]].rank()
    assert every_head.association.correlation == pytest.approx(ranks.corr().loss.syntax)
    trees = heads.query("method == 'mst' and relation == 'all'").groupby(["layer", "head"])
    by_uuas = ablate(PAIRS, each=True, run=run)
    assert list(by_uuas.table("heads").syntax) == pytest.approx(list(trees.accuracy.max()))
    assert by_uuas.association.outcome == "not tested"


@pytest.mark.usefixtures("no_figures")
def test_the_command_stores_each_head_and_each_pair_and_runs_again(home, tmp_path):
    pairs = shutil.copytree(home / "pairs", tmp_path / "pairs")
    command = ["ablate", pairs, "--model", home / "model", "-o", pairs / "out"]
    assert "'yes', 'no', 'phenomenon'" in error_of(*command, "--each")
    for _ in range(2):  # the second time, the folder of pairs holds a table of results too
        printed = cli(*command, "--each", "--good", "yes", "--bad", "no").stdout
    assert f"with {planted.HEAD} switched off" in printed
    record = json.loads((pairs / "out" / "ablation.json").read_text())
    table = pd.read_csv(pairs / "out" / "tables" / "pairs.csv")
    assert list(zip(table.good, table.bad, table.phenomenon, strict=True)) == planted.PAIRS
    assert list(table.whole_good - table.whole_bad) == pytest.approx(list(table.whole_margin))
    assert len(record["each"]) == 24 and record["ablated"] is None
    for head in record["each"]:
        own = table[f"margin {head['layer']}-{head['head']}"]
        assert head["margin"] == pytest.approx(np.mean(own - table.whole_margin))
        assert head["accuracy"] == pytest.approx(np.mean(own > 0) - record["whole"]["accuracy"])


def test_heads_come_from_a_run_of_the_same_model_which_is_recorded(home, ablate, run_folders):
    run = ad.read_run(home / "run")
    members = {head.name for head in run.heldout.ensemble.heads}
    assert set(ablate(PAIRS, run=run, controls=0).ablated.heads) == members
    ablate(PAIRS, run=home / "run", relation="det", controls=0, output=home / "det")
    record = json.loads((home / "det" / "ablation.json").read_text())
    settings = record["manifest"]["settings"]
    assert record["ablated"]["heads"] == [run.heldout.max["det"].name]
    assert (settings["relation"], settings["run"]["folder"]) == (["det"], "../run")
    assert settings["run"]["data_hash"] == run.manifest["data_hash"]
    with pytest.raises(ad.AttnDepsError, match="weights differ"):
        ablate(PAIRS, run=run_folders[0])


def test_a_relation_with_too_few_arcs_is_refused_before_the_model_loads(home):
    run = ad.read_run(home / "run")
    rare = min(run.heldout.max, key=lambda relation: run.heldout.max[relation].count)
    with pytest.raises(ad.AttnDepsError, match=f"1 arc of {rare}, and fewer than 20"):
        ad.ablate(PAIRS, model=home / "missing", run=run, relation=["det", rare])


def test_a_run_of_a_multimodal_model_is_of_the_same_model(tmp_path):
    model = save_tiny_model(tmp_path, "qwen3.5", auto_class=hf.AutoModelForImageTextToText)
    run = ad.evaluate("sample", model=model, limit=2, random=False)
    result = ad.ablate(PAIRS, model=model, run=run, each=True)
    assert [head.name for head in result.each] == ["0-0", "0-1", "2-0", "2-1"]


def test_what_cannot_be_ablated_is_refused(tiny, ablate, tmp_path):
    tuned = save_tiny_model(tmp_path, "gpt2", auto_class=hf.AutoModelForSequenceClassification)
    for model, cause in [
        (tiny(), "no trained"),
        (tuned, "no trained"),
        (tiny("t5"), "encoder-dec"),
    ]:
        with pytest.raises(ad.ModelError, match=cause):
            ad.ablate(PAIRS, model=model, heads="1-1")
    with pytest.raises(
        ad.DataError, match="No pair can be .*1 pair whose.*1 pair in which no word"
    ):
        ablate(PAIRS[2:], heads="1-1", mode="patch")
    with pytest.raises(ad.AttnDepsError, match="--heads or --run, or give --each"):
        ablate(PAIRS)
