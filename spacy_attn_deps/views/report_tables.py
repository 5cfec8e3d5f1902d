"""The tables of a report."""

from collections.abc import Sequence

from ..core.bootstrap import LEVEL
from ..scoring.metrics import FREQUENT
from ..scoring.protocols import HELDOUT, PAPER, Protocol
from ..scoring.record import Record
from ..scoring.results import ChosenHead, EnsembleScores, HeldoutTrees
from ..stats.study import Comparison, Study, System, Tested, short_names
from .table import TOO_FEW, Cell, Number, Table, interval, p_value, percent

_PAPER = "the paper, Htut et al. (2019)"


def summary_table(study: Study, *, brief: bool = False) -> Table:
    """brief: few enough columns for a terminal."""
    others = [protocol for protocol in study.protocols if protocol.name != HELDOUT.name]
    header = [
        "System",
        "Held-out UUAS",
        "95% interval",
        "Without punct.",
        "UAS",
        "Head",
        "Attender",
    ]
    ensembles = any(run.heldout.ensemble for run in study.runs.values())
    header += ["Ensemble UUAS", "Ensemble UAS"] * ensembles
    header += [f"{p.name.capitalize()} {column}" for p in others for column in ("UUAS", "head")]
    rows: list[list[Cell]] = []
    for system in study.systems:
        held, trees = system.heldout.mst, [system.under(p.name).mst for p in others]
        rows.append(
            [
                "random weights" if system.random and len(study.runs) == 1 else system.label,
                percent(held.uuas, strong=not system.random),
                interval(held.uuas_ci, system.run.counts.arcs),
                percent(held.uuas_no_punct),
                percent(held.uas),
                held.name + "*" * folds_differ(held),
                held.attender,
                *(_ensemble_cells(system) if ensembles else []),
                *(cell for best in trees for cell in (percent(best.uuas), best.name)),
            ]
        )
    baselines = study.first.baselines
    for side, chain in (("right", baselines.right_branching), ("left", baselines.left_branching)):
        uuas, bare, uas = map(percent, (chain.uuas, chain.uuas_no_punct, chain.uas))
        again: list[Cell] = [uuas, ""]
        rows.append(
            [
                f"{side}-branching",
                uuas,
                "",
                bare,
                uas,
                "",
                "",
                *[uuas, uas] * ensembles,
                *again * len(others),
            ]
        )
    kept = [column for column in range(len(header)) if not brief or column not in (2, 6)]
    caption = [
        "UUAS is the percent of gold arcs found in either direction, and UAS the percent of words "
        "with the right governor.",
        *["Attender: whether the attending word is read as the dependent or the governor."]
        * (not brief),
        *map(_describe, [HELDOUT, *others]),
    ]
    if any(folds_differ(system.heldout.mst) for system in study.systems):
        caption.append("* A cross-validated score: this head was only the folds' commonest choice.")
    return Table(
        "summary",
        f"MST trees on {study.treebank}",
        " ".join(caption),
        [header[column] for column in kept],
        [[row[column] for column in kept] for row in rows],
    )


def _ensemble_cells(system: System) -> list[Cell]:
    found = system.heldout.ensemble
    return (
        [percent(found.uuas, strong=not system.random), percent(found.uas)] if found else ["", ""]
    )


def folds_differ(trees: HeldoutTrees) -> bool:
    return len(set(trees.folds)) > 1


def _describe(protocol: Protocol) -> str:
    name = "Held-out" if protocol == HELDOUT else protocol.name.capitalize()
    chosen = "other sentences" if protocol.held_out else "these sentences"
    root = "given" if protocol.gold_root else "free"
    like = f"as in {_PAPER}, " * (protocol == PAPER)
    return f"{name}: {like}the head is chosen on {chosen}, and the root is {root}."


def relation_table(study: Study, protocol: str, relations: Sequence[str], name: str) -> Table:
    rows: list[list[Cell]] = []
    single, baselines = len(study.runs) == 1, study.first.baselines
    held_out = study.first.outcomes[protocol].hits.protocol.held_out
    for relation in relations:
        entries = [system.under(protocol).max[relation] for system in study.systems]
        offset, distance, own = baselines.offset[relation], baselines.distance[relation], entries[0]
        scores = [b.heldout_accuracy if held_out else b.accuracy for b in (offset, distance)]
        scores += [entry.accuracy for entry in entries]
        best = max(score or 0 for score in scores) if own.count >= FREQUENT else None
        cells: list[Cell] = [
            percent(score, strong=best is not None and score == best) for score in scores
        ]
        if single:
            head = _head_for(study.first, protocol, relation)
            cells[3:3] = [percent(own.directed), head] if isinstance(own, ChosenHead) else [head]
        cells.insert(1, Number(str(distance.distance)))
        rows.append([relation, Number(str(own.count)), Number(f"{offset.offset:+d}"), *cells])
    systems = ["Random" if s.random and single else s.label for s in study.systems]
    if single:
        systems[1:1] = ["Directed", "Head"] if held_out else ["Head"]
    how = f"As in Table 1 of {_PAPER}, heads are chosen here, so the scores lean high."
    if held_out:
        how = (
            "Heads, offsets and distances are chosen on other sentences, so the scores are "
            "cross-validated or from dev data; the table names the commonest of each."
        )
    if held_out and single:
        how += (
            " Directed counts only the arcs that point the right way. * The folds chose different "
            "heads, so the score is not this head's alone."
        )
    return Table(
        name,
        f"MAX accuracy by relation, {protocol} protocol",
        f"Percent of arcs found in either direction. {how} The paper's offset baseline guesses one "
        "side, and the distance baseline either side, as a head may. Bold is the row's best. "
        f"Fewer than {FREQUENT} arcs are too few to name a head or a best.",
        [
            "Relation",
            "Arcs",
            "Offset",
            "Offset baseline",
            "Distance",
            "Distance baseline",
            *systems,
        ],
        rows,
    )


