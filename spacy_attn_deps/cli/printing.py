"""What each command prints of its verb's result."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..errors import AttnDepsError
from ..wording import counted
from .parser_printing import print_curve, print_fit, print_parse, print_score
from .terminal import Call, Printer, print_written, say, show_tables, tell

if TYPE_CHECKING:
    from ..scoring.ablation import Ablation
    from ..scoring.runs.run import Run
    from ..scoring.significance.study import Study
    from ..scoring.sweeps.schedule import SweepResult
    from ..scoring.tracing import Trace
    from ..tuning.finetuning import Tuned


def _evaluate(run: "Run", call: Call) -> None:
    from ..scoring.report.findings import headline
    from ..scoring.report.tables import relation_table, summary_table
    from ..scoring.significance.study import group_runs

    (study,) = group_runs([run])
    counts = {"sentence": run.counts.sentences, "word": run.counts.words, "arc": run.counts.arcs}
    say(", ".join(counted(count, noun) for noun, count in counts.items()) + ".")
    show_tables(
        relation_table(study, "paper", study.main_relations, "relations"),
        summary_table(study, brief=True),
    )
    say(f"\n{headline(study)}")
    call.repeat_notes(run.notes)
    call.point_to_report()


def _compare(study: "Study", call: Call) -> None:
    from ..scoring.report.comparison import comparison_findings
    from ..scoring.report.comparison_tables import comparison_table

    for comparison in study.comparisons:
        show_tables(comparison_table(comparison, "comparison", study.main_relations))
        say("\n".join(comparison_findings(comparison, study)))
    call.repeat_notes(study.notes)
    call.point_to_report()


def _finetune(tuned: "Tuned", call: Call) -> None:
    counts = tuned.record["label_counts"].items()
    tell("Training labels: " + ", ".join(f"{label} ({count})" for label, count in counts))
    scores = tuned.dev_scores
    say(f"{scores[0].upper()}{scores[1:]}.\nWrote {call.output}, which --model accepts.")


def _sweep(result: "SweepResult", call: Call) -> None:
    from ..scoring.report.tables import treebank_table
    from ..scoring.report.transfer import transfer_findings, transfer_table
    from ..scoring.significance.study import group_runs, run_notes
    from ..scoring.significance.transfer import transfers

    if studies := group_runs(list(result.runs.values())):
        show_tables(treebank_table(studies))
        for transfer in transfers(studies):
            show_tables(transfer_table(transfer, "transfer"))
            say("\n".join(transfer_findings(transfer)))
        call.repeat_notes(run_notes(studies))
        call.point_to_report()
    if result.failures:
        raise AttnDepsError(
            f"Cells that failed, as noted above: {len(result.failures)}. Run again to retry them."
        )


def _ablate(result: "Ablation", call: Call) -> None:
    from ..causal.page import ablation_findings, ablation_table

    show_tables(ablation_table(result))
    say("\n".join(ablation_findings(result)))
    call.point_to_report()


def _trace(found: "Trace", call: Call) -> None:
    from ..tuning.page import trace_findings, trace_table

    show_tables(trace_table(found))
    say("\n".join(trace_findings(found)))
    call.point_to_report()


def _paper(study: "Study", call: Call) -> None:
    from ..scoring.report.tables import relation_table, summary_table

    show_tables(relation_table(study, "paper", study.main_relations, "1"), summary_table(study))
    for claim, outcome, evidence in study.verdicts:
        say("\n  ".join([f"\n{claim}: {outcome}.", *evidence]))
    say("")
    call.point_to_report()


def _heads(models: Mapping[str, Any], call: Call) -> None:
    for name, entry in models.items():
        for attender, best in entry["mean"].items():
            say(f"{name}, the {attender} attending: {best['head']}, UUAS {100 * best['uuas']:.1f}")


# Each verb that is a command, in the order of `--help`.
PRINTERS: dict[str, Printer] = {
    "evaluate": _evaluate,
    "parse": print_parse,
    "visualize": print_written,
    "explore": print_written,
    "serve": print_written,
    "fit": print_fit,
    "score": print_score,
    "curve": print_curve,
    "compare": _compare,
    "report": print_written,
    "finetune": _finetune,
    "sweep": _sweep,
    "ablate": _ablate,
    "trace": _trace,
    "paper": _paper,
    "heads": _heads,
}
