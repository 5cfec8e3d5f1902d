"""Trees in a browser: their layout, their marks, and the page that `visualize` writes."""

import re
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

import spacy_attn_deps as ad
from spacy_attn_deps.core.mst import decode_mst
from spacy_attn_deps.views.arcs import arcs_of, direction_of, gold_arcs
from spacy_attn_deps.views.drawings import Drawing, Drawings
from spacy_attn_deps.views.tree import TreeRenderer

from ..helpers import conllu, own_pipeline
from .browsing import (
    ARABIC,
    CHINESE,
    NARROW,
    WIDE,
    WORD,
    arcs_in,
    crossed_labels,
    download_of,
    has_shadow_at_end,
    is_on_screen,
    saved,
    scrolls_sideways,
    smallest_text,
    text_of,
)

LABELS = ["a", "0.57", "nsubj:pass", "compound:WWWmmm:redup", "主语关系"]


def tangled_trees():
    """Random trees, whose arcs cross far more than a parser's, and a star."""
    generator = np.random.default_rng(0)
    for words in (["a"], list("a,I.b😀"), [*ARABIC.split()[:9]], [*CHINESE, WORD], ["w"] * 12):
        links, gold = decode_mst(generator.random((2, len(words), len(words)))).tolist()
        links = [-1] + [0] * 11 if len(words) == 12 else links
        labels, relations = generator.choice(LABELS, (2, len(words))).tolist()
        yield words, links, labels, gold, relations


def parts_of(svg):
    """Each element's kind, text and place."""
    for node in ElementTree.fromstring(svg).iter():
        place = " ".join(node.get(name, "") for name in ("x", "y", "d", "viewBox"))
        numbers = [float(number) for number in re.findall(r"-?[0-9.]+", place)]
        yield node.get("class"), node.text or "", node.get("stroke"), numbers


def test_the_scripts_layout_and_marks_are_those_of_python(visit, encoder, tmp_path):
    ad.explore("a dog", model=encoder, ensemble=False, output=tmp_path / "page.html")
    page, styles = visit(tmp_path / "page.html"), set()
    script = """([sentence, links, labels, tags, directed]) => {
      const arcs = arcsOf(links).map((arc) =>
        ({ ...arc, label: arc.label || labels[arc.dependent], relation: labels[arc.dependent] }));
      const svg = drawTree(sentence, judged(arcs, sentence, directed), goldArcs(sentence), tags);
      return new XMLSerializer().serializeToString(svg);
    }"""
    partial = list("abcde"), [1, -1, 1, 1, 1], ["x"] * 5, [1, 2, -1, 2, -2], ["y"] * 5
    for tree, directed in product([*tangled_trees(), partial], (True, False)):
        words, links, labels, gold, relations = tree
        tags = ["PROPN"] * len(words) if len(words) % 2 else []
        arcs = arcs_of(links, labels, gold, gold_labels=relations, root=True, directed=directed)
        styles |= {arc.style for arc in arcs}
        expected = TreeRenderer().draw(words, arcs, gold_arcs(gold, relations), tags)
        sentence = {"words": words, "governors": gold, "relations": relations}
        drawn = page.evaluate(
            script, [sentence | {"direction": direction_of(words)}, links, labels, tags, directed]
        )
        for ours, theirs in zip(parts_of(drawn), parts_of(expected), strict=True):
            assert ours[:3] == theirs[:3] and ours[3] == pytest.approx(theirs[3], abs=0.06)
    assert styles == {"right", "mislabelled", "reversed", "wrong", "plain"}


def test_no_line_runs_through_a_label(visit, tmp_path):
    trees = {
        number: Drawing.of(words, arcs_of(links, labels, root=True), gold_arcs(gold, relations))
        for number, (words, links, labels, gold, relations) in enumerate(tangled_trees(), 1)
    }
    (tmp_path / "page.html").write_text(Drawings(trees, "").to_html(page=True), encoding="utf-8")
    page = visit(tmp_path / "page.html")
    for number in trees:
        assert crossed_labels(page, f"figure:nth-of-type({number})") == []
    page.evaluate("document.querySelector('.displacy-label').setAttribute('y', 30)")
    assert crossed_labels(page, "figure:nth-of-type(1)") == ["root"]


