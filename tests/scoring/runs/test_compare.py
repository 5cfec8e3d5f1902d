import csv
import json

import numpy as np
import pytest

from spacy_attn_deps import evaluate, load_treebank, read_run

from ...helpers import cli, python
from ...views.tabled import assert_findings_are_tabled


def comparisons(folder):
    return json.loads((folder / "comparison.json").read_text())["comparisons"]


def test_differences_are_those_of_the_runs(run_folders, tmp_path):
    cli("compare", *run_folders, run_folders[0], "--output", tmp_path)
    (other, same), (a, b) = comparisons(tmp_path), (read_run(f).metrics for f in run_folders)
    expected = b["heldout"]["mst"]["uuas"] - a["heldout"]["mst"]["uuas"]
    assert other["uuas"]["difference"] == pytest.approx(expected)
    assert other["uuas"]["ci"][0] < expected < other["uuas"]["ci"][1]
    for relation, row in other["relations"].items():
        scores = [run["heldout"]["max"][relation]["accuracy"] for run in (a, b)]
        assert [row["first"], row["score"]] == pytest.approx(scores)
        assert row["p"] <= row["p_holm"] <= 1
    assert sum(row["count"] for row in other["by_length"].values()) == a["counts"]["arcs"]
    change = np.subtract(b["paper"]["mst"]["by_head"], a["paper"]["mst"]["by_head"])
    assert other["difference_map"]["paper"] == change.tolist()
    assert other["same_head"]["uuas"][0]["first"] == other["uuas"]["first"]
    assert [(h["chosen_by"], h["outcome"]) for h in same["same_head"]["relations"]["nsubj"]] == [
        ("both", "not shown")
    ]
    for row in [same["uuas"], *same["relations"].values()]:
        assert (row["difference"], row["ci"], row["p_holm"]) == (0, [0, 0], 1)
    with (tmp_path / "tables" / "comparison-1.csv").open() as file:
        assert float(next(csv.DictReader(file))["Difference"]) == round(100 * expected, 1)
    assert_findings_are_tabled((tmp_path / "report.html").read_text())
    assert (tmp_path / "figures" / "comparison-1-heads.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.usefixtures("no_figures")
def test_another_architecture_has_no_map_and_no_model_is_loaded(tiny, run_folders, tmp_path):
    evaluate("sample", model=tiny("gpt2"), output=tmp_path / "gpt2", random=False)
    script = f"""
import sys
from spacy_attn_deps import compare
compare({[str(run_folders[0]), str(tmp_path / "gpt2")]!r}, output={str(tmp_path / "out")!r})
print("transformers" in sys.modules)
"""
    assert python("-c", script).stdout == "False\n"
    assert comparisons(tmp_path / "out")[0]["difference_map"] is None


@pytest.mark.usefixtures("no_figures")
def test_other_data_is_refused_but_can_be_reported(tiny, run_folders, tmp_path):
    evaluate(
        load_treebank("sample", limit=50), model=tiny(), output=tmp_path / "half", random=False
    )
    runs = run_folders[0], tmp_path / "half"
    assert "same data" in cli("compare", *runs, "--output", tmp_path / "out", code=1).stderr
    assert "two run" in cli("compare", runs[0], "--output", tmp_path / "out", code=1).stderr
    assert "holds a run" in cli("compare", *run_folders, "--output", runs[1], code=1).stderr
    cli("report", *runs, "--output", tmp_path / "both.html", "--export", tmp_path / "parts")
    assert "by model and treebank" in (tmp_path / "both.html").read_text()
    assert (tmp_path / "parts" / "tables" / "models-by-treebank.tex").is_file()
