"""What an ablation is asked to do. It imports no model, so a mistake is refused at once."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..about import CONTROLS
from ..core.gold import Gold
from ..core.heads import parse_heads
from ..errors import AttnDepsError, check_choice
from ..wording import listing

if TYPE_CHECKING:
    from ..scoring.runs.run import Run

MODES = ("mean", "zero", "patch")
PLACES = ("all", "difference")
# Kauf and Ivanova (2023) mask the rest of a word with each piece. These are minicons' names.
MASKINGS = ("within_word_l2r", "original")


def scoring_name(causal: bool, masking: str = MASKINGS[0]) -> str:
    """How sentences were scored, as a manifest says it."""
    if causal:
        return "log-probability"
    return "pseudo-log-likelihood" + ("" if masking == "original" else f", {masking}")


def relations_to_cut(named: list[str], gold: Gold) -> list[str]:
    """The relations that `--arcs` names. `all` stands for those with enough arcs for a test."""
    for relation in named:
        check_choice("--arcs", relation, [*gold.by_relation, "all"])
    if "all" not in named:
        return named
    frequent = [r for r in gold.by_relation if r in gold.by_frequent_relation or r in named]
    return frequent or list(gold.by_relation)


@dataclass(frozen=True)
class AblationSettings:
    """Which heads are changed, and how. `ablate` describes each field."""

    heads: list[str]
    each: bool
    run: "Run | str | os.PathLike[str] | None"
    relations: list[str]
    arcs: list[str]
    mode: str
    at: str
    controls: int
    masking: str
    limit: int | None
    seed: int

    def __post_init__(self) -> None:
        check_choice("--mode", self.mode, MODES)
        check_choice("--masking", self.masking, MASKINGS)
        check_choice("--at", self.at, PLACES)
        has_run = self.run is not None
        if self.mode == "patch" and self.at == "difference":
            raise AttnDepsError(
                "--mode patch scores the words after the difference, and --at difference changes "
                "the heads before it. Give only one of the two."
            )
        if self.arcs and self.heads and has_run:
            raise AttnDepsError("Give --heads or --run, or neither to cut the arcs in all heads.")
        if not self.arcs and not self.each and bool(self.heads) == has_run:
            raise AttnDepsError("Give either --heads or --run, or give --each to try every head.")
        if self.relations and not has_run:
            raise AttnDepsError("--relation takes its heads from a run. Give --run too.")
        if self.controls < 0:
            raise AttnDepsError(f"--controls is {self.controls}. Give 0 or more.")
        if self.heads:
            parse_heads(self.heads)

    def check_for_arcs(self, **reading: object) -> None:
        """Refuse the options that are for minimal pairs. reading: those that select pairs."""
        usual = {"each": False, "mode": MODES[0], "at": PLACES[0]}
        usual |= {"controls": CONTROLS, "masking": MASKINGS[0]}
        changed = {name: getattr(self, name) != value for name, value in usual.items()}
        if given := [f"--{name}" for name, value in (changed | reading).items() if value]:
            raise AttnDepsError(f"With --arcs, leave out what is for pairs: {listing(given)}.")
