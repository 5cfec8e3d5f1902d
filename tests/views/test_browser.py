import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from spacy_attn_deps import ablate
from spacy_attn_deps.experiments.compare import report
from spacy_attn_deps.experiments.evaluate import evaluate
from spacy_attn_deps.views.tree import TreeRenderer, arcs_of, gold_arcs

from ..helpers import SAMPLE

WORD = "</script><img/src=x/onerror=alert(1)>"
LABEL = "<i>$det</i>"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
FLAGS += ["--no-first-run", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH, or named by CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def made(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    text = SAMPLE.read_text().replace("\tcity\t", f"\t{WORD}\t").replace("\tdet\t", f"\t{LABEL}\t")
    (folder / "data.conllu").write_text(text)
    models = [shutil.copytree(tiny(), folder / "<u>model"), tiny("bert", 1)]
    runs = [evaluate(folder / "data.conllu", m, folder / str(n)) for n, m in enumerate(models)]
    report([folder / "0", folder / "1"], folder / "report.html")
    return folder / "report.html", runs


@pytest.fixture
def page(browser, made):
    page, problems, requests = browser.new_page(), [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(made[0].as_uri())
    yield page
    page.close()
    assert not problems and requests == [made[0].as_uri()]


def test_a_click_shows_the_heads_score_and_tree(page, made):
    run = made[1][0]
    page.select_option("#attender", "governor")
    page.click('[data-head="1-1"]')
    uuas = run.metrics["heldout"]["mst"]["by_head"]["governor"][1][1]
    assert page.inner_text("#head-title").startswith(f"Head 1-1: {100 * uuas:.1f}%")
    shown = run.shown[0]
    links = shown.links[run.decodings.index(("heldout", "governor")), 3].tolist()
    gold = run.gold.governors[: len(links)].tolist()
    expected = TreeRenderer().draw(shown.words, arcs_of(links, None, gold))
    for style in ("right", "reversed", "wrong"):
        assert page.locator(f"#tree .arc-{style}").count() == expected.count(f"arc-{style}")
    assert page.locator("#tree .arc-gold").count() == len(links) - 1


def test_the_scripts_layout_is_that_of_python(page, made):
    words, links, gold = ["a"] * 7, [3, 3, 0, -1, 3, 3, 1], [1, 3, 3, -1, 5, 3, 3]
    sentence = {"words": words, "governors": gold, "relations": ["x"] * 7, "direction": "ltr"}
    script = "([sentence, links]) => drawTree(sentence, links, data.styles).outerHTML"
    drawn = page.evaluate(script, [sentence, links])
    expected = TreeRenderer().draw(words, arcs_of(links, None, gold), gold_arcs(gold, ["x"] * 7))

    def paths(svg):
        found = re.findall(r' d="([^"]*)"', svg)
        return sorted([round(float(n), 1) for n in re.findall(r"-?[0-9.]+", d)] for d in found)

    assert paths(drawn) == paths(expected) and len(paths(drawn)) == 24


def test_switching_selects_the_best_head_of_that_view(page, made):
    for control, value in [("run", "1"), ("protocol", "paper"), ("method", "max")]:
        page.select_option(f"#{control}", value)
    page.select_option("#relation", "nsubj")
    best = made[1][1].metrics["paper"]["max"]["nsubj"]
    expected = f"Head {best['layer']}-{best['head']}: {100 * best['accuracy']:.1f}% on nsubj"
    assert page.inner_text("#head-title") == expected


def test_the_map_says_that_it_is_not_held_out_and_has_one_baseline_for_a_relation(page, made):
    assert "heldout" not in page.inner_text("#protocol") and "Not held out" in page.inner_text(
        "#detail"
    )
    page.select_option("#relation", "advmod")
    expected = f"Distance baseline: {100 * made[1][0].baselines.distance['advmod'].accuracy:.1f}%"
    for method in ("max", "mst"):
        page.select_option("#method", method)
        assert page.inner_text("#baseline") == expected


def test_the_page_of_an_ablation_shows_text_as_text_and_saves_its_chart(browser, tiny, tmp_path):
    pairs = [("a dog ran", "dog a ran", WORD)]
    ablate(pairs, model=tiny("gpt2"), heads="1-1", output=tmp_path)
    page, problems = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.goto((tmp_path / "report.html").as_uri())
    assert WORD in page.inner_text("#accuracy") and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    with page.expect_download() as download:
        page.get_by_text("SVG", exact=True).click()
    assert "Change in margin" in download.value.path().read_text() and not problems


def test_the_keyboard_moves_through_the_heatmap(page):
    page.click('[data-head="0-0"]')
    for key in ("ArrowUp", "ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.dataset.head") == "1-1"
    assert page.inner_text("#head-title").startswith("Head 1-1")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "sentence"


def test_markup_stays_text(page):
    assert WORD in page.locator("#tree .displacy-word").all_text_contents()
    assert LABEL in page.locator("#tree .displacy-label").all_text_contents()
    assert "<u>model" in page.inner_text("#summary")
    assert page.locator("img, i, u").count() == 0


def test_a_narrow_page_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("label, content", [("CSV", "Held-out UUAS"), ("SVG", "MAX accuracy (%)")])
def test_downloads(page, label, content):
    with page.expect_download() as download:
        page.get_by_text(label, exact=True).first.click()
    assert content in download.value.path().read_text()
