"""A page of findings, tables and figures, for results that have no heat map."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..formats.ledger import Kind
from ..formats.output import staged_folder, to_json
from ..scoring.storage import REPORT
from .chart import Chart
from .contents import export_items
from .table import Table
from .templating import render_template


@dataclass(frozen=True)
class Page:
    title: str
    notes: Sequence[str]
    findings: Sequence[str]
    items: Sequence[Table | Chart]
    method: str
    manifest: dict[str, Any]


def save_page(page: Page, record: dict[str, Any], output: Path, kind: Kind) -> None:
    with staged_folder(output, kind) as folder:
        (folder / str(kind.record)).write_text(to_json(record), encoding="utf-8")
        html = render_template("plain.html", **vars(page))
        (folder / REPORT).write_text(html, encoding="utf-8")
        export_items(page.items, folder)
