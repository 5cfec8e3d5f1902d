import functools
import hashlib
import json
import os
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.tuning.page import trace_page
from spacy_attn_deps.tuning.roles import find_role

from ..causal.test_ablate import PAIRS
from ..examples import COLA, COLA_DEV
from ..helpers import blank_figures, cli, error_of, gold_matrices, python, serve
from ..tiny_models import save_tiny_model


@functools.cache
def uuas_of(model):
    return ad.evaluate("sample", model=model, limit=10, random=False).heldout.mst.uuas


@pytest.mark.usefixtures("no_figures")
def test_checkpoints_go_in_order_of_step_and_are_not_scored_twice(tiny, tmp_path):
    models = {1000: tiny("gpt2", 1), 200: tiny("gpt2")}
    for step, model in models.items():
        shutil.copytree(
            model, tmp_path / f"checkpoint-{step}", ignore=shutil.ignore_patterns("tokenizer*")
        )
    hf.AutoTokenizer.from_pretrained(tiny("gpt2")).save_pretrained(tmp_path)
    options, lines = (
        {"checkpoints": tmp_path, "pairs": PAIRS, "limit": 10, "output": tmp_path / "out"},
        [],
    )
    points = ad.trace("sample", **options).points
    assert [(p.step, p.uuas) for p in points] == [
        (step, uuas_of(models[step])) for step in (200, 1000)
    ]
    assert (
        points[1].pairs.accuracy == ad.ablate(PAIRS, model=models[1000], heads="0-0").whole.accuracy
    )
    assert ad.trace("sample", log=lines.append, **options).points == points
    assert len(lines) == 2 and all("already done" in line for line in lines)


@pytest.mark.usefixtures("no_figures")
def test_a_masked_models_pairs_are_scored_again_if_the_rest_of_a_word_was_in_view(tmp_path):
    model = save_tiny_model(tmp_path / "checkpoint-1", auto_class=hf.AutoModelForMaskedLM)
    options = {"checkpoints": tmp_path, "pairs": PAIRS, "limit": 2, "output": tmp_path / "out"}
    first = ad.trace("sample", **options)
    (kept,) = (tmp_path / "out").rglob(".pairs.json")
    key = json.loads(kept.read_text())["key"][:3]  # as release 0.2 wrote it
    kept.write_text(json.dumps({"key": key, "estimate": {"accuracy": 0.123, "ci": [0, 1]}}))
    assert ad.trace("sample", **options).points == first.points
    ablation = ad.ablate(PAIRS, model=model, heads="0-0", controls=0)
    assert first.points[0].pairs.accuracy == ablation.whole.accuracy
    assert first.manifest["scoring"] == ablation.manifest["scoring"]


@pytest.mark.usefixtures("no_figures")
def test_finetune_keeps_checkpoints_for_trace(tiny, tmp_path):
    for name, content in (("train", COLA), ("dev", COLA_DEV)):
        (tmp_path / name).write_text(content)
    tuning = [
        "--epochs",
        4,
        "--checkpoints",
        2,
        "--learning-rate",
        0.01,
        "--no-bfloat16",
        "-o",
        tmp_path / "tuned",
    ]
    cli("finetune", tmp_path / "train", "--dev", tmp_path / "dev", "--model", tiny(), *tuning)
    command = [
        "trace",
        "sample",
        "--limit",
        10,
        "--checkpoints",
        tmp_path / "tuned",
        "-o",
        tmp_path / "out",
    ]
    cli(*command)
    points = json.loads((tmp_path / "out" / "trace.json").read_text())["points"]
    assert [point["step"] for point in points] == [0, 2, 4]
    assert [points[0]["uuas"], points[2]["uuas"]] == [uuas_of(tiny()), uuas_of(tmp_path / "tuned")]
    (tmp_path / "pairs.csv").write_text("good,bad\na,b")
    assert "no trained language-model head" in error_of(*command, "--pairs", tmp_path / "pairs.csv")


def test_stages_come_in_order_and_their_numbers_are_not_passed_off_as_steps(tiny, tmp_path):
    models = {"stage1-step928646": tiny(), "stage2-step1000": tiny("bert", 1)}
    for name, model in models.items():
        shutil.copytree(model, tmp_path / name)
    with blank_figures():
        trace = ad.trace("sample", checkpoints=tmp_path, limit=10, output=tmp_path / "out")
    record = json.loads((tmp_path / "out" / "trace.json").read_text())
    assert [(p["step"], p["model"], p["uuas"]) for p in record["points"]] == [
        (number, f"../{name}", uuas_of(model))
        for number, (name, model) in enumerate(models.items())
    ]
    key = "0 is stage1-step928646 and 1 is stage2-step1000"
    assert record["manifest"]["numbered"] and key in record["notes"][0]
    assert key in (tmp_path / "out" / "report.html").read_text()
    figure = trace_page(trace).items[0].svg
    assert ">Checkpoint, in order<" in figure and ">Step<" not in figure


def test_a_head_has_settled_once_it_stays_near_its_last_score(sample):
    def run(own, other):
        stacks = (
            np.stack([m * (i < other), m * (i < own)]) for i, m in enumerate(gold_matrices(sample))
        )
        return ad.score_matrices(sample, stacks)

    runs = [run(100, 0), run(10, 50), run(60, 50), run(97, 50), run(100, 50)]
    role = find_role(runs, [0, 1, 2, 3, 4], None)
    assert (role.head, role.best_from, role.settled_at) == ("0-1", 2, 3)


def hub_of(revisions):
    """A model hub that has one model, with these folders as its revisions."""
    commits = {
        hashlib.sha1(name.encode()).hexdigest(): folder for name, folder in revisions.items()
    }

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = self.path.partition("?")[0].split("/")
            named = [part for part in parts if part in commits or part in revisions]
            commit = named and (
                named[0] if named[0] in commits else hashlib.sha1(named[0].encode()).hexdigest()
            )
            path, status = Path(commits[commit], parts[-1]) if commit else None, 200
            if path and parts[1] == "api":
                body = json.dumps(
                    [] if "tree" in parts else {"id": "toy/bert", "sha": commit}
                ).encode()
            elif path and path.is_file():
                body = path.read_bytes()
            else:
                status, body = 404, b""
            self.send_response(status)
            headers = {
                "X-Repo-Commit": commit,
                "ETag": hashlib.sha1(body).hexdigest(),
                "Content-Length": len(body),
            }
            for key, value in {
                **headers,
                **({"X-Error-Code": "EntryNotFound"} if status == 404 else {}),
            }.items():
                self.send_header(key, str(value))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    return Hub


def test_a_hub_models_revisions(tiny, tmp_path):
    revisions = {"step1000": tiny("bert", 1), "step64": tiny()}
    command = ["trace", "sample", "--limit", 10, "--model", "toy/bert", "--revision", *revisions]
    with serve(handler=hub_of(revisions)) as address:
        environment = {**os.environ, "HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "home")}
        python("-m", "spacy_attn_deps", *command, "-o", tmp_path / "out", env=environment)
    points = json.loads((tmp_path / "out" / "trace.json").read_text())["points"]
    assert [(p["step"], p["uuas"]) for p in points] == [
        (64, uuas_of(tiny())),
        (1000, uuas_of(tiny("bert", 1))),
    ]
    config = ad.read_run(tmp_path / "out" / points[0]["folder"]).config()
    assert (config["model"]["name"], config["revision"]) == (
        "toy/bert",
        hashlib.sha1(b"step64").hexdigest(),
    )
