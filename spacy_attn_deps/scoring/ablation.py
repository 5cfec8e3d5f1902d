"""The results of `ablate`: what replacing heads, or cutting arcs, does to a model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from ..errors import AttnDepsError, check_choice
from ..wording import Answer, counted
from .results import NamedHead

if TYPE_CHECKING:
    import pandas

SCHEMA = 1


@dataclass(frozen=True)
class PairScores:
    """How a model does on minimal pairs, with `heads` replaced.

    Attributes:
        accuracy: The share of pairs whose good sentence is the likelier. A tie is not a win.
        margin: The mean of the good sentence's log-probability minus the bad one's.
        by_phenomenon: The accuracy on each phenomenon.
    """

    heads: list[str]
    accuracy: float
    margin: float
    by_phenomenon: dict[str, float]
    margin_by_phenomenon: dict[str, float]


@dataclass(frozen=True)
class Effect:
    """The change in one measure.

    Attributes:
        difference: With the heads replaced, minus the whole model.
        ci: Its 95% interval, from a paired bootstrap over pairs.
        controls: The same difference for each control.
        p: The share of random sets that lose at least as much, counting the chosen heads too. It
            is not corrected.
        p_corrected: The larger of two p-values, against the controls and over the pairs, each
            corrected for all phenomena and both measures. None if there was no test.
        outcome: `shown` if that is 0.05 or less, or else `not shown` or `not tested`.
        exceeds_controls: Whether the outcome is `shown`.
    """

    difference: float
    ci: list[float]
    controls: list[float]
    p: float | None
    p_corrected: float | None
    outcome: Answer
    exceeds_controls: bool


@dataclass(frozen=True)
class Change:
    """The effects on `accuracy` and on the `margin`, over `pairs` pairs.

    Attributes:
        outcome: `shown` if that of either measure is.
        needs: What a test would need, if there was none.
        lost: The share of the whole model's margin that is lost, if that margin is positive.
        lost_ci: Its 95% interval, if that margin is clearly positive.
    """

    pairs: int
    accuracy: Effect
    margin: Effect
    outcome: Answer
    needs: str | None
    lost: float | None
    lost_ci: list[float] | None


@dataclass(frozen=True)
class HeadRole:
    """The `relation` on which a head's MAX `accuracy` is furthest above the distance `baseline`.

    Attributes:
        outcome: Whether it beats that baseline, corrected for the number of relations.
    """

    relation: str
    accuracy: float
    baseline: float
    outcome: Answer


@dataclass(frozen=True, kw_only=True)
class HeadEffect(NamedHead):
    """The change in `accuracy` and in the `margin` when this head alone is replaced.

    Attributes:
        lost: The share of the whole model's margin that is lost, if that margin is positive.
        p_corrected: Of the loss of margin over the pairs, corrected for the number of heads.
        outcome: Whether the margin falls. That it falls more than for others is another question.
        syntax: The head's syntactic score in the run, if one was given.
        role: Its best relation in that run.
    """

    accuracy: float
    margin: float
    margin_ci: list[float]
    lost: float | None
    p_corrected: float | None
    outcome: Answer
    syntax: float | None
    role: HeadRole | None = None


@dataclass(frozen=True)
class Association:
    """Whether, within a layer, the more syntactic heads are those whose replacement costs more.

    Attributes:
        score: What the syntactic score is, such as `UUAS`.
        correlation: Of the ranks within each layer of that score and of the loss of margin.
        p: From shuffling the heads within each layer.
        needs: What a test would need, if there was none.
        baseline: The syntactic score that position alone gets.
    """

    score: str
    correlation: float | None
    p: float | None
    outcome: Answer
    needs: str | None
    baseline: float | None = None


@dataclass(frozen=True, repr=False)
class Ablation:
    """What `ablate` returns for minimal pairs. `ablation.json` holds all but `by_pair`.

    Attributes:
        pairs: How many pairs were scored.
        left_out: How many could not be patched, by the cause.
        ablated: The scores with the chosen heads replaced, if any were chosen.
        overlapping: Random sets that hold some of the chosen heads, which count against them.
        change: What the chosen heads change, over all pairs.
        each: With `each`, every head's effect.
        association: With `each` and a run, whether those effects go with the heads' syntax.
        by_pair: The columns of `table("pairs")`.
    """

    manifest: dict[str, object]
    notes: list[str]
    pairs: int
    left_out: dict[str, int]
    whole: PairScores
    ablated: PairScores | None = None
    controls: list[PairScores] = field(default_factory=list)
    overlapping: list[PairScores] = field(default_factory=list)
    change: Change | None = None
    change_by_phenomenon: dict[str, Change] = field(default_factory=dict)
    each: list[HeadEffect] = field(default_factory=list)
    association: Association | None = None
    by_pair: dict[str, Sequence[str | float]] = field(default_factory=dict)

    def table(self, name: str = "pairs") -> "pandas.DataFrame":
        """Give the scores as a pandas table, without running the model.

        Args:
            name: `"pairs"` has a row for each pair: its sentences, their scores and their margin
                in the whole model and with the chosen heads replaced, and the margin for every
                other set of heads. `"heads"` has a row for each entry of `each`.
        """
        import pandas  # which is slow to import

        check_choice("table", name, ("pairs", "heads"))
        if name == "heads" and not self.each:
            raise AttnDepsError("This result has no effects of single heads. Give each=True.")
        return pandas.DataFrame(self.by_pair if name == "pairs" else list(map(asdict, self.each)))

    def __repr__(self) -> str:
        if self.ablated is None:
            after = f"{counted(len(self.each), 'head')} replaced in turn"
        else:
            after = f"{self.ablated.accuracy:.1%} without {', '.join(self.ablated.heads)}"
        return f"Ablation({self.whole.accuracy:.1%} whole, {after})"


@dataclass(frozen=True, kw_only=True)
class ArcEffect:
    """What cutting the attention along one relation's arcs does. The means are None without arcs.

    Attributes:
        count: How many arcs were cut.
        left_out: How many could not be, by the cause.
        change: The mean change in the log-probability of the predicted word.
        ci: Its 95% interval, from a bootstrap over sentences.
        control: The same change when the attention to an unrelated word is cut instead.
        same_offset: The change for another word, when its attention is cut at the arc's offset.
        p_corrected: The larger p of the tests against those two, corrected for all relations.
        outcome: `shown` if the arcs cost significantly more than both.
    """

    count: int
    left_out: dict[str, int]
    change: float | None
    ci: list[float] | None
    control: float | None
    same_offset: float | None
    p_corrected: float | None
    outcome: Answer


@dataclass(frozen=True, repr=False)
class ArcAblation:
    """What `ablate` returns with `arcs`. `ablation.json` holds all but `by_arc`.

    Attributes:
        heads: The heads in which the attention was cut. It is empty if that was all of them.
        arcs: Each relation's effect.
        by_arc: The columns of `table()`.
    """

    manifest: dict[str, object]
    notes: list[str]
    heads: list[str]
    arcs: dict[str, ArcEffect]
    by_arc: dict[str, Sequence[str | float]]

    def table(self) -> "pandas.DataFrame":
        """Give a pandas table with a row for each arc: its words, and its change and control."""
        import pandas  # which is slow to import

        return pandas.DataFrame(self.by_arc)

    def __repr__(self) -> str:
        changes = (f"{name}: {arc.change:+.2f}" for name, arc in self.arcs.items() if arc.count)
        return f"ArcAblation({', '.join(changes)})"
