"""What is known of one model's heads on one treebank, from which all else is computed."""

from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import numpy as np
from pydantic import TypeAdapter

from ..core.decoding import MAX
from ..core.gold import Gold
from ..core.heads import Grid
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError, DataError, check_choice
from ..output.records import shareable
from .accuracy.baselines import score_distances
from .accuracy.folds import HeadChoices, choose_heads, fold_of
from .accuracy.hits import Hits
from .accuracy.metrics import score_best, score_heldout
from .accuracy.profiles import best_relations
from .accuracy.tally import Tally
from .manifest import RunManifest
from .protocols import HELDOUT, PAPER, Protocol
from .results import (
    Baselines,
    BestScores,
    Counts,
    EnsembleScores,
    HeldoutScores,
    HeldoutTrees,
    ProbeScores,
    Scores,
)

T = TypeVar("T")
Metrics = dict[str, Any]  # as in metrics.json, where each protocol adds a key of its own
Reading = Literal["head", "ensemble", "probe"]  # what a model's trees are read from
ReadTrees = HeldoutTrees | EnsembleScores | ProbeScores
_SHOWN_SENTENCES = 10
LACKS = (
    "This run is of format version 1, which kept the scores but the words and predictions of "
    "only ten sentences. Evaluate again to list a head's errors or to save a copy."
)


@dataclass(frozen=True)
class Outcome:
    """What one model did under one protocol.

    choices: where the protocol is held out. links: (words, decodings, heads), where kept.
    ensemble, probe: (words,) held-out governors, where one was scored.
    profile: (heads, columns) sums, from which `profile_means` describes each head.
    """

    hits: Hits
    choices: HeadChoices | None = None
    links: np.ndarray | None = None
    ensemble: np.ndarray | None = None
    probe: np.ndarray | None = None
    profile: np.ndarray | None = None

    @property
    def chosen(self) -> HeadChoices:
        assert self.choices is not None, "only a held-out protocol chooses heads"
        return self.choices

    def score(self, seed: int) -> Scores:
        if self.choices is None:
            return score_best(self.hits)
        return score_heldout(self.hits, self.choices, seed=seed)

    def max_found(self, relation: str) -> np.ndarray:
        """Whether the held-out MAX head finds each arc of this relation."""
        gold = self.hits.gold
        arcs = gold.by_relation[relation]
        heads = self.chosen.max[relation][fold_of(gold.sentence[arcs])] % self.hits.grid.size
        return self.hits.found_by(arcs, heads, MAX)

    def trees_found(self, reading: Reading) -> np.ndarray:
        """How many of each sentence's gold arcs are in the held-out trees of this reading."""
        gold = self.hits.gold
        if reading == "head":
            sentences = np.arange(len(gold.lengths))
            return self.hits.trees_per_sentence[sentences, self.chosen.mst[fold_of(sentences)]]
        trees = self.ensemble if reading == "ensemble" else self.probe
        assert trees is not None
        return gold.per_sentence(gold.arcs, np.logical_or(*gold.match(trees))[gold.arcs])

    def heldout_trees(self) -> np.ndarray:
        """Each word's governor, from the head that its sentence's fold chose."""
        assert self.links is not None
        folds = fold_of(self.hits.gold.sentence)
        attender, head = np.divmod(self.chosen.mst[folds], self.hits.grid.size)
        return self.links[np.arange(len(folds)), 1 + attender, head]


def outcomes_of(tally: Tally, gold: Gold, dev: tuple[Tally, Gold] | None) -> dict[str, Outcome]:
    outcomes = {}
    for protocol, marks in tally.marks.items():
        hits, choices = Hits(protocol, gold, tally.grid, marks), None
        if protocol.held_out:
            on_dev = Hits(protocol, dev[1], tally.grid, dev[0].marks[protocol]) if dev else None
            choices = choose_heads(hits, on_dev)
        outcomes[protocol.name] = Outcome(hits, choices, tally.links.get(protocol))
    outcomes[HELDOUT.name] = replace(
        outcomes[HELDOUT.name],
        ensemble=tally.ensemble.trees[:, -1] if tally.ensemble else None,
        probe=tally.probe.chosen_trees(gold.sentence) if tally.probe else None,
        profile=tally.profile,
    )
    return outcomes


