"""How long work tells where it stands: as a bar on a terminal, and as lines in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from .wording import printable

Advance = Callable[[int], None]
Log = Callable[[str], None]

# The time between two lines of a log doubles from the first to the second.
_FIRST_SECONDS, _LONGEST_SECONDS = 2.0, 60.0


@dataclass(frozen=True)
class Progress:
    """What a verb's caller asked to see. The default shows nothing."""

    bars: bool = False
    log: Log | None = None

    def tell(self, line: str) -> None:
        """Give a line on a finished step to `log` or, beside the bars, to standard error."""
        if self.log:
            self.log(line)
        elif self.bars:
            print(printable(line), file=sys.stderr, flush=True)

    @contextmanager
    def bar(self, title: str, total: int | None, unit: str = "") -> Iterator[Advance]:
        """Show a bar on standard error. total: None where the end is not known."""
        if not self.bars:
            yield lambda steps: None
            return
        from rich import progress  # slow to import
        from rich.console import Console

        console = Console(stderr=True)
        if not (console.is_interactive or console.is_jupyter):
            with _logged(_Tally(printable(title), total, unit)) as advance:
                yield advance
            return
        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn(unit),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=console,
            refresh_per_second=2,
            redirect_stdout=False,
        ) as shown:
            task = shown.add_task(printable(title), total=total)
            yield lambda steps: shown.advance(task, steps)


@dataclass
class _Tally:
    title: str
    total: int | None
    unit: str
    done: int = 0
    began: float = field(default_factory=time.monotonic)

    def advance(self, steps: int) -> None:
        self.done += steps

    def line(self) -> str:
        seconds, total = time.monotonic() - self.began, self.total
        done = min(self.done, total) if total else self.done
        count = f"{done:,} of {total:,}" if total else f"{done:,}"
        line = f"{self.title}: {count} {self.unit}".rstrip()
        line += f" ({100 * done // total}%)" if total else ""
        line += f" in {timedelta(seconds=round(seconds))}"
        if total and 0 < done < total:
            line += f", about {timedelta(seconds=round(seconds * (total - done) / done))} left"
        return line


@contextmanager
def _logged(tally: _Tally) -> Iterator[Advance]:
    """Write lines of progress to a log.

    Lines come by the clock, so that a slow step shows signs of life, and short work none.
    """
    has_ended, told = threading.Event(), list[int]()

    def tell() -> None:
        told[:] = [tally.done]
        print(tally.line(), file=sys.stderr, flush=True)

    def keep_telling() -> None:
        seconds = _FIRST_SECONDS
        while not has_ended.wait(seconds):
            if tally.total or tally.done not in (0, *told):  # a pipe may be idle for days
                tell()
            seconds = min(2 * seconds, _LONGEST_SECONDS)

    clock = threading.Thread(target=keep_telling, daemon=True)
    clock.start()
    try:
        yield tally.advance
    finally:
        has_ended.set()
        clock.join()
    if told:
        tally.done = tally.total or tally.done
        tell()


SILENT = Progress()
