from dataclasses import replace

import pytest
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.causal.page import ablation_findings, ablation_page

from ..helpers import blank_figures
from ..views.browsing import NARROW, WIDE, WORD, saved, scrolls_sideways, text_of
from ..views.tabled import (
    assert_findings_are_tabled,
    assert_terms_are_defined,
    findings_of,
    tables_of,
)
from . import planted


@pytest.fixture(scope="module")
def options(tiny):
    tokenizer = hf.AutoTokenizer.from_pretrained(tiny("gpt2"))
    given = {"model": planted.planted_model(tokenizer), "tokenizer": tokenizer}
    return {**given, "each": True, "run": ad.evaluate("sample", limit=20, random=False, **given)}


@pytest.fixture(scope="module")
def patched(options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("patched")
    ad.ablate(planted.PAIRS, heads=planted.HEAD, mode="patch", output=folder, **options)
    return folder


def page_of(result):
    with blank_figures():
        return ablation_page(result).files()["report.html"]


def test_the_findings_of_patching_and_of_each_head_stand_in_the_tables(patched):
    page = (patched / "report.html").read_text()
    assert_findings_are_tabled(page)
    assert set(tables_of(page)) == {"changes", "heads"}
    assert "with 1-5 patched" in findings_of(page)[0]
    assert "not the model's scores on whole sentences" in findings_of(page)[-1]
    for name in ("change-by-phenomenon", "head-effects", "effect-and-syntax"):
        assert all((patched / "figures" / f"{name}.{kind}").is_file() for kind in ("svg", "pdf"))


@pytest.mark.parametrize("pairs", [1, 40])
def test_the_findings_of_an_ablation_stand_in_the_tables(options, pairs):
    page = page_of(ad.ablate(planted.PAIRS[:pairs], heads="1-5,2-0", relation="det", **options))
    assert_findings_are_tabled(page)
    assert ("On 1 minimal pair," in page) == (pairs == 1) and "1 pairs" not in page


def test_a_margin_that_is_not_positive_loses_no_share(options):
    backwards = [(bad, good) for good, bad, _ in planted.PAIRS]
    result = ad.ablate(backwards, heads=planted.HEAD, mode="patch", **options)
    assert result.whole.margin < 0 < result.change.margin.difference
    assert {result.change.lost, result.change.lost_ci, *(h.lost for h in result.each)} == {None}
    assert "of the margin" not in " ".join(ablation_findings(result))


def test_each_needed_head_is_named_with_its_best_relation_and_the_baseline(options):
    result = ad.ablate(planted.PAIRS, relation="det", **options)
    needed = min(result.each, key=lambda head: head.margin)
    rows = options["run"].table("heads").query("layer == 1 and head == 5")
    assert (needed.name, needed.role.relation) == (planted.HEAD, rows.best_relation.iloc[0])
    assert result.association.baseline == options["run"].baselines.distance["det"].accuracy
    # Whatever the trend over all heads, the needed ones do not track syntax here.
    trend = replace(result.association, outcome="shown", p=0.01, correlation=0.3)
    answer, role, *others = ablation_findings(replace(result, association=trend))
    assert f"needs head{'s' * (' and ' in answer.split('.')[0])} {planted.HEAD}" in answer
    assert f"head 1-5 is {needed.role.relation}, where it does not clearly beat" in role
    assert "none scores higher" in " ".join(others) and "go together" not in " ".join(others)
    assert any(text.startswith("For det, the run chose head") for text in others)


def test_captions_say_what_is_tested_and_a_change_has_one_p(patched):
    tables = tables_of((patched / "report.html").read_text())
    assert all("The test asks whether" in caption for caption, _ in tables.values())
    assert "The test asks whether" in (patched / "tables" / "changes.tex").read_text()
    headers = [name for _, (header, *_) in tables.values() for name in header]
    assert [name for name in headers if name.split()[-1] == "p"] == ["Corrected p"]


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_the_page_fits_and_its_figures_are_saved_with_their_scales(visit, patched, width):
    page = visit(patched / "report.html", width=width)
    assert not scrolls_sideways(page)
    assert_terms_are_defined(page, "nats", "margin", "significant")
    assert "Change in margin when patched" in text_of(saved(page, "#head-effects [data-save]"))
    scatter = text_of(saved(page, "#effect-and-syntax [data-save]"))
    parts = ("UUAS (%)", "baseline", "Rank in its layer", planted.HEAD)
    assert all(text in scatter for text in parts)


def test_the_page_of_an_ablation_shows_text_as_text_and_saves_its_chart(visit, tiny, tmp_path):
    ad.ablate([("a dog ran", "dog a ran", WORD)], model=tiny("gpt2"), heads="1-1", output=tmp_path)
    page = visit(tmp_path / "report.html", width=NARROW)
    assert WORD in page.inner_text("#changes") and not page.locator("img").count()
    assert "Too few pairs" in page.inner_text("#changes") and not scrolls_sideways(page)
    assert "Change in margin" in saved(page, "[data-save]")
