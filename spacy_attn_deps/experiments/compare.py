"""`compare` and `report`: both read run directories, and load no model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import AttnDepsError
from ..formats.atomic import check_output, staged_folder, to_json, write_file
from ..scoring.comparison import check_same_data, compare_runs
from ..scoring.run import METRICS, REPORT, read_run
from ..scoring.study import Comparison, Study, group_runs
from ..views.contents import EXPORT_FOLDERS, Contents
from ..views.page import render_page

COMPARISON = "comparison.json"
SCHEMA = 1


def compare(folders: Sequence[str | Path], output: str | Path, *, seed: int = 0) -> Study:
    """Test each run against the first, and write the results, a report, tables and figures."""
    if len(folders) < 2:
        raise AttnDepsError("A comparison needs two run directories or more. Give another.")
    check_not_a_run(Path(output))
    runs = [read_run(folder) for folder in folders]
    check_same_data(runs, [str(folder) for folder in folders])
    study = _against_first(group_runs(runs)[0], seed)
    save_study(study, Path(output), {"seed": seed})
    return study


def report(
    folders: Sequence[str | Path], output: str | Path, *, export: str | Path | None = None
) -> None:
    """Write one page. `export` is a folder for its tables and figures."""
    check_output(Path(output), folder=False)
    studies = group_runs([read_run(folder) for folder in folders])
    contents = Contents.of([_against_first(studies[0], 0)] if len(studies) == 1 else studies)
    write_file(Path(output), render_page(contents))
    if export is not None:
        with staged_folder(Path(export), EXPORT_FOLDERS) as folder:
            contents.export(folder)


def check_not_a_run(output: Path) -> None:
    check_output(output, folder=True)
    if (output / METRICS).exists():
        raise AttnDepsError(f"{output} holds a run, whose report would be lost. Give a new folder.")


def save_study(
    study: Study, output: Path, extra: dict[str, Any], notes: Sequence[str] = ()
) -> None:
    record = {
        "schema": SCHEMA,
        **extra,
        "runs": {label: run.manifest for label, run in study.runs.items()},
        "comparisons": [{"first": a, "second": b, **found} for a, b, found in study.comparisons],
        "verdicts": [verdict._asdict() for verdict in study.verdicts],
    }
    contents = Contents.of([study])
    with staged_folder(output, EXPORT_FOLDERS) as folder:
        (folder / COMPARISON).write_text(to_json(record), encoding="utf-8")
        (folder / REPORT).write_text(render_page(contents, notes), encoding="utf-8")
        contents.export(folder)


def compare_pair(study: Study, first: str, second: str, seed: int = 0) -> Comparison:
    return Comparison(first, second, compare_runs(study.runs[first], study.runs[second], seed=seed))


def _against_first(study: Study, seed: int) -> Study:
    first, *others = study.runs
    return replace(study, comparisons=[compare_pair(study, first, other, seed) for other in others])
