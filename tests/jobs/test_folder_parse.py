"""`parse` into a folder: a file for each input, resuming, bad files and workers."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from distributed import LocalCluster

import spacy_attn_deps as ad
from spacy_attn_deps.output.journal import exclusive
from spacy_attn_deps.pipeline import corpus_parser

from ..helpers import SAMPLE, cli, conllu, error_of, files_of, own_pipeline, rows_of, texts_of

NAMES = ["a", "b", "sub/a"]
SENTENCES = texts_of(SAMPLE.read_text())


@pytest.fixture(scope="module")
def nlp(tiny):
    """Each file of five sentences takes it three batches."""
    nlp = own_pipeline(tiny())
    nlp.batch_size = nlp.config["nlp"]["batch_size"] = 2
    return nlp


@pytest.fixture(autouse=True)
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts/sub").mkdir(parents=True)
    for number, name in enumerate(NAMES):
        Path(f"texts/{name}.txt").write_text("\n".join(SENTENCES[5 * number : 5 * number + 5]))


def run(nlp, output="out", **options):
    """The files that it parsed."""
    told = []
    assert ad.parse("texts", pipeline=nlp, output=output, log=told.append, **options) == ""
    return [
        Path(line.partition(":")[0]).relative_to("texts").as_posix()
        for line in told
        if ": done" in line
    ]


def test_each_file_is_a_document_with_the_trees_that_it_gets_alone(nlp):
    assert run(nlp) == [f"{name}.txt" for name in NAMES]
    outputs = [Path(f"out/{name}.conllu").read_text() for name in NAMES]
    for name, output in zip(NAMES, outputs, strict=True):
        assert output.startswith(f"# newdoc id = {name}.txt\n")
        assert rows_of(output) == rows_of(ad.parse(f"texts/{name}.txt", pipeline=nlp))
    assert ad.parse("texts", pipeline=nlp) == "".join(outputs)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_job_that_is_killed_at_any_step_resumes_to_the_same_files(nlp, monkeypatch):
    run(nlp, "unbroken")
    expected, parsed, left = files_of("unbroken"), [], []
    real_replace, real_predictions = os.replace, corpus_parser.predictions
    monkeypatch.setattr(
        corpus_parser,
        "predictions",
        lambda *given, **options: parsed.append(1) or real_predictions(*given, **options),
    )
    # A file takes four moves, for its three parts and itself. The record takes the last.
    for step in (2, 4, 5, 7, 12, 13):
        if not (child := os.fork()):
            moves = iter(range(1, step))
            os.replace = lambda *paths, moves=moves: (
                real_replace(*paths) if next(moves, 0) else os.kill(os.getpid(), signal.SIGKILL)
            )
            try:
                run(nlp)
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        visible = {n: data for n, data in files_of("out").items() if n.endswith(".conllu")}
        assert visible.items() <= expected.items()
        parsed.clear()
        run(nlp)
        assert files_of("out") == expected
        left.append(len(parsed))
        shutil.rmtree("out")
    assert left == [8, 6, 6, 4, 0, 0]


def test_a_rerun_redoes_what_has_changed_and_nothing_else(nlp, tiny):
    run(nlp)
    assert run(nlp) == []
    Path("texts/b.txt").write_text("A dog ran.")
    Path("out/a.conllu").unlink()
    assert run(nlp) == ["a.txt", "b.txt"]
    assert texts_of(Path("out/b.conllu").read_text()) == ["A dog ran."]
    assert len(run(nlp, lines=True)) == 3
    for other in (
        own_pipeline(tiny(), heads=["0-1"]),
        own_pipeline(tiny("bert", 1), heads=["0-1"]),
    ):
        other.batch_size = 2
        assert len(run(other, lines=True)) == 3


@pytest.mark.parametrize(
    "edit",
    [lambda text: text.replace("\tdep\t", "\tobj\t", 1), lambda text: text.partition("\n\n")[2]],
    ids=["corrected", "shortened"],
)
def test_an_edited_file_is_never_replaced(nlp, edit):
    run(nlp)
    Path("out/a.conllu").write_text(mine := edit(Path("out/a.conllu").read_text()))
    with pytest.warns(ad.AttnDepsWarning, match="a.conllu has been edited"):
        assert run(nlp) == []
    for name in NAMES:
        Path(f"texts/{name}.txt").write_text("A dog ran.")
    with pytest.raises(ad.DataError, match="(?s)1 of 3 files .*a.conllu .*--overwrite"):
        run(nlp)
    assert Path("out/a.conllu").read_text() == mine
    assert run(nlp, overwrite=True) == ["a.txt"]


def test_a_persons_file_and_an_input_are_never_replaced(nlp):
    for name in ("texts/a.conllu", "texts/gold.conllu"):
        Path(name).write_text(conllu("mine/0/root"))
    for _ in range(2):
        with pytest.raises(
            ad.DataError, match="(?s)2 of 4 files.*untouched.*gold.conllu is an input"
        ):
            run(nlp, "texts")
    found = {name: data for name, data in files_of("texts").items() if name.endswith(".conllu")}
    assert found["a.conllu"] == found["gold.conllu"] == conllu("mine/0/root").encode()
    assert sorted(found) == ["a.conllu", "b.conllu", "gold.conllu", "sub/a.conllu"]


def test_a_bad_file_is_reported_and_the_others_finish(saved_pipeline):
    Path("texts/b.txt").write_bytes(b"Fine.\nb\xe4d")
    command = ["parse", "texts", "--pipeline", saved_pipeline, "-o", "out"]
    result = cli(*command, code=1)
    assert "Error: 1 of 3 files" in result.stderr and "b.txt:2: " in result.stderr
    assert sorted(files_of("out")) == [".parsed.jsonl", "a.conllu", "sub/a.conllu"]
    assert "b.txt:2: " in error_of(*command[:-1], "all.conllu") and not Path("all.conllu").exists()
    Path("texts/b.txt").write_text("Fine.")
    assert "Already done: 2 of 3 files" in cli(*command).stderr


@pytest.mark.parametrize("name", ["gone.txt", "binary.conllu", "empty.txt"])
def test_a_file_with_nothing_to_read_stops_no_other(nlp, name):
    if name == "gone.txt":
        Path("texts", name).symlink_to("nowhere")
    else:
        Path("texts", name).write_bytes(b"\xff\xff" * (name != "empty.txt"))
    with pytest.raises(ad.DataError, match=f"(?s)1 of 4 files .*{name}"):
        run(nlp)
    assert len(list(Path("out").rglob("*.conllu"))) == 3


def test_what_cannot_work_is_refused(nlp):
    assert "a folder as --output" in error_of("parse", "texts", "--workers", 2)
    assert "Standard input" in error_of("parse", "-", "-o", "texts", stdin="A dog.")
    with pytest.raises(ad.AttnDepsError, match="Save the live one"):
        run(nlp, workers=2)
    assert not Path("out").exists()
    with exclusive(Path("out/.parsing")), pytest.raises(ad.AttnDepsError, match="Another command"):
        run(nlp)


def test_a_worker_writes_the_same_files_and_brings_its_notes(nlp, capfd):
    nlp.to_disk("pipeline")
    Path("texts/b.txt").write_text("A dog ran. " + "a " * 60 + "dog.")
    options = ["--pipeline", Path("pipeline").absolute(), "--skip-invalid", "--max-words", 50]
    Path("texts/bad.txt").write_bytes(b"b\xe4d")
    cli("parse", "texts", *options, "-o", "alone", code=1)
    addresses = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **addresses) as cluster:
        options += ["--scheduler", cluster.scheduler_address]
        told = cli("parse", "texts", *options, "-o", "out", code=1).stderr
    assert "Note: Skipped texts/b.txt:1" in told and "Failed: texts/bad.txt:1" in told
    assert "Traceback" not in capfd.readouterr().err
    assert files_of("out") == files_of("alone")
