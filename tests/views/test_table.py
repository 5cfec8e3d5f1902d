import csv
import io
import shutil
import subprocess
import warnings

import pytest
from rich.console import Console

from spacy_attn_deps.scoring.significance.study import short_names
from spacy_attn_deps.views.chart import Chart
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


def test_no_separator_makes_a_formula():
    text = Table("t", "", "", ["a;=2+2", 'b;"@x'], []).to_csv()
    assert not any(cell.lstrip('"').startswith(("=", "@")) for cell in text.split(";"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_the_latex_export_compiles(tmp_path):
    labels = ["*star", "[3cm]", "a_b^c~\\end{x}", '"`--$#%&']
    table = Table(
        "t", "A # title", "100%", ["*", "x"], [[label, percent(-0.1)] for label in labels]
    )
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{start}\n{table.to_latex()}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "t.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_a_leading_star_is_no_option_of_the_line_break():
    assert "\n{*}star" in Table("t", "", "", ["x"], [["a"], ["*star"]]).to_latex()


def test_a_label_in_any_script_draws_without_warnings():
    def draw(figure):
        figure.subplots().set_xticks([0, 1], ["主語", "det"])

    with warnings.catch_warnings(action="error"):
        chart = Chart("c", "", "", (2, 2), draw)
        assert "主語" in chart.svg and chart.to_bytes("pdf").startswith(b"%PDF")
