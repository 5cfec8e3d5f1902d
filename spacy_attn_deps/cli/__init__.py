"""The `attn-deps` command."""

import io
import sys
from typing import Annotated

import typer

import spacy_attn_deps

from ..about import __version__
from .adapter import Command, Commands, command_for
from .printing import PRINTERS

app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, printer in PRINTERS.items():
    app.command(name, cls=Command)(command_for(getattr(spacy_attn_deps, name), printer))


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
    """Read dependency syntax out of transformer attention."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="attn-deps")
