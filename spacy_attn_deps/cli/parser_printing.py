"""What the parser's commands print of their results: tables first, and then the answer."""

from typing import TYPE_CHECKING

from .terminal import Call, print_written, say, show_tables, tell

if TYPE_CHECKING:
    from spacy.language import Language

    from ..parser.curve.record import CurvePoint
    from ..parser.evaluation.parse_score import ParseScore


def print_parse(trees: str, call: Call) -> None:
    """Say where the trees are and what made them. Trees on standard output need no comment."""
    if not call.output:
        return
    if call.given["parser"]:
        source = "the shipped parser, which also gives labels and tags."
    elif pipeline := call.given.get("pipeline"):
        source = f"the pipeline in {pipeline}."
    else:
        source = "one attention head, so they have no labels. For labels and tags, give --parser."
    tell(f"The trees are in {call.output}, as CoNLL-U. They come from {source}")


def print_fit(nlp: "Language", call: Call) -> None:
    from ..parser.training.report import fit_findings, reliance_table

    show_tables(reliance_table(nlp.meta["fit"]))
    say("\n" + "\n".join(fit_findings(nlp)))
    say(f"It is in the folder {call.output}. Give that folder to --pipeline or to spacy.load.")


def print_score(result: "ParseScore", call: Call) -> None:
    from ..parser.evaluation.report import score_findings, score_tables

    show_tables(*score_tables(result))
    say("\n" + "\n".join(score_findings(result)))
    call.repeat_notes(result.notes)
    print_written(result, call)


def print_curve(fits: "list[CurvePoint]", call: Call) -> None:
    from ..parser.curve.report import curve_findings, curve_table

    show_tables(curve_table(fits))
    say("\n" + "\n".join(curve_findings(fits, call.given.get("test"))))
    print_written(fits, call)
