"""The steps between a model's tallies and a run directory, for programs that take them apart."""

from collections.abc import Sequence
from pathlib import Path

from ..about import SHARD_SENTENCES
from ..formats.treebank import Treebank
from ..models.opening import describe_model
from ..scoring.assembly import assemble_run
from ..scoring.passes import Passes
from ..scoring.run import Run, sentences_to_show
from ..scoring.tally import Tally

__all__ = [
    "Passes",
    "assemble_run",
    "describe_model",
    "save_run",
    "sentences_to_show",
    "shard_starts",
]


def shard_starts(treebank: Treebank, size: int = SHARD_SENTENCES) -> range:
    return range(0, len(treebank.sentences), size)


def save_run(run: Run, treebank: Treebank, tallies: Sequence[Tally], output: Path) -> None:
    """The same as `run.save(output)`: a run holds its treebank and its predictions."""
    run.save(output)
