import os
import shutil

import pytest

import spacy_attn_deps

from ..helpers import conllu, python


@pytest.mark.parametrize(
    "arguments, code",
    [
        ("--help", 0),
        ("sweep --help", 0),
        ("evaluate", 2),
        ("evaluate sample -o out --limit 0", 2),
        ("evaluate absent.conllu -o out", 1),
        ("evaluate cycle.conllu -o out", 1),
        ("fit sample -o out --features none", 1),
        ("parse absent.txt", 1),
        ("compare absent gone -o out", 1),
        ("report absent -o out.html", 1),
        ("finetune absent.tsv --dev absent.tsv -o out", 1),
        ("sweep --model m --treebank sample -o out --workers 1 --scheduler here", 1),
    ],
)
def test_help_and_bad_arguments_need_no_torch(tmp_path, arguments, code):
    (tmp_path / "cycle.conllu").write_text(conllu("a/2/x b/1/x"))
    command = ["-X", "importtime", "-m", "spacy_attn_deps", *arguments.split()]
    stderr = python(*command, code=code, cwd=tmp_path).stderr
    imported = {line.split("|")[-1].strip() for line in stderr.splitlines()}
    assert "typer" in imported and "torch" not in imported and "Traceback" not in stderr


_COLLECT = """
import contextlib, gc, sys
from spacy_attn_deps.cli import main
usual, sys.argv[1:] = gc.get_threshold(), ["--version"]
with contextlib.suppress(SystemExit):
    main()
postponed = gc.get_threshold() > usual
gc.collect()
print(postponed, gc.get_threshold() == usual)
"""


def test_only_the_first_full_garbage_collection_is_postponed():
    assert python("-c", _COLLECT).stdout.split()[-2:] == ["True", "True"]


_DECODE = """
import numpy, spacy_attn_deps.core.mst as mst
print(mst.decode_mst(numpy.ones((2, 2))), sum(mst.fill_trees.stats.cache_hits.values()))
"""


def test_kernels_work_from_a_read_only_install(tmp_path):
    """Files stand where the cache folders would, which stops even the superuser."""
    ignore = shutil.ignore_patterns("__pycache__", "data")
    copy = shutil.copytree(spacy_attn_deps.__path__[0], tmp_path / "spacy_attn_deps", ignore=ignore)
    (copy / "core" / "__pycache__").touch()
    (tmp_path / "blocked").touch()

    def decode(home):
        places = {"HOME": str(tmp_path / home), "XDG_CACHE_HOME": str(tmp_path / home)}
        environment = {**os.environ, **places, "NUMBA_CACHE_DIR": ""}
        return python("-c", _DECODE, cwd=tmp_path, env=environment).stdout.strip()

    assert [decode(home) for home in ("blocked", "home", "home")] == [
        "[-1  0] 0",
        "[-1  0] 0",
        "[-1  0] 1",
    ]
