from typing import Annotated

import typer

from ..verbs.comparing import paper as verb
from . import common
from .common import keywords, say, show_tables, tell


def paper(
    ctx: typer.Context,
    model: Annotated[
        list[str], typer.Option(help="Untuned models; the first also gives the random baseline.")
    ],
    cola_base: Annotated[str, typer.Option(help="The model to tune on CoLA.")],
    mnli_base: Annotated[str, typer.Option(help="The model that --mnli-model was tuned from.")],
    mnli_model: Annotated[str, typer.Option(help="A model tuned on MNLI.")],
    output: common.OutputFolder,
    treebank: Annotated[str, typer.Option(help="A treebank name or path.")] = "en_pud",
    cola_train: Annotated[str, typer.Option(help="CoLA's training file.")] = "cola_train",
    cola_dev: Annotated[str, typer.Option(help="CoLA's dev file.")] = "cola_dev",
    limit: common.Limit = None,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    drafts: common.Drafts = None,
) -> None:
    """Run the comparison of Htut et al. (2019), keeping what is already done."""
    study = verb(**keywords(ctx), log=tell, progress=True)
    from ..views.tables import relation_table, summary_table

    show_tables(relation_table(study, "paper", study.main_relations, "1"), summary_table(study))
    for claim, outcome, evidence in study.verdicts:
        say("\n  ".join([f"\n{claim}: {outcome}.", *evidence]))
    say(f"\nWrote {output}. Open {output / 'report.html'}.")