def test_a_wrong_label_and_a_wrong_root_are_marked_and_in_the_legend(visit, tmp_path):
    vocab, words = spacy.blank("en").vocab, ["the", "old", "dog", "ran", "off"]
    gold = Doc(vocab, words, heads=[2, 2, 3, 3, 3], deps=["det", "amod", "nsubj", "ROOT", "prt"])
    doc = Doc(vocab, words, heads=[2, 2, 2, 2, 2], deps=["det", "det", "ROOT", "acl", "prt"])
    doc[2].pos_ = "NOUN"
    (tmp_path / "page.html").write_text(ad.render(doc, "parse", gold=gold, page=True))
    page = visit(tmp_path / "page.html")
    arcs = arcs_in(page, "figure")
    assert [arc["style"] for arc in arcs] == ["right", "mislabelled", "wrong", "reversed", "wrong"]
    assert arcs[2]["governor"] == -1 and page.text_content(".displacy-tag") == "NOUN"
    looks = "path => ['stroke', 'stroke-dasharray'].map(name => path.getAttribute(name))"
    for arc, meaning in ((".arc-mislabelled", "wrong label"), (".root-wrong", "wrong root")):
        key = page.locator(".legend li", has_text=meaning).locator("path").evaluate(looks)
        assert page.locator(f"{arc} .displacy-arc").evaluate(looks) == key
        assert meaning in text_of(ad.render(doc, "parse", gold=gold))


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_each_long_tree_is_numbered_and_legible_and_scrolls_alone(visit, tiny, tmp_path, width):
    nlp = own_pipeline(tiny())
    texts = [["a", "dog", WORD, "ran"] * 8, ARABIC.split() * 2, list(CHINESE * 4)]
    docs = [nlp(Doc(nlp.vocab, words)) for words in texts]
    (tmp_path / "page.html").write_text(ad.render(docs, page=True, nlp=nlp), encoding="utf-8")
    page = visit(tmp_path / "page.html", width=width)
    assert not scrolls_sideways(page) and not page.locator("img").count()
    assert smallest_text(page) >= 11 and has_shadow_at_end(page, ".scroll")
    for number in (1, 2, 3):
        figure = f"figure:nth-of-type({number})"
        assert page.inner_text(f"{figure} figcaption").startswith(f"Sentence {number}")
        word = page.locator(f"{figure} .displacy-word").first
        word.evaluate("word => scrollBy(0, word.getBoundingClientRect().top - 100)")
        assert is_on_screen(page, f"{figure} .displacy-word") and word.bounding_box()["height"] > 15
    page.locator(".scroll").first.press("ArrowRight")
    page.wait_for_function("document.querySelector('.scroll').scrollLeft > 0")
    assert page.evaluate("scrollX + document.querySelectorAll('.scroll')[2].scrollLeft") == 0
    caption = page.inner_text(".caption")
    assert f"head 1-1 of {Path(tiny()).name}," in caption
    assert "MST" in caption and "number is the att" in caption
    assert "head 1-1 of" in text_of(saved(page, "[data-save]"))


def test_a_wide_matrix_shows_that_it_scrolls_and_the_tree_is_what_is_saved(visit, tiny, tmp_path):
    doc = own_pipeline(tiny(), keep_attention=True)("the dog saw a cat and " * 4 + "ran")
    (tmp_path / "page.html").write_text(ad.show_attention(doc, page=True), encoding="utf-8")
    page = visit(tmp_path / "page.html", width=NARROW)
    assert has_shadow_at_end(page, ".beside") and "displacy-arc" in saved(page, "[data-save]")


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_a_report_draws_its_treebanks_direction_and_no_arrows_if_causal(visit, tmp_path, width):
    treebank = tmp_path / "he_mine-ud-test.conllu"
    treebank.write_text(conllu(*["Microsoft/2/nsubj Windows/0/root החדש/2/amod"] * 5), "utf-8")
    matrices = np.tril(np.random.default_rng(0).random((5, 1, 2, 3, 3)))
    run = ad.score_matrices(treebank, matrices, name="leftward", causal=True)
    ad.report(run, output=tmp_path / "report.html")
    page = visit(tmp_path / "report.html", width=width)
    for box in ("#tree-figure", "#examples figure:first-of-type"):
        assert page.get_attribute(f"{box} svg.displacy", "direction") == "rtl"
        assert [arc["arrow"] for arc in arcs_in(page, box)] == [False, False]
    legends = [page.inner_text(f"{box} .legend") for box in ("#tree-figure", "#examples")]
    assert legends[0] == legends[1] and "reversed" not in legends[0]


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_a_report_saves_two_languages_trees_under_different_names(visit, tmp_path, width):
    runs, matrices = [], np.random.default_rng(0).random((5, 1, 2, 3, 3))
    for lang, tree in (
        ("fr", "le/2/det chat/3/nsubj dort"),
        ("de", "die/2/det Katze/3/nsubj schläft"),
    ):
        treebank = tmp_path / f"{lang}_mine-ud-test.conllu"
        treebank.write_text(conllu(*[f"{tree}/0/root"] * 5), "utf-8")
        runs.append(ad.score_matrices(treebank, matrices, name=lang))
    ad.report(runs, output=tmp_path / "report.html")
    page, names = visit(tmp_path / "report.html", width=width), []
    for index in (0, 1):
        page.select_option("#run", index=index)
        examples = f"#examples .captioned >> nth={index} >> [data-save]"
        for button in ('[data-save="tree"]', '[data-save="heads"]', examples):
            names.append(download_of(page, button).suggested_filename)
    assert len(set(names)) == 6 and "die-Katze-schläft.svg" in "".join(names)
