import csv
import io

from rich.console import Console

from spacy_attn_deps.scoring.study import short_names
from spacy_attn_deps.views.table import Table, percent

TABLE = Table(
    "t",
    "A [b]title",
    "100% sure",
    ["=name", "x_1"],
    [["[red]a\x1b&b", percent(-0.012, strong=True)]],
)


def test_csv_holds_no_formula_and_keeps_negative_numbers():
    rows = list(csv.reader(io.StringIO(TABLE.to_csv())))
    assert rows == [["'=name", "x_1"], ["[red]a\\x1b&b", "-1.2"]]


def test_latex_is_escaped():
    latex = TABLE.to_latex()
    assert r"=name & x\_1 \\" in latex and r"100\% sure" in latex
    assert r"{[}red]a\textbackslash{}x1b\&b & \textbf{$-$1.2} \\" in latex


def test_the_terminal_obeys_no_markup():
    console = Console(file=io.StringIO())
    console.print(TABLE.to_rich())
    assert "[red]a\\x1b&b" in console.file.getvalue() and "A [b]title" in console.file.getvalue()


def test_short_names_stay_distinct():
    assert short_names(["org/a", "x/b", "y/b"]) == ["a", "x/b", "y/b"]
