"""What the verbs share: options, printing, and errors without a traceback."""

import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ..about import PRECISIONS
from ..errors import AttnDepsError, AttnDepsWarning, user_errors
from ..formats.named import is_name
from ..formats.sources import STDIN
from ..views.escape import printable

if TYPE_CHECKING:
    from ..views.table import Table

Model = Annotated[
    str, typer.Option(help="A Hugging Face model's name, its folder, or an adapter's.")
]
Revision = Annotated[str | None, typer.Option(help="A branch, tag or commit of a hub model.")]
Tokenizer = Annotated[str | None, typer.Option(help="A tokenizer in place of the model's own.")]
TrustRemoteCode = Annotated[
    bool, typer.Option("--trust-remote-code", help="Run code that comes with the model.")
]
Encoding = Annotated[
    str | None, typer.Option(help="Of files that are not Unicode, such as cp1252.")
]
Models = Annotated[list[str], typer.Option(help="One or more model names or folders.")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
OutputFile = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Runs = Annotated[list[Path], typer.Argument(help="Run directories, from `evaluate`.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Use only the first N sentences.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds everything that is random.")]
GpuId = Annotated[int, typer.Option(min=-1, help="The GPU to use, or -1 for the CPU.")]
Random = Annotated[bool, typer.Option(help="Also score the architecture with random weights.")]
Ensemble = Annotated[int | None, typer.Option(min=1, help="Also score N heads together.")]
Leftward = Annotated[
    bool, typer.Option("--leftward", help="Use only the weights on earlier words.")
]
Precision = Annotated[
    str, typer.Option(help=f"Of the model's matrix products: {', '.join(PRECISIONS)}.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="Start N local Dask workers.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler.")]
Wait = Annotated[float, typer.Option(min=0, help="Seconds to wait for its workers.")]
MaxWords = Annotated[int, typer.Option(min=1, help="Refuse a sentence with more words.")]
Start = Annotated[
    str | None, typer.Option(help="A parser to start from: the output of `fit`, or shipped.")
]
Drafts = Annotated[str | None, typer.Option(help="accept or skip a parser's untouched sentences.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that is not our untouched output.")
]
SkipInvalid = Annotated[
    bool, typer.Option("--skip-invalid", help="Leave out invalid sentences, and list them.")
]


class Verbs(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """On Windows, `spacy project run` leaves the quotes on each argument.

        project.yml quotes the verb too, which is how we can tell.
        """
        if args and _unquoted(args[0]) != args[0]:
            args = list(map(_unquoted, args))
        return super().parse_args(ctx, args)


def _unquoted(argument: str) -> str:
    return argument[1:-1] if len(argument) > 1 and argument[0] == argument[-1] == '"' else argument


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
        """What the user can fix becomes one message, and each note is told once."""
        show_others, told = warnings.showwarning, ctx.meta.setdefault("notes", [])

        def show(message: Any, category: type[Warning], *where: Any) -> None:
            if not issubclass(category, AttnDepsWarning):
                show_others(message, category, *where)
            elif str(message) not in told:
                told.append(str(message))
                tell(f"Note: {message}")

        try:
            with warnings.catch_warnings(), user_errors():
                warnings.simplefilter("always", AttnDepsWarning)
                warnings.showwarning = show  # type: ignore[assignment]
                super().invoke(ctx)
                sys.stdout.flush()
        except AttnDepsError as error:
            tell(f"Error: {error}")
            _drop_unwritten_output()
            raise typer.Exit(1) from None


def _drop_unwritten_output() -> None:
    """Python flushes once more as it exits, and would report the full disk a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def keywords(ctx: typer.Context, *others: str) -> dict[str, Any]:
    """The flags, which are named as the function's keywords are."""
    return {name: value for name, value in ctx.params.items() if name not in others}


def named_input(argument: str) -> str | Path:
    """A function would take a string that names nothing for the text itself."""
    return argument if argument == STDIN or is_name(argument) else Path(argument)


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


def repeat_notes(ctx: typer.Context, run_notes: list[str]) -> None:
    """Beside the figures, where whoever copies them will look."""
    warned = [message for message in ctx.meta["notes"] if message.startswith("WARNING")]
    for message in dict.fromkeys([*run_notes, *warned]):
        say(f"Note: {message}")
