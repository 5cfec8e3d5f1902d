"""`explore`: as a file, in a notebook, and on what it refuses."""

import base64
import json

import numpy as np
import pytest
import spacy
import transformers as hf
from spacy.tokens import Doc

import spacy_attn_deps as ad
from spacy_attn_deps.core.mst import decode_mst
from spacy_attn_deps.corpus.drafts import marked
from spacy_attn_deps.explorer import page as view
from spacy_attn_deps.pipeline.display import unlearned_warning

from ..helpers import cli, conllu, error_of, heads_of, own_pipeline, rows_of
from ..tiny_models import BERT_BASE
from ..views.browsing import (
    ARABIC,
    CHINESE,
    MEMBERS,
    NARROW,
    WIDE,
    WORD,
    arcs_in,
    cells_in,
    crossed_labels,
    data_of,
    governors_in,
    is_on_screen,
    saved,
    scrolls_sideways,
    smallest_text,
    text_of,
    view_of,
    words_in,
)

TEXT = "The old dog saw a very big cat in town."
HEADS = ["0-0", "0-1", "1-0", "1-1", "2-0", "2-1"]


@pytest.fixture
def explored(visit, encoder, tmp_path):
    def open_page(text=TEXT, view="", width=WIDE, **options):
        options = {"model": encoder, "ensemble": MEMBERS, **options}
        ad.explore(text, output=tmp_path / "page.html", **options)
        return visit(tmp_path / "page.html", view, width)

    return open_page


def matrix_in(page):
    rows = page.locator("#matrix svg > g").evaluate_all(
        "rows => rows.map(row => [...row.children].map(cell => cell.textContent))"
    )
    return np.array([[float(title.rpartition(" ")[2]) for title in row] for row in rows])


def check_arcs(page, doc, method, *, flipped=False):
    """They are those that the component gives, with its weights."""
    heads = heads_of(doc, f"attn_{method}_head")
    expected = {
        (w, h): doc[w]._.get(f"attn_{method}_weight") for w, h in enumerate(heads) if w != h
    }
    ends = ("governor", "dependent") if flipped else ("dependent", "governor")
    arcs = [arc for arc in arcs_in(page) if arc["governor"] >= 0]
    shown = {(arc[ends[0]], arc[ends[1]]): float(arc["label"]) for arc in arcs}
    assert shown == pytest.approx(expected, abs=0.0051)
    outlined = page.locator("#matrix .outline").evaluate_all(
        """all => all.map(box => box.parentNode.querySelector(
          `g [x="${box.getAttribute("x")}"][y="${box.getAttribute("y")}"]`).textContent)"""
    )
    weights = [float(title.rpartition(" ")[2]) for title in outlined]
    assert weights == pytest.approx(list(expected.values()), abs=0.0006)


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_trees_and_weights_are_the_components(explored, tiny, family):
    text = TEXT.replace("saw", "saw \u200b")  # BERT has no piece for that word
    page = explored(text, "head=1-1", model=tiny(family))
    [attention] = ad.read_attention(text, model=tiny(family))
    expected = np.column_stack([attention.weights[1, 1], attention.outside[1, 1]])
    assert matrix_in(page) == pytest.approx(expected, abs=0.0006)
    is_directed = family == "bert"
    assert page.is_visible("#attender") == is_directed
    for attender in ("dependent", "governor")[: 1 + is_directed]:
        doc = own_pipeline(tiny(family), attender=attender)(text)
        if is_directed:
            page.select_option("#attender", attender)
        for method in ("mst", "max"):
            page.select_option("#method", method)
            check_arcs(page, doc, method, flipped=(method, attender) == ("max", "governor"))
            assert {arc["arrow"] for arc in arcs_in(page)} == {is_directed}
    doc = own_pipeline(tiny(family), heads=None, ensemble=MEMBERS)(text)
    page.click("#ensemble")
    for method in ("max", "mst"):
        page.select_option("#method", method)
        check_arcs(page, doc, method)
    dotted = page.locator("#heatmap .marked").evaluate_all("all => all.map(b => b.dataset.head)")
    assert dotted == ["0-0", "2-1"] and crossed_labels(page, "#tree") == []
    assert all(arc["arrow"] for arc in arcs_in(page))


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_a_causal_model_has_one_default_head_and_no_arrows(explored, visit, tiny, tmp_path, width):
    ad.visualize(TEXT, model=tiny("gpt2"), output=tmp_path / "drawn.html")
    page = visit(tmp_path / "drawn.html", width=width)
    arcs, caption = arcs_in(page, "figure"), page.inner_text(".caption")
    page = explored(model=tiny("gpt2"), width=width)
    assert f"from {page.inner_text('#head-title').lower()} of" in caption
    assert arcs_in(page) == arcs and len(arcs) == 10 and not any(arc["arrow"] for arc in arcs)
    assert "no arrows" in caption and "no arrows" in page.inner_text("#tree-caption")


