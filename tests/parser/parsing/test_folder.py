"""`parse` into a folder: a file for each input, resuming, bad files and workers."""

import os
import re
import shutil
import signal
import unicodedata
from itertools import count
from pathlib import Path

import pytest
from distributed import LocalCluster

import spacy_attn_deps as ad
from spacy_attn_deps.corpus import lines, splitting, text
from spacy_attn_deps.output.journal import exclusive
from spacy_attn_deps.parser.parsing import documents

from ...helpers import (
    CASES,
    SAMPLE,
    cli,
    conllu,
    error_of,
    files_of,
    own_pipeline,
    python,
    rows_of,
    texts_of,
)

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
    real_replace, real_predictions = os.replace, documents.predictions
    monkeypatch.setattr(
        documents,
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


def test_a_rerun_redoes_what_has_changed_and_nothing_else(nlp):
    run(nlp)
    assert run(nlp) == []
    Path("texts/b.txt").write_text("A dog ran.")
    Path("out/a.conllu").unlink()
    assert run(nlp) == ["a.txt", "b.txt"]
    assert texts_of(Path("out/b.conllu").read_text()) == ["A dog ran."]


@pytest.mark.parametrize(
    "change, difference",
    [
        ({"lines": True}, "was parsed without --lines"),
        ({"lang": "xx"}, r"as English \(en\), and not as any language"),
        ({"precision": "bfloat16"}, "with --precision float32, not bfloat16"),
        ({"pipeline": ((), "0-1")}, "with other weights or settings"),
        ({"pipeline": (("bert", 1), "1-1")}, "was parsed by bert-seed0.*, and not by bert-seed1"),
        ({"file": "others"}, "was parsed from ../texts/a.txt, and not from ../others/a.txt"),
    ],
    ids=["option", "language", "precision", "head", "model", "source"],
)
@pytest.mark.parametrize("output", ["out", "out/a.conllu"], ids=["folder", "file"])
def test_other_work_replaces_nothing_unasked(nlp, tiny, output, change, difference):
    Path("others").mkdir()
    Path("others/a.txt").write_text("A dog ran.")
    Path("others/new.txt").write_text("It sat.")
    first, change = {"file": "texts", "pipeline": nlp, "output": output}, dict(change)
    if "pipeline" in change:
        model, head = change["pipeline"]
        change["pipeline"] = own_pipeline(tiny(*model), heads=[head])
    second = first | change
    if output != "out":
        first["file"], second["file"] = "texts/a.txt", f"{second['file']}/a.txt"
    ad.parse(**first)
    before = files_of("out")
    with pytest.raises(ad.AttnDepsError, match=f"out/a.conllu .*{difference}.*--overwrite"):
        ad.parse(**second)
    assert files_of("out") == before
    ad.parse(**second, overwrite=True)
    ad.parse(**second)
    with pytest.raises(ad.AttnDepsError, match="--overwrite"):
        ad.parse(**first)


@pytest.mark.parametrize("output", ["out", "all.conllu"])
def test_a_rerun_with_nothing_to_do_loads_no_model(saved_pipeline, output):
    shutil.copytree(saved_pipeline, "pipeline")
    expected = ad.parse("texts", pipeline="pipeline", output=output)
    command = ["parse", "texts", "--pipeline", "pipeline", "-o", output]
    told = python("-X", "importtime", "-m", "spacy_attn_deps", *command).stderr
    imported = {line.split("|")[-1].strip() for line in told.splitlines()}
    assert "Already done" in told and "typer" in imported and not {"torch", "spacy"} & imported
    assert ad.parse("texts", pipeline="pipeline", output=output) == expected


def test_inputs_and_models_may_move_but_not_change_unseen(saved_pipeline, tiny):
    shutil.copytree(saved_pipeline, "pipeline")
    run("pipeline")
    shutil.copytree("pipeline", "moved", copy_function=shutil.copyfile)
    Path("texts").rename("elsewhere")
    told = []
    ad.parse("elsewhere", pipeline="moved", output="out", log=told.append)
    assert told == ["Already done: 3 of 3 files"]
    shutil.rmtree("moved")
    own_pipeline(tiny("bert", 1)).to_disk("moved")
    with pytest.raises(ad.AttnDepsError, match="the pipeline moved with other weights"):
        ad.parse("elsewhere", pipeline="moved", output="out")


def test_overwrite_replaces_only_what_must_be_parsed_again(nlp):
    names = [f"n{number}" for number in range(12)]
    for name in names:
        Path(f"texts/{name}.txt").write_text("It sat.")
    run(nlp)
    for name in ["a", *names]:
        path = Path(f"out/{name}.conllu")
        path.write_text(path.read_text().replace("\tdep\t", "\tobj\t", 1))
    mine = Path("out/a.conllu").read_text()
    for name in names:
        Path(f"texts/{name}.txt").write_text("A dog ran.")
    with pytest.raises(ad.DataError, match="--overwrite") as caught:
        run(nlp)
    assert re.findall(r"out/(\w+).conllu", str(caught.value)) == sorted(names)
    with pytest.raises(ad.AttnDepsError, match="would lose what was typed in out/a.conllu, out/n0"):
        run(nlp, lines=True)
    assert run(nlp, overwrite=True) == [f"{name}.txt" for name in sorted(names)]
    assert Path("out/a.conllu").read_text() == mine


@pytest.mark.parametrize("changed, is_killed", [("a", False), ("b", False), ("a", True)])
def test_an_output_is_recorded_under_the_text_that_was_parsed(nlp, monkeypatch, changed, is_killed):
    monkeypatch.setattr(lines, "_START", 10)
    monkeypatch.setattr(text, "_CHUNK_BYTES", 64)
    monkeypatch.setattr(splitting, "_BLOCKS_AT_ONCE", 1)
    Path("texts/a.txt").write_text("\n\n".join([f"{'a' * 1200} dog ran."] * 12))
    run(nlp, "unbroken")
    path, real, calls = Path(f"texts/{changed}.txt"), documents.predictions, count()
    original = path.read_text()

    def predictions(*given, **options):
        if not (call := next(calls)):
            path.write_text(original.replace("dog", "cat").replace("he", "He"))
        if is_killed and call == 5:
            raise KeyboardInterrupt
        return real(*given, **options)

    with monkeypatch.context() as patch:
        patch.setattr(documents, "predictions", predictions)
        with pytest.raises(KeyboardInterrupt if is_killed else ad.DataError, match="changed|^$"):
            run(nlp)
    path.write_text(original)
    assert f"{changed}.txt" in run(nlp) and files_of("out") == files_of("unbroken")


def test_outputs_keep_their_names_and_those_without_an_input_are_listed(nlp):
    run(nlp)
    before = files_of("out")
    Path("texts/a.text").write_text("It sat.")
    Path("texts/b.txt").unlink()
    with pytest.warns(ad.AttnDepsWarning, match="have no input now, and stay: b.conllu.$"):
        assert run(nlp) == ["a.text"]
    assert set(files_of("out")) - set(before) == {"a.text.conllu"} and run(nlp) == []
    assert Path("out/a.conllu").read_bytes() == before["a.conllu"]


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
            ad.DataError, match="(?s)2 of 4 files.*gold.conllu is an input.*a.conllu is not an unt"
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


@pytest.mark.parametrize("name", ["gone.txt", "binary.conllu", "locked"])
def test_a_file_that_cannot_be_read_stops_no_other(nlp, name, monkeypatch):
    if name == "gone.txt":
        Path("texts", name).symlink_to("nowhere")
    elif name == "locked":  # permissions would not stop the superuser

        def iterdir(path, real=Path.iterdir):
            if path.name == name:
                raise PermissionError(13, "Permission denied")
            return real(path)

        Path("texts", name).mkdir()
        monkeypatch.setattr(Path, "iterdir", iterdir)
        with pytest.raises(ad.DataError, match="locked is a folder that cannot be read"):
            ad.load_treebank("texts")
    else:
        Path("texts", name).write_bytes(b"\xff\xff")
    with pytest.raises(ad.DataError, match=f"(?s)1 of 4 files .*{name}"):
        run(nlp)
    assert len(list(Path("out").rglob("*.conllu"))) == 3


@pytest.mark.parametrize("name", ["empty.txt", "empty.conllu"])
def test_an_empty_file_gives_an_empty_result(nlp, name):
    Path("texts", name).write_text("\n")
    assert name in run(nlp) and Path("out/empty.conllu").read_text() == "" and run(nlp) == []


def test_names_that_differ_only_in_case_fail_alone(nlp):
    if Path("texts/B.txt").exists():
        pytest.skip("this file system ignores case")
    Path("texts/B.txt").write_text("It sat.")
    with pytest.raises(ad.DataError, match="(?s)2 of 4 files .*B.txt and texts/b.txt .*Rename"):
        run(nlp)
    assert sorted(files_of("out")) == [".parsed.jsonl", "a.conllu", "sub/a.conllu"]
    Path("texts/B.txt").rename("texts/c.txt")
    assert run(nlp) == ["b.txt", "c.txt"]


def test_a_decomposed_file_name_is_written_composed(nlp):
    Path("texts", unicodedata.normalize("NFD", "café.txt")).write_text("It sat.")
    run(nlp)
    assert Path("out/café.conllu").read_text().startswith("# newdoc id = café.txt\n")
    assert unicodedata.is_normalized("NFC", ad.parse("texts", pipeline=nlp))


def test_the_advice_on_an_encoding_leaves_good_files_right(saved_pipeline):
    command = ["parse", CASES / "mixed-encodings", "--pipeline", saved_pipeline, "-o", "out"]
    assert re.search("old.txt:1: .*--encoding cp1252", cli(*command, code=1).stderr)
    assert "Already done: 2 of 3" in cli(*command, "--encoding", "cp1252").stderr
    outputs = [Path(f"out/{name}.conllu").read_text() for name in ("bom", "new", "old")]
    assert [texts_of(output) for output in outputs] == [["The café isn’t open."]] * 3


def test_the_advice_on_drafts_is_one_that_parse_can_follow(nlp):
    ad.parse("texts/b.txt", pipeline=nlp, output="texts/draft.conllu")
    with pytest.warns(ad.AttnDepsWarning, match=r"\(name it to have it read\): draft.conllu"):
        run(nlp)
    assert texts_of(ad.parse("texts/draft.conllu", pipeline=nlp)) == SENTENCES[5:10]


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
