"""What each command prints of its verb's result."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..errors import AttnDepsError
from ..scoring.ablation import Ablation, ArcAblation
from ..wording import counted, percent_text
from .parser_printing import print_curve, print_fit, print_parse, print_score
from .terminal import Call, Printer, conclude, print_written, say, tell

if TYPE_CHECKING:
    from ..scoring.runs.run import Run
    from ..scoring.significance.study import Study
    from ..scoring.sweeps.schedule import SweepResult
    from ..scoring.tracing import Trace
    from ..tuning.finetuning import Tuned


def _evaluate(run: "Run", call: Call) -> None:
    from ..scoring.protocols import PAPER
    from ..scoring.report.findings import answers
    from ..scoring.report.tables import protocol_table, summary_table
    from ..scoring.significance.study import group_runs

    (study,) = group_runs([run])
    counts = {"sentence": run.counts.sentences, "word": run.counts.words, "arc": run.counts.arcs}
    say(", ".join(counted(count, noun) for noun, count in counts.items()) + ".")
    conclude([summary_table(study, brief=True), protocol_table(study, PAPER)], answers(study))
    call.repeat_notes(run.notes)
    call.point_to_report()


def _compare(study: "Study", call: Call) -> None:
    from ..scoring.report.comparison import comparison_findings
    from ..scoring.report.comparison_tables import comparison_table

    conclude(
        [comparison_table(pair, "comparison", study.main_relations) for pair in study.comparisons],
        [finding for pair in study.comparisons for finding in comparison_findings(pair, study)],
    )
    call.repeat_notes(study.notes)
    call.point_to_report()


def _finetune(tuned: "Tuned", call: Call) -> None:
    counts = tuned.record["label_counts"].items()
    tell("Training labels: " + ", ".join(f"{label} ({count})" for label, count in counts))
    say(f"The tuned model has {tuned.dev_scores}.")
    if tuned.record["dev"]["examples"]:
        say("That correlation is 0 for guessing, and 1 if every label is right.")
    say(f"Wrote {call.output}, which --model accepts.")


def _sweep(result: "SweepResult", call: Call) -> None:
    from ..scoring.report.page import Contents
    from ..scoring.significance.study import group_runs, run_notes

    if studies := group_runs(list(result.runs.values())):
        contents = Contents.of(studies)
        conclude([contents.summary], contents.findings_across)
        call.repeat_notes(run_notes(studies))
        call.point_to_report()
    if result.failures:
        raise AttnDepsError(
            f"Runs that failed, as noted above: {len(result.failures)}. Run again to retry them."
        )


def _ablate(result: Ablation | ArcAblation, call: Call) -> None:
    from ..causal.arcs.page import arc_findings, arc_table
    from ..causal.page import ablation_findings, ablation_table

    if isinstance(result, ArcAblation):
        conclude([arc_table(result, brief=True)], arc_findings(result))
    else:
        conclude([ablation_table(result)], ablation_findings(result))
    call.point_to_report()


def _trace(found: "Trace", call: Call) -> None:
    from ..tuning.page import trace_findings, trace_table

    conclude([trace_table(found)], list(trace_findings(found)))
    call.point_to_report()


def _paper(study: "Study", call: Call) -> None:
    from ..scoring.protocols import PAPER
    from ..scoring.report.findings import claims_answer
    from ..scoring.report.tables import protocol_table, summary_table

    claims = [
        "\n  ".join([f"\n{claim}: {outcome}.", *lines]) for claim, outcome, lines in study.verdicts
    ]
    conclude(
        [summary_table(study, brief=True), protocol_table(study, PAPER)],
        [claims_answer(study), *claims],
    )
    call.point_to_report()


def _heads(models: Mapping[str, Any], call: Call) -> None:
    for name, entry in models.items():
        attender, best = max(entry["mean"].items(), key=lambda item: item[1]["uuas"])
        is_directed = len({way["uuas"] for way in entry["mean"].values()}) > 1
        role = f", if the word that pays the attention is read as the {attender}" * is_directed
        say(
            f"The best head of {name} is {best['head']}{role}. Its trees have "
            f"{percent_text(best['uuas'])}% of the gold arcs that it was chosen on."
        )
    say("Layers and heads count from zero.")
    print_written(models, call)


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
