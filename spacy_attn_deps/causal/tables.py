"""The tables of an ablation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from ..core.bootstrap import LEVEL
from ..scoring.ablation import Ablation, Association, Change, Effect, HeadEffect
from ..views.table import Cell, Number, Table, p_value
from ..wording import Answer, listing
from .effects import FEWEST_PAIRS, MORE_PAIRS
from .pairs import NO_PHENOMENON

_TOO_FEW = Number("Too few pairs")


@dataclass(frozen=True)
class PairMeasure:
    """A measure on minimal pairs, and how its numbers are written.

    `sign` follows a level, and `unit` follows a change.
    """

    name: str
    scale: int
    digits: int
    sign: str
    unit: str
    is_signed: bool = True

    def of(self, change: Change) -> Effect:
        return change.accuracy if self is ACCURACY else change.margin

    def level(self, value: float | None) -> Number:
        return Number("" if value is None else f"{self.scale * value:z.{self.digits}f}")

    def change(self, value: float, *, strong: bool = False) -> Number:
        return Number(f"{self.scale * value:{'+' * self.is_signed}z.{self.digits}f}", strong)

    def span(self, values: Sequence[float]) -> Number:
        return Number(f"{self.change(min(values))} to {self.change(max(values))}" if values else "")

    def interval(self, bounds: Sequence[float] | None, pairs: int) -> Number:
        return self.span(bounds or ()) if pairs >= FEWEST_PAIRS else _TOO_FEW


ACCURACY = PairMeasure("accuracy", 100, 1, "%", "points")
MARGIN = PairMeasure("margin", 1, 2, "", "nats")
SHARE = PairMeasure("share of the margin lost", 100, 1, "%", "points", is_signed=False)


def is_patch(result: Ablation) -> bool:
    return result.manifest["mode"] == "patch"


def changes_of(result: Ablation) -> list[tuple[str, Change]]:
    overall = [("all pairs", result.change)] if result.change else []
    if list(result.change_by_phenomenon) == [NO_PHENOMENON]:  # which would only repeat that row
        return overall
    return [*overall, *result.change_by_phenomenon.items()]


def ranked(heads: Sequence[HeadEffect]) -> list[HeadEffect]:
    return sorted(heads, key=lambda head: head.margin)


def exact(value: str | float) -> Cell:
    return value if isinstance(value, str) else Number(repr(value))


def _count(count: int) -> Number:
    return Number(str(count))


def _p(value: float | None) -> Number:
    return Number("") if value is None else p_value(value)


def verdict_table(result: Ablation) -> Table:
    pairs, blank, rows = _count(result.pairs), Number(""), list[list[Cell]]()
    caption = [f"Each test is at the level {LEVEL}, corrected for all its parts."]
    if result.ablated and (change := result.change):
        heads, controls = _count(len(result.ablated.heads)), _count(len(result.controls))
        rows += [["Chosen heads", change.outcome, heads, pairs, controls, change.needs or ""]]
        caption += [
            f"Chosen heads: more is lost with {listing(result.ablated.heads)} than with others."
        ]
    for outcome in get_args(Answer):
        if count := sum(head.outcome == outcome for head in result.each):
            needs = MORE_PAIRS * (outcome == "not tested")
            rows += [["Each head alone", outcome, _count(count), pairs, blank, needs]]
    caption += ["Each head alone: the margin falls."] * bool(result.each)
    if found := result.association:
        every = _count(len(result.each))
        rows += [["Effect and syntax", found.outcome, every, pairs, blank, found.needs or ""]]
        caption += ["Effect and syntax: within a layer, they go together."]
    width = 6 if any(row[-1] for row in rows) else 5
    header = ["Test of", "Outcome", "Heads", "Pairs", "Controls", "A test needs"][:width]
    return Table("verdicts", "Verdicts", " ".join(caption), header, [row[:width] for row in rows])


def change_table(result: Ablation, measure: PairMeasure) -> Table:
    whole, rows = result.whole, list[list[Cell]]()
    levels = [whole.margin, *whole.margin_by_phenomenon.values()]
    if measure is ACCURACY:
        levels = [whole.accuracy, *whole.by_phenomenon.values()]
    for (name, change), level in zip(changes_of(result), levels, strict=False):
        effect = measure.of(change)
        rows.append(
            [
                name,
                _count(change.pairs),
                measure.level(level),
                measure.level(level + effect.difference),
                measure.change(effect.difference, strong=effect.exceeds_controls),
                measure.interval(effect.ci, change.pairs),
                measure.span(effect.controls),
                _p(effect.p_corrected),
                effect.outcome,
            ]
        )
    return Table(
        measure.name,
        "Accuracy on minimal pairs" if measure is ACCURACY else "Margin of log-probability",
        f"In {'percent' if measure is ACCURACY else 'nats'}. The corrected p asks for a loss that "
        "is beyond both the controls' and chance in the pairs, and allows for all phenomena and "
        "both measures. The intervals are not corrected.",
        [
            *("Phenomenon", "Pairs", "Whole", "Patched" if is_patch(result) else "Heads off"),
            *("Change", "95% interval", "Range of controls", "Corrected p", "Outcome"),
        ],
        rows,
    )


def brief_table(result: Ablation) -> Table:
    """The changes in both measures, in a table that fits a terminal."""
    rows: list[list[Cell]] = [
        [
            name,
            _count(change.pairs),
            *(
                measure.change(effect.difference, strong=effect.exceeds_controls)
                for measure, effect in ((ACCURACY, change.accuracy), (MARGIN, change.margin))
            ),
            change.outcome,
        ]
        for name, change in changes_of(result)
    ]
    caption = "Accuracy is in points, and the margin in nats. Bold: the loss exceeds the controls'."
    header = ["Phenomenon", "Pairs", "Accuracy", "Margin", "Outcome"]
    return Table("changes", "What the chosen heads change", caption, header, rows)


def patching_table(result: Ablation) -> Table:
    return Table(
        "patching",
        "The share of the margin that patching loses",
        "In percent. At 100, the words after the difference are as likely as in the bad sentence. "
        "There is no interval where the whole model's margin may be zero.",
        ["Phenomenon", "Pairs", "Share of the margin lost", "95% interval"],
        [
            [name, _count(c.pairs), SHARE.level(c.lost), SHARE.interval(c.lost_ci, c.pairs)]
            for name, c in changes_of(result)
        ],
    )


def head_table(result: Ablation, most: int | None = None) -> Table:
    """The table of each head's effect, with the greatest loss first.

    most: only the first so many heads, and only what fits a terminal.
    """
    heads = ranked(result.each)[:most]
    columns: dict[str, Sequence[Cell]] = {
        "Head": [head.name for head in heads],
        "Change in accuracy": [ACCURACY.change(head.accuracy) for head in heads],
        "Change in margin": [MARGIN.change(h.margin, strong=h.outcome == "shown") for h in heads],
    }
    if most is None:
        columns["95% interval"] = [MARGIN.interval(head.margin_ci, result.pairs) for head in heads]
    if is_patch(result):
        columns["Share of the margin lost"] = [SHARE.level(head.lost) for head in heads]
    if result.association:
        columns[result.association.score] = [ACCURACY.level(head.syntax) for head in heads]
    columns["Corrected p"] = [_p(head.p_corrected) for head in heads]
    columns["Outcome"] = [head.outcome for head in heads]
    table = Table(
        "heads",
        "Each head's effect",
        "The greatest loss is first. The margin is in nats, and all else in percent. The outcome "
        "is whether the margin falls, corrected for the number of heads. The intervals are not.",
        list(columns),
        list(zip(*columns.values(), strict=True)),
    )
    return table if most is None else replace(table, title="The heads with the greatest effect")


def syntax_table(found: Association) -> Table:
    correlation = Number("") if found.correlation is None else MARGIN.change(found.correlation)
    return Table(
        "syntax",
        "Effect and syntax",
        "The correlation is between the heads' syntactic score and their loss of margin, each "
        "ranked within its layer. The p-value is from shuffling the heads within each layer.",
        ["Syntactic score", "Rank correlation", "p", "Outcome"],
        [[found.score, correlation, _p(found.p), found.outcome]],
    )
