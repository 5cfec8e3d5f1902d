"""What the verbs share: options, printing, and errors without a traceback."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ..errors import AttnDepsError
from ..views.escape import printable

if TYPE_CHECKING:
    from ..formats.treebank import Treebank
    from ..views.table import Table

Model = Annotated[str, typer.Option(help="A Hugging Face model name, or a folder.")]
Models = Annotated[list[str], typer.Option(help="One or more model names or folders.")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
OutputFile = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Runs = Annotated[list[Path], typer.Argument(help="Run directories, from `evaluate`.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Use only the first N sentences.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds everything that is random.")]
GpuId = Annotated[int, typer.Option(min=-1, help="The GPU to use, or -1 for the CPU.")]
Random = Annotated[bool, typer.Option(help="Also score the architecture with random weights.")]
MaxWords = Annotated[int, typer.Option(min=1, help="Refuse a sentence with more words.")]
Start = Annotated[
    str | None, typer.Option(help="A parser to start from: the output of `fit`, or shipped.")
]
SkipInvalid = Annotated[
    bool, typer.Option("--skip-invalid", help="Leave out invalid sentences, and list them.")
]


class Verb(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Read `--model A B` as `--model A --model B`, for options that take several values."""
        several = {name for option in self.params if option.multiple for name in option.opts}
        spread: list[str] = []
        option = ""
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in several and spread[-1] != option:
                spread.append(option)
            spread.append(argument)
        return super().parse_args(ctx, spread)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except AttnDepsError as error:
            tell(f"Error: {error}")
            raise typer.Exit(1) from None


def say(message: str, *, err: bool = False) -> None:
    typer.echo("\n".join(printable(line) for line in message.split("\n")), err=err)


def tell(message: str) -> None:
    """On standard error, away from the results."""
    say(message, err=True)


def show_tables(*tables: "Table") -> None:
    from rich.console import Console

    console = Console()
    if not console.is_terminal:  # a log has no edge to wrap at
        console.width = max(console.width, 220)
    for table in tables:
        console.print("", table.to_rich())


def check_runs(folders: list[Path]) -> None:
    for folder in folders:
        if not folder.is_dir():
            raise AttnDepsError(f"{folder} is not a folder. Give the output of `evaluate`.")


def tell_skipped(treebank: "Treebank") -> "Treebank":
    for message in treebank.skipped:
        tell(f"Skipped {message}")
    if treebank.skipped:
        tell(f"Invalid sentences skipped in {treebank.name}: {len(treebank.skipped)}.")
    return treebank