@dataclass(frozen=True)
class ExampleSentence:
    """A sentence that reports draw. links: (decodings of all protocols, heads, words)."""

    index: int
    words: tuple[str, ...]
    links: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Record:
    """The scores of a run, and the arrays behind them.

    Attributes:
        metrics: Everything in `metrics.json`. The properties give the same figures, typed.
        treebank: The scored sentences. A run of version 1 has none.
        is_own: Whether this process made it, so that its consent to a model's code is the caller's.
    """

    metrics: Metrics
    outcomes: dict[str, Outcome]
    random_outcomes: dict[str, Outcome] = field(default_factory=dict)
    treebank: Treebank | None = None
    stored_examples: list[ExampleSentence] | None = None
    is_own: bool = False
    _scores: dict[tuple[str, bool], Scores] = field(default_factory=dict, init=False)

    @property
    def manifest(self) -> RunManifest:
        """The model, the data, the settings and the versions that made the run."""
        return self.metrics["manifest"]

    @property
    def notes(self) -> list[str]:
        """What a reader must know before quoting the figures."""
        notes = [*self.metrics["notes"], *([] if self.treebank else [LACKS])]
        if self.precision not in (None, "float32"):
            notes.append(
                f"{self.manifest['model']} ran in {self.precision}, so its figures differ a little "
                "from those in float32. Name the precision where you quote them."
            )
        return notes

    @property
    def precision(self) -> str | None:
        """The precision that the model really ran in, or None for a run of matrices."""
        if self.manifest["model_hash"] is None:
            return None
        return str(self.manifest["settings"].get("precision", "float32"))

    @cached_property
    def counts(self) -> Counts:
        """The numbers of sentences, words and arcs."""
        return _typed(Counts, self.metrics["counts"])

    @cached_property
    def heldout(self) -> HeldoutScores:
        """The scores with heads that were chosen on other sentences."""
        return _typed(HeldoutScores, self.metrics[HELDOUT.name])

    @property
    def readings(self) -> dict[Reading, ReadTrees]:
        return readings_of(self.heldout)

    @cached_property
    def best_relations(self) -> list[str | None]:
        """For each head, the frequent relation on which it leads the distance baseline most."""
        return best_relations(self.outcomes[HELDOUT.name].hits)

    @cached_property
    def paper(self) -> BestScores | None:
        """The scores under the paper's protocol, if the run has them."""
        return _typed(BestScores, self.metrics[PAPER.name]) if self._has_paper else None

    @cached_property
    def baselines(self) -> Baselines:
        """The scores that need no model."""
        stored = self.metrics["baselines"]
        if "distance" not in stored:  # version 1, which also kept no dev trees to choose on
            found = score_distances(self.gold)
            if self.manifest["dev"]:
                found = {r: replace(entry, heldout_accuracy=None) for r, entry in found.items()}
            stored = {**stored, "distance": {r: asdict(entry) for r, entry in found.items()}}
        return _typed(Baselines, stored)

    def scores(self, protocol: str = HELDOUT.name, *, random: bool = False) -> Scores:
        """The scores under any of the run's protocols, or those of its random weights."""
        check_choice("protocol", protocol, self.outcomes)
        if random and not self.random_outcomes:
            raise AttnDepsError("This run has no random weights. Evaluate with random=True.")
        if (protocol, random) not in self._scores:
            stored = (self.metrics["baselines"]["random"] if random else self.metrics)[protocol]
            kind: type[Scores] = HeldoutScores if self.outcomes[protocol].choices else BestScores
            self._scores[protocol, random] = _typed(kind, stored)
        return self._scores[protocol, random]

    def shared_in(self, folder: Path) -> Self:
        """The run as a file in `folder` may show it, without any absolute path."""
        return replace(self, metrics=shareable(self.metrics, folder))

    def require_treebank(self) -> Treebank:
        if self.treebank is None:
            raise DataError(LACKS)
        return self.treebank

    @property
    def _has_paper(self) -> bool:
        return any(p.name == PAPER.name and not p.held_out for p in self.protocols)

    @property
    def is_causal(self) -> bool:
        return bool(
            self.manifest["architecture"]["causal"] or self.manifest["settings"].get("leftward")
        )

    @property
    def protocols(self) -> list[Protocol]:
        return [outcome.hits.protocol for outcome in self.outcomes.values()]

    @property
    def gold(self) -> Gold:
        return self.outcomes[HELDOUT.name].hits.gold

    @property
    def grid(self) -> Grid:
        return self.outcomes[HELDOUT.name].hits.grid

    @property
    def decodings(self) -> list[tuple[str, str]]:
        """Each protocol's name with each decoding, in the order of `ExampleSentence.links`."""
        return [(p.name, decoding) for p in self.protocols for decoding in p.decodings]

    @cached_property
    def shown(self) -> list[ExampleSentence]:
        """The sentences that reports draw."""
        if self.treebank is None:
            return self.stored_examples or []
        return [self.show(index) for index in sentences_to_show(self.treebank)]

    def show(self, sentence: int) -> ExampleSentence:
        kept = [outcome.links for outcome in self.outcomes.values() if outcome.links is not None]
        links = np.hstack([part[self.gold.words_of(sentence)] for part in kept])
        words = self.require_treebank().sentences[sentence].words
        return ExampleSentence(sentence, words, links.transpose(1, 2, 0))

    def __repr__(self) -> str:
        model, treebank, trees = self.manifest["model"], self.manifest["treebank"], self.heldout.mst
        return f"Run({model!r} on {treebank!r}: held-out UUAS {trees.uuas:.1%}, head {trees.name})"


def readings_of(scores: HeldoutScores) -> dict[Reading, ReadTrees]:
    """The held-out trees of the best head, and of the ensemble and the probe if there are any."""
    found: dict[Reading, ReadTrees | None] = {
        "head": scores.mst,
        "ensemble": scores.ensemble,
        "probe": scores.probe,
    }
    return {reading: trees for reading, trees in found.items() if trees}


def sentences_to_show(treebank: Treebank) -> list[int]:
    """Choose the example sentences of a report, without regard to their scores.

    They are evenly spaced among those of a length that draws well.
    """
    annotated = [i for i, s in enumerate(treebank.sentences) if (s.governors >= 0).any()]
    lengths = treebank.gold.lengths
    pool = [i for i in annotated if 6 <= lengths[i] <= 16]
    pool = pool or sorted(annotated, key=lambda i: lengths[i])[:1]
    return pool[:: max(len(pool) // _SHOWN_SENTENCES, 1)][:_SHOWN_SENTENCES]


def _typed(kind: type[T], stored: object) -> T:
    return _adapter(kind).validate_python(stored)  # type: ignore[arg-type]


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
