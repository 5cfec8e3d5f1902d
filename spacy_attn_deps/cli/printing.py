"""What each command prints of its verb's result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ..errors import AttnDepsError
from ..parser.rules import RULES
from ..wording import counted, printable

if TYPE_CHECKING:
    from spacy.language import Language

    from ..parser.evaluation.parse_score import ParseScore
    from ..scoring.ablation import Ablation
    from ..scoring.runs.run import Run
    from ..scoring.significance.study import Study
    from ..scoring.sweeps.schedule import SweepResult
    from ..scoring.tracing import Trace
    from ..tuning.finetuning import Tuned
    from ..views.table import Table

_ROWS_SHOWN, _RELATIONS_SHOWN = 10, 12


@dataclass(frozen=True)
class Call:
    """One run of a command, for its printer.

    given: the verb's arguments. notes: those that were told while it ran.
    """

    given: Mapping[str, Any]
    notes: list[str]

    @property
    def output(self) -> str | None:
        return self.given.get("output")

    def repeat_notes(self, notes: Iterable[str]) -> None:
        """Print the notes again beside the figures, where whoever copies them will look."""
        warned = [message for message in self.notes if message.startswith("WARNING")]
        for message in dict.fromkeys([*notes, *warned]):
            say(f"Note: {message}")

    def point_to_report(self) -> None:
        say(f"Wrote {self.output}. Open {Path(str(self.output), 'report.html')}.")


Printer = Callable[[Any, Call], None]


def say(message: str, *, err: bool = False) -> None:
    typer.echo("\n".join(printable(line) for line in message.split("\n")), err=err)


def tell(message: str) -> None:
    """Print a message on standard error, away from the results."""
    say(message, err=True)


def _show_tables(*tables: "Table") -> None:
    from rich.console import Console

    console = Console()
    if not console.is_terminal:  # a log has no edge to wrap at
        console.width = max(console.width, 220)
    for table in tables:
        console.print("", table.to_rich())


def _written(result: object, call: Call) -> None:
    if call.output:
        say(f"Wrote {call.output}.")


def _evaluate(run: "Run", call: Call) -> None:
    from ..scoring.report.findings import headline
    from ..scoring.report.tables import relation_table, summary_table
    from ..scoring.significance.study import group_runs

    (study,) = group_runs([run])
    counts = {"sentence": run.counts.sentences, "word": run.counts.words, "arc": run.counts.arcs}
    say(", ".join(counted(count, noun) for noun, count in counts.items()) + ".")
    _show_tables(
        relation_table(study, "paper", study.main_relations, "relations"),
        summary_table(study, brief=True),
    )
    say(f"\n{headline(study)}")
    call.repeat_notes(run.notes)
    call.point_to_report()


def _printed(result: object, call: Call) -> None:
    """Print nothing, for a verb that has printed its result as it went."""


def _fit(nlp: "Language", call: Call) -> None:
    record = nlp.meta["fit"]
    say("The heads that the commonest relations rely on (fit.json has all):")
    for relation, entry in list(record["reliance"].items())[:_RELATIONS_SHOWN]:
        heads = ", ".join(f"{head} ({share:.0%})" for head, share in entry["heads"].items())
        say(f"  {relation:<12}{heads}")
    columns = ", ".join(column.upper() for column in record["columns"]) or "none"
    say(f"Columns learned beside HEAD and DEPREL: {columns}.")
    if dropped := [rule for rule in RULES if rule not in record["rules"]]:
        say(f"These trees do not keep UD's rule for {', '.join(dropped)}, so nor will the parser.")
    count = counted(sum(len(part["sentences"]) for part in record["treebanks"]), "sentence")
    if (languages := len({part["lang"] for part in record["treebanks"]})) > 1:
        say(f"Wrote {call.output}, from {count} in {languages} languages.")
    else:
        say(f"Wrote {call.output}, from {count}, with the tokenizer for {record['lang']!r}.")


def _score(result: "ParseScore", call: Call) -> None:
    start = "raw text" if call.given["raw"] else "gold words"
    has_learned = result.all_figures != result.figures
    say(f"{call.given['treebank']}, from {start}, in percent:")
    say(f"{'':<12}{'Precision':>10}{'Recall':>10}{'F1':>10}" + " F1 of all" * has_learned)
    for name, figure in result.figures.items():
        shares = [figure.precision, figure.recall, figure.f1]
        shares += [result.all_figures[name].f1] * has_learned
        say(f"{name:<12}" + "".join(f"{100 * share:>10.2f}" for share in shares))
    if has_learned:
        say("The last column is udeval's, which also counts the sentences that were learned.")
    for upos, lemmas in result.lemmas.items():
        words = counted(lemmas.count, upos.lower())
        say(f"Of {words}, {100 * lemmas.accuracy:.2f} percent have the right lemma.")
    say(f"\n{'Relation':<12}{'Words':>10}{'Not found':>12}{'Wrong head':>12}{'Wrong label':>12}")
    for name, row in list(result.relations.items())[:_ROWS_SHOWN]:
        errors = (row.not_found, row.wrong_head, row.wrong_label)
        say(f"{name:<12}{row.count:>10}" + "".join(f"{count:>12}" for count in errors))
    if result.confusions:
        say("\nThe commonest confusions:")
    for item in result.confusions[:_ROWS_SHOWN]:
        say(f"{item.count:>6}  {item.column:<8}{item.gold} taken for {item.predicted}")
    call.repeat_notes(result.notes)
    _written(result, call)


def _curve(fits: list[Any], call: Call) -> None:
    from ..parser.curve.report import curve_table

    _show_tables(curve_table(fits))
    _written(fits, call)


def _compare(study: "Study", call: Call) -> None:
    from ..scoring.report.comparison import comparison_findings
    from ..scoring.report.comparison_tables import comparison_table

    for comparison in study.comparisons:
        _show_tables(comparison_table(comparison, "comparison", study.main_relations))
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
        _show_tables(treebank_table(studies))
        for transfer in transfers(studies):
            _show_tables(transfer_table(transfer, "transfer"))
            say("\n".join(transfer_findings(transfer)))
        call.repeat_notes(run_notes(studies))
        call.point_to_report()
    if result.failures:
        raise AttnDepsError(
            f"Cells that failed, as noted above: {len(result.failures)}. Run again to retry them."
        )


def _ablate(result: "Ablation", call: Call) -> None:
    from ..causal.page import ablation_findings, ablation_table

    _show_tables(ablation_table(result))
    say("\n".join(ablation_findings(result)))
    call.point_to_report()


def _trace(found: "Trace", call: Call) -> None:
    from ..tuning.page import trace_findings, trace_table

    _show_tables(trace_table(found))
    say("\n".join(trace_findings(found)))
    call.point_to_report()


def _paper(study: "Study", call: Call) -> None:
    from ..scoring.report.tables import relation_table, summary_table

    _show_tables(relation_table(study, "paper", study.main_relations, "1"), summary_table(study))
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
    "parse": _printed,
    "visualize": _written,
    "explore": _written,
    "serve": _written,
    "fit": _fit,
    "score": _score,
    "curve": _curve,
    "compare": _compare,
    "report": _written,
    "finetune": _finetune,
    "sweep": _sweep,
    "ablate": _ablate,
    "trace": _trace,
    "paper": _paper,
    "heads": _heads,
}
