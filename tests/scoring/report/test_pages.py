"""Reports say whose figure each is, and give it one name. Each is seen on a phone and a desktop."""

import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.scoring.report.page import Contents, render_page
from spacy_attn_deps.scoring.significance.study import group_runs
from spacy_attn_deps.scoring.tracing import Estimate
from spacy_attn_deps.tuning.page import trace_page
from spacy_attn_deps.tuning.roles import follow
from spacy_attn_deps.views.templating import render_template

from ...helpers import REPOSITORY, SAMPLE, blank_figures, cli, conllu, gold_matrices
from ...views.browsing import NARROW, WIDE, is_on_screen, saved, scrolls_sideways, text_of, view_of
from ...views.tabled import (
    assert_findings_are_tabled,
    assert_terms_are_defined,
    findings_of,
    tables_of,
    untabled,
)
from ..made_runs import level, marked_run

pytestmark = pytest.mark.parametrize("width", [WIDE, NARROW])
_ONE_OF_MANY = r"(?<![\w.,-])1 (\w+ )?(sentence|word|arc|head|run|test|relation|model)s\b"


def causal_run(name, skill):
    """Two made-up causal heads. The first finds so many of the arcs, and the second none."""
    generator, data = np.random.default_rng(0), ad.load_treebank("sample")

    def heads(gold):
        known = gold * (generator.random(gold.shape) < skill)
        return np.tril(generator.random((2, *gold.shape)) + [known + known.T, 0 * known])

    return ad.score_matrices(data, map(heads, gold_matrices(data)), name=name, causal=True)


@pytest.fixture(scope="module")
def pages(tiny, tmp_path_factory):
    """Two models on two treebanks. The causal one has ensembles, and the second has odd words."""
    folder, sentences = tmp_path_factory.mktemp("pages"), SAMPLE.read_text().split("\n\n")
    (folder / "plain").write_text("\n\n".join(sentences[:15]) + "\n\n")
    odd = "\n\n".join(sentences[15:30]).replace("\tthe\t", "\t☃\t")
    (folder / "odd").write_text(f"{odd}\n\n", encoding="utf-8")
    (folder / "one").write_text(conllu("Dogs/2/nsubj bark/0/root"))
    for name, family in (("masked", "bert"), ("causal", "gpt2")):
        (folder / name).symlink_to(tiny(family))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        masked = [ad.evaluate(data, model="masked") for data in ("plain", "odd")]
        causal = ad.evaluate("plain", model="causal", ensemble=2)
        files = {"fr_x-ud-test.conllu": "plain", "de_x-ud-test.conllu": "odd"}
        languages = [
            ad.evaluate(shutil.copy(data, name), model="masked", random=False)
            for name, data in files.items()
        ]
        compared = ad.compare([causal_run("before", 0), causal_run("after", 0.3)])
        one = ad.score_matrices("one", [[[0, 1], [0, 0]]], causal=False)
    # As for GPT-2, where the first random member is nearly a chain.
    causal.metrics["baselines"]["random"]["heldout"]["ensemble"]["by_size"][0] = 0.777
    reports = {
        "several": [causal, masked[0]],
        "causal": [causal],
        "masked": masked[:1],
        "sweep": masked,
        "languages": languages,
        "grown": [causal, *masked[::-1]],
        "one": [one],
    }
    contents = {name: Contents.of(group_runs(runs)) for name, runs in reports.items()}
    contents["compared"] = Contents.of([compared])
    for name, parts in contents.items():
        (folder / f"{name}-page.html").write_text(render_page(parts), encoding="utf-8")
    masked[0].save(folder / "masked-page")
    tables = [name for name in contents["compared"].files() if name.startswith("tables/")]
    return {name: folder / f"{name}-page.html" for name in contents}, causal, masked[0], tables


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    steps, data = [0, 200, 1000], ad.load_treebank("sample", limit=10)
    runs = {
        step: marked_run(data, level(data.gold, 0.3, 0.2 + step / 1500), step) for step in steps
    }
    pairs = [Estimate(0.5 + step / 3000, [0.4, 0.9]) for step in steps]
    trace = follow(runs, ["cell"] * 3, pairs, {"treebank": "sample", "settings": {"limit": 10}})
    page = tmp_path_factory.mktemp("trace") / "report.html"
    page.write_text(render_template("plain.html", **vars(trace_page(trace))))
    return page


@pytest.fixture
def show(visit, pages, width):
    def open_report(name, view=""):
        page = visit(pages[0][name], view, width)
        assert not scrolls_sideways(page)
        return page

    return open_report


def rows_of(page, table):
    header, *rows = tables_of(page.content())[table][1]
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


