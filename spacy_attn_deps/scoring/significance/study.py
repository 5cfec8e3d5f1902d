"""The runs that one report describes, and what to call them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import Literal, NamedTuple, TypedDict

from ...corpus.languages import language_name, language_of_file
from ...wording import Answer, listing
from ..accuracy.metrics import CandidateKeys
from ..protocols import Protocol
from ..record import Reading, Record
from ..results import Gap, HeldoutScores, Scores
from .paired import Difference
from .position import Lead, leads_over_distance
from .readings import gaps_to_chain

# The relations of Table 1 in Htut et al. (2019).
PAPER_RELATIONS = (
    *("nsubj", "obj", "advmod", "amod", "case", "det", "obl", "nmod"),
    *("punct", "aux", "conj", "cc", "mark", "advcl", "csubj"),
)
_USUAL = ("float32", "both ways", "usual start token")


class System(NamedTuple):
    """A model, or the same architecture with random weights."""

    label: str
    run: Record
    random: bool

    @property
    def heldout(self) -> HeldoutScores:
        scores = self.run.scores(random=self.random)
        assert isinstance(scores, HeldoutScores)
        return scores

    def under(self, protocol: str) -> Scores:
        return self.run.scores(protocol, random=self.random)


class HeadChange(CandidateKeys):
    """The change in one head's UUAS. `p` is corrected over all heads."""

    difference: float
    p: float
    outcome: Answer


class SameHead(Difference, CandidateKeys):
    """The head that one run chose, scored in both runs.

    folds_differ: each fold's own head was scored, and the one that is named is the commonest.
    """

    chosen_by: Literal["first", "second", "both"]
    folds_differ: bool


class SameHeads(TypedDict):
    """For each measure, the chosen heads: one or two, or none where its arcs are too few."""

    uuas: list[SameHead]
    relations: dict[str, list[SameHead]]
    by_length: dict[str, list[SameHead]]


class Differences(TypedDict):
    """Two runs' entry in `comparison.json`.

    ensemble, probe: where both have one.
    difference_map, heads, same_head: where both have one architecture.
    """

    differing_settings: list[str]
    uuas: Difference
    ensemble: Difference | None
    probe: Difference | None
    relations: dict[str, Difference]
    by_length: dict[str, Difference]
    difference_map: dict[str, list[list[float]]] | None
    heads: list[HeadChange] | None
    same_head: SameHeads | None


class Comparison(NamedTuple):
    """Two runs' labels, and the differences between them."""

    first: str
    second: str
    results: Differences


class Verdict(NamedTuple):
    """One of the paper's claims, whether it holds here, and why."""

    claim: str
    outcome: str
    evidence: list[str]


@dataclass(frozen=True)
class Study:
    """Runs on the same data.

    shared_p: by run, its best head's p against the chain, where that is corrected across treebanks.
    """

    runs: dict[str, Record]
    comparisons: list[Comparison] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    shared_p: Mapping[Record, float] = field(default_factory=dict)

    @property
    def first(self) -> Record:
        return next(iter(self.runs.values()))

    @property
    def best(self) -> tuple[str, Record]:
        """The run whose single head has the best held-out trees, with its label."""
        return max(self.runs.items(), key=lambda item: item[1].heldout.mst.uuas)

    @cached_property
    def leads(self) -> dict[str, dict[str, Lead]]:
        """Each run's leads over the distance baseline, by frequent relation.

        A run is one family of tests, here as in its own report.
        """
        frequent = list(self.first.gold.by_frequent_relation)
        leads: dict[str, dict[str, Lead]] = {label: {} for label in self.runs}
        for label, run in self.runs.items():
            for (_, relation), lead in leads_over_distance({label: run}, frequent).items():
                leads[label][relation] = lead
        return leads

    @cached_property
    def gaps(self) -> dict[str, dict[Reading, Gap]]:
        """Each run's readings against the chain."""
        return {
            label: gaps_to_chain(run, self.shared_p.get(run)) for label, run in self.runs.items()
        }

    @property
    def treebank(self) -> str:
        return self.first.manifest["treebank"]

    @property
    def data_name(self) -> str:
        return data_names([self.treebank])[0]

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
        """The protocols that every run has."""
        runs = self.runs.values()
        return [p for p in self.first.protocols if all(p.name in run.outcomes for run in runs)]

    @property
    def notes(self) -> list[str]:
        """What a reader must know before setting the runs beside each other."""
        return [
            f"WARNING: These runs differ in {name}: {values}. To compare the models alone, "
            "evaluate them with the same settings."
            for name, values in differing_settings(self.runs).items()
        ]

    def shared_in(self, folder: Path) -> "Study":
        """The study as a file in `folder` may show it, without any absolute path."""
        return replace(self, runs={n: run.shared_in(folder) for n, run in self.runs.items()})

    @property
    def main_relations(self) -> list[str]:
        """The relations to show first: the paper's, or else the most frequent ones."""
        present = self.first.gold.by_relation
        spelled = {relation.lower(): relation for relation in present}
        known = [spelled[relation] for relation in PAPER_RELATIONS if relation in spelled]
        return known if 2 * len(known) >= min(len(present), 15) else list(present)[:15]


