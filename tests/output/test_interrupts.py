"""An output is replaced, and the process is stopped at each file-system step in turn."""

import itertools
import os
import shutil
from contextlib import suppress

import pytest
import spacy

import spacy_attn_deps as ad
from spacy_attn_deps.output import ledger
from spacy_attn_deps.output.folders import check_folder, staged_folder

from ..helpers import files_of

STEPS = ("replace", "rename", "link", "unlink", "mkdir", "rmdir", "fsync", "chmod")
MINE = ("notes.txt", "vocab/mine.txt", "tables/mine.csv", "attn_parser/mine.txt")


@pytest.fixture(scope="module")
def outputs(tiny, trees, fitted, run_folders, tmp_path_factory):
    """By kind: two whole outputs that differ, and the next use of such a folder."""
    folder = tmp_path_factory.mktemp("outputs")
    ad.fit(trees, model=tiny("roberta"), lang="de", output=folder / "pipeline")
    ad.compare([*run_folders, run_folders[0]], output=folder / "three")
    ad.compare(run_folders[::-1], output=folder / "two")
    return {
        "run": (ledger.RUN, *run_folders, ad.read_run),
        "pipeline": (ledger.PIPELINE, fitted, folder / "pipeline", load_pipeline),
        "comparison": (
            ledger.COMPARISON,
            folder / "three",
            folder / "two",
            lambda path: check_folder(path, ledger.COMPARISON),
        ),
    }


def load_pipeline(folder):
    if not (folder / ".unfinished" / "journal.json").exists():
        return  # no file has moved, or all have, and loading takes a while
    nlp = spacy.load(folder)
    assert (
        nlp.meta["lang"] == nlp.lang == spacy.util.load_config(folder / "config.cfg")["nlp"]["lang"]
    )
    assert nlp("a dog ran").has_annotation("DEP")


def visible(folder):
    return {name: data for name, data in files_of(folder).items() if not name.startswith(".")}


def replace_until(step, stop, source, target, kind):
    """Whether the replacement got to its end before that step."""
    count = itertools.count()

    def stopping(real):
        def call(*arguments, **options):
            result = real(*arguments, **options)
            if next(count) == step:
                stop()
            return result

        return call

    with pytest.MonkeyPatch.context() as patch, staged_folder(target, kind) as folder:
        shutil.copytree(source, folder, dirs_exist_ok=True)
        (folder / ledger.LEDGER).unlink()
        for name in STEPS:
            patch.setattr(os, name, stopping(getattr(os, name)))
    return next(count) <= step


def interrupted(step, *arguments):
    def stop():
        raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        return replace_until(step, stop, *arguments)
    return False


def killed(step, *arguments):
    if not (child := os.fork()):
        try:
            replace_until(step, lambda: os._exit(9), *arguments)
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 0


@pytest.mark.parametrize("name", ["run", "pipeline", "comparison"])
@pytest.mark.parametrize("stopped", [interrupted, killed][: 1 + hasattr(os, "fork")])
def test_the_old_output_or_the_new_is_whole(outputs, tmp_path, name, stopped):
    kind, old, new, use = outputs[name]
    mine = dict.fromkeys(MINE, b"mine")
    wholes, found = [visible(folder) | mine for folder in (old, new)], []
    for step in itertools.count():
        target = shutil.copytree(old, tmp_path / "out")
        for file in MINE:
            (target / file).parent.mkdir(exist_ok=True)
            (target / file).write_bytes(b"mine")
        inodes = [(target / file).stat().st_ino for file in MINE]
        finished = stopped(step, new, target, kind)
        assert [(target / file).stat().st_ino for file in MINE] == inodes
        if stopped is killed:
            use(target)
        found.append(wholes.index(visible(target)))
        check_folder(target, kind)  # it can be written again
        shutil.rmtree(target)
        if finished:
            break
    assert found == sorted(found) and found[0] == 0 and found[-1] == 1 and len(found) > 20
