"""The scores of a run, as they stand in metrics.json. Every score is a fraction."""

from dataclasses import dataclass

from ..core.trees import Attender
from ..wording import Answer


@dataclass(frozen=True, kw_only=True)
class NamedHead:
    """A head, by its `layer` and its number in that layer."""

    layer: int
    head: int

    @property
    def name(self) -> str:
        """The head's name, as in `7-10`."""
        return f"{self.layer}-{self.head}"


@dataclass(frozen=True, kw_only=True)
class Candidate(NamedHead):
    """A head, and whether its attending word is read as the dependent or the governor."""

    attender: Attender


@dataclass(frozen=True, kw_only=True)
class Share:
    """The `accuracy` on `count` arcs, which may be found in either direction."""

    accuracy: float
    count: int


@dataclass(frozen=True, kw_only=True)
class DirectedShare(Share):
    """An accuracy, with `directed` for only the arcs that point the right way."""

    directed: float


@dataclass(frozen=True, kw_only=True)
class BestHead(NamedHead, Share):
    """The best head for some arcs, chosen on those arcs."""


@dataclass(frozen=True, kw_only=True)
class ChosenHead(Candidate, DirectedShare):
    """A held-out score, and the head that was chosen most often."""


@dataclass(frozen=True, kw_only=True)
class BestTrees(NamedHead):
    """The trees of the best head. `by_head` is indexed by layer and head."""

    uuas: float
    uuas_no_punct: float | None
    by_layer: list[float]
    by_head: list[list[float]]
    by_relation: dict[str, BestHead]


@dataclass(frozen=True, kw_only=True)
class Trees:
    """Held-out trees. `uuas_ci` is a 95% interval."""

    uuas: float
    uuas_no_punct: float | None
    uuas_ci: list[float]
    uas: float
    by_relation: dict[str, DirectedShare]
    by_length: dict[str, Share]


@dataclass(frozen=True, kw_only=True)
class HeldoutTrees(Trees, Candidate):
    """The trees of one head. `by_layer` and `by_head` describe the scored data, not held out."""

    folds: list[Candidate]
    by_layer: list[float]
    by_head: dict[str, list[list[float]]]


@dataclass(frozen=True, kw_only=True)
class EnsembleMember(Candidate):
    """A member with its `weight`. `good_at` gives its own directed accuracy on some relations."""

    weight: float
    good_at: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class EnsembleScores(Trees):
    """The held-out trees of an ensemble.

    Attributes:
        heads: The members, as chosen on all `chosen_on` sentences.
        folds: The members that scored each fold.
        by_size: The held-out UUAS with 1, 2 and so on to all members.
    """

    heads: list[EnsembleMember]
    folds: list[list[EnsembleMember]]
    by_size: list[float]
    chosen_on: int


@dataclass(frozen=True, kw_only=True)
class ProbeScores:
    """The held-out trees of a structural probe. They have no direction, and so no UAS.

    Attributes:
        layer: The layer that was chosen most often. Layer 0 is the embeddings.
        folds: The layer that scored each fold.
        by_layer: The held-out UUAS of each layer's probe.
        learned_from: How many sentences each probe learned from, at least.
    """

    uuas: float
    uuas_no_punct: float | None
    uuas_ci: list[float]
    layer: int
    folds: list[int]
    by_layer: list[float]
    by_relation: dict[str, Share]
    by_length: dict[str, Share]
    learned_from: int


@dataclass(frozen=True, kw_only=True)
class BestScores:
    """The scores of heads that were chosen on the scored data: `max` by relation, and `mst`."""

    max: dict[str, BestHead]
    mst: BestTrees


@dataclass(frozen=True, kw_only=True)
class HeldoutScores:
    """The scores of heads chosen on other sentences, and of any `ensemble` and `probe`."""

    max: dict[str, ChosenHead]
    mst: HeldoutTrees
    ensemble: EnsembleScores | None = None
    probe: ProbeScores | None = None


Scores = BestScores | HeldoutScores


@dataclass(frozen=True, kw_only=True)
class OffsetBaseline:
    """The accuracy of always guessing a relation's commonest offset."""

    offset: int
    accuracy: float
    heldout_accuracy: float


@dataclass(frozen=True, kw_only=True)
class DistanceBaseline:
    """The accuracy of always guessing a relation's commonest distance, on either side."""

    distance: int
    accuracy: float
    heldout_accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class Chain:
    """The scores of joining each word to its neighbour."""

    uuas: float
    uuas_no_punct: float | None
    uas: float
    by_relation: dict[str, float]
    by_length: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Baselines:
    """The scores that need no model. `offset` and `distance` are by relation."""

    offset: dict[str, OffsetBaseline]
    distance: dict[str, DistanceBaseline]
    right_branching: Chain
    left_branching: Chain


@dataclass(frozen=True)
class Gap:
    """A `difference` in UUAS on the same sentences, its 95% interval, and whether it is real.

    Attributes:
        p: From a two-sided sign-flip test over sentences.
        outcome: `shown` if the difference is significant, in either direction.
    """

    difference: float
    ci: list[float]
    p: float
    outcome: Answer


@dataclass(frozen=True, kw_only=True)
class Counts:
    """What was scored."""

    sentences: int
    words: int
    arcs: int