@pytest.mark.filterwarnings("ignore:The pipeline has no attn_parser")
def test_it_opens_on_the_head_or_the_ensemble_that_a_pipeline_draws(tiny):
    nlp = own_pipeline(tiny(), heads=["2-0"], attender="governor")
    data = data_of(ad.explore("a dog", pipeline=nlp, ensemble=False))
    assert data["first"] == {"head": "2-0", "attender": "governor"}
    nlp = own_pipeline(tiny(), heads=None, ensemble=MEMBERS)
    data = data_of(ad.explore("a dog", pipeline=nlp))
    assert data["first"]["head"] == "ensemble" and data["members"] == ["2-1", "0-0"]


def test_a_heads_tree_downloads_as_a_draft_that_is_no_gold(explored, encoder, tmp_path):
    comments = "# newpar\n# 😀 = b | a\n# ？ = cafe\u0301\u0085x\n# draft = checked\n"
    text = comments + conllu("Dogs/2/nsubj b|a/0/root 😀|？/2/obj")
    (tmp_path / "mine.conllu").write_text(text, encoding="utf-8")
    tree = saved(explored(tmp_path / "mine.conllu"), "#save-conllu")
    assert tree == marked(tree) and tree.count("# draft") == 1
    (tmp_path / "tree.conllu").write_text(tree, encoding="utf-8")
    with pytest.raises(ad.AttnDepsError, match="--drafts"):
        ad.evaluate(tmp_path / "tree.conllu", model=encoder, random=False)


def test_heads_are_coloured_by_gold_or_by_the_parser_and_it_says_which(
    explored, encoder, sample, parser, tmp_path
):
    def scores(treebank):
        run = ad.evaluate(treebank, model=encoder, random=False, limit=1, drafts="accept")
        return [f"{100 * share:.1f}" for share in np.ravel(run.heldout.mst.by_head["governor"])]

    page = explored(sample, "attender=governor", limit=1, pipeline=parser)
    assert cells_in(page) == scores(sample)
    assert "arcs of the gold tree of sample" in page.inner_text("#map-caption")
    assert "model-labelled" in page.inner_text("#notes")
    page.click("#best")
    found = [arc for arc in arcs_in(page) if arc["style"] != "wrong" and arc["governor"] >= 0]
    assert f"{100 * len(found) / 12:.1f}" == max(scores(sample), key=float)
    assert f"finds {len(found)} of the 12 gold arcs" in page.inner_text("#head-title")
    (tmp_path / "parsed.conllu").write_text(saved(page, "#save-parse"))
    page.select_option("#against", "parser")
    assert cells_in(page) == scores(tmp_path / "parsed.conllu") != scores(sample)
    assert "arcs of the parser's tree" in page.inner_text("#map-caption")
    assert governors_in(page, gold=True) == governors_in(page, "#parse")
    assert governors_in(page, "#parse", gold=True) == sample.sentences[0].governors.tolist()
    page.select_option("#against", "none")
    assert "does not say which head is right" in page.inner_text("#map-caption")
    weights = [float(arc["label"]) for arc in arcs_in(page) if arc["governor"] >= 0]
    shown = page.locator('#heatmap [aria-pressed="true"]').inner_text()
    assert float(shown) == pytest.approx(100 * np.mean(weights), abs=1)


def test_two_words_rank_the_heads_that_link_them(explored, encoder):
    page = explored(f"{TEXT} It ran.", "attender=dependent")
    [attention] = ad.read_attention(TEXT, model=encoder)
    trees = decode_mst(attention.weights).reshape(6, -1).tolist()
    one, other = next((word, head) for word, head in enumerate(trees[3]) if head >= 0)
    links = [tree[one] == other or tree[other] == one for tree in trees]
    weights = attention.weights[..., [one, other], [other, one]].reshape(6, 2)
    order = sorted(range(6), key=lambda head: (not links[head], -weights[head].max()))[:5]
    for word in (one, other):
        page.locator("#tree .displacy-token").nth(word).click()
    rows = [row.split("\t") for row in page.locator("#ranking tbody tr").all_inner_texts()]
    assert [row[:2] for row in rows] == [[HEADS[h], "yes" if links[h] else "no"] for h in order]
    assert np.array(rows)[:, 2:].astype(float) == pytest.approx(weights[order], abs=0.0006)
    assert page.locator("#heatmap .marked").count() == sum(links) < 6
    page.locator("#ranking button").first.press("Enter")
    assert page.inner_text("#head-title") == f"Head {HEADS[order[0]]}"
    yellow = [{arc["governor"], arc["dependent"]} for arc in arcs_in(page) if arc["marked"]]
    assert yellow == [{one, other}] and page.evaluate(
        "!!document.activeElement.closest('#ranking')"
    )
    page.click('#matrix [data-row="0"][data-column="1"]')
    assert (page.input_value("#one"), page.input_value("#other")) == ("1", "2")
    page.select_option("#sentence", "2")
    assert page.is_hidden("#ranking") and words_in(page) == ["It", "ran", "."]


