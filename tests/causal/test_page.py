import pytest
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps.causal.page import ablation_page
from spacy_attn_deps.views.templating import render_template

from ..views.browsing import NARROW, WIDE, WORD, saved, scrolls_sideways, text_of
from ..views.tabled import assert_findings_are_tabled, findings_of, tables_of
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
    """Without the figures, which are slow to draw."""
    report = ablation_page(result)
    tables = [item for item in report.items if hasattr(item, "rows")]
    return render_template("plain.html", **{**vars(report), "items": tables})


def test_the_findings_of_patching_and_of_each_head_stand_in_the_tables(patched):
    page = (patched / "report.html").read_text()
    assert_findings_are_tabled(page)
    assert set(tables_of(page)) == {"verdicts", "patching", "accuracy", "margin", "syntax", "heads"}
    assert "share of the margin lost is greatest for 1-5" in " ".join(findings_of(page))
    for name in ("changes", "head-effects", "effect-and-syntax"):
        assert all((patched / "figures" / f"{name}.{kind}").is_file() for kind in ("svg", "pdf"))


@pytest.mark.parametrize("pairs", [1, 40])
def test_the_findings_of_an_ablation_stand_in_the_tables(options, pairs):
    page = page_of(ad.ablate(planted.PAIRS[:pairs], heads="1-5,2-0", relation="det", **options))
    assert_findings_are_tabled(page)
    assert ("(1 pair)" in page) == (pairs == 1) and "1 pairs" not in page


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_the_page_fits_and_its_figures_are_saved_with_their_scales(visit, patched, width):
    page = visit(patched / "report.html", width=width)
    assert not scrolls_sideways(page)
    assert "Change in margin when patched" in text_of(saved(page, "#head-effects [data-save]"))
    scatter = text_of(saved(page, "#effect-and-syntax [data-save]"))
    assert all(text in scatter for text in ("UUAS (%)", "Layer", planted.HEAD))


def test_the_page_of_an_ablation_shows_text_as_text_and_saves_its_chart(visit, tiny, tmp_path):
    ad.ablate([("a dog ran", "dog a ran", WORD)], model=tiny("gpt2"), heads="1-1", output=tmp_path)
    page = visit(tmp_path / "report.html", width=NARROW)
    assert WORD in page.inner_text("#accuracy") and not page.locator("img").count()
    assert "Too few pairs" in page.inner_text("#accuracy") and not scrolls_sideways(page)
    assert "Change in margin" in saved(page, "[data-save]")
