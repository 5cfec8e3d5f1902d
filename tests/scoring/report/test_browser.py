"""The report, in a browser and as a file."""

import re
import shutil
from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.scoring.report.page import Contents, link_to, render_page
from spacy_attn_deps.scoring.significance.study import full_name, group_runs

from ...helpers import REPOSITORY, SAMPLE, conllu
from ...views.browsing import (
    ARABIC,
    CHINESE,
    NARROW,
    WIDE,
    WORD,
    arcs_in,
    cells_in,
    governors_in,
    is_on_screen,
    saved,
    scrolls_sideways,
    text_of,
    view_of,
    words_in,
)
from ...views.tabled import assert_findings_are_tabled

LABEL = "<i>$det</i>"


@pytest.fixture(scope="module")
def made(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    text = SAMPLE.read_text().replace("\tcity\t", f"\t{WORD}\t").replace("\tdet\t", f"\t{LABEL}\t")
    (folder / "data.conllu").write_text(text)
    models = [shutil.copytree(tiny(), folder / "<u>model"), tiny("bert", 1)]
    runs = [ad.evaluate(folder / "data.conllu", model=m, random=False, limit=40) for m in models]
    ad.report(runs, output=folder / "report.html")
    return folder / "report.html", runs


@pytest.fixture
def page(visit, made):
    return visit(made[0])


def test_a_click_shows_the_heads_score_and_tree(page, made):
    run = made[1][0]
    page.select_option("#attender", "governor")
    page.click('#heatmap [data-head="1-1"]')
    uuas = np.ravel(run.heldout.mst.by_head["governor"])
    assert cells_in(page) == [f"{100 * share:.1f}" for share in uuas]
    assert page.inner_text("#head-title").startswith(f"Head 1-1: {100 * uuas[3]:.1f}%")
    shown = run.shown[0]
    links = shown.links[run.decodings.index(("heldout", "governor")), 3].tolist()
    assert governors_in(page) == links
    assert governors_in(page, gold=True) == run.gold.governors[: len(links)].tolist()


def test_a_figure_is_rounded_as_in_the_tables(page):
    shares = [found / arcs for arcs in (16, 80, 400) for found in range(arcs + 1)]
    shown = page.evaluate("shares => shares.map(s => [percent(s), percent(s, 0)])", shares)
    assert shown == [[f"{100 * share:.1f}", f"{100 * share:.0f}"] for share in shares]


def test_back_and_the_address_restore_the_view(page, visit, made):
    default = view_of(page)
    second = full_name(made[1][1].shared_in(made[0].parent))
    chosen = {"run": second, "relation": "nsubj", "protocol": "paper", "method": "max"}
    for control, value in chosen.items():
        page.select_option(f"#{control}", value)
    page.click('#heatmap [data-head="2-1"]')
    page.select_option("#sentence", index=2)
    address, view = page.url, view_of(page)
    assert view != default
    page.goto("about:blank")
    page.go_back()
    assert view_of(page) == view
    page.select_option("#method", "mst")
    assert "NaN" not in page.inner_text("#view") and page.input_value("#run") == second
    assert view_of(visit(address)) == view and is_on_screen(page, "#heatmap")
    page.evaluate("new Promise(done => { onhashchange = done; location.hash = ''; })")
    assert view_of(page) == default


def test_an_address_that_the_page_cannot_meet_says_so(visit, made):
    page = visit(made[0], urlencode({"head": "40-2", "relation": WORD, "method": "max"}))
    assert f"relation {WORD}, head 40-2" in page.inner_text("#unmet")
    assert page.input_value("#method") == "max" and not page.locator("img").count()
    page.select_option("#method", "mst")
    assert page.is_hidden("#unmet")


def test_the_head_stays_and_a_button_goes_to_the_best(page, made):
    best = made[1][1].paper.max["nsubj"]
    other = "0-0" if best.name != "0-0" else "1-0"
    page.click(f'#heatmap [data-head="{other}"]')
    second = full_name(made[1][1].shared_in(made[0].parent))
    changes = {"attender": "governor", "method": "max", "run": second, "protocol": "paper"}
    for control, value in {**changes, "relation": "nsubj"}.items():
        page.select_option(f"#{control}", value)
        assert page.inner_text("#head-title").startswith(f"Head {other}:")
    page.press("#best", "Enter")
    assert (
        page.inner_text("#head-title") == f"Head {best.name}: {100 * best.accuracy:.1f}% on nsubj"
    )


def test_every_relation_has_sentences_with_its_arcs_marked(page, made):
    run = made[1][0]
    in_ten = {r for shown in run.shown for r in run.treebank.sentences[shown.index].relations}
    assert set(run.gold.by_relation) - in_ten
    script = """(relations) => relations.map((relation) => {
      Object.assign(byId("relation"), { value: relation }).dispatchEvent(new Event("change"));
      const marked = document.querySelectorAll("#tree .arc-gold:has(.mark)");
      const numbers = [...byId("sentence").options].map((option) => +option.value);
      return [numbers, [...marked].map((a) => a.textContent)];
    })"""
    shown = page.evaluate(script, list(run.gold.by_relation))
    for relation, (numbers, marked) in zip(run.gold.by_relation, shown, strict=True):
        assert numbers and set(marked) == {relation}
        assert all(relation in run.treebank.sentences[n - 1].relations for n in numbers)
    page.select_option("#relation", "nsubj")
    page.click("#best")
    gold, found = (
        [{a["governor"], a["dependent"]} for a in arcs_in(page, gold=side) if a["marked"]]
        for side in (True, False)
    )
    assert all(pair in gold for pair in found)
    assert f"finds {len(found)} of {len(gold)}." in page.inner_text("#tree-caption")


def test_a_run_of_version_1_says_which_sentences_it_lacks(visit, tmp_path):
    run = ad.read_run(REPOSITORY / "tests/stored/v1/run")
    run = replace(run, stored_examples=run.shown[:1])
    ad.report(run, output=tmp_path / "old.html")
    page = visit(tmp_path / "old.html")
    assert words_in(page) == list(run.shown[0].words)
    kept = np.isin(run.gold.sentence, [shown.index for shown in run.shown])
    page.select_option("#relation", min(set(run.gold.by_relation) - set(run.gold.relations[kept])))
    assert page.is_hidden("#tree") and "did not keep one" in page.inner_text("#no-sentence")


def test_the_map_says_that_it_is_not_held_out_and_has_one_baseline_for_a_relation(page, made):
    assert "heldout" not in page.inner_text("#protocol")
    assert "Not held out" in page.inner_text("#detail")
    page.select_option("#relation", "advmod")
    expected = f"Distance baseline: {100 * made[1][0].baselines.distance['advmod'].accuracy:.1f}%"
    for method in ("max", "mst"):
        page.select_option("#method", method)
        assert page.inner_text("#baseline") == expected


def test_every_picture_and_table_can_be_saved(visit, made):
    page = visit(made[0], "head=2-0&relation=nsubj")
    heads = text_of(saved(page, '[data-save="heads"]'))
    assert "<u>model on" in heads and "nsubj arcs that each head finds by MST" in heads
    assert heads.endswith(" ".join(page.locator("#heatmap button").all_text_contents()))
    tree = text_of(saved(page, '[data-save="tree"]'))
    assert all(part in tree for part in ("head 2-0 of <u>model", "wrong root", WORD, LABEL))
    assert "MST trees of head" in text_of(saved(page, "#examples [data-save]"))
    assert "MAX accuracy (%)" in saved(page, '[data-save^="figure-2"]')
    assert "Held-out UUAS" in saved(page, 'a[download$=".csv"]')


def test_a_print_has_colours_and_whole_trees_and_names_its_view(visit, made):
    page = visit(made[0], "head=2-0&relation=nsubj&method=max", width=700)
    page.emulate_media(media="print")
    adjust = "node => getComputedStyle(node).printColorAdjust"
    assert page.locator("#heatmap button").first.evaluate(adjust) == "exact"
    cut = "all => all.filter(box => box.scrollWidth > box.clientWidth + 1).length"
    assert page.locator(".scroll").evaluate_all(cut) == 0 and not scrolls_sideways(page)
    assert page.is_hidden("#method")
    printed = page.inner_text("#view")
    assert all(part in printed for part in ("head 2-0 of <u>model", "nsubj arcs", "by MAX with"))


def test_the_keyboard_moves_through_the_heatmap(page):
    page.click('#heatmap [data-head="0-0"]')
    for key in ("ArrowUp", "ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.dataset.head") == "1-1"
    assert page.inner_text("#head-title").startswith("Head 1-1")
    before = words_in(page)
    for key in ("Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.id") == "sentence" and words_in(page) != before


def test_markup_stays_text_and_a_narrow_page_does_not_scroll_sideways(visit, made):
    page = visit(made[0], width=NARROW)
    assert WORD in words_in(page) and LABEL in [arc["label"] for arc in arcs_in(page, gold=True)]
    assert "<u>model" in page.inner_text("#summary")
    assert page.locator("img, i, u").count() == 0 and not scrolls_sideways(page)


def test_rare_relations_have_too_few_arcs(page, made):
    sizes = {relation: len(arcs) for relation, arcs in made[1][0].gold.by_relation.items()}
    rows = page.locator("#comparison-1 tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    rare = {relation for relation, size in sizes.items() if size < 20}
    assert rare and {row[0] for row in rows} & set(sizes) == set(sizes) - rare
    assert [row[0] for row in rows if row[5] == "Too few arcs"] == ["arcs of length 10+"]
    for relation in (min(rare), "nsubj"):
        page.select_option("#relation", relation)
        assert ("Too few arcs" in page.inner_text("#map-caption")) == (relation in rare)


def test_a_head_is_named_only_for_a_score_that_it_gave(visit, run_folders):
    page, run = visit(run_folders[0] / "report.html"), ad.read_run(run_folders[0])
    rows = page.locator("#relations tbody tr").evaluate_all(
        "rows => rows.map(row => [row.cells[0].textContent, row.cells[5].textContent])"
    )
    kinds = set()
    for relation, head in rows:
        entry, chosen = run.heldout.max[relation], run.outcomes["heldout"].chosen.max[relation]
        mark = "*" * (len(set(chosen % run.grid.size)) > 1)
        assert head == entry.name + mark and entry.count >= 20
        kinds.add(mark)
    assert kinds == {"", "*"}


@pytest.mark.usefixtures("no_figures")
def test_a_comparison_opens_on_its_verdict_and_what_contradicts_it(visit, tmp_path):
    tree = "a/2/x b/0/root c/2/x d/3/x e/4/x f/5/x g/2/x"
    (tmp_path / "gold").write_text(conllu(*[tree] * 20))
    sample = ad.load_treebank(tmp_path / "gold")

    def knowing(is_known):
        for sentence in sample.sentences:
            words, governors = np.arange(len(sentence)), sentence.governors
            known = (governors[:, None] == words) & is_known(abs(governors - words))[:, None]
            yield known + 0.01 * (words == 0)

    runs = [
        ad.score_matrices(sample, knowing(lambda length: length > 4), name="far", causal=False),
        ad.score_matrices(sample, knowing(lambda length: length <= 4), name="near", causal=False),
    ]
    ad.report(runs, output=tmp_path / "report.html")
    first = visit(tmp_path / "report.html").inner_text("#findings")
    assert_findings_are_tabled((tmp_path / "report.html").read_text())
    assert "the best head of near finds more arcs than that of far" in first.splitlines()[0]
    assert "the score moves the other way on arcs of length 5-9 (from 100.0% to" in first
    assert "length 1 " not in first


@pytest.fixture(scope="module")
def languages(tmp_path_factory):
    """A large model's runs on an Arabic and on a Chinese treebank, laid out as a sweep's are."""
    folder, runs = tmp_path_factory.mktemp("sweep"), {}
    for name, words, count in (("ar", ARABIC.split(), 6), ("zh", list(CHINESE), 5)):
        tree = " ".join(f"{word}/{i // 2 + i % 2}/{'ab'[i % 2]}" for i, word in enumerate(words))
        (folder / name).write_text(conllu(*[tree] * count), encoding="utf-8")
        matrices = np.random.default_rng(0).random((count, 24, 16, len(words), len(words)))
        run = ad.score_matrices(folder / name, matrices, name="large")
        runs[run] = folder / "cells" / f"{name} #1"
    links = {run: link_to(cell, folder) for run, cell in runs.items()}
    page = render_page(Contents.of(group_runs(list(runs))), links=links)
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html", list(runs.values())


def test_a_sweep_counts_and_links_its_runs_and_names_its_examples(visit, languages):
    page = visit(languages[0])
    assert re.findall(r"(\d) sentences", page.inner_text("#runs")) == ["6", "5"]
    links = page.locator("#runs a").evaluate_all("all => all.map(link => link.href)")
    assert links == [(cell / "report.html").as_uri() for cell in languages[1]]
    entries = page.locator("#run option").all_text_contents()
    assert [entry[-9:] for entry in entries] == ["ar: large", "zh: large"]
    captions = page.locator("#examples .caption").all_text_contents()
    assert [re.search(r"head \S+ of large on .*(..), with", c)[1] for c in captions] == ["ar", "zh"]
    assert words_in(page, "#examples") == [*ARABIC.split(), *CHINESE]


def test_the_controls_the_map_and_the_tree_share_the_screen(visit, languages):
    page = visit(languages[0], "head=23-15", WIDE)
    assert all(is_on_screen(page, part) for part in ("#run", "#best", "#heatmap", "#tree"))


def test_arabic_opens_at_its_first_word_and_runs_from_the_right(visit, languages):
    page = visit(languages[0], width=NARROW)
    for box in ("#tree", "#examples .scroll"):
        page.locator(box).first.scroll_into_view_if_needed()
        assert is_on_screen(page, f"{box} .displacy-word")
        assert page.locator(box).first.evaluate("box => box.scrollWidth > box.clientWidth")
    direction = "menu => getComputedStyle(menu.options[0]).direction"
    assert page.locator("#sentence").evaluate(direction) == "rtl"
    page.select_option("#run", index=1)
    page.locator("#tree").scroll_into_view_if_needed()
    assert page.locator("#sentence").evaluate(direction) == "ltr"
    assert is_on_screen(page, "#tree .displacy-word") and not scrolls_sideways(page)
