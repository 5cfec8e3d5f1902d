import errno
import json
import re
import shutil
import zipfile

import numpy as np
import pytest

from spacy_attn_deps import DataError, evaluate, read_run, score_matrices

from ..corpus.test_conllu import RICH, WITHOUT_GRAPH
from ..helpers import SAMPLE, cli, conllu, udeval, udvalidate


def test_the_run_directory(run_folders, sample):
    metrics = json.loads((run_folders[0] / "metrics.json").read_text())
    assert metrics["schema"] == 2
    assert metrics["counts"] == {"sentences": 100, "words": 1510, "arcs": 1410}
    assert metrics["manifest"]["data_hash"] == sample.digest
    assert set(metrics["baselines"]["random"]) == {"paper", "heldout"}
    assert metrics["baselines"]["random"]["paper"] != metrics["paper"]
    heldout = metrics["heldout"]["mst"]
    assert heldout["uuas_ci"][0] < heldout["uuas"] < heldout["uuas_ci"][1]
    assert max(metrics["paper"]["mst"]["by_layer"]) == metrics["paper"]["mst"]["uuas"]


def test_predictions_score_as_reported(run_folders):
    for folder in run_folders:
        uas = read_run(folder).metrics["heldout"]["mst"]["uas"]
        assert udeval(SAMPLE, folder / "predictions.conllu")[0] == pytest.approx(uas)
        assert udvalidate(folder / "predictions.conllu", level=1)


def test_predictions_carry_the_input_through(tiny, tmp_path):
    (tmp_path / "in.conllu").write_text(RICH * 2)
    evaluate(tmp_path / "in.conllu", model=tiny(), output=tmp_path / "out", random=False)

    def unpredicted(text):
        return [row[:6] + row[8:] for row in (line.split("\t") for line in text.split("\n"))]

    written = (tmp_path / "out" / "predictions.conllu").read_text()
    unmarked, marks = re.subn(r"# draft = \w{8}-\w{8}\n", "", written)
    assert marks == 2 and unpredicted(unmarked) == unpredicted(WITHOUT_GRAPH * 2)


def test_unannotated_and_skipped_sentences_are_reported(tiny, tmp_path):
    trees = ["a/2/det dog/0/root", "a/_/_ cat/_/_", "a/2/x b/1/x", "the/2/det cow/_/_"]
    (tmp_path / "in.conllu").write_text(conllu(*trees))
    options = ["--model", tiny(), "--no-random", "--skip-invalid", "--output", tmp_path / "out"]
    output = cli("evaluate", tmp_path / "in.conllu", *options).output
    metrics = read_run(tmp_path / "out").metrics
    assert metrics["counts"] == {"sentences": 3, "words": 6, "arcs": 2}
    assert metrics["unscored"]["unannotated_words"] == 3
    assert "in.conllu:7" in metrics["unscored"]["skipped_sentences"][0]
    assert "not scored: 3" in output and "in.conllu:7" in output


def test_an_unannotated_word_is_in_no_denominator(tmp_path):
    (tmp_path / "in.conllu").write_text(conllu("a/2/det dog/4/nsubj now/_/_ ran/0/root") * 5)
    chain = [np.eye(4, k=1)] * 5
    trees = score_matrices(tmp_path / "in.conllu", chain).heldout.mst
    assert (trees.uuas, trees.uas) == (1 / 2, 2 / 3)


def test_bad_data_is_refused_before_the_model_loads(tmp_path):
    (tmp_path / "in.conllu").write_text(conllu("a/2/x b/1/x"))
    options = ["--model", tmp_path, "--output", tmp_path / "out"]
    for data in ([tmp_path / "in.conllu"], ["sample", "--dev", tmp_path / "in.conllu"]):
        error = cli("evaluate", *data, *options, code=1).stderr
        assert "in.conllu:1: the heads form a cycle" in error


def test_a_failed_run_leaves_the_earlier_one(tiny, run_folders, tmp_path, monkeypatch):
    folder = shutil.copytree(run_folders[0], tmp_path / "run")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}

    def fill_up(contents):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("spacy_attn_deps.scoring.report.page.render_page", fill_up)
    options = ["--model", tiny(), "--limit", 5, "--output", folder]
    assert "No space left" in cli("evaluate", "sample", *options, code=1).stderr
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_damaged_and_newer_runs_are_refused(run_folders, tmp_path):
    folder = shutil.copytree(run_folders[0], tmp_path / "run")
    assert all(name.endswith(".npy") for name in zipfile.ZipFile(folder / "arrays.npz").namelist())
    shutil.copy(run_folders[1] / "arrays.npz", folder)
    with pytest.raises(DataError, match="does not belong"):
        read_run(folder)
    (folder / "metrics.json").write_text('{"schema": 3}')
    with pytest.raises(DataError, match="Upgrade"):
        read_run(folder)
    with pytest.raises(DataError, match="not a whole run directory"):
        read_run(tmp_path)