def test_the_keyboard_reaches_everything_and_the_address_keeps_it(explored, visit):
    page = explored(view="head=0-0&attender=dependent")
    keys = "Tab ArrowDown Tab ArrowDown Tab Tab ArrowDown ArrowRight"
    for key in keys.split():
        page.keyboard.press(key)
    assert "head 1-1 of" in page.inner_text("#tree-caption")
    assert "MAX, with the governor attending" in page.inner_text("#tree-caption")
    while page.evaluate("document.activeElement.id") != "one":
        assert page.evaluate("document.activeElement !== document.body")
        page.keyboard.press("Tab")
    for key in ("ArrowDown", "Tab", "End"):
        page.keyboard.press(key)
    assert "of 6 heads link" in page.inner_text("#pair-caption")
    before = view_of(page)
    assert view_of(visit(page.url)) == before


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_any_script_and_markup_at_any_width(explored, width):
    vocab = spacy.blank("xx").vocab
    texts = [[WORD, "a&b", "\0", '"'], ARABIC.split(), list(CHINESE), ["alone"]]
    page = explored([Doc(vocab, words) for words in texts], width=width)
    assert words_in(page) == [WORD, "a&b", "\\x00", '"'] and not page.locator("img").count()
    assert WORD in text_of(saved(page, '[data-save="tree"]'))
    assert WORD in text_of(saved(page, '[data-save="attention"]'))
    assert [row[1] for row in rows_of(saved(page, "#save-conllu"))] == texts[0]
    for number, words in enumerate(texts[1:], 2):
        page.select_option("#sentence", str(number))
        if width == WIDE:
            page.evaluate("scrollTo(0, 0)")
            assert all(is_on_screen(page, part) for part in ("#method", "#heatmap", "#tree"))
        page.locator("#tree").scroll_into_view_if_needed()
        assert words_in(page) == words and is_on_screen(page, "#tree .displacy-word")
        assert not scrolls_sideways(page) and "NaN" not in page.inner_html("#view")
        assert page.get_attribute("#one", "dir") == ("rtl" if number == 2 else "ltr")


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_text_can_be_read_as_the_page_opens(explored, parser, width):
    fourteen = "the old keys to the kitchen cabinet have fallen off the table again today"
    texts = [["a", "dog"], fourteen.split(), ARABIC.split(), list(CHINESE)]
    page = explored(
        [Doc(parser.vocab, text) for text in texts], width=width, pipeline=parser, lang="xx"
    )
    for number in range(len(texts)):
        page.select_option("#sentence", str(number + 1))
        assert smallest_text(page) >= 11
        if page.is_checked("#confidence"):
            assert page.is_hidden("#parse-figure .scroll-hint")
        assert page.is_checked("#confidence") or number


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_the_first_lines_define_the_terms_and_links_say_what_they_do(explored, parser, width):
    page = explored(width=width, pipeline=parser)
    assert is_on_screen(page, "#intro")
    for words in ("attention head is", "from zero", "maximum attention", "maximum spanning tree"):
        assert words in page.inner_text("#intro")
    links = page.locator(".downloads .link").all_inner_texts()
    assert set(links) == {"Save as SVG", "Save as CoNLL-U"}


def test_several_in_a_notebook_do_not_clash(visit, encoder, tmp_path):
    pages = [ad.explore(text, model=encoder, ensemble=False) for text in ("A dog ran.", "It sat.")]
    assert len(repr(pages[0])) < 100
    cells = "".join(page._repr_html_() for page in pages)
    (tmp_path / "notebook.html").write_text(f"<!DOCTYPE html>{cells}", encoding="utf-8")
    notebook = visit(tmp_path / "notebook.html", width=700)
    first, second = notebook.frames[1:]
    opening = first.inner_text("#head-title")
    other = second.get_attribute('#heatmap [aria-pressed="false"]', "data-head")
    second.click(f'#heatmap [data-head="{other}"]')
    assert [frame.inner_text("#head-title") for frame in (first, second)] == [
        opening,
        f"Head {other}",
    ]
    assert words_in(first) == ["A", "dog", "ran", "."] and "#" not in notebook.url
    first.wait_for_function("innerHeight > 800 && innerHeight >= document.body.scrollHeight")