@pytest.mark.parametrize("name", ["several", "causal", "grown"])
def test_each_finding_names_its_model_and_its_numbers_are_in_tables(show, name):
    page = show(name).content()
    assert all(re.search(r"\b(masked|causal)\b", finding) for finding in findings_of(page))
    assert_findings_are_tabled(page)


def test_the_check_finds_a_number_that_is_wrong(show):
    page = show("several").content()
    number = re.search(r"\d+\.\d%", findings_of(page)[0])[0]
    assert untabled(page.replace(f"finds {number}", "finds 99.9%"))


def test_a_run_opens_on_its_verdict_against_the_chain_with_an_interval(show, pages):
    page, run = show("masked"), pages[2]
    lead = run.heldout.mst.uuas - run.baselines.right_branching.uuas
    answer = page.inner_text(".answer")
    assert is_on_screen(page, ".answer") and f"finds {run.heldout.mst.uuas:.1%}" in answer
    assert "significantly worse than the chain" in answer
    assert f"The difference is {100 * lead:+.1f} points (95% interval -" in answer
    titles = page.locator("h2").all_inner_texts()
    assert titles.index("Relations and arc lengths") < titles.index("The paper's protocol")


@pytest.mark.parametrize("name", ["masked", "compared", "sweep"])
def test_each_term_is_defined_where_it_first_occurs(show, name):
    terms = "UUAS", "chain", "held-out", "folds", "pooling", "free root", "MAX", "significant"
    assert_terms_are_defined(show(name), *terms)


def test_the_terminal_and_the_help_say_that_heads_count_from_zero(pages, tmp_path, width):
    runs = [pages[0]["masked"].with_suffix("")] * 2
    with blank_figures():
        assert "count from zero" in cli("compare", *runs, "-o", tmp_path).stdout
    assert "count from zero" in " ".join(cli("--help").stdout.split())
    assert "count from zero" in " ".join(cli("ablate", "--help").stdout.split())
    readme = " ".join((REPOSITORY / "README.md").read_text().split())
    assert "count from zero" in readme and "8-10" not in readme


def test_a_comparison_of_causal_models_has_no_direction_and_gives_levels(show):
    page = show("compared")
    text = page.inner_text("main")
    assert "UAS" not in text.replace("UUAS", "") and "reverses" not in text
    assert not re.search("(dependent|governor) attend", text) and page.is_hidden("#attender")
    changed = next(text for text in findings_of(page.content()) if " heads changes " in text)
    assert re.search(r"from \d+\.\d% to \d+\.\d%\. (No changed head|Of the changed heads)", changed)
    assert_findings_are_tabled(page.content())


