"""The `attn-deps` command."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import spacy_attn_deps

from ..about import __version__
from .adapter import Command, Commands, command_for
from .printing import PRINTERS

_COLLECTIONS_IN_A_START = 500  # of the middle generation; a start takes about half as many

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
    """Read dependency syntax out of transformer attention.

    Head 7-10 is head 10 of layer 7. Layers and heads count from zero.
    """


def _spare_full_collections() -> None:
    """Keep the garbage collector from searching all objects while we start, and as we exit.

    Imports and tokenizers make a million objects and next to no garbage. After its first full
    collection the collector works as usual, since a long run does leave some.
    """
    usual = gc.get_threshold()

    def restore(phase: str, details: dict[str, int]) -> None:
        if details["generation"] == 2:
            gc.set_threshold(*usual)

    gc.set_threshold(*usual[:2], _COLLECTIONS_IN_A_START)
    gc.callbacks.append(restore)
    atexit.register(gc.freeze)


def main() -> None:
    _spare_full_collections()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="attn-deps")
