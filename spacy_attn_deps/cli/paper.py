from typing import Annotated

import typer

from . import common
from .common import say, show_tables, tell


def paper(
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
) -> None:
    """Run the comparison of Htut et al. (2019), keeping what is already done."""
    from ..experiments.paper import PaperModels, reproduce_paper
    from ..experiments.sweep import SweepSettings
    from ..views.tables import relation_table, summary_table

    study = reproduce_paper(
        PaperModels(model, cola_base, mnli_base, mnli_model),
        treebank,
        output,
        cola=(cola_train, cola_dev),
        settings=SweepSettings(limit=limit, gpu_id=gpu_id),
        log=tell,
        progress=True,
    )
    show_tables(relation_table(study, "paper", study.main_relations, "1"), summary_table(study))
    for claim, outcome, evidence in study.verdicts:
        say("\n  ".join([f"\n{claim}: {outcome}.", *evidence]))
    say(f"\nWrote {output}. Open {output / 'report.html'}.")
