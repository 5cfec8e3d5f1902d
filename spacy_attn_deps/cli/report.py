from pathlib import Path
from typing import Annotated

import typer

from ..verbs.comparing import report as verb
from . import common
from .common import keywords, say


def report(
    ctx: typer.Context,
    runs: common.Runs,
    output: common.OutputFile,
    export: Annotated[
        Path | None, typer.Option(help="A folder for tables (CSV, LaTeX) and figures (SVG, PDF).")
    ] = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Write one self-contained page for one run or several."""
    verb(**keywords(ctx))
    say(f"Wrote {output}.")
