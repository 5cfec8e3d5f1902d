"""A result holds all that is needed to repeat it, and nothing private."""

import inspect
import json
import shlex
import shutil
from pathlib import Path

import pytest
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.output.records import shareable
from spacy_attn_deps.verbs.flags import command_of

from ..examples import COLA, TREES
from ..helpers import REPOSITORY, cli, conllu, files_of
from ..tiny_models import save_tiny_model

RESULTS = {
    "run/metrics.json": "evaluate {0}/data --dev {0}/train.conllu --model {0}/model --no-random",
    "compare/comparison.json": "compare {0}/run {0}/run",
    "sweep/sweep.json": "sweep --model {0}/model --treebank {0}/data --no-random",
    "ablate/ablation.json": "ablate {0}/pairs.csv --model {0}/model --heads 1-1 --limit 1",
    "tuned/finetune.json": "finetune {0}/task.tsv --dev {0}/task.tsv --model {0}/model "
    "--epochs 1 --checkpoints 1",
    "trace/trace.json": "trace {0}/data --checkpoints {0}/tuned",
    "parser/fit.json": "fit {0}/train.conllu --model {0}/model",
    "score/score.json": "score {0}/data --pipeline {0}/parser",
    "curve/curve.json": "curve --treebank {0}/train.conllu --sentences 2 --seeds 1 "
    "--model {0}/model",
}


@pytest.fixture(scope="module")
def home(tmp_path_factory, short_training):
    home = tmp_path_factory.mktemp("private-name")
    save_tiny_model(home / "model", auto_class=hf.AutoModelForMaskedLM)
    (home / "data").mkdir()
    (home / "data" / "test.conllu").write_text(conllu("a/2/det cow/3/nsubj sat/0/root"))
    (home / "train.conllu").write_text(conllu(*TREES))
    (home / "task.tsv").write_text(COLA)
    (home / "pairs.csv").write_text("good,bad\nwe saw it,us saw it\nshe ran,her ran")
    for result, command in RESULTS.items():
        cli(*command.format(home).split(), "-o", home / Path(result).parent)
    cli("report", home / "run", home / "sweep", "-o", home / "r.html", "--export", home / "parts")
    for verb in ("explore", "visualize --file"):
        cli(
            *verb.split(),
            home / "data",
            "--pipeline",
            home / "parser",
            "-o",
            home / f"{verb[0]}.html",
        )
    return home


@pytest.mark.parametrize("result", RESULTS)
def test_every_result_has_a_manifest(home, result):
    manifest = json.loads((home / result).read_text())["manifest"]
    assert manifest["versions"]["spacy-attn-deps"] == ad.__version__
    assert {"torch", "transformers"} <= manifest["versions"].keys()
    assert {"data", "settings", "seed"} <= manifest.keys()


@pytest.mark.parametrize("result", RESULTS)
def test_the_manifests_command_repeats_the_result_from_its_folder(
    home, result, tmp_path, monkeypatch
):
    def figures(path):
        record = json.loads(path.read_text())
        kept = {"heldout", "comparisons", "whole", "dev", "figures", "reliance"}
        rows = [*record.get("cells", ()), *record.get("points", ()), *record.get("fits", ())]
        return [record[key] for key in sorted(kept & record.keys())] + [
            row.get("uuas", row.get("las")) for row in rows
        ]

    program, *words = shlex.split(json.loads((home / result).read_text())["manifest"]["command"])
    assert program == "attn-deps" and words[words.index("--output") + 1] == "."
    words[words.index("--output") + 1] = tmp_path / "again"
    monkeypatch.chdir((home / result).parent)
    cli(*words)
    assert figures(tmp_path / "again" / Path(result).name) == figures(home / result) != []


def test_a_python_call_records_its_command_unless_only_python_can_repeat_it(
    tiny, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny(), "my model")
    Path("float32").mkdir()
    ad.evaluate(
        "sample", model="my model", limit=2, random=False, precision="float32", progress=True
    ).save("run")
    ad.read_run("run").save("deeper/copy")
    command = json.loads(Path("deeper/copy/metrics.json").read_text())["manifest"]["command"]
    assert command.startswith("attn-deps evaluate sample --model '../../my model' --output ")
    assert command.endswith(" --limit 2 --no-random")
    live = hf.AutoModel.from_pretrained(tiny())
    assert ad.evaluate("sample", model=live, limit=2, random=False).manifest["command"] is None


def test_the_papers_command_finds_its_task_files_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.tsv").touch()
    command = command_of("paper", inspect.signature(ad.paper).bind(cola_train="train.tsv"))
    assert shareable(command, tmp_path / "out").endswith("--cola-train ../train.tsv")


def test_an_ablation_records_its_limit(home):
    assert json.loads((home / "ablate/ablation.json").read_text())["manifest"]["limit"] == 1


def test_no_file_holds_an_absolute_path(home):
    assert [name for name, data in files_of(home).items() if b"private-name" in data] == []


def test_a_run_finds_its_model_after_both_have_moved(home, tmp_path):
    for name in ("run", "model"):
        shutil.copytree(home / name, tmp_path / name)
    assert ad.read_run(tmp_path / "run").config()["model"]["name"] == str(tmp_path / "model")


def test_an_output_outside_the_home_does_not_name_it(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home))
    ad.evaluate(home / "data", model=home / "model", random=False, output=tmp_path)
    assert not any(b"private-name" in data for data in files_of(tmp_path).values())
    assert ad.read_run(tmp_path).manifest["model"] == str(home / "model")


def test_a_run_records_the_release_and_the_limit_of_its_dev_data(tiny, pud):
    dev = ad.load_treebank(pud, limit=7)
    data = ad.evaluate("sample", dev=dev, limit=3, model=tiny(), random=False).manifest["data"]
    assert (data["dev"]["ud_release"], data["dev"]["limit"]) == ("2.16", 7)
    assert (data["treebank"]["ud_release"], data["treebank"]["limit"]) == (None, 3)


def test_a_stored_run_gives_no_consent_to_its_models_code(tiny, tmp_path):
    options = {"model": tiny(), "limit": 3, "random": False, "trust_remote_code": True}
    assert ad.evaluate("sample", output=tmp_path, **options).config()["trust_remote_code"]
    assert "trust_remote_code" not in ad.read_run(tmp_path).config()


def test_the_version_is_told_everywhere():
    assert cli("--version").stdout == f"spacy-attn-deps {ad.__version__}\n"
    assert f"version: {ad.__version__}\n" in (REPOSITORY / "CITATION.cff").read_text()
