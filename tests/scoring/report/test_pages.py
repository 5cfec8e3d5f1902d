"""Reports say whose figure each is, and give it one name. Each is seen on a phone and a desktop."""

import re
from xml.etree import ElementTree

import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.scoring.report.page import Contents, render_page
from spacy_attn_deps.scoring.significance.study import group_runs
from spacy_attn_deps.scoring.tracing import Estimate
from spacy_attn_deps.tuning.page import trace_page
from spacy_attn_deps.tuning.roles import follow
from spacy_attn_deps.views.templating import render_template

from ...helpers import SAMPLE, conllu
from ...views.browsing import NARROW, WIDE, is_on_screen, saved, scrolls_sideways, text_of, view_of
from ...views.tabled import assert_findings_are_tabled, findings_of, tables_of, untabled
from ..made_runs import level, marked_run

pytestmark = pytest.mark.parametrize("width", [WIDE, NARROW])
_ONE_OF_MANY = r"(?<![\w.,-])1 (\w+ )?(sentence|word|arc|head|run|test|relation|model)s\b"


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
        one = ad.score_matrices("one", [[[0, 1], [0, 0]]], causal=False)
    # As for GPT-2, where the first random member is nearly a chain.
    causal.metrics["baselines"]["random"]["heldout"]["ensemble"]["by_size"][0] = 0.777
    reports = {
        "several": [causal, masked[0]],
        "causal": [causal],
        "sweep": masked,
        "grown": [causal, *masked[::-1]],
        "one": [one],
    }
    for name, runs in reports.items():
        page = render_page(Contents.of(group_runs(runs)))
        (folder / f"{name}.html").write_text(page, encoding="utf-8")
    return {name: folder / f"{name}.html" for name in reports}, causal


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
    page = show(name)
    found = page.locator("#findings li").all_inner_texts()
    assert found and all(re.search(r"\b(masked|causal)\b", finding) for finding in found)
    assert_findings_are_tabled(page.content())


def test_the_check_finds_a_number_that_is_wrong_or_under_another_name(show):
    page = show("several").content()
    first = findings_of(page)[0]
    number, model = re.search(r"\d+\.\d%", first)[0], re.search("masked|causal", first)[0]
    other = {"masked": "causal", "causal": "masked"}[model]
    for wrong in (first.replace(number, "99.9%"), first.replace(model, other)):
        assert untabled(page.replace(first, wrong))


def test_a_lead_over_the_distance_baseline_is_that_of_the_tables_row(show):
    page = show("causal")
    leads, scores = rows_of(page, "distance-leads-1"), rows_of(page, "all-relations-heldout")
    under_paper = rows_of(page, "all-relations-paper")
    assert leads
    for relation, row in leads.items():
        baseline = row["Distance baseline"]
        assert row["MAX accuracy"] == scores[relation]["causal"]
        assert {table[relation]["Distance baseline"] for table in (scores, under_paper)} == {
            baseline
        }
        lead = float(row["MAX accuracy"]) - float(baseline)
        assert float(row["Lead"]) == pytest.approx(lead, abs=0.11)
        page.select_option("#relation", relation)
        assert page.inner_text("#baseline") == f"Distance baseline: {baseline}%"


def test_a_causal_models_random_figures_are_those_of_its_chart(show, pages):
    page, random = show("causal"), pages[1].scores(random=True)
    peak, end = (f"{100 * uuas:.1f}%" for uuas in random.ensemble.by_size)
    first, *_, last = page.locator("#findings li").all_inner_texts()
    assert f"finds {end}, and {peak} at its best size, 1 head, which is what the leftward" in first
    assert last.endswith(f"single head of causal has a held-out UUAS of {random.mst.uuas:.1%}.")
    assert "random causal, ensemble" in page.text_content("#ensemble-by-size svg")
    assert "random causal" in rows_of(page, "summary")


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
    notes = show("sweep").locator("header .note").all_inner_texts()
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
    table = rows_of(page, "transfer-masked")
    figure = text_of(saved(page, '[data-save="transfer-masked-map"]'))
    assert "Lead over the chain" in figure
    for target in ("plain", "odd"):
        assert f"chain {table['branching chain'][target]}" in figure
        assert all(table[source][target] in figure for source in ("plain", "odd"))
    page.click("details:has(#transfer-masked-pairs) summary")
    assert "95% interval" in saved(page, '#transfer-masked-pairs a[download$=".csv"]')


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
