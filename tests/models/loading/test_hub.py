"""A hub that fails gives a short error, or else the cached copy of the model."""

import gc
import shutil
import socket
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _http, set_client_factory

import spacy_attn_deps as ad

from ...helpers import answering, cli, serve
from ..helpers import weights_of


@pytest.fixture
def use_hub(tmp_path, monkeypatch):
    """Gives the function that makes a local server the hub, as HF_ENDPOINT would at the start."""

    def use(address):
        def to_server(request):  # parts of the hub's client have read the endpoint already
            parts = urlsplit(address)
            request.url = request.url.copy_with(scheme="http", host=parts.hostname, port=parts.port)

        def make_client():
            client = _http.default_client_factory()
            client.event_hooks["request"].insert(0, to_server)
            return client

        set_client_factory(make_client)

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    yield use
    set_client_factory(_http.default_client_factory)


def error_from_hub(tmp_path):
    options = ["--model", "nobody/nothing", "--output", tmp_path / "out"]
    stderr = cli("evaluate", "sample", *options, code=1).stderr
    assert "Traceback" not in stderr and not (tmp_path / "out").exists()
    return stderr.strip().splitlines()[-1]


def test_an_unknown_model(use_hub, tmp_path):
    with serve(tmp_path) as address:
        use_hub(address)
        assert "nobody/nothing" in (error := error_from_hub(tmp_path))
    assert "Check the name" in error and len(error) < 400


def test_an_unreachable_hub(use_hub, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        use_hub(f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "Cannot reach the model hub" in error_from_hub(tmp_path)


def cache_model(folder, tmp_path):
    """Put a model into the hub's cache as toy/bert, and give its folder there."""
    repository, commit = tmp_path / "hub" / "models--toy--bert", "0" * 40
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit)
    return shutil.copytree(folder, repository / "snapshots" / commit)


def test_a_cached_model_loads_whatever_the_hub_answers(use_hub, tiny, tmp_path):
    commit = cache_model(tiny(), tmp_path).name
    with answering(*[(status, b"") for status in (503, 503, 429, 429, 401)]) as (address, asked):
        use_hub(address)
        assert [ad.Encoder.load("toy/bert").revision for _ in range(3)] == [commit] * 3
    assert len([path for path in asked if "toy/bert" in path]) == 6


@pytest.mark.skipif(sys.platform != "linux", reason="reads the list of mapped files")
def test_weights_are_copied_only_from_outside_the_cache(use_hub, tiny, tmp_path):
    snapshot = cache_model(tiny(), tmp_path)

    def is_mapped():
        gc.collect()
        return any(str(snapshot) in part.path for part in psutil.Process().memory_maps())

    as_folder = ad.Encoder.load(snapshot)
    assert not is_mapped()
    with answering(*[(503, b"")] * 2) as (address, _):
        use_hub(address)
        by_name = ad.Encoder.load("toy/bert")
    assert is_mapped() and by_name.engine.stream is None
    assert (weights_of(by_name) == weights_of(as_folder)).all()
