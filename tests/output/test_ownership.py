"""No command destroys a person's work, and rerunning one over its own output just works."""

import itertools
import os
import shutil
import stat
import sys
from pathlib import Path

import pytest
import transformers as hf

import spacy_attn_deps as ad

from ..examples import COLA
from ..helpers import REPOSITORY, SAMPLE, cli, conllu, error_of, files_of, own_pipeline, rows_of

TEXT = "a cat sat on a mat. we saw it."


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text(TEXT)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


@pytest.mark.parametrize(
    "old, new",
    [
        ("\tcat\t", "\tdog\t"),
        ("\troot\t", "\troot:x\t"),
        ("Confidence=", "Gloss=a|Confidence="),
        ("# text", "# Ask Ana about this\n# text"),
        ("# draft = ", "# draft = checked\n# was "),
        ("\n\n", "\n\n" + conllu("mine/0/root")),
        ("\n\n", "\n\n# newpar\n"),
    ],
)
def test_a_corrected_draft_stays(fitted, old, new):
    command = ["parse", "text.txt", "--pipeline", fitted, "-o", "next.conllu"]
    cli(*command)
    cli(*command)
    draft = Path("next.conllu").read_text()
    edit("next.conllu", old, new)
    before = files_of(".")
    assert "--overwrite" in error_of(*command) and files_of(".") == before
    cli(*command, "--overwrite")
    assert Path("next.conllu").read_text() == draft


@pytest.mark.parametrize("order", [[0], [1], [1, 0]], ids=["first", "last", "reordered"])
@pytest.mark.parametrize("has_record", [True, False])
def test_deleting_or_moving_sentences_is_an_edit(fitted, order, has_record):
    blocks = ad.parse("text.txt", pipeline=fitted, output="next.conllu").split("\n\n")
    Path("next.conllu").write_text(mine := "".join(f"{blocks[number]}\n\n" for number in order))
    if not has_record:
        Path(".parsed.jsonl").unlink()
    assert "--overwrite" in error_of("parse", "text.txt", "--pipeline", fitted, "-o", "next.conllu")
    assert Path("next.conllu").read_text() == mine


def test_a_draft_without_a_record_is_replaced_only_by_the_same_trees(fitted, saved_pipeline):
    draft = ad.parse("text.txt", pipeline=fitted)
    Path("next.conllu").write_text(draft, "utf-8-sig", newline="\r\n")
    other = ["parse", "text.txt", "--pipeline", saved_pipeline, "-o", "next.conllu"]
    assert "is not what this command gives" in error_of(*other)
    ad.parse("text.txt", pipeline=fitted, output="next.conllu")
    assert Path("next.conllu").read_bytes() == draft.encode()
    Path("text.txt").write_text("a dog ran.")
    assert "dog" in ad.parse("text.txt", pipeline=fitted, output="next.conllu")


def test_kept_corrections_are_replaced_only_by_themselves(fitted):
    Path("half.conllu").write_text(conllu("a/2/det cat/_/_ sat/_/_"))
    for _ in range(2):
        ad.parse("half.conllu", pipeline=fitted, keep_annotation=True, output="filled.conllu")
    assert "--overwrite" in error_of(
        "parse", "text.txt", "--pipeline", fitted, "-o", "filled.conllu"
    )
    Path("half.conllu").write_text(conllu("we/_/_ ran/_/_"))
    with pytest.raises(ad.AttnDepsError, match="holds your annotation.*--overwrite"):
        ad.parse("half.conllu", pipeline=fitted, keep_annotation=True, output="filled.conllu")
    assert rows_of(Path("filled.conllu").read_text())[0][6:8] == ["2", "det"]


@pytest.mark.parametrize(
    "command",
    [
        "parse text.txt --model ./none -o",
        "visualize Hello --model ./none -o",
        "explore Hello --model ./none -o",
        "heads --treebank sample --model ./none -o",
        "fit sample --model ./none -o parser --weights",
    ],
)
def test_any_file_of_the_users_is_refused_before_the_model_loads(command):
    shutil.copy(SAMPLE, "gold.conllu")
    assert "--overwrite" in error_of(*command.split(), "gold.conllu")
    assert Path("gold.conllu").read_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize("name", ["trees.svg", "trees.html", "heads.json"])
