"""What the verbs' arguments share."""

import os
from pathlib import Path
from typing import Any

Output = str | os.PathLike[str] | None


def path_or_none(output: Output) -> Path | None:
    return None if output is None else Path(output)


def several(given: Any) -> list[Any]:
    """A list as it is, and anything else as a list of one."""
    return list(given) if isinstance(given, list | tuple | range) else [given]
