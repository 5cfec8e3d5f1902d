import base64
import hashlib
import logging
import socket
import traceback
from http.server import SimpleHTTPRequestHandler
from types import SimpleNamespace

import pooch
import pytest
import srsly

from spacy_attn_deps import DataError, UnreachableError, errors, load_treebank
from spacy_attn_deps.corpus import named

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


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))


def test_a_download_is_cached(origin):
    assert named.locate_treebank("toy").read_bytes() == CONTENT
    (origin / "toy.conllu").unlink()
    assert load_treebank("toy").sentences[0].words == ("Dogs", "bark")


def test_a_wrong_download_is_refused_and_not_kept(origin):
    (origin / "toy.conllu").write_bytes(b"other")
    with pytest.raises(DataError, match="wrong checksum"):
        load_treebank("toy")
    assert list(named.cache_dir().glob("*")) == []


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
    with answering((200, b"<html>Log in</html>"), (503, b""), (200, CONTENT)) as (url, asked):
        monkeypatch.setenv("ATTN_DEPS_DATA", url)
        with pytest.raises(UnreachableError, match="a web page"):
            load_treebank("toy")
        assert named.locate_treebank("toy").read_bytes() == CONTENT and len(asked) == 3


def test_a_cache_that_cannot_be_written_is_named(origin):
    named.cache_dir().touch()
    with pytest.raises(UnreachableError, match="ATTN_DEPS_CACHE"):
        load_treebank("toy")


def test_a_download_is_as_readable_as_any_other_file(origin):
    assert named.locate_treebank("toy").stat().st_mode == (origin / "toy.conllu").stat().st_mode


def test_a_damaged_cache_is_fetched_again(origin):
    named.locate_treebank("toy").write_bytes(b"other")
    assert named.locate_treebank("toy").read_bytes() == CONTENT


class Guarded(SimpleHTTPRequestHandler):
    """Serves the folder `origin` to those who have the password or the token."""

    def do_GET(self):
        basic = "Basic " + base64.b64encode(b"ann:s3cret/@").decode()
        if self.headers["Authorization"] == basic or self.path.endswith(".conllu?token=s3cret"):
            super().do_GET()
        else:
            self.send_error(401)

    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize(
    "address", ["http://ann:s3cret%2F%40@{}/origin", "http://{}/origin/?token=s3cret"]
)
def test_credentials_authenticate_and_are_never_shown(origin, monkeypatch, caplog, address):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(pooch.get_logger(), "handlers", [caplog.handler])

    def failure():
        with pytest.raises(DataError) as caught:
            load_treebank("toy")
        assert caught.value.__context__ is None
        return "".join(traceback.format_exception(caught.value))

    with serve(handler=Guarded) as url:
        monkeypatch.setenv("ATTN_DEPS_DATA", address.format(url.removeprefix("http://")))
        assert load_treebank("toy").files[0].read_bytes() == CONTENT
        (named.cache_dir() / "toy.conllu").unlink()
        (origin / "toy.conllu").write_bytes(b"other")
        shown = [failure()]
        (origin / "toy.conllu").unlink()
        shown.append(failure())
    assert "wrong checksum" in shown[0] and f"{url}/origin/toy.conllu gave HTTP 404" in shown[1]
    assert "s3cret" not in "".join([*shown, caplog.text])


@pytest.mark.parametrize(
    "address", ["http://ann:s3cret/x@{}", "ann:s3cret@{}", "htp://{}?t=s3cret"]
)
def test_a_mistyped_address_is_not_shown(origin, monkeypatch, address):
    host = named.TREEBANKS["toy"].base_url.removeprefix("http://")
    monkeypatch.setenv("ATTN_DEPS_DATA", address.format(host))
    with pytest.raises(UnreachableError, match="ATTN_DEPS_DATA is no") as caught:
        load_treebank("toy")
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "message, shown",
    [
        ("See https://ann:p@ss@host/a?token=x.", "See https://host/a."),
        ("No 'https://ann:p/ss@host/a?k=x&l=y' here.", "No 'https://host/a' here."),
        ("Failed with url: /a?token=x (refused).", "Failed with url: /a (refused)."),
        ("Is http://host:80/a@1 up? Ask ann@host.", "Is http://host:80/a@1 up? Ask ann@host."),
    ],
)
def test_another_librarys_message_loses_its_credentials(message, shown):
    assert errors.cause_of(OSError(message)) == shown


def test_the_release_follows_from_the_content(pud, tmp_path):
    (tmp_path / "copy.conllu").write_bytes(pud.read_bytes())
    (tmp_path / pud.name).write_bytes(CONTENT)
    paths = [tmp_path / "copy.conllu", tmp_path / pud.name, tmp_path, tmp_path / "absent"]
    assert list(map(named.ud_release, paths)) == ["2.16", None, None, None]


def test_a_name_never_hides_the_users_file(origin, tmp_path):
    (tmp_path / "sample").write_bytes(CONTENT)
    with pytest.raises(DataError, match=r"Write \./sample"):
        load_treebank("sample")
    assert len(load_treebank("./sample").sentences) == 1


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(DataError, match="sample, en_pud"):
        load_treebank("en_pdu")


def test_the_project_pins_the_same_file(pud):
    (asset,) = srsly.read_yaml(REPOSITORY / "project.yml")["assets"]
    pinned = named.TREEBANKS["en_pud"]
    assert asset["url"] == f"{pinned.base_url}/{pinned.file}"
    assert asset["checksum"] == hashlib.md5(pud.read_bytes()).hexdigest()
    assert pinned.sha256 == hashlib.sha256(pud.read_bytes()).hexdigest()