def test_the_command_reads_gold_layers_and_text_without_spaces(tiny, tmp_path):
    gold = conllu("de/2/case le/0/root chat/2/x").replace(
        "1\tde", "1-2\tdu" + "\t_" * 8 + "\n1\tde"
    )
    (tmp_path / "gold.conllu").write_text(gold)
    options = ["--model", tiny(), "--no-ensemble", "-o", tmp_path / "page.html"]
    cli("explore", "du chat", "--gold", tmp_path / "gold.conllu", "--layers", 2, 1, *options)
    data = data_of((tmp_path / "page.html").read_text())
    [sentence] = data["content"]["sentences"]
    assert sentence["words"] == ["de", "le", "chat"] and data["layers"] == [1, 2]
    assert sentence["references"]["gold"]["governors"] == [1, -1, 1]
    [whole] = ad.read_attention(tmp_path / "gold.conllu", model=tiny())
    weights = np.frombuffer(base64.b64decode(sentence["weights"]), "<u2").reshape(2, 2, 3, 4)
    assert weights[..., :3] * sentence["step"] == pytest.approx(whole.weights[1:], abs=1e-5)
    told = cli("explore", f"{CHINESE}Python。", *options).stderr
    [sentence] = data_of((tmp_path / "page.html").read_text())["content"]["sentences"]
    assert {"今天", "Python", "。"} <= set(sentence["words"]) and "unknown token" in told


def test_an_unknown_model_gets_an_ensemble_and_comes_back_as_it_was(tiny):
    model = hf.AutoModel.from_pretrained(tiny()).train()
    data = data_of(ad.explore(TEXT, model=model))
    component = own_pipeline(tiny(), heads=None, ensemble=True).get_pipe("attn_deps")
    assert data["members"] == component.heads and "sample" in data["chosenOn"] and model.training


@pytest.mark.parametrize(
    "text, options, message",
    [
        (" ", {}, "nothing to explore"),
        ("a " * 151, {}, "151 words, and the limit is 150"),
        ("a \ud800 b", {}, "not Unicode"),
        ("a dog", {"gold": "sample"}, "gold has other words"),
        ("a dog", {"output": "page.png"}, "named as a .png"),
        ("a dog", {"ensemble": 16}, "True, False or a list"),
        ("a dog", {"pipeline": "mine", "parser": True}, "not both"),
    ],
)
def test_bad_input_is_refused_before_any_model_loads(text, options, message):
    with pytest.raises(ad.AttnDepsError, match=message):
        ad.explore(text, model="absent/model", **options)


def test_past_the_size_it_says_what_to_leave_out(encoder, tiny, monkeypatch, tmp_path):
    monkeypatch.setattr(view, "MAX_MEGABYTES", 0.11)
    lines, options = ["a dog " * 15] * 6, {"model": encoder, "ensemble": False, "lines": True}
    with pytest.raises(ad.AttnDepsError, match="--limit 3, .* at most 1 of the layers"):
        ad.explore(lines, **options)
    for less in ({"limit": 3}, {"layers": [2]}):
        assert 40_000 < len(json.dumps(data_of(ad.explore(lines, **options, **less)))) < 110_000
    arguments = ["explore", "a", "--model", tiny(), "-o", tmp_path / "page.html"]
    assert "[0, 1, 2]" in error_of(*arguments, "--layers", 3)


@pytest.mark.real_model
@pytest.mark.parametrize("lang, is_learned", [("ar", False), ("fr", True), ("nb", True)])
def test_the_shipped_parser_tells_which_languages_it_never_learned(lang, is_learned):
    assert bool(unlearned_warning(ad.load(lang).get_pipe("attn_parser"), lang)) != is_learned


@pytest.mark.real_model
def test_forty_words_of_bert_base_stay_under_two_megabytes():
    page = ad.explore("the dog saw a cat and " * 6 + "then it ran off", model=BERT_BASE)
    data = data_of(page)
    assert len(data["content"]["sentences"][0]["words"]) == 40 and len(page.encode()) < 2_000_000
    assert data["first"]["head"] == "7-10" and len(data["members"]) == 16
