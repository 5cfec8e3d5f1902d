"""The `attn-deps` command. Verbs import their work when they run, so that --help is quick."""

import io
import sys
from typing import Annotated

import typer

from ..about import __version__
from . import (
    ablate,
    compare,
    curve,
    evaluate,
    explore,
    finetune,
    fit,
    heads,
    paper,
    parse,
    report,
    score,
    serve,
    sweep,
    trace,
    visualize,
)
from .common import Verb, Verbs

app = typer.Typer(
    help="Read dependency syntax out of transformer attention.",
    cls=Verbs,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for verb in (
    evaluate.evaluate,
    parse.parse,
    visualize.visualize,
    explore.explore,
    serve.serve,
    fit.fit,
    score.score,
    curve.curve,
    compare.compare,
    report.report,
    finetune.finetune,
    sweep.sweep,
    ablate.ablate,
    trace.trace,
    paper.paper,
    heads.heads,
):
    app.command(cls=Verb)(verb)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"spacy-attn-deps {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version, and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="attn-deps")
