import errno
import os
import signal
import sys

import pytest

from spacy_attn_deps import AttnDepsError
from spacy_attn_deps.formats.atomic import check_output, staged_folder, write_file

from ..helpers import python


@pytest.fixture
def earlier(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    for name in ("a", "b", "my-notes"):
        (folder / name).write_text("old")
    return folder


def contents(folder):
    return [path.read_text() for path in sorted(folder.iterdir())]


def replace_both(folder):
    with staged_folder(folder) as staging:
        (staging / "a").write_text("new")
        (staging / "b").write_text("new")


def test_other_files_stay(earlier):
    replace_both(earlier)
    assert contents(earlier) == ["new", "new", "old"]
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_shared_subfolder_keeps_the_users_files_and_drops_our_old_ones(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "mine").write_text("mine")
    for name in ("first", "second"):
        with staged_folder(tmp_path, ["figures"]) as staging:
            (staging / "figures" / name).write_text(name)
    assert sorted(path.read_text() for path in tmp_path.glob("figures/[!.]*")) == ["mine", "second"]


@pytest.mark.parametrize("call, failing", [("fsync", 1), ("replace", 1), ("replace", 3)])
def test_a_full_disk_leaves_the_earlier_results(earlier, monkeypatch, call, failing):
    real, calls = getattr(os, call), iter(range(100))

    def fill_up(*arguments):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(*arguments)

    monkeypatch.setattr(os, call, fill_up)
    with pytest.raises(AttnDepsError, match="No space left.*unchanged"):
        replace_both(earlier)
    assert contents(earlier) == ["old"] * 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_leaves_the_earlier_results(earlier):
    script = f"""
import os, pathlib
from spacy_attn_deps.formats.atomic import staged_folder
with staged_folder(pathlib.Path({str(earlier)!r})) as staging:
    (staging / "a").write_text("new")
    os.kill(os.getpid(), 9)
"""
    python("-c", script, code=-signal.SIGKILL)
    assert contents(earlier) == ["old"] * 3


def test_a_file_is_written_through_a_link(earlier, tmp_path):
    (tmp_path / "link").symlink_to(earlier / "a")
    write_file(tmp_path / "link", "new")
    assert contents(earlier) == ["new", "old", "old"]


def test_an_impossible_output_is_refused_early(earlier):
    for path, folder in [(earlier, False), (earlier / "a", True), (earlier / "a" / "b", True)]:
        with pytest.raises(AttnDepsError):
            check_output(path, folder=folder)
