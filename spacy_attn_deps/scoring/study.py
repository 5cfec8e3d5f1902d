"""The runs that one report describes, and what to call them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from .protocols import Protocol
from .results import HeldoutScores, Scores
from .run import Run

# The relations of Table 1 in Htut et al. (2019).
PAPER_RELATIONS = (
    *("nsubj", "obj", "advmod", "amod", "case", "det", "obl", "nmod"),
    *("punct", "aux", "conj", "cc", "mark", "advcl", "csubj"),
)


class System(NamedTuple):
    """A model or its random twin."""

    label: str
    run: Run
    random: bool

    @property
    def scores(self) -> dict[str, Any]:
        """Its part of metrics.json."""
        return self.run.metrics["baselines"]["random"] if self.random else self.run.metrics

    @property
    def heldout(self) -> HeldoutScores:
        scores = self.run.scores(random=self.random)
        assert isinstance(scores, HeldoutScores)
        return scores

    def under(self, protocol: str) -> Scores:
        return self.run.scores(protocol, random=self.random)


class Comparison(NamedTuple):
    first: str
    second: str
    results: dict[str, Any]


class Verdict(NamedTuple):
    claim: str
    outcome: str
    evidence: list[str]


@dataclass(frozen=True)
class Study:
    """Runs on the same data."""

    runs: dict[str, Run]
    comparisons: list[Comparison] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def first(self) -> Run:
        return next(iter(self.runs.values()))

    @property
    def treebank(self) -> str:
        return str(self.first.manifest["treebank"])

    @property
    def baselines(self) -> dict[str, Any]:
        return self.first.metrics["baselines"]

    @property
    def systems(self) -> list[System]:
        trained = [System(label, run, False) for label, run in self.runs.items()]
        random = [
            System(f"random {label}", run, True)
            for label, run in self.runs.items()
            if run.random_outcomes
        ]
        return trained + random

    @property
    def protocols(self) -> list[Protocol]:
        """Those that every run has."""
        runs = self.runs.values()
        return [p for p in self.first.protocols if all(p.name in run.outcomes for run in runs)]

    @property
    def notes(self) -> list[str]:
        """What a reader must know before setting the runs beside each other."""
        by_precision: dict[str, list[str]] = {}
        for label, run in self.runs.items():
            if run.precision:
                by_precision.setdefault(run.precision, []).append(label)
        if len(by_precision) < 2:
            return []
        listed = "; ".join(f"{name} for {', '.join(runs)}" for name, runs in by_precision.items())
        return [
            f"WARNING: These runs differ in precision: {listed}. Part of any difference is then "
            "rounding. To compare the models alone, evaluate them with the same --precision."
        ]

    @property
    def main_relations(self) -> list[str]:
        """The paper's, or the most frequent where the treebank uses other labels."""
        present = self.first.gold.by_relation
        spelled = {relation.lower(): relation for relation in present}
        known = [spelled[relation] for relation in PAPER_RELATIONS if relation in spelled]
        return known if 2 * len(known) >= min(len(present), 15) else list(present)[:15]


def short_names(names: Sequence[str]) -> list[str]:
    """Drop the owner or the folders where that is clear, and number any that still clash."""
    short = {name: PurePath(name).name or name for name in names}
    clashes = Counter(short.values())
    chosen = [short[name] if clashes[short[name]] == 1 else name for name in names]
    return [
        f"{name} ({chosen[:position].count(name) + 1})" if chosen.count(name) > 1 else name
        for position, name in enumerate(chosen)
    ]


def group_runs(runs: Sequence[Run]) -> list[Study]:
    models = list(dict.fromkeys(run.manifest["model"] for run in runs))
    short = dict(zip(models, short_names(models), strict=True))
    groups: dict[str, dict[str, Run]] = {}
    for run in runs:
        group = groups.setdefault(run.manifest["data_hash"], {})
        label = short[run.manifest["model"]]
        label += " (leftward)" if run.manifest["settings"].get("leftward") else ""
        label += "" if run.precision in (None, "float32") else f" ({run.precision})"
        group[f"{label} ({len(group) + 1})" if label in group else label] = run
    return [Study(group) for group in groups.values()]
