import re
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import spacy
from spacy import displacy
from spacy.tokens import Doc

from spacy_attn_deps import AttnDepsError, render, show_attention, to_displacy
from spacy_attn_deps.views.arcs import STYLES, Arc, arcs_of, direction_of, displacy_arcs
from spacy_attn_deps.views.tree import TreeRenderer

from ..helpers import heads_of, own_pipeline

MIXED_ARABIC = "أعلنت شركة Microsoft عن Windows 11."


@pytest.fixture(scope="module")
def nlp(tiny):
    return own_pipeline(tiny(), keep_attention=True, set_heads=True)


def of_class(svg, name):
    return [node for node in ElementTree.fromstring(svg).iter() if node.get("class") == name]


@pytest.mark.parametrize("method", ["mst", "max"])
def test_to_displacy_gives_the_heads(nlp, method):
    doc = nlp("A dog ran far. We saw it.")
    arcs = to_displacy(doc, method=method)["arcs"]
    ends = [(a["start"], a["end"])[:: 1 if a["dir"] == "left" else -1] for a in arcs]
    assert ends == [(i, h) for i, h in enumerate(heads_of(doc, f"attn_{method}_head")) if i != h]


def test_words_stay_text(nlp):
    words = ["<script>", "a&b", '"x"', "\0", "{x}"]
    doc = nlp(Doc(nlp.vocab, words))
    for svg in (render(doc), displacy.render(to_displacy(doc), manual=True, jupyter=False)):
        shown = [node.text for node in of_class(svg, "displacy-word")]
        assert shown == ["<script>", "a&b", '"x"', "\\x00", "{x}"]
    assert "<script>" not in show_attention(doc)


def test_labels_stay_text_and_mutual_arcs_are_stacked():
    arcs = [Arc(0, 1, "<b>"), Arc(1, 0, "<b>")]
    assert sorted(TreeRenderer().get_levels(displacy_arcs(arcs)).values()) == [1, 2]
    labels = of_class(TreeRenderer().draw(["a", "b"], arcs), "displacy-label")
    assert [label.text for label in labels] == ["<b>", "<b>"]


def test_every_arc_of_a_star_meets_its_words():
    svg = TreeRenderer().draw(["w"] * 40, arcs_of([-1] + [0] * 39))
    x = [float(node.get("x")) for node in of_class(svg, "displacy-token")]

    def starts(name):
        return [float(re.match(r"M([\d.]+)", node.get("d"))[1]) for node in of_class(svg, name)]

    assert starts("displacy-arrowhead") == pytest.approx(x[1:], abs=0.5)
    assert all(abs(start - x[0]) < (x[1] - x[0]) / 2 for start in starts("displacy-arc"))


def test_right_to_left_text_starts_at_the_right(nlp):
    doc = nlp("ذهب الولد إلى المدرسة")
    x = [float(node.get("x")) for node in of_class(render(doc), "displacy-token")]
    assert x == sorted(x, reverse=True)
    assert to_displacy(doc)["settings"]["direction"] == "rtl"


@pytest.mark.parametrize(
    "text, lang, direction",
    [
        *((MIXED_ARABIC, lang, "rtl") for lang in (None, "xx", "ar", "en")),
        ("Microsoft Windows החדש", "he", "rtl"),
        ("Microsoft Windows يېڭى", "ug", "rtl"),
        ("Microsoft Windows החדש", None, "ltr"),
        ("« 11 שלום is Hebrew", None, "rtl"),
        ("שלום is Hebrew", "en", "ltr"),
        ("dhahaba al-waladu", "ar", "ltr"),
        ("11 - 12", "fa", "rtl"),
        ("11 - 12", None, "ltr"),
    ],
)
def test_the_language_decides_the_direction_or_else_the_first_strong_letter(text, lang, direction):
    assert direction_of(text.split(), lang) == direction


def test_a_docs_language_reaches_each_drawing(nlp):
    doc = nlp.get_pipe("attn_deps")(spacy.blank("he")("Microsoft Windows החדש"))
    assert 'direction="rtl"' in render(doc) and 'direction="rtl"' in show_attention(doc)
    assert to_displacy(doc)["settings"]["direction"] == "rtl"