def test_a_picture_or_a_record_is_replaced_until_it_is_edited(tiny, saved_pipeline, name):
    command = ["visualize", "Dogs bark.", "--pipeline", saved_pipeline, "-o", name]
    if name.endswith(".json"):
        command = ["heads", "--treebank", "sample", "--model", tiny(), "-o", name]
    cli(*command)
    cli(*command)
    edit(name, "e", "E")
    assert "--overwrite" in error_of(*command)


@pytest.mark.parametrize("name", ["config.cfg", "meta.json", "fit.json", "attn_parser/state.json"])
def test_an_edited_file_of_a_pipeline_stays(fitted, trees, name):
    shutil.copytree(fitted, "parser")
    edit(Path("parser", name), "\n", "\n\n")
    before = files_of("parser")
    assert "has been changed" in error_of("fit", trees, "--model", "./none", "-o", "parser")
    assert files_of("parser") == before


def test_an_edit_to_a_pipeline_of_release_0_2_stays(trees):
    shutil.unpack_archive(REPOSITORY / "tests/stored/v2/stored.tar.xz", ".", filter="data")
    edit("parser/meta.json", '"author":""', '"author":"us"')
    assert "has been changed" in error_of("fit", trees, "--model", "tiny-bert", "-o", "parser")


def test_a_folder_without_a_ledger_is_the_users(tiny):
    shutil.copytree(REPOSITORY / "tests/stored/v1/run", "run")
    before = files_of("run")
    assert "not written by" in error_of("evaluate", "sample", "--model", tiny(), "-o", "run")
    assert files_of("run") == before


def test_saving_over_a_pipeline_without_a_ledger_changes_no_file(tiny):
    shutil.unpack_archive(REPOSITORY / "tests/stored/v1/pipeline.zip", "old")
    before = files_of("old")
    with pytest.raises(ad.AttnDepsError, match="not written by"):
        own_pipeline(tiny()).to_disk("old")
    assert files_of("old") == before


def test_one_kind_of_result_does_not_replace_anothers_files(run_folders, fitted):
    shutil.copytree(run_folders[0], "run")
    assert "holds a run" in error_of("score", "sample", "--pipeline", fitted, "-o", "run")


def test_the_sample_never_replaces_a_real_run(tiny, trees):
    command = ["evaluate", "default", "--model", tiny(), "--no-random", "--limit", 5, "-o"]
    for _ in range(2):
        assert "On sample" in cli(*command, "first").stdout
    ad.evaluate(trees, model=tiny(), random=False, output="real")
    before = files_of("real")
    assert "stays as it is" in error_of(*command, "real") and files_of("real") == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="kills a forked child")
def test_a_killed_finetune_leaves_the_old_model_the_new_or_none(tiny):
    Path("task.tsv").write_text(COLA)
    options = {"dev": "task.tsv", "epochs": 1}
    ad.finetune("task.tsv", model=tiny(), output="old", **options)
    ad.finetune("task.tsv", model=tiny("roberta"), output="new", **options)
    wholes = [(type(hf.AutoModel.from_pretrained(f)), tokenizer_size(f)) for f in ("old", "new")]
    found = set()
    for step in itertools.count():
        shutil.copytree("old", folder := f"killed-{step}")
        if not (child := os.fork()):
            try:
                die_at_move(step)
                ad.finetune("task.tsv", model=tiny("roberta"), output=folder, **options)
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        try:
            found.add((type(hf.AutoModel.from_pretrained(folder)), tokenizer_size(folder)))
        except (OSError, ValueError):
            assert was_killed
        if not was_killed:
            break
    assert found == set(wholes)


def tokenizer_size(folder):
    return len(hf.AutoTokenizer.from_pretrained(folder))


def die_at_move(step):
    real, count = os.replace, itertools.count()

    def move(source, target):
        real(source, target)
        if next(count) == step:
            os._exit(9)

    os.replace = move


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_every_saved_file_has_the_umasks_mode(fitted, saved_pipeline):
    usual = stat.S_IMODE(Path("text.txt").stat().st_mode)
    for folder in (fitted, saved_pipeline):
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {usual}
