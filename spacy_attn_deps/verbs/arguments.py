"""What the verbs' arguments share."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Output = str | os.PathLike[str] | None


def path_or_none(output: Output) -> Path | None:
    return None if output is None else Path(output)


def several(given: Any) -> list[Any]:
    """A list as it is, and anything else as a list of one."""
    return list(given) if isinstance(given, list | tuple | range) else [given]


@contextmanager
def working_folder(output: Output) -> Iterator[Path]:
    """Shards wait on disk, so work that has no output gets a folder that does not outlive it."""
    if output is not None:
        yield Path(output)
        return
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)
