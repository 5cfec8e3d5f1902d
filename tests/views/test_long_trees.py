"""The explorer on a sentence of 40 words: its size, the zoom and the list of mistakes."""

import re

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
    has_shadow_at_end,
    is_on_screen,
    saved,
    scrolls_sideways,
    smallest_text,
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
    """The word that is picked out, once it and both of its arcs are seen to be in sight."""
    parts = page.locator(f"{box} .pointed")
    assert parts.count() == 3 and all(part.evaluate(_IS_INSIDE) for part in parts.all())
    assert is_on_screen(page, f"{box} svg") and smallest_text(page) >= 11
    tokens = page.locator(f"{box} .displacy-token")
    numbers = tokens.evaluate_all("all => all.map(token => Number(token.dataset.word))")
    [own], [gold] = (
        [arc for arc in arcs_in(page, box, gold=side) if arc["pointed"]] for side in (False, True)
    )
    assert gold["governor" if own["style"] == "reversed" else "dependent"] == own["dependent"]
    assert [*numbers, -1][gold["governor"]] == GOLD[numbers[gold["dependent"]]]
    return [[*numbers, -1][own[end]] for end in ("dependent", "governor")]


def drag(page, word):
    word.hover()
    place = word.bounding_box()
    page.mouse.down()
    page.mouse.move(place["x"] + place["width"] / 2 - 30, place["y"] + place["height"] / 2, steps=6)
    page.mouse.up()


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_it_opens_legible_shows_that_it_scrolls_and_zooms(visit, file, width):
    page, hint = visit(file, width=width), "#tree-figure .scroll-hint"
    assert smallest_text(page) >= 11 and page.is_visible(hint) and not scrolls_sideways(page)
    assert has_shadow_at_end(page, "#tree") and has_shadow_at_end(page, "#parse")
    full, whole = width_of(page), saved(page, '[data-save="tree"]')
    page.click('#tree-figure [data-zoom="in"]')
    assert width_of(page) == pytest.approx(1.4 * full, rel=0.01)
    assert saved(page, '[data-save="tree"]') == whole
    page.press("#tree", "-")
    assert width_of(page) == pytest.approx(full, rel=0.01)
    page.click('#tree-figure [data-zoom="fit"]')
    page.click("#ensemble")
    assert is_whole(page, "#tree") and not is_whole(page, "#parse")
    assert page.is_hidden(hint) and not has_shadow_at_end(page, "#tree")
    page.dispatch_event("#tree", "wheel", {"ctrlKey": True, "deltaY": -200})
    assert not is_whole(page, "#tree")
    page.select_option("#sentence", "2")
    assert smallest_text(page) >= 11 and words_in(page) == SENTENCES[1]


@pytest.mark.parametrize("width", [NARROW, WIDE])
@pytest.mark.parametrize("box, sentence", [("#tree", 2), ("#parse", 1)])
def test_each_mistake_is_listed_and_leads_to_its_whole_arc(visit, file, width, box, sentence):
    page, words = visit(file, f"sentence={sentence}", width), SENTENCES[sentence - 1]
    wrong = [arc for arc in arcs_in(page, box) if arc["style"] != "right"]
    ends = [[arc["dependent"], arc["governor"]] for arc in wrong]
    rows = page.locator(f"{box}-mistakes tbody tr")
    for (dependent, governor), row in zip(ends, rows.all_inner_texts(), strict=True):
        named = [dependent, governor, GOLD[dependent]]
        cells = [cell.partition(" (")[0] for cell in row.split("\t")[:3]]
        assert cells == [f"{word + 1}\xa0{words[word]}" if word >= 0 else "root" for word in named]
    tallest = int(np.abs(np.diff(ends)).argmax())
    rows.nth(tallest).click()
    assert pointed(page, box) == ends[tallest]
    for key, place in (("End", -1), ("ArrowUp", -2), ("Home", 0), ("ArrowDown", 1)):
        page.keyboard.press(key)
        assert pointed(page, box) == ends[place] and is_on_screen(page, ":focus")
    page.keyboard.press("Escape")
    assert words_in(page, box) == words and not page.locator(".pointed").count()
    page.keyboard.press("Enter")
    assert pointed(page, box) == ends[1]
    page.click(f"{box}-figure .excerpt-hint button")
    assert words_in(page, box) == words


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_a_mistake_stays_chosen_through_a_drag_and_a_choice_of_words(visit, file, width):
    page = visit(file, width=width)
    drag(page, page.locator("#tree [data-word]").nth(2))
    assert page.evaluate("byId('tree').scrollLeft") > 20 and page.input_value("#one") == ""
    page.locator("#tree-mistakes tbody tr").nth(20).click()
    arc, word = pointed(page, "#tree"), page.locator("#tree .displacy-token.pointed")
    drag(page, word)
    assert pointed(page, "#tree") == arc
    word.click()
    assert pointed(page, "#tree") == arc and page.input_value("#one") == str(arc[0] + 1)
    assert page.locator('#tree-mistakes [aria-pressed="true"]').count() == 1


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_found_and_wrong_arcs_add_up_and_reversed_ones_are_counted_apart(visit, file, width):
    page, reversed_in_all = visit(file, width=width), 0
    for head in page.locator("#heatmap button").all():
        head.click()
        styles = [arc["style"] for arc in arcs_in(page) if arc["governor"] >= 0]
        listed = re.findall(r"(\d+)\s(\w+)\sarc", page.inner_text("#tree-mistakes h2"))
        counts = {style: int(count) for count, style in listed}
        assert counts == {s: styles.count(s) for s in set(styles) - {"right"}}
        assert f"finds {39 - counts['wrong']} of the 39 gold arcs" in page.inner_text("#head-title")
        assert page.is_visible("#tree-mistakes .reversed-hint") == ("reversed" in counts)
        reversed_in_all += counts.get("reversed", 0)
    assert reversed_in_all


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_a_chosen_heads_tree_comes_into_sight_and_back_undoes_each_head(visit, file, width):
    page = visit(file, "head=0-0&one=1&other=2", width)
    page.set_viewport_size({"width": width, "height": 660})  # a phone, less its browser's bars
    for head in ("0-1", "1-0", "2-1"):
        button = page.locator(f'#heatmap [data-head="{head}"]')
        button.evaluate("button => button.scrollIntoView({ block: 'end' })")
        button.click()
        for part in ("#head-title", "#tree .displacy-word", f'#heatmap [data-head="{head}"]'):
            assert is_on_screen(page, part)
    for head in ("1-0", "0-1", "0-0"):
        page.go_back()
        page.wait_for_selector(f'#heatmap [data-head="{head}"][aria-pressed="true"]')
    page.locator("#ranking button").last.click()
    assert is_on_screen(page, "#head-title") and is_on_screen(page, "#tree .displacy-word")


def test_the_parsers_confidence_can_be_asked_for(visit, file):
    page = visit(file)
    labels = [arc["label"] for arc in arcs_in(page, "#parse")]
    page.check("#confidence")
    longer = [arc["label"].split(" ") for arc in arcs_in(page, "#parse")]
    assert [label for label, _ in longer] == labels and smallest_text(page) >= 11
