"""The language of the text in `visualize`, `explore` and `serve`."""

import re
from pathlib import Path

import pytest
import spacy
from playwright.sync_api import expect

import spacy_attn_deps as ad
from spacy_attn_deps import about
from spacy_attn_deps.explorer import page as pages
from spacy_attn_deps.explorer.automatic import likely_languages
from spacy_attn_deps.explorer.examples import EXAMPLES
from spacy_attn_deps.parser.shipped import learned_languages

from ..helpers import CASES, conllu, own_pipeline
from ..views.browsing import (
    ARABIC,
    NARROW,
    WIDE,
    data_of,
    download_of,
    enter,
    saved,
    served,
    text_of,
    view_of,
    words_in,
)

FRENCH = "Nous avons vu les deux chiens qui dormaient devant la maison."


@pytest.fixture(scope="module")
def models(tiny):
    """Tiny models of other shapes stand in for the two defaults. Gives the names of what loads."""

    loads, load, names = [], ad.Encoder.load, [tiny(), tiny("lfm2")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(about, "DEFAULT_MODEL", names[0])
        patch.setattr(about, "MULTILINGUAL_MODEL", names[1])
        patch.setattr(ad.Encoder, "load", lambda *a, **k: loads.append(a[0]) or load(*a, **k))
        yield [Path(name).name for name in names], loads


@pytest.fixture(scope="module")
def address(models):
    with served() as address:
        yield address


def choose(page, lang):
    page.select_option("#lang", lang)
    expect(page.locator("#working")).to_be_empty()


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_serve_switches_languages_and_says_who_answered(visit, address, models, tiny, width):
    (english, other), loads = models
    page = visit(address, width=width)
    assert page.inner_text("#answered") == f"Read as English by {english}, with no parser."
    page.click('#heatmap [data-head="1-1"]')
    choose(page, "he")
    assert page.input_value("#text") == EXAMPLES["he"] and page.inner_text("h1").endswith(other)
    assert page.inner_text("#answered").startswith(f"Read as Hebrew by {other}")
    assert page.locator("#heatmap button").count() == 4 and page.is_hidden("#unmet")
    enter(page, "Microsoft Windows החדש")
    assert page.get_attribute("#tree svg", "direction") == "rtl"
    choose(page, "other")
    page.fill("#code", "cym")
    enter(page, "Mae'r ci yn cysgu.")
    assert page.inner_text("#answered").startswith("Read as Welsh")
    link, view = page.url, view_of(page)
    page.fill("#code", "q1")
    enter(page, "Mae'r ci yn cysgu.")
    assert (
        "'q1' is not a language code" in page.inner_text("#error") and "400" in page.problems.pop()
    )
    assert "Language menu" in page.inner_text("#error")
    choose(page, "auto")
    enter(page, FRENCH)
    assert page.inner_text("#answered").startswith(f"Read as French by {other}")
    expect(visit(link, width=width).locator("#answered")).to_contain_text("Welsh")
    assert view_of(page) == view and page.input_value("#code") == "cym"
    assert loads.count(tiny("lfm2")) == 1


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_automatic_prefers_learned_languages_and_shows_its_doubt(visit, address, width):
    page = visit(address, width=width)
    enter(page, "Le chat dort.")
    assert page.inner_text("#answered").startswith("Read as French")
    assert "French is a guess: the text may also be English" in page.inner_text("#notes")
    enter(page, "Pedro Sánchez and Alberto Núñez Feijóo debated in Castilla y León.")
    assert page.inner_text("#answered").startswith("Read as English")
    enter(page, FRENCH)
    assert "guess" not in page.text_content("#notes")


@pytest.mark.parametrize(
    "lang, text",
    [
        ("es", "El gato duerme."),
        ("nl", "De kat slaapt."),
        ("de", "Die Katze frisst Fisch."),
        ("en", "A dog ran."),
        ("en", "Juan Carlos de la Cruz visited Santiago de Compostela."),
        ("en", "123"),
        ("cy", "Mae'r ci yn cysgu."),
        ("zh", "我们去奈雪の茶买了两杯奶茶。"),
        *EXAMPLES.items(),
    ],
)
def test_automatic_finds_the_language_of_a_short_sentence(lang, text):
    assert likely_languages(text, learned_languages())[0] == lang


def test_explore_says_that_a_short_text_may_not_be_english(models):
    with pytest.warns(UserWarning, match="may be French. If it is, give --lang fr"):
        ad.explore("Le chat dort.", ensemble=False)


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_errors_speak_of_the_page_and_not_of_flags(visit, address, monkeypatch, width):
    page = visit(address, width=width)
    monkeypatch.setattr(pages, "MAX_MEGABYTES", 0.01)
    for code, text, advice in [
        ("q1", "A dog ran.", "Language menu"),
        ("bo", "ང་བོད་པ་ཡིན།ཁྱེད་རང་ག་ནས་ཡིན།", "Language menu"),
        ("en", "a\n" * 450, "Split it"),
        ("en", "a dog " * 30, "Shorten the text"),
    ]:
        choose(page, "other")
        page.fill("#code", code)
        enter(page, text)
        error = page.inner_text("#error")
        assert advice in error and "--" not in error and "spacy" not in error
        assert "400" in page.problems.pop()


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_a_parser_says_that_it_never_learned_a_language(
    visit, tiny, short_training, tmp_path, width
):
    (tmp_path / "gold.conllu").write_text(conllu(*["the/2/det dog/3/nsubj ran/0/root"] * 4))
    ad.fit(tmp_path / "gold.conllu", model=tiny(), lang="en", output=tmp_path / "parser")
    warning = "The parser never learned Arabic."
    with served(tmp_path / "parser") as address:
        page = visit(address, width=width)
        assert "never learned" not in page.inner_text("#view")
        choose(page, "ar")
    assert warning in page.inner_text("#notes") and warning in page.inner_text("#parser")
    assert warning in text_of(saved(page, '[data-save="parse"]'))
    assert warning in ad.visualize(ARABIC, pipeline=tmp_path / "parser", lang="ar")


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_two_languages_save_under_different_names(visit, address, models, tmp_path, width):
    page, names = visit(address, width=width), []
    for lang in ("da", "sv"):
        choose(page, lang)
        enter(page, "Anna/..\\ sover")
        for button in ('[data-save="tree"]', '[data-save="heads"]', "#save-conllu"):
            names.append(download_of(page, button).suggested_filename)
    for lang in ("da", "sv"):
        ad.visualize("Anna sover", lang=lang, output=tmp_path / "page.html")
        page = visit(tmp_path / "page.html", width=width)
        names.append(download_of(page, "[data-save]").suggested_filename)
    assert len(set(names)) == 8 and names[-1] == "sentence-1-sv-Anna-sover.svg"
    assert re.fullmatch(r"tree-da-[\w-]+-Anna-sover\.svg", names[0])


def test_serve_cuts_chinese_into_words_marks_and_sentences(visit, address):
    page = visit(address)
    enter(page, (CASES / "quotes-zh.txt").read_text(encoding="utf-8").strip())
    assert page.locator("#sentence option").count() == 2
    assert {"：", "“", "。", "”", "明天", "北京"} <= set(words_in(page))
    assert page.inner_text("#answered").startswith("Read as Chinese")


def test_a_script_a_files_name_or_a_doc_tells_the_language(models, tmp_path):
    other = models[0][1]
    page = ad.visualize("我们明天去北京。")
    assert ">北京<" in page and other in page
    treebank = tmp_path / "he_mine-ud-test.conllu"
    treebank.write_text(conllu("Microsoft/2/nsubj Windows/0/root החדש/2/amod"), encoding="utf-8")
    for data in (treebank, spacy.blank("he")("Microsoft Windows החדש")):
        shown = data_of(ad.explore(data, ensemble=False))
        assert shown["model"] == other and shown["content"]["sentences"][0]["direction"] == "rtl"


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_arabic_with_latin_names_runs_from_the_right(visit, tiny, tmp_path, width):
    nlp, mixed, output = own_pipeline(tiny()), CASES / "mixed-ar.txt", tmp_path / "page.html"
    for text, lang in ((mixed.read_text("utf-8"), None), ("Microsoft Windows الجديد", "ar")):
        for verb, options in ((ad.visualize, {}), (ad.explore, {"ensemble": False})):
            verb(text, pipeline=nlp, lang=lang, output=output, **options)
            words = visit(output, width=width).locator(".displacy-word").all()
            places = [word.bounding_box()["x"] for word in words]
            assert len(places) > 2 and places == sorted(places, reverse=True)


@pytest.mark.parametrize("verb", [ad.visualize, ad.explore])
def test_a_pipeline_that_cannot_cut_chinese_refuses_it(tiny, verb):
    with pytest.raises(ad.AttnDepsError, match="--lang zh"):
        verb("我们明天去北京。", pipeline=own_pipeline(tiny()))
