"""How long work tells where it stands: as bars on standard error, and as lines for a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .wording import printable

Advance = Callable[[int], None]
Log = Callable[[str], None]


@dataclass(frozen=True)
class Progress:
    """What a verb's caller asked to see. The default shows nothing."""

    bars: bool = False
    log: Log | None = None

    def tell(self, line: str) -> None:
        if self.log:
            self.log(line)

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Advance]:
        if not self.bars:
            yield lambda steps: None
            return
        from rich import progress  # slow to import
        from rich.console import Console

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
            refresh_per_second=2,
        ) as shown:
            task = shown.add_task(printable(title), total=total)
            yield lambda steps: shown.advance(task, steps)


SILENT = Progress()