def test_a_comparison_has_its_answer_first_and_a_list_of_contents(show, pages, width):
    page = show("compared")
    assert is_on_screen(page, ".answer") and len(pages[3]) <= 14
    table, heat_map = (
        page.locator(part).bounding_box()["y"] for part in ("#comparison-1", "#view")
    )
    assert table < heat_map and table < (1500 if width == WIDE else 2800)
    page.locator("nav a").first.click()
    assert is_on_screen(page, "#section-1 h2")
    targets = page.locator("nav a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert all(page.locator(target).count() == 1 for target in targets)


def test_a_sweep_names_languages_and_says_worse_than_the_chain(show):
    page = show("languages")
    assert "is worse than the chain on French (fr_x-ud-test.conllu) and " in page.inner_text(
        ".answer"
    )
    menu = page.locator("label:has(#run)").inner_text()
    assert menu.startswith("Treebank and model") and "German (" in menu


def test_a_chart_can_be_read_and_fits_or_says_that_it_scrolls(show, width):
    page = show("causal")
    for figure in page.locator("figure:has(.chart)").all():
        is_cut = figure.locator(".chart").evaluate("box => box.scrollWidth > box.clientWidth + 1")
        hint = "caption => getComputedStyle(caption, '::after').content"
        assert ("Scroll sideways" in figure.locator("figcaption").evaluate(hint)) == is_cut
        assert is_cut == (width == NARROW)
        size = """text => parseFloat(getComputedStyle(text).fontSize)
            * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)"""
        assert figure.locator("text").first.evaluate(size) >= 11


def test_a_bar_from_few_arcs_is_marked(show, pages):
    svg = saved(show("masked"), '[data-save^="figure-2"]')
    counts = {r: len(arcs) for r, arcs in pages[2].gold.by_relation.items()}
    assert counts["nmod"] < 20 <= counts["det"] and "opacity: 0.3" in svg
    assert f"nmod ({counts['nmod']} arcs)" in text_of(svg) and "det (" not in text_of(svg)


def test_the_distance_baseline_is_the_same_everywhere(show):
    page = show("causal")
    scores, under_paper = rows_of(page, "relations"), rows_of(page, "table-1-max-by-relation")
    assert scores
    for relation, row in scores.items():
        assert row["Distance baseline"] == under_paper[relation]["Distance baseline"]
        page.select_option("#relation", relation)
        assert page.inner_text("#baseline") == f"Distance baseline: {row['Distance baseline']}%"


def test_a_causal_models_random_figures_are_those_of_its_chart(show, pages):
    page, random = show("causal"), pages[1].scores(random=True)
    peak, end = (f"{100 * uuas:.1f}%" for uuas in random.ensemble.by_size)
    control = next(text for text in findings_of(page.content()) if "random weights" in text)
    assert f"the best head finds {random.mst.uuas:.1%} and the ensemble finds {end}." in control
    assert control.endswith(f"A smaller ensemble of 1 head finds {peak}.")
    assert "random causal, ensemble" in page.text_content("#ensemble-by-size svg")
    assert "random causal, best head" in rows_of(page, "summary")


def test_a_link_keeps_its_meaning_when_the_sweep_grows(show):
    page = show("sweep")
    page.select_option("#run", label="odd: masked")
    page.click('#heatmap [data-head="1-0"]')
    address, (menus, _, pictures) = page.url.partition("#")[2], view_of(page)
    anchor = page.text_content("#plain-summary figcaption")
    page = show("grown", address)
    assert page.is_hidden("#unmet") and (menus, pictures) == view_of(page)[::2]
    assert page.text_content("#plain-summary figcaption").startswith(anchor[:18])
    assert "masked on odd" in page.inner_text("#map-caption")


def test_a_note_on_unknown_words_names_its_treebank(show):
    notes = show("sweep").locator("#findings .note").all_inner_texts()
    unknown = [note for note in notes if "unknown token" in note]
    assert unknown and all(note.startswith(("odd: ", "plain: ")) for note in unknown)
    assert any(note.startswith("odd: ") for note in unknown)


def test_random_models_are_told_apart(show):
    svg = saved(show("several"), '[data-save^="figure-2"]')
    hatches = ElementTree.fromstring(svg).findall(".//{*}pattern/{*}path")
    assert len({hatch.get("d") for hatch in hatches}) == 2
    assert len({re.search(r"stroke: (#\w+)", hatch.get("style"))[1] for hatch in hatches}) == 2


def test_a_saved_heat_map_has_its_colour_scale(show):
    page = show("causal")
    svg = ElementTree.fromstring(saved(page, '[data-save="heads"]'))
    scale = svg.find(".//{*}g[@class='colour-scale']")
    steps = [step.get("fill") for step in scale.findall("{*}rect")]
    cells = {cell.get("fill") for cell in svg.findall(".//{*}svg/{*}rect")}
    assert cells <= set(steps) and steps[-1] in cells
    ticks = [tick.text for tick in scale.findall("{*}text")]
    assert (ticks[0], ticks[-1]) == ("0.0%", page.inner_text("#ramp-end"))


def test_transfer_is_a_table_and_a_figure_that_can_be_saved(show):
    page = show("sweep")
    header, *rows = tables_of(page.content())["transfer-masked"][1]
    figure = text_of(saved(page, '[data-save="transfer-masked-map"]'))
    assert "Lead over the chain" in figure
    assert len(rows) == 4
    for row in (dict(zip(header, row, strict=True)) for row in rows):
        assert f"{row['Scored on']}, chain {row['Chain']}" in figure and row["UUAS"] in figure
    page.click("details:has(#transfer-masked) summary")
    assert "95% interval" in saved(page, '#transfer-masked a[download$=".csv"]')


def test_a_rows_name_stays_in_view_as_its_table_scrolls(show):
    box = show("causal").locator("#summary .scroll")
    box.scroll_into_view_if_needed()
    box.evaluate("box => box.scrollLeft = box.scrollWidth")
    assert is_on_screen(box.page, "#summary tbody th")
    assert is_on_screen(box.page, "#summary tbody td:last-child")


def test_the_page_of_a_trace_quotes_its_tables(visit, width, traced):
    page = visit(traced, width=width)
    assert_findings_are_tabled(page.content())
    assert "{" not in page.inner_text("#provenance") and not scrolls_sideways(page)


def test_one_of_a_thing_is_singular(show):
    text = show("one").text_content("main")
    assert "1 sentence, 2 words, 1 arc." in text and "percent of 1 gold arc that" in text
    assert not re.search(_ONE_OF_MANY, text)
