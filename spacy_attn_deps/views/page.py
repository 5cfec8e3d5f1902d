"""report.html: one file that needs no network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..core.heads import Head
from ..scoring.protocols import HELDOUT
from ..scoring.run import Run
from .contents import Contents
from .escape import printable
from .explorer import explorer_data
from .findings import best_run, findings, headline
from .table import Table, is_strong
from .tree import LEGEND, TreeRenderer, arcs_of, gold_arcs

_TEMPLATES = Path(__file__).parent / "templates"
_EXAMPLES = 3


def render_page(contents: Contents, notes: Sequence[str] = ()) -> str:
    studies = contents.studies
    single = len(studies) == 1
    runs = {
        label if single else f"{label} on {study.treebank} ({number})": run
        for number, study in enumerate(studies, 1)
        for label, run in study.runs.items()
    }
    subject = next(iter(runs)) if len(runs) == 1 else f"{len(runs)} runs"
    run_notes = [note for run in runs.values() for note in run.notes]
    return (
        templates()
        .get_template("report.html")
        .render(
            title=f"{subject} on {studies[0].treebank if single else f'{len(studies)} treebanks'}",
            counts=studies[0].first.metrics["counts"] if single else None,
            notes=list(dict.fromkeys([*notes, *run_notes])),
            findings=list(findings(studies[0]) if single else map(headline, studies)),
            verdicts=[verdict for study in studies for verdict in study.verdicts],
            contents=contents,
            runs=runs,
            legend=LEGEND,
            examples=_examples(*best_run(studies[0])),
            data=explorer_data(runs),
        )
    )


def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.tests.update(table=lambda item: isinstance(item, Table), strong=is_strong)
    environment.filters.update(quote=quote, inline_svg=lambda svg: Markup(svg[svg.index("<svg") :]))
    return environment


def _examples(label: str, run: Run) -> dict[str, Any]:
    """Trees that need no script, from the head that was chosen most often."""
    held, gold, trees = run.heldout.mst, run.gold, []
    decoding = run.decodings.index((HELDOUT.name, held.attender))
    for shown in run.shown[:_EXAMPLES]:
        words = slice(gold.starts[shown.index], gold.starts[shown.index] + len(shown.words))
        governors = gold.governors[words].tolist()
        links = shown.links[decoding, run.grid.position(Head(held.layer, held.head))].tolist()
        below = gold_arcs(governors, gold.relations[words].tolist())
        trees.append(
            Markup(TreeRenderer().draw(shown.words, arcs_of(links, None, governors), below))
        )
    return {"title": f"Trees from head {held.name} of {label}", "trees": trees}
