import os
import shutil

import pytest
import spacy
from playwright.sync_api import expect, sync_playwright
from spacy.training import Example

import spacy_attn_deps as ad
from spacy_attn_deps.corpus.docs import doc_from_sentence

from .browsing import WIDE

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
FLAGS += ["--no-first-run", "--disable-component-update", "--disable-sync"]


# Not for the session: playwright runs an event loop, which Dask and Jupyter cannot share.
@pytest.fixture(scope="package")
def context():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH, or named by CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS).new_context()


@pytest.fixture(scope="package")
def tab(context):
    tab = context.new_page()
    tab.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)  # a new language loads a model
    tab.problems, tab.asked = [], []
    tab.on("console", lambda message: tab.problems.append(message.text))
    tab.on("pageerror", lambda error: tab.problems.append(error))
    tab.on("request", lambda request: tab.asked.append(request.url))
    return tab


@pytest.fixture
def visit(tab):
    """Opens a file or an address. The test fails if the page logs anything, or reaches outside."""
    opened = ["blob:"]

    def open_page(target, view="", width=WIDE):
        address = target if isinstance(target, str) else target.as_uri()
        opened.append(address.partition("#")[0])
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(f"{address}#{view}" if view else address)
        return tab

    tab.problems.clear()
    tab.asked.clear()
    yield open_page
    tab.emulate_media(media="screen")
    assert not tab.problems
    assert not [address for address in tab.asked if not address.startswith(tuple(opened))]


@pytest.fixture(scope="package")
def encoder(tiny):
    return ad.Encoder.load(tiny())


@pytest.fixture(scope="package")
def parser(tiny, sample):
    """Untrained, which is enough to give labelled trees."""
    nlp = spacy.blank("en")
    nlp.add_pipe("attn_parser", config={"model": {"name": tiny()}})
    docs = [doc_from_sentence(nlp.vocab, s, gold=True) for s in sample.sentences[:3]]
    nlp.initialize(lambda: [Example(doc, doc) for doc in docs])
    return nlp
