import errno
import os
import shutil
import stat
import sys
from pathlib import Path

import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.output.files import OutputFile, write_file
from spacy_attn_deps.output.folders import check_folder, staged_folder
from spacy_attn_deps.output.journal import exclusive
from spacy_attn_deps.output.ledger import EXPORT, LEDGER

from ..examples import COLA
from ..helpers import SAMPLE, cli, error_of, files_of, python


def export(folder, **files):
    with staged_folder(folder, EXPORT) as staging:
        for name, text in files.items():
            (staging / f"{name}.csv").write_text(text)


def shown(folder):
    return {path.stem: path.read_text() for path in folder.glob("*.csv")}


def test_only_what_we_wrote_is_replaced_or_removed(tmp_path):
    export(tmp_path, a="old", b="old", edited="old")
    for name in ("mine", "edited"):
        (tmp_path / f"{name}.csv").write_text("mine")
    export(tmp_path, a="new")
    assert shown(tmp_path) == {"a": "new", "mine": "mine", "edited": "mine"}
    (tmp_path / "a.csv").write_text("corrected")
    before = files_of(tmp_path)
    for name, cause in [("mine", "was not written by"), ("a", "has been changed")]:
        with pytest.raises(ad.AttnDepsError, match=f"{name}.csv {cause}"):
            export(tmp_path, c="new", **{name: "new"})
    assert files_of(tmp_path) == before


def test_a_ledger_cannot_claim_files_outside_its_folder(tmp_path):
    export(tmp_path / "out", a="old")
    (tmp_path / "thesis").write_text("mine")
    (tmp_path / "out" / LEDGER).write_text(
        '{"version": 1, "files": {"../thesis": {"by": "export"}}}'
    )
    export(tmp_path / "out", b="new")
    assert (tmp_path / "thesis").exists()


@pytest.mark.parametrize("call, failing", [("fsync", 1), ("replace", 1), ("replace", 3)])
def test_a_full_disk_leaves_the_earlier_results(tmp_path, monkeypatch, call, failing):
    export(tmp_path, a="old", b="old")
    real, calls, before = getattr(os, call), iter(range(100)), files_of(tmp_path)

    def fill_up(*arguments):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(*arguments)

    monkeypatch.setattr(os, call, fill_up)
    with pytest.raises(ad.AttnDepsError, match="No space left.*unchanged"):
        export(tmp_path, a="new", b="new", c="new")
    assert files_of(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")
def test_modes_and_links_are_kept(tmp_path):
    export(tmp_path, a="old")
    (tmp_path / "a.csv").chmod(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "a.csv")
    export(tmp_path, a="new")
    write_file(tmp_path / "link", "newer")
    assert stat.S_IMODE((tmp_path / "a.csv").stat().st_mode) == 0o600
    assert shown(tmp_path) == {"a": "newer"}


def test_it_works_without_hard_links_or_is_mount(tmp_path, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.EPERM, "Not on this system")

    monkeypatch.setattr(os, "link", unsupported)
    monkeypatch.delattr(Path, "is_mount")
    for text in ("old", "new"):
        export(tmp_path, a=text)
    assert shown(tmp_path) == {"a": "new"}


def test_an_impossible_output_is_refused_early(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file" / "b", tmp_path / ("x" * 300)):
        with pytest.raises(ad.AttnDepsError):
            OutputFile(path).check()
    with pytest.raises(ad.AttnDepsError, match="Give a folder"):
        check_folder(tmp_path / "file", EXPORT)


@pytest.mark.parametrize(
    "command",
    [
        "parse gold.conllu --model model -o ./run/../gold.conllu",
        "parse gold.conllu --model model -o link.conllu",
        "parse . --model model -o gold.conllu",
        "parse gold.conllu --model model -o model/config.json",
        "parse gold.conllu --pipeline parser -o parser/meta.json",
        "visualize --file gold.conllu --model model -o gold.conllu",
        "fit gold.conllu --model model -o new --weights gold.conllu",
        "fit gold.conllu --model model --start parser -o parser",
        "fit gold.conllu --model parser/attn_parser/transformer -o parser",
        "finetune task.tsv --dev task.tsv --model model -o model",
        "report run -o run/metrics.json",
        "evaluate run/predictions.conllu --model model --drafts accept -o run",
        "heads --treebank gold.conllu --model model -o gold.conllu",
    ],
)
def test_an_output_never_destroys_an_input(
    tiny, run_folders, fitted, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    for source, name in [(tiny(), "model"), (run_folders[0], "run"), (fitted, "parser")]:
        shutil.copytree(source, name)
    os.link(shutil.copy(SAMPLE, "gold.conllu"), "link.conllu")
    Path("task.tsv").write_text(COLA)
    before = files_of(tmp_path)
    assert "which is an input" in error_of(*command.split())
    assert files_of(tmp_path) == before


def test_the_users_files_in_an_output_folder(tiny, trees, short_training, run_folders, tmp_path):
    (tmp_path / "vocab").mkdir()
    (tmp_path / "vocab" / "words.txt").write_text("mine")
    for _ in range(2):
        cli("fit", trees, "--model", tiny(), "-o", tmp_path)
    assert (tmp_path / "vocab" / "words.txt").read_text() == "mine"
    assert "also a part" in error_of(
        "fit", trees, "-o", tmp_path, "--weights", tmp_path / "meta.json"
    )
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "summary.csv").write_text("mine")
    error = error_of("report", run_folders[0], "-o", tmp_path / "r.html", "--export", tmp_path)
    assert "summary.csv was not written" in error and not (tmp_path / "r.html").exists()


def test_a_clash_is_refused_before_the_model_loads(trees, tmp_path):
    (tmp_path / "config.cfg").write_text("mine")
    assert "config.cfg was not written" in error_of(
        "fit", trees, "--model", "./none", "-o", tmp_path
    )


def test_a_second_sweep_into_one_folder_is_refused(tiny, tmp_path):
    with exclusive(tmp_path / ".sweeping"):
        error = error_of("sweep", "--model", tiny(), "--treebank", "sample", "-o", tmp_path)
    assert "Another command is writing" in error


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_standard_output(unbuffered):
    script = """
import functools, os, sys, spacy_attn_deps as ad
ad.parse = functools.wraps(ad.parse)(lambda *arguments, write, **options: write("1 a\\n"))
import spacy_attn_deps.cli as cli
os.dup2(os.open("/dev/full", os.O_WRONLY), 1)
sys.argv[1:] = ["parse", "sample"]
cli.main()
"""
    result = python("-c", script, code=1, env={**os.environ, "PYTHONUNBUFFERED": unbuffered})
    assert result.stderr.count("\n") == 1 and "No space left" in result.stderr
