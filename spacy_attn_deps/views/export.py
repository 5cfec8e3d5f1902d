"""Tables and figures as files, and the plain page that lists them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..output.ledger import REPORT
from .chart import Chart
from .table import Table
from .templating import render_template

EXPORT_FOLDERS = ("tables", "figures")


@dataclass(frozen=True)
class PlainReport:
    """A page of findings, tables and figures, for results that have no heat map.

    findings: the first is the answer to the title's question.
    """

    title: str
    notes: Sequence[str]
    findings: Sequence[str]
    items: Sequence[Table | Chart]
    manifest: Mapping[str, object]

    def files(self) -> dict[str, str | bytes]:
        return {REPORT: render_template("plain.html", **vars(self)), **exported(self.items)}


def exported(items: Sequence[Table | Chart]) -> dict[str, bytes]:
    """The files of EXPORT_FOLDERS: tables as CSV and LaTeX, and figures as SVG and PDF."""
    files = {}
    for item in items:
        if isinstance(item, Table):
            files[f"tables/{item.name}.csv"] = item.to_csv().encode()
            files[f"tables/{item.name}.tex"] = item.to_latex().encode()
        else:
            files[f"figures/{item.name}.svg"] = item.svg.encode()
            files[f"figures/{item.name}.pdf"] = item.to_bytes("pdf")
    return files
