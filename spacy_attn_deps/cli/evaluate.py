from functools import partial
from typing import Annotated

import typer

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..errors import UnreachableError
from . import common
from .common import say, show_tables, tell, tell_skipped

_TREEBANK = (
    "A CoNLL-U or .spacy file, a folder, a name such as en_pud, or sample. "
    "`default` is en_pud, or sample where that cannot be fetched."
)


def evaluate(
    treebank: Annotated[str, typer.Argument(help=_TREEBANK)],
    output: common.OutputFolder,
    model: common.Model = DEFAULT_MODEL,
    dev: Annotated[
        str | None, typer.Option(help="Choose heads on this treebank, not by cross-validation.")
    ] = None,
    limit: common.Limit = None,
    random: common.Random = True,
    seed: common.Seed = 0,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
) -> None:
    """Score every attention head against a treebank."""
    from ..formats.treebank import load_treebank

    load = partial(load_treebank, skip_invalid=skip_invalid, max_words=max_words)
    warning = None
    try:
        scored = load("en_pud" if treebank == "default" else treebank, limit=limit)
    except UnreachableError as error:
        if treebank != "default":
            raise
        rule = "!" * 78
        warning = (
            f"{rule}\nWARNING: English PUD is not available, so this run scores the bundled, "
            f"model-labelled `sample` instead.\n{error}\nThe next run tries PUD again.\n{rule}"
        )
        tell(warning)
        scored = load("sample", limit=limit)
    tell_skipped(scored).require_arcs()
    dev_data = tell_skipped(load(dev)).require_arcs() if dev else None

    from ..experiments.evaluate import evaluate as run_evaluation
    from ..scoring.study import group_runs
    from ..views.findings import headline
    from ..views.tables import relation_table, summary_table

    run = run_evaluation(
        scored, model, output, dev=dev_data, random=random, seed=seed, gpu_id=gpu_id, progress=True
    )
    (study,) = group_runs([run])
    say("{sentences} sentences, {words} words, {arcs} arcs.".format(**run.metrics["counts"]))
    show_tables(
        relation_table(study, "paper", study.main_relations, "relations"),
        summary_table(study, brief=True),
    )
    say(f"\n{headline(study)}")
    for note in run.metrics["notes"]:
        say(f"Note: {note}")
    say(f"Wrote {output}. Open {output / 'report.html'}.")
    if warning:
        tell(warning)
