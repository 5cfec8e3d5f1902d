"""The tables of an ablation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..scoring.ablation import Ablation, Change, Effect, HeadEffect
from ..views.table import Cell, Number, Table, count_cell, p_value
from ..wording import VERDICTS, counted, listing
from .effects import FEWEST_PAIRS
from .pairs import NO_PHENOMENON

_TOO_FEW = Number("Too few pairs")
_LONG_COLUMNS = ("after", "interval", "controls", "Corrected p")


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


def action(result: Ablation) -> str:
    return "patching" if is_patch(result) else "switching off"


def changes_of(result: Ablation) -> list[tuple[str, Change]]:
    overall = [("all pairs", result.change)] if result.change else []
    if list(result.change_by_phenomenon) == [NO_PHENOMENON]:  # which would only repeat that row
        return overall
    return [*overall, *result.change_by_phenomenon.items()]


def ranked(heads: Sequence[HeadEffect]) -> list[HeadEffect]:
    return sorted(heads, key=lambda head: head.margin)


def named_heads(heads: Sequence[str]) -> str:
    return f"head{'s' * (len(heads) > 1)} {listing(heads)}"


def verdict_of(change: Change) -> tuple[str, float | None]:
    """The verdict on a change, and its one p. Both measures are corrected as one family."""
    tested = [e.p_corrected for e in (change.accuracy, change.margin) if e.p_corrected is not None]
    return VERDICTS[change.outcome], min(tested, default=None)


def exact_csv(columns: Mapping[str, Sequence[str | float]]) -> str:
    """A table of single pairs or arcs, with all the digits of its scores."""
    cells = ([v if isinstance(v, str) else Number(repr(v)) for v in c] for c in columns.values())
    return Table("", "", "", list(columns), list(zip(*cells, strict=True))).to_csv()


def change_table(result: Ablation, *, brief: bool = False) -> Table:
    """The table of what the chosen heads change. brief: few enough columns for a terminal."""
    whole, rows = result.whole, list[list[Cell]]()
    margins = [whole.margin, *whole.margin_by_phenomenon.values()]
    accuracies = [whole.accuracy, *whole.by_phenomenon.values()]
    for (name, change), margin, accuracy in zip(
        changes_of(result), margins, accuracies, strict=False
    ):
        verdict, p = verdict_of(change)
        row: list[Cell] = [name, count_cell(change.pairs), verdict, p_value(p)]
        for measure, level in ((MARGIN, margin), (ACCURACY, accuracy)):
            effect = measure.of(change)
            row += [measure.level(level), measure.level(level + effect.difference)]
            row += [measure.change(effect.difference), measure.interval(effect.ci, change.pairs)]
            row += [measure.span(effect.controls)]
        rows.append([*row, SHARE.level(change.lost), SHARE.interval(change.lost_ci, change.pairs)])
    header, share = ["Phenomenon", "Pairs", "Verdict", "Corrected p"], ["Margin lost (%)"]
    for name in ("Margin", "Accuracy"):
        parts = ("before", "after", "change", "change, 95% interval", "change in controls")
        header += [f"{name} {part}" for part in parts]
    share += ["Margin lost, 95% interval"]
    assert result.ablated and result.change
    table = Table(
        "changes",
        f"The effect of {action(result)} {named_heads(result.ablated.heads)}",
        "The test asks whether the model loses more margin or accuracy than in the controls, which "
        "change as many other heads. The margin is in nats, and the accuracy in percent."
        + f" A test needs {result.change.needs}."
        * bool(result.change.needs),
        [*header, *share],
        rows,
    )
    if brief:
        return table.without(*share, *(n for n in header if n.endswith(_LONG_COLUMNS)))
    return table if is_patch(result) else table.without(*share)


def head_table(result: Ablation, most: int | None = None) -> Table:
    """The table of each head's effect, with the greatest loss first.

    most: only the first so many heads, and only what fits a terminal.
    """
    heads = ranked(result.each)[:most]
    columns: dict[str, Sequence[Cell]] = {
        "Head": [head.name for head in heads],
        "Margin change": [MARGIN.change(h.margin, strong=h.outcome == "shown") for h in heads],
        "95% interval": [MARGIN.interval(head.margin_ci, result.pairs) for head in heads],
        "Verdict": [VERDICTS[head.outcome] for head in heads],
        "Accuracy change": [ACCURACY.change(head.accuracy) for head in heads],
    }
    if is_patch(result):
        columns["Margin lost (%)"] = [SHARE.level(head.lost) for head in heads]
    if result.association:
        columns[result.association.score] = [ACCURACY.level(head.syntax) for head in heads]
    if most is None and (roles := [head.role for head in heads if head.role]):
        columns["Best relation"] = [role.relation for role in roles]
        columns["Its MAX accuracy"] = [ACCURACY.level(role.accuracy) for role in roles]
        columns["Its distance baseline"] = [ACCURACY.level(role.baseline) for role in roles]
        columns["Beats it"] = ["yes" if role.outcome == "shown" else "no" for role in roles]
    return Table(
        "heads",
        f"The effect of {action(result)} each head alone",
        "The test asks whether the margin falls. The greatest fall is first. The whole model has a "
        f"margin of {MARGIN.level(result.whole.margin)} nats on {counted(result.pairs, 'pair')}. "
        "Changes of the margin are in nats too, and the other scores are in percent.",
        list(columns),
        list(zip(*columns.values(), strict=True)),
    )
