"""The explorer on a sentence of 40 words: the fit, the zoom and the list of mistakes."""

import numpy as np
import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.core.mst import decode_mst

from ..helpers import conllu
from .browsing import (
    ARABIC,
    MEMBERS,
    NARROW,
    WIDE,
    arcs_in,
    is_on_screen,
    saved,
    scrolls_sideways,
    words_in,
)

SENTENCES = [("the old dog saw a cat in town " * 5).split(), (ARABIC.split() * 3)[:40]]
GOLD = decode_mst(np.random.default_rng(0).random((40, 40))).tolist()
_IS_INSIDE = """(node) => {
  const own = node.getBoundingClientRect(), box = node.closest(".tree").getBoundingClientRect();
  return own.left > box.left - 1 && own.right < box.right + 1
    && own.top > box.top - 1 && own.bottom < box.bottom + 1;
}"""


@pytest.fixture(scope="module")
def file(parser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    trees = (
        " ".join(
            f"{word}/{governor + 1}/{'root' if governor < 0 else 'nmod'}"
            for word, governor in zip(words, GOLD, strict=True)
        )
        for words in SENTENCES
    )
    (folder / "gold.conllu").write_text(conllu(*trees), encoding="utf-8")
    ad.explore(folder / "gold.conllu", pipeline=parser, ensemble=MEMBERS, output=folder / "a.html")
    return folder / "a.html"


def is_whole(page, box):
    return page.locator(f"{box} svg").evaluate(_IS_INSIDE)


def width_of(page, box="#tree"):
    return page.locator(f"{box} svg").bounding_box()["width"]


def pointed(page, box):
    """The word that is picked out, once it is seen to be legible and in sight."""
    word = page.locator(f"{box} .displacy-token.pointed")
    assert word.evaluate(_IS_INSIDE) and is_on_screen(page, f"{box} .displacy-token.pointed")
    assert word.bounding_box()["height"] > 13
    number = int(word.get_attribute("data-word"))
    [own], [gold] = (
        [arc for arc in arcs_in(page, box, gold=side) if arc["pointed"]] for side in (False, True)
    )
    assert own["dependent"] == number
    assert gold["governor" if own["style"] == "reversed" else "dependent"] == number
    return number


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_it_fits_the_width_and_zooms_by_mouse_and_keyboard(visit, file, width):
    page = visit(file, width=width)
    assert is_on_screen(page, "#tree text") and is_whole(page, "#tree") and is_whole(page, "#parse")
    fitted, whole = width_of(page), saved(page, '[data-save="tree"]')
    assert fitted > 0.9 * width
    page.click('#tree-figure [data-zoom="in"]')
    assert width_of(page) == pytest.approx(1.4 * fitted, rel=0.01) and not is_whole(page, "#tree")
    page.press("#tree", "+")
    assert width_of(page) == pytest.approx(1.96 * fitted, rel=0.01) and not scrolls_sideways(page)
    assert saved(page, '[data-save="tree"]') == whole and is_whole(page, "#parse")
    page.press("#tree", "-")
    assert width_of(page) == pytest.approx(1.4 * fitted, rel=0.01)
    page.click('#tree-figure [data-zoom="fit"]')
    assert width_of(page) == fitted
    page.dispatch_event("#tree", "wheel", {"ctrlKey": True, "deltaY": -200})
    page.click("#ensemble")
    assert not is_whole(page, "#tree")
    page.select_option("#sentence", "2")
    assert is_whole(page, "#tree") and words_in(page) == SENTENCES[1]


@pytest.mark.parametrize("width, box, sentence", [(NARROW, "#tree", 2), (WIDE, "#parse", 1)])
def test_each_mistake_is_listed_and_leads_to_its_arc(visit, file, width, box, sentence):
    page, words = visit(file, f"sentence={sentence}", width), SENTENCES[sentence - 1]
    wrong = [arc for arc in arcs_in(page, box) if arc["style"] != "right"]
    rows = page.locator(f"{box}-mistakes tbody tr")
    assert page.inner_text(f"{box}-mistakes h2") == f"{len(wrong)} mistakes against gold"
    for arc, row in zip(wrong, rows.all_inner_texts(), strict=True):
        named = [arc["dependent"], arc["governor"], GOLD[arc["dependent"]]]
        cells = [cell.partition(" (")[0] for cell in row.split("\t")[:3]]
        assert cells == [f"{word + 1} {words[word]}" if word >= 0 else "root" for word in named]
    rows.nth(20).click()
    assert pointed(page, box) == wrong[20]["dependent"]
    for key, place in (("ArrowDown", 21), ("End", -1), ("ArrowUp", -2), ("Home", 0)):
        page.keyboard.press(key)
        assert pointed(page, box) == wrong[place]["dependent"] and is_on_screen(page, ":focus")
    page.keyboard.press("Escape")
    assert is_whole(page, box) and not page.locator(".pointed").count()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert pointed(page, box) == wrong[0]["dependent"]


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_the_overview_stays_under_the_pointer_and_back_undoes_each_head(visit, file, width):
    page = visit(file, "head=0-0", width)
    page.hover('#heatmap [data-head="2-1"]')
    top, heights = page.locator("#heatmap").bounding_box()["y"], set()
    for head in ("0-1", "1-0", "2-1"):
        page.click(f'#heatmap [data-head="{head}"]')
        assert page.locator("#heatmap").bounding_box()["y"] == pytest.approx(top, abs=3)
        heights.add(page.locator("#tree").bounding_box()["height"])
    assert len(heights) > 1
    for head in ("1-0", "0-1", "0-0"):
        page.go_back()
        page.wait_for_selector(f'#heatmap [data-head="{head}"][aria-pressed="true"]')


def test_the_parsers_confidence_can_be_asked_for(visit, file):
    page = visit(file)
    labels = [arc["label"] for arc in arcs_in(page, "#parse")]
    page.check("#confidence")
    longer = [arc["label"].split(" ") for arc in arcs_in(page, "#parse")]
    assert [label for label, _ in longer] == labels and is_whole(page, "#parse")