def run_notes(studies: Sequence[Study]) -> list[str]:
    """The runs' notes. One that holds for only some of the runs says which, if it does not yet."""
    runs = [(label, run) for study in studies for label, run in study.runs.items()]
    notes = []
    for message in dict.fromkeys(note for _, run in runs for note in run.notes):
        having = {run: label for label, run in runs if message in run.notes}
        models = dict.fromkeys(having.values())
        treebanks = dict.fromkeys(run.manifest["treebank"] for run in having)
        about = []
        if any(label not in models for label, _ in runs):
            about += [[n for run, n in having.items() if run.manifest["model"] not in message]]
        if any(study.treebank not in treebanks for study in studies):
            about += [[name for name in treebanks if f"{name}:" not in message]]
        names = " on ".join(listing(list(dict.fromkeys(part))) for part in about if part)
        notes.append(f"{message} This is about {names}." if names else message)
    return notes


def short_names(names: Sequence[str]) -> list[str]:
    """The shortest ending of each name that tells it from the others. Namesakes are numbered."""

    def ending(name: str, parts: int) -> str:
        return PurePath(*PurePath(name).parts[-parts:]).as_posix() if PurePath(name).name else name

    def shortest(name: str) -> str:
        others = set(names) - {name}
        sizes = range(1, len(PurePath(name).parts) + 1)
        endings = (
            ending(name, n) for n in sizes if ending(name, n) not in {ending(o, n) for o in others}
        )
        return next(endings, name)

    return numbered(list(map(shortest, names)))


def data_names(treebanks: Sequence[str]) -> list[str]:
    """What a reader calls each treebank, as in "French (fr_pud)"."""
    languages = (language_of_file(name) for name in treebanks)
    return [
        f"{language_name(code)} ({name})" if code else name
        for name, code in zip(short_names(treebanks), languages, strict=True)
    ]


def numbered(names: list[str], form: str = "{} ({})") -> list[str]:
    """Each name that occurs twice or more, with a number."""
    return [
        form.format(name, names[:position].count(name) + 1) if names.count(name) > 1 else name
        for position, name in enumerate(names)
    ]


def settings_of(run: Record) -> dict[str, str]:
    """Each setting that changes a score, in words. One that does not apply is left out."""
    manifest, settings = run.manifest, run.manifest["settings"]
    size, dev_hash = settings.get("ensemble"), manifest.get("dev_hash") or ""
    dev = manifest["dev"] and f"dev {PurePath(manifest['dev']).name}"
    start = f"start token {manifest.get('start_token') or 'none'}"
    found = {
        "--dev": f"{dev} {dev_hash[:6]}".strip() if dev else "cross-validated",
        "precision": run.precision,
        "--leftward": "leftward" if settings.get("leftward") else "both ways",
        "--start-token": start if "usual_start_token" in manifest else "usual start token",
        "--ensemble": f"ensemble of {size}" if size else None,
    }
    return {name: value for name, value in found.items() if value}


def full_name(run: Record) -> str:
    """A name for a run that does not depend on which runs stand beside it."""
    unusual = [v for v in settings_of(run).values() if v not in (*_USUAL, "cross-validated")]
    settings = f" ({', '.join(unusual)})" if unusual else ""
    return f"{run.manifest['model']} on {run.manifest['treebank']}{settings}"


def differing_settings(runs: Mapping[str, Record]) -> dict[str, str]:
    """The settings in which some runs differ, with the value that each run has."""
    labels: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for label, run in runs.items():
        for name, value in settings_of(run).items():
            labels[name][value].append(label)
    return {
        name: "; ".join(f"{value} for {', '.join(named)}" for value, named in values.items())
        for name, values in labels.items()
        if len(values) > 1
    }


def group_runs(runs: Sequence[Record]) -> list[Study]:
    """Group runs into one study for each treebank.

    A run's name tells each setting that sets it apart.
    """
    models = list(dict.fromkeys(run.manifest["model"] for run in runs))
    short = dict(zip(models, short_names(models), strict=True))
    groups: dict[str, list[Record]] = defaultdict(list)
    for run in runs:
        groups[run.manifest["data_hash"]].append(run)
    return [_named(group, short) for group in groups.values()]


def _named(runs: Sequence[Record], short: Mapping[str, str]) -> Study:
    differing = differing_settings({str(number): run for number, run in enumerate(runs)})
    told = {"precision", "--leftward", "--start-token", *differing}
    named: dict[str, Record] = {}
    for run in runs:
        values = [v for name, v in settings_of(run).items() if name in told and v not in _USUAL]
        label = short[run.manifest["model"]] + (f" ({', '.join(values)})" if values else "")
        named[f"{label} ({len(named) + 1})" if label in named else label] = run
    return Study(named)
