"""The tables of a report."""

from collections.abc import Sequence

from ...core.bootstrap import FREQUENT
from ...views.table import TOO_FEW, Cell, Number, Table, count_cell, interval, percent
from ...wording import counted, standing
from ..protocols import HELDOUT, PAPER, Protocol
from ..record import ReadTrees, Record, readings_of
from ..results import EnsembleScores, HeldoutTrees, ProbeScores
from ..significance.position import MARGIN
from ..significance.readings import probe_against_attention
from ..significance.study import Study, System

_FOLDS_DIFFER = "A star means that the folds chose different heads, and this one most often."
_LONG_COLUMNS = ("95% interval", "Lead's 95% interval", "Verdict", "Without punctuation")


def reading_name(trees: ReadTrees) -> str:
    if isinstance(trees, ProbeScores):
        return "probe"
    if isinstance(trees, EnsembleScores):
        return f"ensemble of {counted(len(trees.heads), 'head')}"
    return "best head"


def summary_table(study: Study, *, brief: bool = False) -> Table:
    """The table of whole trees, with a row for each reading of each system.

    brief: few enough columns for a terminal.
    """
    chain = study.first.baselines.right_branching
    rows = [row for system in study.systems for row in _tree_rows(study, system)]
    rows.append({"Trees from": "chain of neighbours", "Held-out UUAS": percent(chain.uuas)})
    rows[-1]["Without punctuation"] = percent(chain.uuas_no_punct)
    if any("UAS" in row for row in rows):  # either neighbour may be the governor
        rows[-1]["UAS"] = percent(max(chain.uas, study.first.baselines.left_branching.uas))
    header = ["Trees from", "Held-out UUAS", "95% interval", "Lead over chain"]
    header += ["Lead's 95% interval", "Verdict", "Without punctuation", "UAS", "Head or layer"]
    header += [name for row in rows for name in row]
    header = [name for name in dict.fromkeys(header) if any(name in row for row in rows)]
    caption = ["Scores are in percent."]
    if not all(run.is_causal for run in study.runs.values()):
        caption.append("After each head stands the role of its attending word.")
    if any(folds_differ(system.heldout.mst) for system in study.systems):
        caption.append(_FOLDS_DIFFER)
    caption += [_describe(p) for p in study.protocols if p.name != HELDOUT.name]
    cells = [[row.get(name, "") for name in header] for row in rows]
    table = Table("summary", f"Whole trees on {study.data_name}", " ".join(caption), header, cells)
    return table.without(*_LONG_COLUMNS) if brief else table


def _tree_rows(study: Study, system: System) -> list[dict[str, Cell]]:
    run, rows = system.run, []
    for reading, trees in readings_of(system.heldout).items():
        row: dict[str, Cell] = {
            "Trees from": f"{system.label}, {reading_name(trees)}",
            "Held-out UUAS": percent(trees.uuas, strong=not system.random),
            "95% interval": interval(trees.uuas_ci, run.counts.arcs),
            "Without punctuation": percent(trees.uuas_no_punct),
        }
        if not system.random:
            gap = study.gaps[system.label][reading]
            row["Lead over chain"] = percent(gap.difference, signed=True)
            row["Lead's 95% interval"] = interval(gap.ci, run.counts.arcs, signed=True)
            row["Verdict"] = standing(gap.difference, gap.outcome).rpartition(" ")[0]
        if isinstance(trees, ProbeScores):
            row["Head or layer"] = f"layer {trees.layer}"
        elif isinstance(trees, EnsembleScores):
            row["UAS"] = percent(trees.uas)
        else:
            row["Head or layer"] = trees.name + "*" * folds_differ(trees)
            if not run.is_causal:  # whose one head gives no direction
                row["UAS"] = percent(trees.uas)
                row["Head or layer"] = f"{row['Head or layer']}, {trees.attender}"
            for name in (p.name for p in study.protocols if p.name != HELDOUT.name):
                best, whose = (
                    system.under(name).mst,
                    "Paper's" if name == PAPER.name else name.title(),
                )
                row |= {f"{whose} UUAS": percent(best.uuas), f"{whose} head": best.name}
        rows.append(row)
    return rows


