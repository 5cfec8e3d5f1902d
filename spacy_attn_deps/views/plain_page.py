"""A page of findings, tables and figures, for results that have no heat map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..output.ledger import REPORT
from .chart import Chart
from .contents import exported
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

    def files(self) -> dict[str, str | bytes]:
        return {REPORT: render_template("plain.html", **vars(self)), **exported(self.items)}
