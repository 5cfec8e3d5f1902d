"""The tables of a report."""

from collections.abc import Sequence

from ...core.bootstrap import FREQUENT
from ...views.table import TOO_FEW, Cell, Number, Table, interval, p_value, percent, tally_table
from ...wording import Answer, counted
from ..protocols import HELDOUT, PAPER, Protocol
from ..record import Record
from ..results import ChosenHead, EnsembleScores, HeldoutTrees
from ..significance.position import MARGIN
from ..significance.study import Study, System, short_names

_PAPER = "the paper, Htut et al. (2019)"


def summary_table(study: Study, *, brief: bool = False) -> Table:
    """The table of each system's scores for whole trees, beside the chains.

    brief: few enough columns for a terminal.
    """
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
                system.label,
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
        scores = [offset.accuracy, distance.accuracy, *(entry.accuracy for entry in entries)]
        best = max(scores) if own.count >= FREQUENT else None
        cells: list[Cell] = [percent(score, strong=score == best) for score in scores]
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
            "Heads are chosen on other sentences, so their scores are cross-validated or from dev "
            "data. Offsets and distances are the best on these sentences, which favours them."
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
        f"In the order of choice, on {counted(ensemble.chosen_on, 'sentence')}. Under "
        "cross-validation each fold had an ensemble of its own. A negative weight counts against "
        "an arc. A member is good at the relations whose arcs it finds most often alone, by MAX "
        "and in its direction; those percentages are not held out.",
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


def chain_table(study: Study, name: str) -> Table:
    """The table of every score of whole trees that the findings set against the chain."""
    chain, arcs = study.first.baselines.right_branching.uuas, study.first.counts.arcs
    rows: list[list[Cell]] = []
    for system in study.systems:
        held, together = system.heldout.mst, system.heldout.ensemble
        chosen = [f"{head.name} ({head.attender})" for head in dict.fromkeys(held.folds)]
        scores = [("one head, held out", held.uuas, held.uuas_ci, ", ".join(chosen))]
        if together:
            size = counted(len(together.heads), "head")
            scores.append((f"an ensemble of {size}, held out", together.uuas, together.uuas_ci, ""))
        if system.random and (peak := smaller_is_better(together)):
            size = counted(peak[0], "head")
            scores.append((f"an ensemble of {size}, its best size", peak[1], [], ""))
        if system.run.paper and not system.random:
            best = system.run.paper.mst
            scores.append(("the paper's protocol", best.uuas, [], best.name))
        rows += [
            [
                system.label,
                trees,
                percent(uuas),
                interval(bounds, arcs) if bounds else "",
                percent(uuas - chain, signed=True),
                heads,
            ]
            for trees, uuas, bounds, heads in scores
        ]
    return Table(
        name,
        f"Leads over the chain on {study.treebank}",
        f"The chain joins each word to its neighbour, and its UUAS is {percent(chain)}. A lead is "
        "in points. The heads are all those that the folds chose, each with its attender.",
        ["System", "Trees from", "UUAS", "95% interval", "Lead over chain", "Heads"],
        rows,
    )


def smaller_is_better(ensemble: EnsembleScores | None) -> tuple[int, float] | None:
    """An ensemble's best size and its UUAS there, if the whole ensemble is worse."""
    if ensemble is None or (best := max(ensemble.by_size)) <= ensemble.uuas:
        return None
    return ensemble.by_size.index(best) + 1, best


def distance_answers(study: Study, label: str) -> list[Answer]:
    """For each relation, whether a held-out head of this run beats the distance baseline."""
    leads = study.leads[label]
    return [leads[r].outcome if r in leads else "not tested" for r in study.first.gold.by_relation]


def distance_tally(study: Study) -> Table:
    return tally_table(
        "distance-outcomes",
        "Relations on which a held-out head beats the distance baseline",
        f"A lead is shown if it passes a paired test with Holm's correction, and is "
        f"{100 * MARGIN:.0f} points or more on the inner arcs, which touch neither end of their "
        "sentence.",
        {label: distance_answers(study, label) for label in study.runs},
    )


def distance_table(study: Study, label: str, name: str) -> Table:
    return Table(
        name,
        f"Leads of {label} over the distance baseline",
        f"Held-out MAX accuracy in percent, and leads in points, for the relations with {FREQUENT} "
        "arcs or more. Inner arcs touch neither end of their sentence.",
        [
            "Relation",
            "MAX accuracy",
            "Distance baseline",
            "Lead",
            "On inner arcs",
            "p (Holm)",
            "Outcome",
        ],
        [
            [
                relation,
                percent(lead.score),
                percent(lead.baseline),
                percent(lead.score - lead.baseline, signed=True, strong=lead.wins),
                percent(lead.inner, signed=True),
                p_value(lead.p_holm),
                lead.outcome,
            ]
            for relation, lead in study.leads[label].items()
        ],
    )


def treebank_table(studies: Sequence[Study]) -> Table:
    """The table of held-out UUAS, with a row for each model and a column for each treebank."""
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
