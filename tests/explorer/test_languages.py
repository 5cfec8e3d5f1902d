"""The language of the text in `visualize`, `explore` and `serve`."""

from pathlib import Path

import pytest
import spacy
from playwright.sync_api import expect

import spacy_attn_deps as ad
from spacy_attn_deps import about
from spacy_attn_deps.explorer.examples import EXAMPLES

from ..helpers import CASES, conllu, own_pipeline
from ..views.browsing import NARROW, WIDE, data_of, enter, is_on_screen, served, view_of, words_in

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
    assert page.get_attribute("#tree svg", "direction") == "rtl" and is_on_screen(page, "#tree")
    choose(page, "other")
    page.fill("#code", "cym")
    enter(page, "Mae'r ci yn cysgu.")
    assert page.inner_text("#answered").startswith("Read as Welsh")
    link, view = page.url, view_of(page)
    page.fill("#code", "q1")
    enter(page, "Mae'r ci yn cysgu.")
    assert "'q1' is no language code" in page.inner_text("#error") and "400" in page.problems.pop()
    assert "Language menu" in page.inner_text("#error")
    choose(page, "auto")
    enter(page, FRENCH)
    assert page.inner_text("#answered").startswith(f"Read as French by {other}")
    expect(visit(link, width=width).locator("#answered")).to_contain_text("Welsh")
    assert view_of(page) == view and page.input_value("#code") == "cym"
    assert loads.count(tiny("lfm2")) == 1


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
