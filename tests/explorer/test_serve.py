"""`serve`, from a browser and over HTTP, on a port that the test takes."""

import _thread
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
import requests
from playwright.sync_api import expect

import spacy_attn_deps as ad
from spacy_attn_deps.explorer.examples import EXAMPLES

from ..helpers import cli, error_of, own_pipeline, rows_of
from ..views.browsing import (
    ARABIC,
    CHINESE,
    NARROW,
    WIDE,
    WORD,
    arcs_in,
    crossed_labels,
    enter,
    governors_in,
    is_on_screen,
    saved,
    scrolls_sideways,
    served,
    text_of,
    view_of,
    words_in,
)

TEXT = "We saw a big cat."


@pytest.fixture(scope="module")
def address(parser):
    with served(parser) as address:
        yield address


def ask(address, body, **headers):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        return session.post(f"{address}read", json=body, headers=headers, timeout=60)


def test_it_opens_on_an_example_and_only_a_new_text_needs_a_request(visit, address):
    page = visit(address)
    assert page.input_value("#text") == EXAMPLES["en"] and words_in(page)[:2] == ["The", "keys"]
    assert all(is_on_screen(page, part) for part in ("#text", "#method", "#heatmap", "#tree"))
    page.keyboard.press("Tab")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(f"{TEXT}\n")
    expect(page.locator("#tree .displacy-word")).to_have_text(["We", "saw", "a", "big", "cat", "."])
    before = governors_in(page)
    page.locator('#heatmap [aria-pressed="false"]').first.press("Enter")
    assert governors_in(page) != before
    for control, value in {"method": "max", "attender": "governor", "one": "1"}.items():
        page.select_option(f"#{control}", value)
    page.click("#ensemble")
    assert page.asked == [address, f"{address}read"]


def test_a_link_and_back_restore_the_sentence_and_the_view(visit, address):
    page = visit(address)
    enter(page, "A dog ran & sat #1. It's 100% + more.")
    page.select_option("#sentence", "2")
    page.click('#heatmap [data-head="0-1"]')
    link, view, text = page.url, view_of(page), page.input_value("#text")
    enter(page, TEXT)
    assert page.inner_text("#head-title").startswith("Head 0-1") and words_in(page)[0] == "We"
    for restore in (page.go_back, lambda: visit(link)):
        restore()
        expect(page.locator("#tree .displacy-word").first).to_have_text("It")
        assert view_of(page) == view and page.input_value("#text") == text


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_an_edit_keeps_its_sentence_and_a_link_names_its_model(visit, address, tiny, width):
    page, model = visit(address, width=width), Path(tiny()).name
    page.set_viewport_size({"width": width, "height": 660})  # a phone, less its browser's bars
    assert page.inner_text("#answered") == f"Read as English by {model}, and parsed by the parser."
    enter(page, "A dog ran. We saw a cat. It sat.")
    assert is_on_screen(page, "#tree .displacy-word")
    page.select_option("#sentence", "2")
    page.select_option("#one", "2")
    for text, number, word in [
        ("A dog ran. We saw a big cat. It sat.", "2", "2"),
        ("Hello. A dog ran. We saw a big cat. It sat.", "3", "2"),
        ("Birds sing well. Fish swim. Nobody minds.", "1", ""),
    ]:
        enter(page, text)
        assert (page.input_value("#sentence"), page.input_value("#one")) == (number, word)
    assert f"model={model}" in page.url and page.is_hidden("#unmet")
    expect(visit(page.url.replace(model, "gpt2")).locator("#unmet")).to_contain_text("model gpt2")


def test_it_shows_that_it_works_and_drops_an_answer_that_comes_late(visit, address):
    page, held = visit(address), []
    page.route("**/read", lambda route: held.append(route), times=1)
    page.fill("#text", "A slow one.")
    page.keyboard.press("Enter")
    expect(page.locator("#working")).to_have_text("The model is reading…")
    assert page.get_attribute("#view", "aria-busy") == "true"
    enter(page, TEXT)
    with page.expect_request_finished():
        held[0].continue_()
    page.evaluate("new Promise(done => setTimeout(done, 100))")
    assert words_in(page)[0] == "We" and page.get_attribute("#view", "aria-busy") == "false"


