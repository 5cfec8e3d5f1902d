import hashlib
import socket

import pytest
import srsly

from spacy_attn_deps import AttnDepsWarning, DataError, UnreachableError, load_treebank
from spacy_attn_deps.formats import named

from ..helpers import REPOSITORY, answering, conllu, serve

CONTENT = conllu("Dogs/2/nsubj bark/0/root").encode()


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """A folder that holds the treebank named `toy`."""
    folder = tmp_path / "origin"
    folder.mkdir()
    (folder / "toy.conllu").write_bytes(CONTENT)
    monkeypatch.chdir(tmp_path)
    with serve(folder) as url:
        pinned = named.Pinned(url, "toy.conllu", hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setitem(named.TREEBANKS, "toy", pinned)
        monkeypatch.delenv("ATTN_DEPS_DATA")
        yield folder


def test_a_download_is_cached(origin):
    assert named.locate_treebank("toy").read_bytes() == CONTENT
    (origin / "toy.conllu").unlink()
    assert load_treebank("toy").sentences[0].words == ("Dogs", "bark")


def test_a_wrong_download_is_refused_and_not_kept(origin):
    (origin / "toy.conllu").write_bytes(b"other")
    with pytest.raises(DataError, match="wrong checksum"):
        load_treebank("toy")
    assert not named.cache_dir().exists()


def test_a_wrong_asset_is_refused(origin, tmp_path):
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets" / "toy.conllu").write_bytes(b"other")
    with pytest.raises(DataError, match="assets.toy.conllu has the wrong checksum"):
        load_treebank("toy")


def test_the_variable_replaces_the_pinned_address(origin, tmp_path, monkeypatch):
    mirror = tmp_path / "mirror"
    mirror.mkdir()
    (origin / "toy.conllu").rename(mirror / "toy.conllu")
    with pytest.raises(UnreachableError, match="HTTP 404"):
        load_treebank("toy")
    monkeypatch.setenv("ATTN_DEPS_DATA", str(mirror))
    assert named.locate_treebank("toy") == mirror / "toy.conllu"
    with serve(mirror) as url:
        monkeypatch.setenv("ATTN_DEPS_DATA", url + "/")
        assert named.locate_treebank("toy").read_bytes() == CONTENT


def test_a_server_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(named, "_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("ATTN_DEPS_DATA", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(UnreachableError, match="Timeout.*ATTN_DEPS_DATA"):
            named.fetch(named.Pinned("", "absent.conllu", ""))


def test_a_passing_failure_is_retried_and_a_portal_is_unreachable(origin, monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    with answering((200, b"<html>Log in</html>"), (503, b""), (200, CONTENT)) as (url, asked):
        monkeypatch.setenv("ATTN_DEPS_DATA", url)
        with pytest.raises(UnreachableError, match="a web page"):
            load_treebank("toy")
        assert named.locate_treebank("toy").read_bytes() == CONTENT and len(asked) == 3


def test_a_download_is_used_where_the_cache_cannot_be_written(origin):
    named.cache_dir().touch()
    with pytest.warns(AttnDepsWarning, match="ATTN_DEPS_CACHE"):
        assert len(load_treebank("toy").sentences) == 1


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(DataError, match="sample, en_pud"):
        load_treebank("en_pdu")


def test_the_project_pins_the_same_file(pud):
    (asset,) = srsly.read_yaml(REPOSITORY / "project.yml")["assets"]
    pinned = named.TREEBANKS["en_pud"]
    assert asset["url"] == f"{pinned.base_url}/{pinned.file}"
    assert asset["checksum"] == hashlib.md5(pud.read_bytes()).hexdigest()
    assert pinned.sha256 == hashlib.sha256(pud.read_bytes()).hexdigest()
