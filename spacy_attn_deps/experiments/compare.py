"""`compare` and `report`: both read runs, and load no model."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import AttnDepsError, DataError, note
from ..formats.commit import recover
from ..formats.ledger import COMPARISON as COMPARISON_FOLDER
from ..formats.ledger import EXPORT, LEDGER, SWEEP, Kind
from ..formats.manifest import make_manifest
from ..formats.output import (
    OutputFile,
    check_apart,
    check_folder,
    check_format,
    record_text,
    staged_folder,
)
from ..scoring.comparison import check_same_data, check_same_start, compare_runs
from ..scoring.run import Run
from ..scoring.storage import ARRAYS, METRICS, PREDICTIONS, REPORT, read_run
from ..scoring.study import Comparison, Study, group_runs
from ..views.contents import EXPORT_FOLDERS, Contents
from ..views.page import link_to, render_page

COMPARISON = "comparison.json"
SCHEMA = 1
Runs = Sequence[str | Path | Run]


def compare(folders: Runs, output: str | Path | None, *, seed: int = 0) -> Study:
    """Test each run against the first, and write the results, a report, tables and figures."""
    if len(folders) < 2:
        raise AttnDepsError("A comparison needs two run directories or more. Give another.")
    if output is not None:
        check_not_a_run(Path(output))
    runs = _open(folders)
    names = [
        run.manifest["model"] if item is run else str(item)
        for item, run in zip(folders, runs, strict=True)
    ]
    check_same_data(runs, names)
    check_same_start(runs, names)
    study = _against_first(group_runs(runs)[0], seed)
    tell_of_studies([study])
    if output is not None:
        save_study(study, Path(output), {"seed": seed})
    return study


def report(folders: Runs, output: str | Path, *, export: str | Path | None = None) -> None:
    """Write one page. `export` is a folder for its tables and figures."""
    make_report(folders, Path(output), None if export is None else Path(export))


def make_report(
    folders: Runs, output: Path | None, export: Path | None, overwrite: bool = False
) -> str:
    if not folders:
        raise AttnDepsError("There is no run to report. Give one or more.")
    folders = [run for folder in folders for run in _runs_in(folder)]
    if output:
        named = [folder for folder in folders if not isinstance(folder, Run)]
        check_format(output, "a report is HTML (--export gives figures and tables)")
        OutputFile(output, overwrite).check(
            [Path(f, n) for f in named for n in (METRICS, ARRAYS, PREDICTIONS, LEDGER)]
        )
    if export:
        check_folder(export, EXPORT)
    if output and export:
        check_apart(output, export, EXPORT, EXPORT_FOLDERS)
    place = output.parent if output else export or Path()
    runs = [run.shared_in(place) for run in _open(folders)]
    studies = group_runs(runs)
    contents = Contents.of([_against_first(studies[0], 0)] if len(studies) == 1 else studies)
    links = {
        run: link_to(Path(folder), output.parent)
        for folder, run in zip(folders, runs, strict=True)
        if output and runs[1:] and not isinstance(folder, Run) and Path(folder, REPORT).is_file()
    }
    page = render_page(contents, tell_of_studies(studies), links)
    if export:
        with staged_folder(export, EXPORT) as folder:
            contents.export(folder)
    return OutputFile(output, overwrite).write_page(page) if output else page


def tell_of_studies(studies: Sequence[Study]) -> list[str]:
    notes = list(dict.fromkeys(message for study in studies for message in study.notes))
    for message in notes:
        note(message)
    return notes


def check_not_a_run(output: Path, kind: Kind = COMPARISON_FOLDER) -> None:
    check_folder(output, kind)


def save_study(
    study: Study, output: Path, extra: dict[str, Any], notes: Sequence[str] = ()
) -> None:
    study = study.shared_in(output)
    record = {
        "schema": SCHEMA,
        "manifest": make_manifest({}, {}, {}, extra.get("seed", 0)),
        **extra,
        "notes": study.notes,
        "runs": {label: run.manifest for label, run in study.runs.items()},
        "comparisons": [{"first": a, "second": b, **found} for a, b, found in study.comparisons],
        "verdicts": [verdict._asdict() for verdict in study.verdicts],
    }
    contents = Contents.of([study])
    with staged_folder(output, COMPARISON_FOLDER) as folder:
        (folder / COMPARISON).write_text(record_text(record, output), encoding="utf-8")
        (folder / REPORT).write_text(
            render_page(contents, [*notes, *study.notes]), encoding="utf-8"
        )
        contents.export(folder)


def compare_pair(study: Study, first: str, second: str, seed: int = 0) -> Comparison:
    return Comparison(first, second, compare_runs(study.runs[first], study.runs[second], seed=seed))


def _runs_in(folder: str | Path | Run) -> Runs:
    """A sweep's folder stands for its runs."""
    if isinstance(folder, Run) or not Path(folder, str(SWEEP.record)).is_file():
        return [folder]
    recover(Path(folder))
    try:
        cells = json.loads(Path(folder, str(SWEEP.record)).read_bytes())["cells"]
        return [Path(folder, cell["folder"]) for cell in cells]
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{folder} holds a damaged {SWEEP.record}. Run the sweep again.") from error


def _open(folders: Runs) -> list[Run]:
    return [folder if isinstance(folder, Run) else read_run(folder) for folder in folders]


def _against_first(study: Study, seed: int) -> Study:
    first, *others = study.runs
    return replace(study, comparisons=[compare_pair(study, first, other, seed) for other in others])