def test_the_parsers_tree_has_its_confidence_and_both_trees_download(visit, address, parser, tiny):
    page = visit(address, urlencode({"text": TEXT, "head": "1-1", "attender": "dependent"}))
    expect(page.locator("#parse")).to_be_visible()
    for arc, token in zip(arcs_in(page, "#parse"), parser(TEXT), strict=True):
        assert arc["governor"] == (-1 if token.head == token else token.head.i)
        label, numbers = arc["label"].split(" ")
        assert label == token.dep_.lower()
        assert float(numbers.partition("/")[0]) == pytest.approx(token._.attn_confidence, abs=0.006)
    assert crossed_labels(page, "#parse") == []
    assert saved(page, "#save-parse") == ad.parse(TEXT, pipeline=parser)
    assert "parser's confidence" in text_of(saved(page, '[data-save="parse"]'))
    tree = saved(page, "#save-conllu")
    assert rows_of(tree) == rows_of(ad.parse(TEXT, pipeline=own_pipeline(tiny())))
    assert f"\n# tree_source = head 1-1 of {Path(tiny()).name}, by MST" in tree
    page.select_option("#method", "max")
    assert page.is_hidden("#save-conllu")


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_any_script_and_markup_at_any_width(visit, address, width):
    page = visit(address, width=width)
    for text in (ARABIC, " ".join(CHINESE), f"a {WORD} b"):
        enter(page, text)
        assert "".join(words_in(page)) == text.replace(" ", "") == "".join(words_in(page, "#parse"))
        page.locator("#tree").scroll_into_view_if_needed()
        assert is_on_screen(page, "#tree .displacy-word") and not scrolls_sideways(page)
    assert not page.locator("img").count()


def test_each_bad_text_gets_one_message_and_no_stale_picture(visit, address):
    page = visit(address)
    for text, message in [(" ", "no text"), ("a" * 1001, "1,000 char"), ("a " * 151, "151 words")]:
        enter(page, text)
        assert message in page.inner_text("#error") and page.is_hidden("#view")
        answer = ask(address, {"text": text})
        assert (answer.status_code, answer.text) == (400, page.inner_text("#error"))
    assert "400" in page.problems.pop()  # Chromium logs the last, which only the server can judge
    enter(page, TEXT)
    assert page.is_hidden("#error") and page.is_visible("#tree")
    assert "too long" in ask(address, {"text": "a" * 100_000}).text
    assert "not Unicode" in ask(address, {"text": "a \ud800"}).text


def test_only_its_own_page_may_ask_and_only_about_text(address, tmp_path):
    port, body = urlsplit(address).port, {"text": TEXT}
    assert ask(address, body, Host=f"localhost:{port}", Origin=f"http://localhost:{port}").ok
    assert ask(address, body, Host=f"example.test:{port}").status_code == 400
    for origin in ("http://example.test", "null", f"http://127.0.0.1:{port + 1}"):
        assert ask(address, body, Origin=origin).status_code == 403
    for other in ({**body, "model": "gpt2"}, {"text": ["a"]}, {**body, "lang": 1}, TEXT, None):
        assert "and nothing else" in ask(address, other).text
    (tmp_path / "mine.txt").write_text("private")
    for name in (str(tmp_path / "mine.txt"), "sample", "-"):
        sentences = ask(address, {"text": name}).json()["sentences"]
        assert "".join(word for sentence in sentences for word in sentence["words"]) == name


def test_requests_at_once_get_their_own_answers(address):
    bodies = [{"text": "a dog " * count + "ran"} for count in range(1, 9)]
    alone = [ask(address, body).json() for body in bodies]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda body: ask(address, body).json(), bodies)) == alone
    assert [len(answer["sentences"][0]["words"]) for answer in alone] == list(range(3, 19, 2))


def test_a_port_in_use_is_told_before_any_model_loads(address):
    port = urlsplit(address).port
    message = error_of("serve", "--port", port, "--model", "absent/model")
    assert f"port {port}: address already in use" in message and "--port 0" in message


@pytest.fixture
def interruptible():
    """A shell's background job ignores interrupts, and the server would then never stop."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_the_command_loads_once_and_opens_the_address_that_it_prints(tiny, monkeypatch):
    opened, loads, load = [], [], ad.Encoder.load

    def browse(address):
        try:
            opened.extend([address, *(ask(address, {"text": TEXT}).ok for _ in range(2))])
        finally:
            _thread.interrupt_main()

    monkeypatch.setattr("webbrowser.open", browse)
    monkeypatch.setattr(ad.Encoder, "load", lambda *a, **k: loads.append(a) or load(*a, **k))
    printed = cli("serve", "--model", tiny(), "--port", 0, "--no-ensemble", "--pipeline", "").stdout
    assert opened[0].startswith("http://127.0.0.1:") and opened[0] in printed
    assert opened[1:] == [True, True] and len(loads) == 1
    monkeypatch.setattr("spacy_attn_deps.cli.adapter.say", lambda line: _thread.interrupt_main())
    cli("serve", "--model", tiny(), "--port", 0, "--no-ensemble", "--no-open")
    assert len(opened) == 3
