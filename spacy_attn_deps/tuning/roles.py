"""From a series of runs to a trace: each one's scores, and when the last one's heads took over."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..core.bootstrap import ratio_interval
from ..core.decoding import MAX
from ..output.records import Manifest
from ..scoring.protocols import HELDOUT
from ..scoring.results import Candidate
from ..scoring.runs.run import Run
from ..scoring.significance.readings import gap_between, trees_found
from ..scoring.significance.study import Study
from ..scoring.tracing import SETTLED, Estimate, Point, ProbeEstimate, Role, Trace

_RELATIONS = 6


def follow(
    runs: Mapping[int, Run],
    folders: Sequence[str],
    pairs: Sequence[Estimate | None],
    manifest: Manifest,
) -> Trace:
    """Gather the checkpoints' runs into a trace.

    runs: by step, in order. folders, pairs: each run's directory and its accuracy on pairs.
    """
    steps, series = list(runs), list(runs.values())
    last, relations = series[-1], followed_relations(series[-1])
    return Trace(
        manifest={
            **manifest,
            "architecture": last.manifest["architecture"],
            "data_hash": last.manifest["data_hash"],
            "start_token": last.manifest.get("start_token"),
            "sentences": last.counts.sentences,
        },
        notes=list(dict.fromkeys(message for run in series for message in run.notes)),
        points=[
            Point(
                step=step,
                model=run.manifest["model"],
                folder=folder,
                uuas=run.heldout.mst.uuas,
                uuas_ci=run.heldout.mst.uuas_ci,
                uas=run.heldout.mst.uas,
                head=run.heldout.mst.name,
                relations={relation: relation_estimate(run, relation) for relation in relations},
                pairs=accuracy,
                probe=probe_estimate(run),
            )
            for step, run, folder, accuracy in zip(steps, series, folders, pairs, strict=True)
        ],
        roles=[find_role(series, steps, relation) for relation in [None, *relations]],
        chain_baseline=last.baselines.right_branching.uuas,
        distance_baselines={r: last.baselines.distance[r].heldout_accuracy for r in relations},
        change=gap_between(last, trees_found(last), trees_found(series[0])),
    )


def followed_relations(run: Run) -> list[str]:
    return Study({"": run}).main_relations[:_RELATIONS]


def probe_estimate(run: Run) -> ProbeEstimate | None:
    probe = run.heldout.probe
    return ProbeEstimate(probe.uuas, probe.uuas_ci, probe.layer) if probe else None


def relation_estimate(run: Run, relation: str) -> Estimate:
    gold, outcome, arcs = run.gold, run.outcomes[HELDOUT.name], run.gold.by_relation[relation]
    found = gold.per_sentence(arcs, outcome.max_found(relation))
    return Estimate(
        run.heldout.max[relation].accuracy, ratio_interval(found, gold.per_sentence(arcs))
    )


def find_role(runs: Sequence[Run], steps: Sequence[int], relation: str | None) -> Role:
    last = runs[-1]
    chosen: Candidate = last.heldout.mst if relation is None else last.heldout.max[relation]
    arcs = last.gold.arcs if relation is None else last.gold.by_relation[relation]
    decoding = chosen.attender if relation is None else MAX
    every = np.array(
        [run.outcomes[HELDOUT.name].hits.found(arcs, decoding).mean(0) for run in runs]
    )
    own = every[:, last.grid.position(*last.grid.expand([chosen.name]))]
    settled = _first_of_the_last_stretch(own >= SETTLED * own[-1], steps)
    assert settled is not None
    return Role(
        relation,
        chosen.name,
        own.tolist(),
        settled,
        _first_of_the_last_stretch(own >= every.max(1), steps),
    )


def _first_of_the_last_stretch(holds: np.ndarray, steps: Sequence[int]) -> int | None:
    since = np.logical_and.accumulate(holds[::-1])[::-1]
    return steps[int(since.argmax())] if since.any() else None
