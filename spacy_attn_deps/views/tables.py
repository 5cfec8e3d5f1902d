"""The tables of a report."""

from collections.abc import Sequence
from typing import Any

from ..scoring.comparison import LEVEL
from ..scoring.study import Comparison, Study, short_names
from .table import Cell, Number, Table, p_value, percent


def head_name(entry: dict[str, Any]) -> str:
    return f"{entry['layer']}-{entry['head']}"


def interval_text(bounds: Sequence[float], *, signed: bool = False) -> str:
    return " to ".join(percent(bound, signed=signed).text for bound in bounds)


def summary_table(study: Study, *, brief: bool = False) -> Table:
    """brief: few enough columns for a terminal."""
    header = ["System", "Held-out UUAS", "95% interval", "Without punct.", "UAS", "Head"]
    header += ["Attender", "Paper UUAS", "Paper head"]
    rows: list[list[Cell]] = []
    for system in study.systems:
        held, paper = system.scores["heldout"]["mst"], system.scores["paper"]["mst"]
        rows.append(
            [
                "random weights" if system.random and len(study.runs) == 1 else system.label,
                percent(held["uuas"], strong=not system.random),
                Number(interval_text(held["uuas_ci"])),
                percent(held["uuas_no_punct"]),
                percent(held["uas"]),
                head_name(held),
                held["attender"],
                percent(paper["uuas"]),
                head_name(paper),
            ]
        )
    for side in ("right", "left"):
        chain = study.baselines[f"{side}_branching"]
        uuas, bare, uas = (percent(chain[key]) for key in ("uuas", "uuas_no_punct", "uas"))
        rows.append([f"{side}-branching", uuas, "", bare, uas, "", "", uuas, ""])
    kept = [0, 1, 3, 4, 5, 7, 8] if brief else range(len(header))
    return Table(
        "summary",
        f"MST trees on {study.treebank}",
        "Percent of gold arcs. Held-out: the head is chosen on other sentences, and the root is "
        "free. Paper: the best head on these sentences, given the gold root.",
        [header[column] for column in kept],
        [[row[column] for column in kept] for row in rows],
    )


def relation_table(study: Study, protocol: str, relations: Sequence[str], name: str) -> Table:
    rows: list[list[Cell]] = []
    single = len(study.runs) == 1
    for relation in relations:
        entries = [system.scores[protocol]["max"][relation] for system in study.systems]
        offset = study.baselines["offset"][relation]
        scores = [offset["accuracy" if protocol == "paper" else "heldout_accuracy"]]
        scores += [entry["accuracy"] for entry in entries]
        cells: list[Cell] = [percent(score, strong=score == max(scores)) for score in scores]
        if single:
            directed = [percent(entries[0]["directed"])] if protocol == "heldout" else []
            cells[2:2] = [*directed, head_name(entries[0])]
        count, common = Number(str(entries[0]["count"])), Number(f"{offset['offset']:+d}")
        rows.append([relation, count, common, *cells])
    systems = ["Random" if s.random and single else s.label for s in study.systems]
    if single:
        systems[1:1] = ["Directed", "Head"] if protocol == "heldout" else ["Head"]
    how = {
        "paper": "As in the paper's Table 1, heads are chosen here, so the scores lean high.",
        "heldout": "Heads and offsets are chosen on other sentences.",
    }
    return Table(
        name,
        f"MAX accuracy by relation, {protocol} protocol",
        f"Percent of arcs found in either direction. {how[protocol]} The baseline always guesses "
        "the relation's most common offset. Bold is the row's best.",
        ["Relation", "Arcs", "Offset", "Offset baseline", *systems],
        rows,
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
                *(
                    percent(system.scores["heldout"]["mst"]["by_length"][name]["accuracy"])
                    for system in study.systems
                ),
            ]
            for name, arcs in study.first.gold.by_length.items()
        ],
    )


def comparison_table(
    comparison: Comparison, name: str, relations: Sequence[str] | None = None
) -> Table:
    results = comparison.results
    rows = {"UUAS (MST)": results["uuas"]}
    rows |= {
        relation: results["relations"][relation] for relation in relations or results["relations"]
    }
    return _difference_table(
        comparison,
        name,
        "",
        "Held-out UUAS, and each relation's held-out MAX accuracy, in percent. Intervals are from "
        "a paired sentence bootstrap that includes the choice of head. Holm's correction covers "
        f"all {len(results['relations']) + 1} tests of this pair.",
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
    comparison: Comparison, name: str, suffix: str, caption: str, rows: dict[str, Any]
) -> Table:
    first, second, _ = comparison
    return Table(
        name,
        f"{second} against {first}{suffix}",
        f"{caption} Bold: corrected p is below {LEVEL}.",
        ["Measure", "Arcs", first, second, "Diff.", "95% low", "95% high", "p (Holm)"],
        [
            [
                measure,
                Number(str(row["count"])),
                percent(row["first"]),
                percent(row["score"]),
                percent(row["difference"], signed=True, strong=row["p_holm"] < LEVEL),
                *(percent(bound, signed=True) for bound in row["ci"]),
                p_value(row["p_holm"]),
            ]
            for measure, row in rows.items()
        ],
    )


def treebank_table(studies: Sequence[Study]) -> Table:
    """Models down, and treebanks across."""
    scores = [{s.label: s.scores["heldout"]["mst"]["uuas"] for s in x.systems} for x in studies]
    labels = dict.fromkeys(label for column in scores for label in column)
    rows: list[list[Cell]] = [
        [label, *(percent(column.get(label)) for column in scores)] for label in labels
    ]
    chains = (percent(study.baselines["right_branching"]["uuas"]) for study in studies)
    return Table(
        "models-by-treebank",
        "Held-out UUAS by model and treebank",
        "Percent of gold arcs. Each cell's head is chosen on other sentences than those it scores.",
        ["Model", *short_names([study.treebank for study in studies])],
        [*rows, ["branching chain", *chains]],
    )
