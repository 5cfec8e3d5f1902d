"""What an ablation is asked to do. It imports no model, so a mistake is refused at once."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.heads import parse_heads
from ..errors import AttnDepsError, check_choice

if TYPE_CHECKING:
    from ..scoring.runs.run import Run

MODES = ("mean", "zero", "patch")
# Kauf and Ivanova (2023) mask the rest of a word with each piece. These are minicons' names.
MASKINGS = ("within_word_l2r", "original")


def scoring_name(causal: bool, masking: str = MASKINGS[0]) -> str:
    """How sentences were scored, as a manifest says it."""
    if causal:
        return "log-probability"
    return "pseudo-log-likelihood" + ("" if masking == "original" else f", {masking}")


@dataclass(frozen=True)
class AblationSettings:
    """Which heads are replaced, and how. `ablate` describes each field."""

    heads: list[str]
    each: bool
    run: "Run | str | os.PathLike[str] | None"
    relations: list[str]
    mode: str
    controls: int
    masking: str
    limit: int | None
    seed: int

    def __post_init__(self) -> None:
        check_choice("--mode", self.mode, MODES)
        check_choice("--masking", self.masking, MASKINGS)
        has_run = self.run is not None
        if not self.each and bool(self.heads) == has_run:
            raise AttnDepsError("Give either --heads or --run, or give --each to try every head.")
        if self.relations and not has_run:
            raise AttnDepsError("--relation takes its heads from a run. Give --run too.")
        if self.controls < 0:
            raise AttnDepsError(f"--controls is {self.controls}. Give 0 or more.")
        if self.heads:
            parse_heads(self.heads)
