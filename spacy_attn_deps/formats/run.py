"""The import path that released programs use for a run."""

from ..scoring.run import Run
from ..scoring.storage import read_run

__all__ = ["Run", "read_run"]
