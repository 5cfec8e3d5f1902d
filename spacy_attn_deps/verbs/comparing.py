"""Verbs that set runs beside each other."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ..about import DEFAULT_MODEL, MAX_WORDS, SHARD_SENTENCES, WAIT_SECONDS
from ..errors import AttnDepsError, note, user_errors
from ..formats.sources import Data
from ..models.reference import Model, ModelRef, is_named
from .arguments import Output, path_or_none, several, working_folder

if TYPE_CHECKING:
    from ..experiments.sweep import SweepResult
    from ..scoring.run import Run
    from ..scoring.study import Study


@user_errors()
def compare(
    runs: "Sequence[Run | str | os.PathLike[str]]", *, output: Output = None, seed: int = 0
) -> "Study":
    """Test each run against the first, on the same data. No model is loaded.

    A warning tells if the runs differ in precision.

    Args:
        runs: Runs, or their directories.
        output: A folder for `comparison.json`, the report, its tables and its figures.
        seed: Seeds the resampling.
    """
    given = _checked_runs(runs)
    from ..experiments.compare import compare as test

    study = test(given, path_or_none(output), seed=seed)
    _tell_notes(study.runs.values())
    return study


@user_errors()
def report(
    runs: Any, *, output: Output = None, export: Output = None, overwrite: bool = False
) -> str:
    """Return one self-contained HTML page for a run or a list of runs.

    Args:
        runs: Runs, their directories, or the folders of sweeps.
        output: The file to write the page to.
        export: A folder for tables (CSV, LaTeX) and figures (SVG, PDF).
    """
    given = _checked_runs(runs)
    from ..experiments.compare import make_report

    return make_report(given, path_or_none(output), path_or_none(export), overwrite)


@user_errors()
def sweep(
    treebank: Data,
    *,
    model: Model = DEFAULT_MODEL,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    workers: int | None = None,
    scheduler: str | None = None,
    wait: float = WAIT_SECONDS,
    shard_size: int = SHARD_SENTENCES,
    limit: int | None = None,
    random: bool = True,
    ensemble: int | None = None,
    leftward: bool = False,
    precision: str = "float32",
    seed: int = 0,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    gpu_id: int = -1,
    log: Callable[[str], None] = lambda message: None,
    drafts: str | None = None,
) -> "SweepResult":
    """Evaluate every model on every treebank, keeping what `output` already holds.

    `treebank` and `model` are each one or a list. The result has `runs` and `failures`, both by
    (model, treebank). Other arguments are as for `evaluate`.

    Args:
        workers: Start so many local Dask workers.
        scheduler: The address of a Dask scheduler to use instead.
        wait: How many seconds that scheduler may be without workers.
        shard_size: The number of sentences in one task.
        log: Is called with a line of progress after each task.
    """
    if workers and scheduler:
        raise AttnDepsError("Give --workers or --scheduler, not both.")
    from ..experiments import sweep as sweeping

    settings = sweeping.SweepSettings(
        random=random,
        limit=limit,
        seed=seed,
        skip_invalid=skip_invalid,
        max_words=max_words,
        shard_size=shard_size,
        gpu_id=gpu_id,
        workers=workers,
        scheduler=scheduler,
        encoding=encoding,
        drafts=drafts,
        wait=wait,
        ensemble=ensemble,
        leftward=leftward,
        precision=precision,
    )
    refs = [ModelRef(source, revision, tokenizer, trust_remote_code) for source in several(model)]
    with working_folder(output) as folder:
        result = sweeping.sweep(refs, several(treebank), folder, settings, log=log)
    _tell_notes(result.runs.values())
    for (name, data), cause in result.failures.items():
        note(f"{name} on {data} failed: {cause}")
    return result


@user_errors()
def paper(
    treebank: Data = "en_pud",
    *,
    model: Model,
    cola_base: Model,
    mnli_base: Model,
    mnli_model: Model,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    cola_train: str = "cola_train",
    cola_dev: str = "cola_dev",
    limit: int | None = None,
    encoding: str | None = None,
    gpu_id: int = -1,
    log: Callable[[str], None] = lambda message: None,
    progress: bool = False,
    drafts: str | None = None,
) -> "Study":
    """Run the comparison of Htut et al. (2019), and judge its claims in the result's `verdicts`.

    Other arguments are as for `sweep`.

    Args:
        model: Untuned models. The first also gives the random baseline.
        cola_base: The model to tune on CoLA.
        mnli_base: The model that `mnli_model` was tuned from.
        mnli_model: A model that was tuned on MNLI.
        cola_train: CoLA's training file.
        cola_dev: CoLA's dev file.
    """
    from ..experiments.paper import PaperModels, reproduce_paper
    from ..experiments.sweep import SweepSettings

    sources = [cola_base, mnli_base, mnli_model, *several(model)]
    refs = [ModelRef(source, revision, tokenizer, trust_remote_code) for source in sources]
    with working_folder(output) as folder:
        study = reproduce_paper(
            PaperModels(refs[3:], *refs[:3]),
            treebank,
            folder,
            cola=(cola_train, cola_dev),
            settings=SweepSettings(limit=limit, gpu_id=gpu_id, encoding=encoding, drafts=drafts),
            log=log,
            progress=progress,
        )
    _tell_notes(study.runs.values())
    return study


def _checked_runs(runs: Any) -> list[Any]:
    for run in (given := several(runs)):
        if not (os.path.isdir(run) if is_named(run) else hasattr(run, "outcomes")):
            raise AttnDepsError(f"{run} is not a folder or a Run. Give the output of `evaluate`.")
    return given


def _tell_notes(runs: Any) -> None:
    for message in dict.fromkeys(message for run in runs for message in run.notes):
        note(message)
