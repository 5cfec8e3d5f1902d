"""Verbs that ask whether a model uses its heads, and when it learned them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..about import CONTROLS, MAX_WORDS, WAIT_SECONDS
from ..core.heads import parse_heads
from ..errors import AttnDepsError, check_choice, note, user_errors
from ..formats.pairs import load_pairs
from ..formats.sources import Data, Reader
from ..models import checkpoints as series_of
from ..models.reference import Model, ModelRef
from .arguments import Output, path_or_none, several, working_folder

if TYPE_CHECKING:
    from ..scoring.ablation import Ablation
    from ..scoring.run import Run
    from ..scoring.tracing import Trace


@user_errors()
def ablate(
    pairs: Any,
    *,
    model: Model,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    heads: str | Sequence[str] | None = None,
    run: "Run | str | os.PathLike[str] | None" = None,
    relation: str | Sequence[str] | None = None,
    mode: str = "mean",
    controls: int = CONTROLS,
    limit: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    gpu_id: int = -1,
    progress: bool = False,
) -> "Ablation":
    """Score minimal pairs with the whole model, and again with some heads switched off.

    Other arguments are as for `evaluate`.

    Args:
        pairs: `blimp`; a JSON Lines file, or a folder or zip of them; a CSV or TSV file; or
            (good, bad) tuples, with a phenomenon as an optional third item.
        model: A causal or masked model with a trained language-model head.
        output: A folder for `ablation.json`, the report, its tables and its figure.
        heads: The heads to switch off, as `"4-3,10-5"` or as a list.
        run: Take the heads from this run of the model: its ensemble, or else its best head.
        relation: With `run`, take the best head for each of these relations.
        mode: `"mean"` puts in a head's mean output, and `"zero"` zeroes it.
        controls: How many random sets of other heads, from the same layers, to compare with.
        limit: Use only the first so many pairs of each paradigm.
    """
    check_choice("--mode", mode, ("mean", "zero"))
    if (not heads) == (run is None) or (relation and run is None) or controls < 0:
        raise AttnDepsError(
            "Give either --heads or --run, --relation only with --run, and 0 or more --controls."
        )
    names, data = _items(heads), load_pairs(pairs, limit=limit, encoding=encoding)
    if names:
        parse_heads(names)
    from ..experiments import ablate as ablating
    from ..scoring.storage import read_run

    source = read_run(Path(run)) if isinstance(run, str | os.PathLike) else run
    return ablating.ablate(
        data,
        ModelRef(model, revision, tokenizer, trust_remote_code),
        ablating.heads_of_run(source, _items(relation)) if source else names,
        path_or_none(output),
        run=source,
        limit=limit,
        mode=mode,
        controls=controls,
        seed=seed,
        gpu_id=gpu_id,
        progress=progress,
    )


@user_errors()
def trace(
    treebank: Data,
    *,
    checkpoints: Output = None,
    model: str | None = None,
    revision: str | Sequence[str] | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    pairs: Any = None,
    pairs_limit: int | None = None,
    limit: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    wait: float = WAIT_SECONDS,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    gpu_id: int = -1,
    log: Callable[[str], None] = lambda message: None,
    drafts: str | None = None,
) -> "Trace":
    """Evaluate a series of checkpoints, one at a time, keeping what `output` already holds.

    Other arguments are as for `sweep`.

    Args:
        checkpoints: A Trainer's output folder.
        model: Or else a model on the hub.
        revision: That model's revisions, such as `["step1000", "step2000"]`.
        output: A folder for `trace.json`, the report and each checkpoint's run.
        pairs: Also score these minimal pairs, as `ablate` takes them.
        pairs_limit: Use only the first so many pairs of each paradigm.
    """
    if bool(checkpoints) == bool(model) or bool(model) != bool(revision) or (workers and scheduler):
        raise AttnDepsError(
            "Give either --checkpoints, or --model with --revision; and at most one of --workers "
            "and --scheduler."
        )
    data = Reader(skip_invalid, max_words, encoding, drafts).gold(treebank, limit)
    minimal = None if pairs is None else load_pairs(pairs, limit=pairs_limit, encoding=encoding)
    like = ModelRef(model or "", None, tokenizer, trust_remote_code)
    series = (
        series_of.in_folder(Path(checkpoints), like)
        if checkpoints
        else series_of.of_revisions(like, several(revision))
    )
    from ..experiments.sweep import SweepSettings
    from ..experiments.trace import trace as follow

    settings = SweepSettings(
        random=False,
        max_words=max_words,
        gpu_id=gpu_id,
        workers=workers,
        scheduler=scheduler,
        wait=wait,
    )
    with working_folder(output) as folder:
        found = follow(data, series, minimal, folder, settings, log)
    for message in found.notes:
        note(message)
    return found


def _items(given: str | Sequence[str] | None) -> list[str]:
    return [
        item.strip()
        for part in several(given or [])
        for item in str(part).split(",")
        if item.strip()
    ]
