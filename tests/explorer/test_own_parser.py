"""A parser from `fit`, with its own words and tags, in `serve`, `explore` and `visualize`."""

from urllib.parse import urlencode

import pytest
import spacy
from playwright.sync_api import expect
from spacy.tokens import Doc

import spacy_attn_deps as ad

from ..helpers import cli, rows_of
from ..views.browsing import NARROW, WIDE, arcs_in, crossed_labels, saved, served, text_of, words_in

TEXT = "Il parle du chat."
WORDS = ["Il", "parle", "de", "le", "chat", "."]
TAGS = ["PRON", "VERB", "ADP", "DET", "NOUN", "PUNCT"]
LABELS = ["nsubj", "root", "case", "det", "obl:arg", "punct"]
GOVERNORS = [1, -1, 4, 4, 1, 1]


def treebank(labels=LABELS, governors=GOVERNORS):
    rows = [
        [number, word, word.lower(), tag, "_", "_", governor + 1, label, "_", "_"]
        for number, (word, tag, governor, label) in enumerate(
            zip(WORDS, TAGS, governors, labels, strict=True), 1
        )
    ]
    rows.insert(2, ["3-4", "du", *"________"])
    return f"# text = {TEXT}\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows) + "\n"


@pytest.fixture(scope="module")
def folder(tiny, short_training, tmp_path_factory):
    folder = tmp_path_factory.mktemp("french")
    (folder / "gold.conllu").write_text(treebank() * 4)
    ad.fit(folder / "gold.conllu", model=tiny(), lang="fr", output=folder / "parser")
    return folder / "parser"


def tags_in(page, box):
    return page.locator(f"{box} .displacy-tag").all_text_contents()


def test_serve_shows_its_words_tags_and_both_confidences(visit, folder):
    doc = spacy.load(folder)(TEXT)
    with served(folder) as address:
        page = visit(address, urlencode({"text": TEXT}))
        expect(page.locator("#tree .displacy-word")).to_have_text(WORDS)
    assert words_in(page, "#parse") == WORDS and tags_in(page, "#parse") == TAGS
    arcs = arcs_in(page, "#parse")
    assert [arc["governor"] for arc in arcs] == GOVERNORS
    for arc, label, token in zip(arcs, LABELS, doc, strict=True):
        both = [token._.attn_confidence, token._.attn_label_confidence][: 1 + (label != "root")]
        shown, numbers = arc["label"].split(" ")
        assert shown == label
        assert list(map(float, numbers.split("/"))) == pytest.approx(both, abs=0.006)
    assert crossed_labels(page, "#parse") == []
    assert "NOUN" in text_of(saved(page, '[data-save="parse"]'))
    assert saved(page, "#save-parse") == ad.parse(TEXT, pipeline=folder)
    tree = saved(page, "#save-conllu")
    assert [row[1] for row in rows_of(tree)] == WORDS and "\n3-4\tdu\t" in tree


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_visualize_and_explore_mark_its_mistakes_alike(visit, folder, tmp_path, width):
    gold, output = tmp_path / "other.conllu", tmp_path / "page.html"
    gold.write_text(treebank(["root", "acl", "mark", *LABELS[3:]], [-1, 0, *GOVERNORS[2:]]))
    legends = []
    for box, command in (("figure", ["visualize", "--file"]), ("#parse", ["explore"])):
        extra = ["--no-ensemble"] * (command == ["explore"])
        cli(*command, gold, "--pipeline", folder, "--output", output, *extra)
        page = visit(output, width=width)
        arcs = arcs_in(page, box)
        assert [arc["label"].split(" ")[0] for arc in arcs] == LABELS and tags_in(page, box) == TAGS
        styles = ["reversed", "wrong", "mislabelled", "right", "right", "right"]
        assert [arc["style"] for arc in arcs] == styles
        assert page.locator(".legend li", has_text="wrong label").is_visible()
        right, reversed_ = (
            page.get_attribute(f"{box} .arc-{style} .displacy-arc", "stroke")
            for style in ("right", "reversed")
        )
        keys = page.locator(".legend").last.locator("li")
        legends.append(keys.evaluate_all("all => all.map(key => key.innerHTML)"))
        assert right != reversed_ and reversed_ in legends[-1][2]
    assert legends[0] == legends[1]
    cli("visualize", TEXT, "--pipeline", folder, "--output", output)
    assert words_in(visit(output), "figure") == WORDS


def test_a_doc_is_drawn_with_the_words_of_its_multiword_tokens(folder):
    doc = spacy.load(folder)(TEXT)
    assert [token.text for token in doc] != WORDS
    assert [word["text"] for word in ad.to_displacy(doc)["words"]] == WORDS
    heads = [word if governor < 0 else governor for word, governor in enumerate(GOVERNORS)]
    svg = ad.render(doc, gold=Doc(doc.vocab, WORDS, heads=heads, deps=LABELS))
    assert "de ADP le DET" in text_of(svg) and svg.count("arc-right") == 5
