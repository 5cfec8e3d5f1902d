"""What all the commands' printers share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ..wording import printable

if TYPE_CHECKING:
    from ..views.table import Table


@dataclass(frozen=True)
class Call:
    """One run of a command, for its printer.

    given: the verb's arguments. notes: those that were told while it ran.
    """

    given: Mapping[str, Any]
    notes: list[str]

    @property
    def output(self) -> str | None:
        return self.given.get("output")

    def repeat_notes(self, notes: Iterable[str]) -> None:
        """Print the notes again beside the figures, where whoever copies them will look."""
        warned = [message for message in self.notes if message.startswith("WARNING")]
        for message in dict.fromkeys([*notes, *warned]):
            say(f"Note: {message}")

    def point_to_report(self) -> None:
        say(f"Wrote {self.output}. Open {Path(str(self.output), 'report.html')}.")


Printer = Callable[[Any, Call], None]


def say(message: str, *, err: bool = False) -> None:
    typer.echo("\n".join(printable(line) for line in message.split("\n")), err=err)


def tell(message: str) -> None:
    """Print a message on standard error, away from the results."""
    say(message, err=True)


def show_tables(*tables: "Table") -> None:
    from rich.console import Console

    console = Console()
    if not console.is_terminal:  # a log has no edge to wrap at
        console.width = max(console.width, 220)
    for table in tables:
        console.print("", table.to_rich())


def conclude(tables: Sequence["Table"], findings: Sequence[str]) -> None:
    """Print the tables, the terms that a reader needs, and last the findings."""
    from ..views.terms import Terms

    show_tables(*tables)
    parts = (part for table in tables for part in (table.title, table.caption, table.labels))
    say("\n  ".join(["\nTerms", *Terms().new_in(*parts, *findings)]))
    say("\n" + "\n".join(findings))


def print_written(result: object, call: Call) -> None:
    if call.output:
        say(f"Wrote {call.output}.")