def folds_differ(trees: HeldoutTrees) -> bool:
    return len(set(trees.folds)) > 1


def _describe(protocol: Protocol) -> str:
    name = "the paper's protocol" if protocol == PAPER else f"the protocol {protocol.name}"
    chosen = "other sentences" if protocol.held_out else "the scored sentences"
    root = "the gold root" if protocol.gold_root else "a free root"
    return f"Under {name}, the head is chosen on {chosen}, and its trees have {root}."


def relation_table(study: Study) -> Table:
    """The table of each frequent relation's held-out head, beside the distance baseline."""
    run, single, rows = study.first, len(study.runs) == 1, list[list[Cell]]()
    for relation in run.gold.by_frequent_relation or run.gold.by_relation:
        own, leads = run.heldout.max[relation], [study.leads[n].get(relation) for n in study.runs]
        row: list[Cell] = [relation, count_cell(own.count)]
        row += [percent(run.baselines.distance[relation].accuracy)]
        wins = [bool(lead and lead.wins) for lead in leads] + [False] * len(study.systems)
        for system, is_win in zip(study.systems, wins, strict=False):
            row += [percent(system.heldout.max[relation].accuracy, strong=is_win)]
        if single:
            row += [_head_for(run, HELDOUT.name, relation), percent(own.directed)]
            is_tested = leads[0] and leads[0].outcome != "not tested"
            row += [("yes" if wins[0] else "no") if is_tested else TOO_FEW]
        rows.append(row)
    caption = (
        "Each score is the percentage of a relation's arcs that MAX finds, in either direction. "
        "A score in bold beats the distance baseline significantly, and also by "
        f"{100 * MARGIN:.0f} points on the arcs that touch neither end of their sentence."
    )
    for label, by_relation in study.leads.items():
        if tested := [lead.wins for lead in by_relation.values() if lead.outcome != "not tested"]:
            caption += f" {label} does so for {sum(tested)} of {counted(len(tested), 'relation')}."
    caption += f" {_FOLDS_DIFFER}" * any(str(cell).endswith("*") for row in rows for cell in row)
    header = ["Relation", "Arcs", "Distance baseline", *(s.label for s in study.systems)]
    header += ["Head", "In the right direction", "Beats the baseline"] * single
    table = Table("relations", "The held-out head for each relation", caption, header, rows)
    return table.without("In the right direction") if run.is_causal else table


def protocol_table(study: Study, protocol: Protocol) -> Table:
    """The main relations under a protocol other than `heldout`, as in the paper's Table 1."""
    rows: list[list[Cell]] = []
    single, baselines = len(study.runs) == 1, study.first.baselines
    for relation in study.main_relations:
        entries = [system.under(protocol.name).max[relation] for system in study.systems]
        offset, count = baselines.offset[relation], entries[0].count
        scores = [offset.accuracy, baselines.distance[relation].accuracy]
        scores += [entry.accuracy for entry in entries]
        best = max(scores) if count >= FREQUENT else None
        cells = [percent(score, strong=score == best) for score in scores]
        head = [_head_for(study.first, protocol.name, relation)] * single
        rows.append([relation, count_cell(count), Number(f"{offset.offset:+d}"), *cells, *head])
    header = ["Relation", "Arcs", "Offset", "Offset baseline", "Distance baseline"]
    header += ["Random" if system.random and single else system.label for system in study.systems]
    is_paper = protocol == PAPER
    return Table(
        "table-1-max-by-relation" if is_paper else f"relations-{protocol.name}",
        "The best head for each relation, "
        + ("as in Table 1 of the paper" if is_paper else f"under the protocol {protocol.name}"),
        "Each score is the percentage of a relation's arcs that MAX finds, in either direction. "
        + "The heads are chosen on these same sentences, so their scores lean high. "
        * (not protocol.held_out)
        + "The best of each row is in bold.",
        header + ["Head"] * single,
        rows,
    )


