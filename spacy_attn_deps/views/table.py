"""A table, and its forms: terminal, CSV and LaTeX."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from ..core.bootstrap import FREQUENT
from ..wording import interval_text, p_text, percent_text, printable
from .escape import for_csv, for_latex


@dataclass(frozen=True)
class Number:
    """A number as a table shows it. Unlike text, it needs no escaping."""

    text: str
    strong: bool = False

    def __str__(self) -> str:
        return self.text


Cell = str | Number
TOO_FEW = "Too few arcs"


def percent(value: float | None, *, signed: bool = False, strong: bool = False) -> Number:
    return Number("" if value is None else percent_text(value, signed=signed), strong)


def interval(bounds: Sequence[float], arcs: int, *, signed: bool = False) -> Number:
    """An interval for a cell, unless the arcs are too few for a bootstrap."""
    return Number(interval_text(bounds, signed=signed) if arcs >= FREQUENT else TOO_FEW)


def interval_remark(bounds: Sequence[float], arcs: int, *, signed: bool = False) -> str:
    """An interval for a sentence, unless the arcs are too few for a bootstrap."""
    if arcs < FREQUENT:
        return f"{TOO_FEW.lower()} for an interval"
    return f"95% interval {interval_text(bounds, signed=signed)}"


def p_value(value: float | None) -> Number:
    return Number("" if value is None else p_text(value))


def count_cell(count: int) -> Number:
    return Number(str(count))


@dataclass(frozen=True)
class Table:
    """A table with its title and caption.

    name: for its files.
    """

    name: str
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def numeric(self) -> list[bool]:
        columns = range(len(self.header))
        return [any(isinstance(row[column], Number) for row in self.rows) for column in columns]

    @property
    def labels(self) -> str:
        """The words in it that a reader may need defined."""
        texts = (cell for row in [self.header, *self.rows] for cell in row if isinstance(cell, str))
        return " ".join(dict.fromkeys(texts))

    def without(self, *names: str) -> "Table":
        """The same table without these columns."""
        kept = [column for column, name in enumerate(self.header) if name not in names]
        header, rows = [self.header[n] for n in kept], [[row[n] for n in kept] for row in self.rows]
        return replace(self, header=header, rows=rows)

    def to_csv(self) -> str:
        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows(
            [for_csv(cell) if isinstance(cell, str) else cell.text for cell in row]
            for row in [self.header, *self.rows]
        )
        return out.getvalue()

    def to_latex(self) -> str:
        def line(row: Sequence[Cell]) -> str:
            return " & ".join(map(_latex_cell, row)) + r" \\"

        return "\n".join(
            [
                r"% Needs \usepackage{booktabs}",
                r"\begin{table}",
                r"\centering",
                rf"\begin{{tabular}}{{{''.join('lr'[numeric] for numeric in self.numeric)}}}",
                r"\toprule",
                line(self.header),
                r"\midrule",
                *map(line, self.rows),
                r"\bottomrule",
                r"\end{tabular}",
                rf"\caption{{{for_latex(self.title)}. {for_latex(self.caption)}}}",
                "\\end{table}\n",
            ]
        )

    def to_rich(self) -> RichTable:
        table = RichTable(
            title=Text(printable(self.title), style="bold"),
            caption=Text(printable(self.caption), style="dim"),
            title_justify="left",
            caption_justify="left",
            box=box.SIMPLE_HEAD,
            collapse_padding=True,
            pad_edge=False,
        )
        for name, numeric in zip(self.header, self.numeric, strict=True):
            heading = Text(printable(name))
            table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(printable(str(c)), "bold" if is_strong(c) else "") for c in row))
        return table


def is_strong(cell: Cell) -> bool:
    return isinstance(cell, Number) and cell.strong


def _latex_cell(cell: Cell) -> str:
    text = for_latex(cell) if isinstance(cell, str) else cell.text.replace("-", "$-$")
    return rf"\textbf{{{text}}}" if is_strong(cell) else text
