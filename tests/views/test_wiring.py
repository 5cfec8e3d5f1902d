"""The pages as the commands write them: what only a command knows must reach its page."""

from ..helpers import cli, conllu
from .browsing import saved, text_of


def test_a_sweeps_page_and_its_report_lead_to_each_run(visit, tiny, tmp_path):
    names = ["one #1", "two"]
    for name in names:
        (tmp_path / name).write_text(conllu(*["a/2/det dog/3/nsubj ran/0/root"] * 5))
    sweep, options = tmp_path / "sweep", ["--model", tiny(), "--no-random", "--treebank"]
    cli("sweep", *options, *(tmp_path / name for name in names), "--output", sweep)
    cli("report", sweep, "--output", tmp_path / "all.html")
    for report in (sweep / "report.html", tmp_path / "all.html"):
        links = visit(report).locator("#runs a").evaluate_all("all => all.map(link => link.href)")
        for name, link in zip(names, links, strict=True):
            assert visit(link).inner_text("h1").endswith(name)


def test_visualize_names_the_model_the_head_and_the_method(visit, saved_pipeline, tmp_path):
    cli("visualize", "A dog ran.", "--pipeline", saved_pipeline, "--output", tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    for text in (page.inner_text(".caption"), text_of(saved(page, "[data-save]"))):
        assert "head 1-1 of" in text and "by MST" in text
