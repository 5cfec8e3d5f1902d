"""The page of an ablation on minimal pairs, and its findings."""

from collections.abc import Iterator

from ..scoring.ablation import Ablation, Association, Change, HeadEffect
from ..views.chart import Chart
from ..views.export import PlainReport
from ..views.table import Table
from ..wording import counted, first_of, listing, p_remark
from . import figures, tables
from .effects import FEWEST_PAIRS, MORE_PAIRS
from .tables import ACCURACY, MARGIN, SHARE, PairMeasure, action, is_patch, named_heads, ranked

_MOST_NAMED = 6
_MODES = {
    "mean": "A head that is switched off gives its mean output instead of its own.",
    "zero": "A head that is switched off gives zero instead of its output.",
    "patch": "Only the words after the difference are scored, so these figures are not the model's "
    "scores on whole sentences.",
}
_AT_DIFFERENCE = " It is changed only at the positions that predict the differing word."


def ablation_page(result: Ablation) -> PlainReport:
    model, items = result.manifest["model"], list[Table | Chart]()
    if result.each:
        title = f"Which attention heads does {model} need?"
        items += [figures.head_map(result)]
    else:
        assert result.ablated
        title = f"Does {model} use {named_heads(result.ablated.heads)}?"
    if result.association:
        items += [figures.syntax_chart(result, result.association)]
    if result.change:
        items += [figures.change_chart(result), tables.change_table(result)]
    if result.each:
        items += [tables.head_table(result)]
    return PlainReport(title, result.notes, ablation_findings(result), items, result.manifest)


def ablation_table(result: Ablation) -> Table:
    """The one table that the command prints."""
    if result.each:
        return tables.head_table(result, most=10)
    return tables.change_table(result, brief=True)


def ablation_findings(result: Ablation) -> list[str]:
    """The answer, and then the other findings."""
    findings = list(_each_head(result)) if result.each else []
    if result.change:
        findings += _chosen_heads(result, result.change)
    if result.association:
        findings += [_trend(result.association)]
    at_difference = _setting(result, "at") == "difference"
    return [*findings, _MODES[str(result.manifest["mode"])] + _AT_DIFFERENCE * at_difference]


def _setting(result: Ablation, name: str) -> object:
    settings = result.manifest["settings"]
    return settings.get(name) if isinstance(settings, dict) else None


def _chosen_heads(result: Ablation, change: Change) -> Iterator[str]:
    assert result.ablated
    model, heads = result.manifest["model"], named_heads(result.ablated.heads)
    doing, (_, p), verdict = action(result), tables.verdict_of(change), ""
    if _setting(result, "heads_from_run"):
        relations = _setting(result, "relation")
        purpose = listing(relations) if isinstance(relations, list) and relations else "whole trees"
        verdict = f"For {purpose}, the run chose {heads}. "
    these = "this head" if len(result.ablated.heads) == 1 else "these heads"
    if p is None:
        verdict += f"We cannot test whether {model} uses {heads} without {change.needs}."
    elif change.outcome == "shown":
        verdict += (
            f"{model} uses {heads}: {doing} {these} costs significantly more than {doing} other "
            f"heads ({p_remark(p)})."
        )
    else:
        verdict += (
            f"There is no significant sign that {model} needs {heads} more than other heads "
            f"({p_remark(p)})."
        )
    pairs = counted(change.pairs, "minimal pair")
    answer = f"{verdict} On {pairs}, the {_movement(MARGIN, result.whole.margin, change)}."
    if controls := change.margin.controls:
        answer += (
            f" In the controls, which change other heads, it moves by {MARGIN.span(controls)}."
        )
    yield answer
    if is_patch(result) and change.lost is not None and change.lost > 0:
        remark = f" (95% interval {SHARE.span(change.lost_ci)})" if change.lost_ci else ""
        yield f"So patching removes {SHARE.level(change.lost)}% of the margin{remark}."
    scope = "On the words after the difference"
    if not is_patch(result):
        scope = f"With {heads} switched off"
    yield f"{scope}, the {_movement(ACCURACY, result.whole.accuracy, change)}."
    by_name = result.change_by_phenomenon
    if len(by_name) > 1 and (names := [n for n, c in by_name.items() if c.outcome == "shown"]):
        yield f"The loss is significant for these phenomena: {listing(names)}."


def _movement(measure: PairMeasure, level: float, change: Change) -> str:
    effect = measure.of(change)
    remark = f"95% interval {measure.span(effect.ci)}"
    return (
        f"{measure.name} goes from {measure.level(level)}{measure.sign} to "
        f"{measure.level(level + effect.difference)}{measure.sign}, a change of "
        f"{measure.change(effect.difference)} {measure.unit} "
        f"({remark if change.pairs >= FEWEST_PAIRS else 'too few pairs for an interval'})"
    )


def _each_head(result: Ablation) -> Iterator[str]:
    model, heads, doing = result.manifest["model"], ranked(result.each), action(result).capitalize()
    needed = [head for head in heads if head.outcome == "shown"]
    if heads[0].outcome == "not tested":
        yield f"We cannot test which heads {model} needs without {MORE_PAIRS}."
        return
    verdict = f"{doing} one head at a time never lowers the margin of {model} significantly."
    if needed:
        names = first_of([head.name for head in needed], _MOST_NAMED, "others")
        verdict = (
            f"{model} needs head{'s' * (len(needed) > 1)} {names}. {doing} "
            f"{'any one of them' if len(needed) > 1 else 'that head'} significantly lowers the "
            "margin on these minimal pairs."
        )
    most = (needed or heads)[0]
    yield (
        f"{verdict} The margin is {MARGIN.level(result.whole.margin)} nats in the whole model, and "
        f"changes by {MARGIN.change(most.margin)} with {most.name} "
        f"{'patched' if is_patch(result) else 'switched off'} (95% interval "
        f"{MARGIN.span(most.margin_ci)})."
    )
    yield from filter(None, map(_role, needed[:_MOST_NAMED]))
    if needed and (found := result.association) and found.baseline is not None:
        above = [head.name for head in needed if (head.syntax or 0) > found.baseline]
        some = f"only {listing(above)}" if len(above) < len(needed) else "every one"
        scores = "score" if 1 < len(above) < len(needed) else "scores"
        yield (
            f"A baseline that knows only positions gets {ACCURACY.level(found.baseline)}% "
            f"in {found.score}. Of the needed heads, {some if above else 'none'} {scores} higher."
        )
    if needed:
        yield "These pairs chose the needed heads, so use other pairs to test them together."


def _role(head: HeadEffect) -> str | None:
    if (role := head.role) is None:
        return None
    beats = "beats" if role.outcome == "shown" else "does not clearly beat"
    return (
        f"The best relation of head {head.name} is {role.relation}, where it {beats} the distance "
        f"baseline ({ACCURACY.level(role.accuracy)}% against {ACCURACY.level(role.baseline)}%)."
    )


def _trend(found: Association) -> str:
    heads = f"heads with a higher {found.score}"
    if found.p is None or found.correlation is None:
        return f"We cannot test whether {heads} matter more without {found.needs}."
    numbers = f"rank correlation {MARGIN.change(found.correlation)}, {p_remark(found.p)}"
    if found.outcome == "shown":
        return (
            f"Within a layer, {heads} tend to matter significantly more ({numbers}). That does "
            "not mean that the most important heads track syntax."
        )
    return f"Within a layer, {heads} do not matter significantly more ({numbers})."
