from typing import Annotated

import typer

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..verbs.evaluating import evaluate as verb
from . import common
from .common import keywords, repeat_notes, say, show_tables

_TREEBANK = (
    "A CoNLL-U or .spacy file, a folder, a name such as en_pud, or sample. "
    "`default` is en_pud, or sample where that cannot be fetched."
)


def evaluate(
    ctx: typer.Context,
    treebank: Annotated[str, typer.Argument(help=_TREEBANK)],
    output: common.OutputFolder,
    model: common.Model = DEFAULT_MODEL,
    dev: Annotated[
        str | None, typer.Option(help="Choose heads on this treebank, not by cross-validation.")
    ] = None,
    limit: common.Limit = None,
    random: common.Random = True,
    ensemble: common.Ensemble = None,
    leftward: common.Leftward = False,
    precision: common.Precision = "float32",
    seed: common.Seed = 0,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    drafts: common.Drafts = None,
) -> None:
    """Score every attention head against a treebank."""
    run = verb(**keywords(ctx), progress=True)
    from ..scoring.study import group_runs
    from ..views.findings import headline
    from ..views.tables import relation_table, summary_table

    (study,) = group_runs([run])
    say("{sentences} sentences, {words} words, {arcs} arcs.".format(**vars(run.counts)))
    show_tables(
        relation_table(study, "paper", study.main_relations, "relations"),
        summary_table(study, brief=True),
    )
    say(f"\n{headline(study)}")
    repeat_notes(ctx, run.notes)
    say(f"Wrote {output}. Open {output / 'report.html'}.")
