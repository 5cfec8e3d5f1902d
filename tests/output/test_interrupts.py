"""An output is replaced, and the process is stopped at each file-system step in turn."""

import itertools
import os
import re
import shutil
from contextlib import suppress
from unittest import mock

import pytest
import spacy

import spacy_attn_deps as ad
from spacy_attn_deps.output import ledger
from spacy_attn_deps.output.folders import check_folder, staged_folder, write_folder
from spacy_attn_deps.scoring.significance import comparison as significance

from ..helpers import blank_figures, files_of

STEPS = ("replace", "rename", "link", "unlink", "mkdir", "rmdir", "fsync", "chmod")
MINE = ("notes.txt", "vocab/mine.txt", "tables/mine.csv", "attn_parser/mine.txt")


@pytest.fixture(scope="module")
def run(run_folders):
    """A kind, two whole outputs that differ, and the next use of one. So too for the others."""
    return ledger.RUN, *run_folders, ad.read_run


@pytest.fixture(scope="module")
def pipeline(tiny, trees, fitted, tmp_path_factory):
    other = tmp_path_factory.mktemp("pipeline")
    ad.fit(
        trees,
        model=tiny("roberta"),
        lang="de",
        language_check=False,
        output=other,
    )
    return ledger.PIPELINE, fitted, other, load_pipeline


@pytest.fixture(scope="module")
def comparison(run_folders, tmp_path_factory):
    """Each keeps one table and one figure for each pair, since every file adds several steps."""
    three, two, whole = (tmp_path_factory.mktemp("comparison") for _ in range(3))
    kept = re.compile(r"comparison\.json|report\.html|\w+/comparison-\d(-heads)?\.\w+")
    for folder, runs in ((three, [*run_folders, run_folders[0]]), (two, run_folders[::-1])):
        with blank_figures(), mock.patch.object(significance, "_RESAMPLES", 100):
            ad.compare(runs, output=whole)
        files = {name: data for name, data in visible(whole).items() if kept.fullmatch(name)}
        write_folder(folder, ledger.COMPARISON, files)
    return ledger.COMPARISON, three, two, lambda path: check_folder(path, ledger.COMPARISON)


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
def test_the_old_output_or_the_new_is_whole(request, tmp_path, name, stopped):
    kind, old, new, use = request.getfixturevalue(name)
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
