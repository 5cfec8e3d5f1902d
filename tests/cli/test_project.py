import json
import os
import shlex
import shutil
import sys

import pytest
from weasel.cli.run import project_run
from weasel.util import load_project_config, parse_config_overrides

from spacy_attn_deps import read_run

from ..examples import COLA
from ..helpers import REPOSITORY, cli, error_of, python

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Runs a command of project.yml as spaCy does, but with its script in this process."""
    shutil.copy(REPOSITORY / "project.yml", tmp_path)

    def run(command, **variables):
        outputs = []

        def run_script(arguments, capture):
            assert arguments[:3] == [sys.executable, "-m", "spacy_attn_deps"]
            outputs.append(cli(*arguments[3:]).output)

        monkeypatch.setattr("weasel.cli.run.run_command", run_script)
        overrides = [f"--vars.{name}={value}" for name, value in variables.items()]
        project_run(tmp_path, command, overrides=parse_config_overrides(overrides))
        return "".join(outputs)

    return run


def test_without_pud_the_sample_is_scored_under_its_name(tiny, tmp_path):
    shutil.copy(REPOSITORY / "project.yml", tmp_path)
    command = ["spacy", "project", "run", "evaluate", ".", f"--vars.model={tiny()}"]
    result = python("-m", *command, cwd=tmp_path)
    output = result.stdout + result.stderr
    assert "WARNING" in output and "ATTN_DEPS_DATA" in output and "Whole trees on sample" in output
    assert read_run(tmp_path / "runs" / "evaluate").manifest["treebank"] == "sample"


def test_pud_is_tried_again(project, tiny, tmp_path, pud, monkeypatch):
    project("evaluate", model=tiny())
    monkeypatch.setenv("ATTN_DEPS_DATA", str(pud.parent))
    assert "WARNING" not in project("evaluate", model=tiny())
    counts = read_run(tmp_path / "runs" / "evaluate").metrics["counts"]
    assert counts == {"sentences": 1000, "words": 21180, "arcs": 20180}


def test_a_named_treebank_and_a_wrong_checksum_never_fall_back(tmp_path):
    assert "Cannot fetch" in cli("evaluate", "en_pud", "-o", tmp_path / "out", code=1).stderr
    os.mkdir(os.environ["ATTN_DEPS_DATA"])
    (tmp_path / "no-data" / "en_pud-ud-test.conllu").write_text("other")
    assert "checksum" in cli("evaluate", "default", "-o", tmp_path / "out", code=1).stderr
    assert not (tmp_path / "out").exists()


def test_visualize(project, tiny, tmp_path):
    project("visualize", model=tiny(), text="It's my <b> dog.")
    page = (tmp_path / "runs" / "trees.html").read_text()
    assert ">dog</tspan>" in page and "<b>" not in page


def test_the_commands_work_as_windows_splits_them(tiny, tmp_path):
    values = {
        "vars.model": tiny(),
        "vars.output": str(tmp_path / "my run"),
        "vars.runs": str(tmp_path),
    }
    for command in load_project_config(REPOSITORY, overrides=values)["commands"]:
        arguments = shlex.split(command["script"][-1], posix=False)[3:]
        assert arguments[0].startswith('"')
        if command["name"] in ("evaluate", "visualize"):
            cli(*arguments)
    assert read_run(tmp_path / "my run").counts.sentences == 100
    assert ">The</tspan>" in (tmp_path / "trees.html").read_text()


@pytest.mark.usefixtures("bars")
def test_untrained_models_bear_out_only_the_papers_negative_claim_and_are_not_run_twice(
    project, tiny, tmp_path
):
    (tmp_path / "cola.tsv").write_text(COLA)
    variables = {
        "paper_models": f"{tiny('roberta')} {tiny('distilbert')}",
        "cola_base": tiny(),
        "mnli_base": tiny(),
        "mnli_model": tiny("bert", 1),
        "paper_treebank": "sample",
        "cola_train": "cola.tsv",
        "cola_dev": "cola.tsv",
    }
    assert "Fine-tuning" in project("paper", **variables)
    record = json.loads((tmp_path / "runs" / "paper" / "comparison.json").read_text())
    assert [len(record[part]) for part in ("runs", "comparisons", "verdicts")] == [5, 2, 4]
    # Untrained models bear out no claim that heads know syntax, and only the one that they do not.
    assert [(verdict["claim"], verdict["outcome"]) for verdict in record["verdicts"]] == [
        ("Trained models beat random ones on every relation", "Does not hold"),
        ("Some heads beat the distance baseline", "Not supported"),
        ("MNLI tuning helps advcl and csubj", "Not supported"),
        ("No head is far above the chain", "Holds"),
    ]
    again = project("paper", **variables)
    assert "Fine-tuning" not in again and again.count("already done") == 5


def test_one_variable_tunes_on_glues_mnli_too(project, tiny, tmp_path):
    (tmp_path / "cola.tsv").write_text(COLA)
    (tmp_path / "glue" / "MNLI").mkdir(parents=True)
    header = "index\tgenre\tsentence1_parse\tsentence1\tsentence2\tlabel1\tgold_label\n"
    for name, word in (("train.tsv", "dog"), ("dev_matched.tsv", "cat")):
        rows = (
            f'{n}\tfiction\t(S x)\t"A {word} ran.\tIt {verb}.\t{label}\t{label}\n'
            for n, (verb, label) in enumerate([("ran", "entailment"), ("sat", "contradiction")] * 2)
        )
        (tmp_path / "glue" / "MNLI" / name).write_text(header + "".join(rows))
    data = {"paper_treebank": "sample", "cola_train": "cola.tsv", "cola_dev": "cola.tsv"}
    project("paper", paper_models=tiny(), cola_base=tiny(), mnli="glue", **data)
    record = json.loads((tmp_path / "runs" / "paper" / "comparison.json").read_text())
    base = os.path.basename(tiny())
    assert [(pair["first"], pair["second"]) for pair in record["comparisons"]] == [
        (base, f"{base}-cola"),
        (base, f"{base}-mnli"),
    ]
    assert record["finetune_mnli"]["labels"] == ["contradiction", "entailment"]
    assert record["finetune_mnli"]["dev"]["examples"] == 4
    assert "dev_matched.tsv" in error_of("paper", "--treebank", "sample", "--mnli", ".", "-o", "x")


def test_heads_finds_the_best(tiny, run_folders, tmp_path):
    cli("heads", "--model", tiny(), "--treebank", "sample", "--output", tmp_path / "heads.json")
    models = json.loads((tmp_path / "heads.json").read_text())["models"]
    best = models[os.path.relpath(tiny(), tmp_path)]["mean"]["governor"]
    scores = read_run(run_folders[0]).metrics["heldout"]["mst"]["by_head"]["governor"]
    assert best["uuas"] == max(map(max, scores))
