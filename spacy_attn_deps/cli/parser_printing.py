"""What the parser's commands print of their results."""

from typing import TYPE_CHECKING, Any

from ..parser.rules import RULES
from ..wording import counted
from .terminal import Call, print_written, say, show_tables

if TYPE_CHECKING:
    from spacy.language import Language

    from ..parser.evaluation.parse_score import ParseScore

_ROWS_SHOWN, _RELATIONS_SHOWN = 10, 12


def print_parse(result: object, call: Call) -> None:
    """Print nothing, for a verb that has printed its result as it went."""


def print_fit(nlp: "Language", call: Call) -> None:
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


def print_score(result: "ParseScore", call: Call) -> None:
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
    print_written(result, call)


def print_curve(fits: list[Any], call: Call) -> None:
    from ..parser.curve.report import curve_table

    show_tables(curve_table(fits))
    print_written(fits, call)