@pytest.mark.parametrize("method", ["mst", "max"])
def test_a_causal_models_head_has_no_arrows_but_its_ensemble_has(nlp, tiny, method):
    causal = own_pipeline(tiny("gpt2"), keep_attention=True)
    doc = causal("Yes. The old dog ran far.")
    for drawn in (render(doc, method), render(doc[3:], method), show_attention(doc, method)):
        assert "displacy-arc" in drawn and "arrowhead" not in drawn and "no arrows" in drawn
    pair = causal("dogs ran")
    for heads in ([0, 0], [1, 1]):
        gold = Doc(pair.vocab, ["dogs", "ran"], heads=heads, deps=["dep", "dep"])
        svg = render(pair, method, gold=gold)
        assert len(of_class(svg, "displacy-arrow arc-right")) == 1 and "reversed" not in svg
        assert svg.count("displacy-root") == 1 and svg.count("arrowhead") == 2  # both are gold's
    members = [{"head": "1-1", "attender": "dependent", "weight": 1}]
    for directed in (nlp, own_pipeline(tiny("gpt2"), heads=None, ensemble=members)):
        svg = render([directed("Yes"), directed("\u200b no"), directed("The dog ran")], method)
        assert svg.count("arrowhead") == svg.count("displacy-arrow ") > 0


def test_each_mark_has_a_colour_of_its_own():
    assert len({colour for colour, _ in STYLES.values()}) == len(STYLES)


def test_arcs_are_judged_against_gold(nlp):
    styles = [arc.style for arc in arcs_of([1, -1, 1, 1, 1], None, [1, 2, -1, 2, -2])]
    assert styles == ["right", "reversed", "wrong", "plain"]
    doc = nlp("A dog ran far. We saw it.")
    svg = render(doc, gold=doc)
    assert len(of_class(svg, "displacy-arrow arc-right")) == len(doc) - 2
    assert len(of_class(svg, "displacy-arrow arc-gold")) == len(doc) - 2
    assert '<meta charset="utf-8">' in render(doc, gold=doc, page=True)


def test_the_caption_names_the_model_the_heads_and_the_method(nlp, tiny):
    def caption(nlp, method):
        svg = ElementTree.fromstring(render(nlp("a dog"), method, nlp=nlp))
        return " ".join(node.text for node in svg if node.tag.endswith("text"))

    assert "head 1-1 of" in caption(nlp, "mst") and "dependent attending, by MST" in caption(
        nlp, "mst"
    )
    several = own_pipeline(tiny(), heads=["0-1", "2-*"], attender="governor")
    assert "the mean of heads 0-1 and 2-*" in caption(several, "mst")
    assert "governor attending" in caption(several, "mst")
    assert "dependent attending, by MAX" in caption(several, "max")
    members = [{"head": h, "attender": "dependent", "weight": 1} for h in ("0-0", "1-1")]
    together = caption(own_pipeline(tiny(), heads=None, ensemble=members), "mst")
    assert "ensemble of 2 heads" in together and "number is the probability" in together


def test_a_word_whose_governor_is_not_drawn_is_no_root(nlp):
    doc = Doc(nlp.vocab, ["a", "dog", "ran"], heads=[1, 2, 2], deps=["det", "nsubj", "ROOT"])
    assert "displacy-root" in render(doc, "parse", gold=doc)
    assert "displacy-root" not in render(doc[:2], "parse", gold=doc[:2])


def test_a_notebook_shows_the_matrix_beside_the_tree(nlp, monkeypatch):
    shown = []
    display = SimpleNamespace(HTML=str, display=shown.append)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    monkeypatch.setattr("spacy_attn_deps.pipeline.display.is_in_jupyter", lambda: True)
    assert show_attention(nlp("a dog ran")) is render(nlp("a dog ran")) is None
    assert [html.count("<svg") for html in shown] == [2, 1]
    assert shown[0].count("<title>") == 9


def test_errors_name_the_fix(nlp, tiny):
    with pytest.raises(AttnDepsError, match="Run attn_deps"):
        render(nlp.make_doc("a dog"))
    with pytest.raises(AttnDepsError, match="gold has other words"):
        render(nlp("a dog"), gold=nlp("a cat"))
    with pytest.raises(AttnDepsError, match="keep_attention"):
        show_attention(own_pipeline(tiny())("a dog"))


def test_a_long_sentences_matrix_is_one_image(nlp):
    html = show_attention(nlp("a dog " * 300))
    assert html.count("<image") == 1 and html.count("<rect") == 599
