from pathlib import Path
from typing import Annotated

import typer

from . import common
from .common import say


def report(
    runs: common.Runs,
    output: common.OutputFile,
    export: Annotated[
        Path | None, typer.Option(help="A folder for tables (CSV, LaTeX) and figures (SVG, PDF).")
    ] = None,
) -> None:
    """Write one self-contained page for one run or several."""
    common.check_runs(runs)
    from ..experiments.compare import report as write_report

    write_report(runs, output, export=export)
    say(f"Wrote {output}.")