def _head_for(run: Record, protocol: str, relation: str) -> str:
    entry, choices = run.scores(protocol).max[relation], run.outcomes[protocol].choices
    if entry.count < FREQUENT:
        return TOO_FEW
    return entry.name + "*" * bool(choices and len(set(choices.max[relation] % run.grid.size)) > 1)


def probe_table(study: Study, name: str) -> Table:
    """The table of each probe's UUAS by layer."""
    probes = {s.label: s.heldout.probe for s in study.systems if s.heldout.probe}
    caption = ["Scores are in percent. No probe learned the sentences that it is scored on."]
    for label, run in study.runs.items():
        if probe := run.heldout.probe:
            reading, gap = probe_against_attention(run)
            learned = counted(probe.learned_from, "sentence", commas=True)
            caption.append(
                f"The probes of {label} learned from {learned}. "
                f"That of layer {probe.layer} leads the {reading} by "
                f"{percent(gap.difference, signed=True)} points (95% interval "
                f"{interval(gap.ci, run.counts.arcs, signed=True)})."
            )
    layers = range(max(len(probe.by_layer) for probe in probes.values()))
    columns = [dict(enumerate(probe.by_layer)) for probe in probes.values()]
    rows: list[list[Cell]] = [
        [f"{layer}" + " (embeddings)" * (layer == 0), *(percent(c.get(layer)) for c in columns)]
        for layer in layers
    ]
    return Table(
        name, "The probe's UUAS at each layer", " ".join(caption), ["Layer", *probes], rows
    )


def members_table(label: str, ensemble: EnsembleScores, name: str) -> Table:
    return Table(
        name,
        f"The ensemble of {label}",
        f"The heads are in the order in which they were chosen, on "
        f"{counted(ensemble.chosen_on, 'sentence', commas=True)}. A negative weight counts "
        "against an arc. The last column has the relations that a head finds most often by itself, "
        "in percent.",
        ["Head", "Attending word", "Weight", "Good at"],
        [
            [
                member.name,
                member.attender,
                Number(f"{member.weight:.2f}"),
                ", ".join(f"{r} ({percent(share)})" for r, share in member.good_at.items()),
            ]
            for member in ensemble.heads
        ],
    )


def length_table(study: Study) -> Table:
    columns = {
        f"{label}, {reading_name(trees)}": trees.by_length
        for label, run in study.runs.items()
        for trees in run.readings.values()
    }
    return Table(
        "by-length",
        "Held-out UUAS by the length of the arc",
        "An arc of length 1 joins neighbours. The chain finds all of those, and no others.",
        ["Length", "Arcs", *columns],
        [
            [name, count_cell(len(arcs)), *(percent(c[name].accuracy) for c in columns.values())]
            for name, arcs in study.first.gold.by_length.items()
        ],
    )


def smaller_is_better(ensemble: EnsembleScores | None) -> tuple[int, float] | None:
    """An ensemble's best size and its UUAS there, if the whole ensemble is a point worse."""
    if ensemble is None or (best := max(ensemble.by_size)) < ensemble.uuas + 0.01:
        return None
    return ensemble.by_size.index(best) + 1, best


def treebank_table(studies: Sequence[Study], names: Sequence[str]) -> Table:
    """The table of held-out UUAS, with a row for each model and a column for each treebank."""
    scores = [
        {
            system.label + f", {reading}" * (reading != "head"): trees.uuas
            for system in study.systems
            for reading, trees in readings_of(system.heldout).items()
        }
        for study in studies
    ]
    labels = dict.fromkeys(label for column in scores for label in column)
    rows: list[list[Cell]] = [
        [label, *(percent(column.get(label)) for column in scores)] for label in labels
    ]
    chains = (percent(study.first.baselines.right_branching.uuas) for study in studies)
    return Table(
        "models-by-treebank",
        "Held-out UUAS by model and treebank",
        "A row is for the model's best head, unless it says otherwise.",
        ["Model", *names],
        [*rows, ["branching chain", *chains]],
    )