def _head_for(run: Record, protocol: str, relation: str) -> str:
    entry, choices = run.scores(protocol).max[relation], run.outcomes[protocol].choices
    if entry.count < FREQUENT:
        return TOO_FEW
    return entry.name + "*" * bool(choices and len(set(choices.max[relation] % run.grid.size)) > 1)


def members_table(label: str, ensemble: EnsembleScores, name: str) -> Table:
    return Table(
        name,
        f"The ensemble of {label}",
        f"In the order of choice, on {ensemble.chosen_on} sentences. Under cross-validation each "
        "fold had an ensemble of its own. A negative weight counts against an arc. A member is "
        "good at the relations whose arcs it finds most often alone, by MAX and in its direction; "
        "those percentages are not held out.",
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
    return Table(
        "by-length",
        "Held-out UUAS by arc length",
        "Percent of gold arcs. Length 1 joins neighbours: a chain finds those, and no others.",
        ["Length", "Arcs", *(system.label for system in study.systems)],
        [
            [
                name,
                Number(str(len(arcs))),
                *(percent(system.heldout.mst.by_length[name].accuracy) for system in study.systems),
            ]
            for name, arcs in study.first.gold.by_length.items()
        ],
    )


def comparison_table(
    comparison: Comparison, name: str, relations: Sequence[str] | None = None
) -> Table:
    results = comparison.results
    rows = {"UUAS (MST)": results["uuas"]}
    rows |= {"UUAS (ensemble)": results["ensemble"]} if results["ensemble"] else {}
    tests = len(rows) + len(results["relations"])
    rows |= {
        relation: results["relations"][relation] for relation in relations or results["relations"]
    }
    return _difference_table(
        comparison,
        name,
        "",
        "Held-out UUAS, and each relation's held-out MAX accuracy, in percent. Intervals are from "
        "a paired sentence bootstrap that includes the choice of head. Holm's correction covers "
        f"all {tests} tests of this pair.",
        rows,
    )


def length_comparison_table(comparison: Comparison, name: str) -> Table:
    return _difference_table(
        comparison,
        name,
        ", by arc length",
        "Held-out UUAS in percent. Holm's correction covers these rows.",
        {f"length {length}": row for length, row in comparison.results["by_length"].items()},
    )


def _difference_table(
    comparison: Comparison, name: str, suffix: str, caption: str, rows: dict[str, Tested]
) -> Table:
    first, second, _ = comparison
    return Table(
        name,
        f"{second} against {first}{suffix}",
        f"{caption} Bold: corrected p is below {LEVEL}. Fewer than {FREQUENT} arcs are too few for "
        "an interval.",
        ["Measure", "Arcs", first, second, "Diff.", "95% low", "95% high", "p (Holm)"],
        [
            [
                measure,
                Number(str(row["count"])),
                percent(row["first"]),
                percent(row["score"]),
                percent(row["difference"], signed=True, strong=row["p_holm"] < LEVEL),
                *(
                    [percent(bound, signed=True) for bound in row["ci"]]
                    if row["count"] >= FREQUENT
                    else [Number(TOO_FEW), Number("")]
                ),
                p_value(row["p_holm"]),
            ]
            for measure, row in rows.items()
        ],
    )


def treebank_table(studies: Sequence[Study]) -> Table:
    """Models down, and treebanks across."""
    scores = [{s.label: s.heldout.mst.uuas for s in x.systems} for x in studies]
    for study, column in zip(studies, scores, strict=True):
        ensembles = {system.label: system.heldout.ensemble for system in study.systems}
        column |= {f"{label}, ensemble": found.uuas for label, found in ensembles.items() if found}
    labels = dict.fromkeys(label for column in scores for label in column)
    rows: list[list[Cell]] = [
        [label, *(percent(column.get(label)) for column in scores)] for label in labels
    ]
    chains = (percent(study.first.baselines.right_branching.uuas) for study in studies)
    return Table(
        "models-by-treebank",
        "Held-out UUAS by model and treebank",
        "UUAS is the percent of gold arcs found in either direction. Each cell's head is chosen on "
        "other sentences than those it scores.",
        ["Model", *short_names([study.treebank for study in studies])],
        [*rows, ["branching chain", *chains]],
    )
