"""The work of `compare`: paired tests between runs, and the folder that holds them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from ...errors import note
from ...output.folders import write_folder
from ...output.ledger import COMPARISON, REPORT
from ...output.records import make_manifest, shareable
from ..manifest import RunManifest
from ..report.page import Contents, render_page
from ..significance.comparison import against_first, check_same_data, check_same_start
from ..significance.study import Study, group_runs
from .run import Run, as_run

_SCHEMA = 1


class ComparisonResults(TypedDict):
    """What `comparison.json` holds after its manifest, its seed and any tuning records."""

    notes: list[str]
    runs: dict[str, RunManifest]
    comparisons: list[dict[str, object]]
    verdicts: list[dict[str, object]]


def run_comparison(given: Sequence[Run | Path], output: Path | None, seed: int) -> Study:
    """Test each run against the first, save the result and tell its notes."""
    runs = list(map(as_run, given))
    names = [item.manifest["model"] if isinstance(item, Run) else str(item) for item in given]
    check_same_data(runs, names)
    check_same_start(runs, names)
    study = against_first(group_runs(runs)[0], seed)
    if output:
        save_comparison(study, output, seed)
    note(*study.notes, *(message for run in runs for message in run.notes))
    return study


def save_comparison(
    study: Study, output: Path, seed: int, notes: Sequence[str] = (), **tunings: object
) -> None:
    """Write `comparison.json`, the report, its tables and its figures.

    tunings: the records of the models that were tuned for it, each under its key in the file.
    """
    study = study.shared_in(output)
    results: ComparisonResults = {
        "notes": study.notes,
        "runs": {label: run.manifest for label, run in study.runs.items()},
        "comparisons": [{"first": a, "second": b, **found} for a, b, found in study.comparisons],
        "verdicts": [verdict._asdict() for verdict in study.verdicts],
    }
    manifest = make_manifest({}, {}, {}, seed)
    record = {"schema": _SCHEMA, "manifest": manifest, "seed": seed, **tunings, **results}
    contents = Contents.of([study])
    page = render_page(contents, shareable((tunings, notes), output)[1])
    write_folder(output, COMPARISON, {REPORT: page, **contents.files()}, record)
