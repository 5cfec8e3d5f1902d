"""The page of an ablation, and its findings.

Each number in a finding is also a cell of one of the page's tables.
"""

from collections.abc import Iterator

from ..scoring.ablation import Ablation, Association, Change
from ..views.chart import Chart
from ..views.export import PlainReport
from ..views.table import Table
from ..wording import counted, listing, p_text
from . import figures, tables
from .effects import FEWEST_PAIRS, MORE_PAIRS
from .tables import ACCURACY, MARGIN, SHARE, is_patch, ranked

_MOST_NAMED = 5
_PAIRS = (
    "A minimal pair is a good sentence and a bad one that differs little. Accuracy is the share of "
    "pairs whose good sentence the model finds the likelier, and the margin is the mean difference "
    "of their log-probabilities."
)
_MODES = {
    "mean": "A head that is switched off gives its mean output.",
    "zero": "A head that is switched off gives zero.",
    "patch": "A patched head gives, in the good sentence, the output that it has in the bad one. "
    "Only the pieces after the last difference are scored, and the bad sentence is left as it is.",
}
_CONTROLS = "A control does the same to as many other heads."


def ablation_page(result: Ablation) -> PlainReport:
    subject = counted(len(result.ablated.heads), "head") if result.ablated else ""
    subject = "each head" if result.each else subject
    title = f"{result.manifest['model']} with {subject} {_done(result)}"
    items: list[Table | Chart] = [tables.verdict_table(result)]
    if result.change:
        items += [tables.patching_table(result)] if is_patch(result) else []
        items += [tables.change_table(result, ACCURACY), figures.change_chart(result)]
        items += [tables.change_table(result, MARGIN)]
    if result.association:
        items += [figures.syntax_chart(result, result.association)]
        items += [tables.syntax_table(result.association)]
    if result.each:
        items += [figures.head_map(result), tables.head_table(result)]
    method = [_PAIRS, _MODES[str(result.manifest["mode"])], *[_CONTROLS] * bool(result.change)]
    findings = list(ablation_findings(result))
    return PlainReport(title, result.notes, findings, items, " ".join(method), result.manifest)


def ablation_table(result: Ablation) -> Table:
    """The one table that the command prints."""
    if result.each:
        return tables.head_table(result, most=2 * _MOST_NAMED)
    return tables.brief_table(result)


def pairs_csv(result: Ablation) -> str:
    """Every pair's scores, with all their digits."""
    columns = (map(tables.exact, column) for column in result.by_pair.values())
    return Table("pairs", "", "", list(result.by_pair), list(zip(*columns, strict=True))).to_csv()


def ablation_findings(result: Ablation) -> Iterator[str]:
    if result.ablated and result.change:
        yield _verdict(result.ablated.heads, result.change, is_patch(result))
        yield from _phenomena(result)
        yield from _figures(result, result.change)
    if result.each:
        yield _each(result)
    if result.association:
        yield _association(result.association)


def _done(result: Ablation) -> str:
    return "patched" if is_patch(result) else "switched off"


def _verdict(heads: list[str], change: Change, is_patched: bool) -> str:
    these, them = ("this head", "it") if len(heads) == 1 else ("these heads", "them")
    these += f" ({listing(heads)})"
    if change.outcome == "not tested":
        return f"Not tested: a test of {these} against others needs {change.needs}."
    if change.outcome == "not shown":
        return (
            f"Not shown: over all pairs, there is no evidence that the model needs {these} more "
            "than others. That is no proof that it does not."
        )
    lost = [m.name for m in (ACCURACY, MARGIN) if m.of(change).exceeds_controls]
    how = f"by patching {them} than by patching" if is_patched else f"without {them} than without"
    return f"Shown: the model uses {these}. It loses more {listing(lost)} {how} others."


def _phenomena(result: Ablation) -> Iterator[str]:
    changes = result.change_by_phenomenon
    shown = [name for name, change in changes.items() if change.outcome == "shown"]
    if shown and len(changes) > 1:
        yield f"After correcting for all phenomena, such a loss is shown for {listing(shown)}."


def _figures(result: Ablation, change: Change) -> Iterator[str]:
    scope = f"Over all pairs ({counted(change.pairs, 'pair')})"
    if is_patch(result) and change.lost is not None:
        remark = "with no interval, as the pairs are too few or the margin is too near zero"
        if change.lost_ci:
            remark = f"95% interval {SHARE.span(change.lost_ci)}"
        yield f"{scope}, the share of the margin lost is {SHARE.level(change.lost)}% ({remark})."
    after = "when patched" if is_patch(result) else "with the heads off"
    for measure, whole in ((ACCURACY, result.whole.accuracy), (MARGIN, result.whole.margin)):
        effect = measure.of(change)
        remark = "too few pairs for an interval"
        if change.pairs >= FEWEST_PAIRS:
            remark = f"95% interval {measure.span(effect.ci)}"
        text = (
            f"{scope}, the {measure.name} goes from {measure.level(whole)}{measure.sign} in the "
            f"whole model to {measure.level(whole + effect.difference)}{measure.sign} {after}, a "
            f"change of {measure.change(effect.difference)} {measure.unit} ({remark})."
        )
        if effect.controls:
            p = "" if effect.p_corrected is None else f" (corrected p {p_text(effect.p_corrected)})"
            text += f" The range of the controls is {measure.span(effect.controls)}{p}."
        yield text


def _each(result: Ablation) -> str:
    heads = ranked(result.each)
    if heads[0].outcome == "not tested":
        return f"Not tested: a test of each head's loss needs {MORE_PAIRS}."
    if not (shown := [head for head in heads if head.outcome == "shown"]):
        return "Not shown: for no single head does the margin fall by more than chance."
    named = [
        f"{head.name} ({SHARE.level(head.lost)}%)"
        if is_patch(result) and head.lost is not None
        else f"{head.name} ({MARGIN.change(head.margin)})"
        for head in shown[:_MOST_NAMED]
    ]
    figure = "share of the margin lost" if is_patch(result) else "change in margin"
    return (
        f"Shown: with each of the heads {_done(result)} alone, the margin falls for "
        f"{counted(len(shown), 'head')}. Of those, the {figure} is greatest for {listing(named)}. "
        "Test heads that you choose from these on other pairs."
    )


def _association(found: Association) -> str:
    claim = f"the heads of a layer with the higher {found.score} lose more margin"
    if found.p is None or found.correlation is None:
        return f"Not tested: a test of whether {claim} needs {found.needs}."
    numbers = f"rank correlation {MARGIN.change(found.correlation)}, p {p_text(found.p)}"
    if found.outcome == "shown":
        return f"Shown: effect and syntax go together, since {claim} ({numbers})."
    return f"Not shown: there is no evidence that {claim} ({numbers})."
