"""What is known of one model's heads on one treebank, from which all else is computed."""

from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from pydantic import TypeAdapter

from ..core.gold import Gold
from ..core.heads import Grid
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError, DataError, check_choice
from ..output.records import shareable
from .baselines import score_distances
from .outcome import Outcome
from .protocols import HELDOUT, PAPER, Protocol
from .results import Baselines, BestScores, Counts, HeldoutScores, Scores

T = TypeVar("T")
_SHOWN_SENTENCES = 10
LACKS = (
    "This run is of format version 1, which kept the scores but the words and predictions of "
    "only ten sentences. Evaluate again to list a head's errors or to save a copy."
)


@dataclass(frozen=True)
class Shown:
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

    metrics: dict[str, Any]
    outcomes: dict[str, Outcome]
    random_outcomes: dict[str, Outcome] = field(default_factory=dict)
    treebank: Treebank | None = None
    stored_examples: list[Shown] | None = None
    is_own: bool = False
    _scores: dict[tuple[str, bool], Scores] = field(default_factory=dict, init=False)

    @property
    def manifest(self) -> dict[str, Any]:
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
        """The one that the model really ran in, or None for a run that scored matrices."""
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
            kind: Any = HeldoutScores if self.outcomes[protocol].choices else BestScores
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
        """Each protocol's name with each of its decodings, in the order of `Shown.links`."""
        return [(p.name, decoding) for p in self.protocols for decoding in p.decodings]

    @cached_property
    def shown(self) -> list[Shown]:
        """The sentences that reports draw."""
        if self.treebank is None:
            return self.stored_examples or []
        kept = [outcome.links for outcome in self.outcomes.values() if outcome.links is not None]
        examples = []
        for index in sentences_to_show(self.treebank):
            words, start = self.treebank.sentences[index].words, self.gold.starts[index]
            links = np.hstack([part[start : start + len(words)] for part in kept])
            examples.append(Shown(index, words, links.transpose(1, 2, 0)))
        return examples

    def __repr__(self) -> str:
        model, treebank, trees = self.manifest["model"], self.manifest["treebank"], self.heldout.mst
        return f"Run({model!r} on {treebank!r}: held-out UUAS {trees.uuas:.1%}, head {trees.name})"


def sentences_to_show(treebank: Treebank) -> list[int]:
    """Evenly spaced, from those of a length that draws well: never chosen by their scores."""
    annotated = [i for i, s in enumerate(treebank.sentences) if (s.governors >= 0).any()]
    lengths = treebank.gold.lengths
    pool = [i for i in annotated if 6 <= lengths[i] <= 16]
    pool = pool or sorted(annotated, key=lambda i: lengths[i])[:1]
    return pool[:: max(len(pool) // _SHOWN_SENTENCES, 1)][:_SHOWN_SENTENCES]


def _typed(kind: type[T], stored: Any) -> T:
    return _adapter(kind).validate_python(stored)  # type: ignore[arg-type]


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
