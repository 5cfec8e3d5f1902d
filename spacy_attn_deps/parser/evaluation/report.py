"""A parser's score, as tables and in sentences."""

from collections.abc import Iterator

from ...views.table import Cell, Number, Table, count_cell
from ...wording import counted, listing
from .parse_score import ParseScore

_ROWS_SHOWN = 10
_MEANINGS = {
    "Tokens": "where a token starts and ends",
    "Sentences": "where a sentence starts and ends",
    "Words": "as Tokens, with contractions split",
    "UPOS": "the part of speech",
    "UFeats": "the morphological features",
    "Lemmas": "the lemma",
    "UAS": "the governor",
    "LAS": "the governor and the label",
    "CLAS": "as LAS, for content words only",
    "MLAS": "as CLAS, with tags and function words",
    "BLEX": "as CLAS, with the lemma",
}
_COLUMNS = {"DEPREL": "Label", "UPOS": "Part of speech", "LEMMA": "Lemma"}


def score_tables(score: ParseScore) -> list[Table]:
    """The errors, if there are any, and then the figures."""
    tables = (_relation_table(score), _confusion_table(score), _figure_table(score))
    return [table for table in tables if table.rows]


def score_findings(score: ParseScore) -> Iterator[str]:
    """How good the parser is, and on what data."""
    figures = score.figures
    sentences = counted(figures["Sentences"].gold, "sentence", commas=True)
    data = f"{sentences} of {score.manifest['treebank']}"
    if figures["LAS"].gold:
        name, kind, meaning = "LAS", "labelled", "the correct governor and label"
    else:
        name, kind, meaning = (
            "UAS",
            "unlabelled",
            "the correct governor. These trees have no labels",
        )
    yield (
        f"On {data}, the parser's {name} ({kind} attachment score) is "
        f"{_percent(figures[name].f1)}. That is the percentage of words that get {meaning}."
    )
    if score.manifest["raw"]:
        yield "The parser started from raw text, so a word that it cut wrongly counts as an error."
    else:
        yield "The parser was given the words and sentences. With --raw it must find them too."
    if score.lemmas:
        shares = [
            f"{_percent(lemmas.accuracy)}% of the {counted(lemmas.count, tag.lower(), commas=True)}"
            for tag, lemmas in score.lemmas.items()
        ]
        yield f"The lemma is correct for {listing(shares)}."


def _percent(share: float) -> Number:
    """A percentage with the two decimals that `udeval` prints."""
    return Number(f"{100 * share:.2f}")


def _relation_table(score: ParseScore) -> Table:
    rows: list[list[Cell]] = []
    for name, row in list(score.relations.items())[:_ROWS_SHOWN]:
        counts = (row.count, row.not_found, row.wrong_head, row.wrong_label)
        if row.errors:
            rows.append([name, *map(count_cell, counts)])
    return Table(
        "errors",
        "The relations with the most errors",
        "A word's governor is the word that it depends on. A word is not found if the parser cut "
        "the text differently. Wrong label counts only words that have the correct governor.",
        ["Relation", "Words", "Not found", "Wrong governor", "Wrong label"],
        rows,
    )


def _confusion_table(score: ParseScore) -> Table:
    rows: list[list[Cell]] = [
        [_COLUMNS[item.column], f"{item.gold} taken for {item.predicted}", count_cell(item.count)]
        for item in score.confusions[:_ROWS_SHOWN]
    ]
    caption = "The treebank's value comes first, and the parser's second."
    return Table("confusions", "The commonest mistakes", caption, ["In", "Mistake", "Words"], rows)


def _figure_table(score: ParseScore) -> Table:
    has_learned_some = score.all_figures != score.figures
    rows: list[list[Cell]] = []
    for name, figure in score.figures.items():
        shares = [figure.precision, figure.recall, figure.f1]
        shares += [score.all_figures[name].f1] * has_learned_some
        rows.append([name, _MEANINGS[name], *map(_percent, shares)])
    caption = (
        "These are the measures of udeval, the scorer of Universal Dependencies. Precision is the "
        "share of the parser's answers that are correct, recall is the share of the treebank's "
        "that it found, and F1 is their harmonic mean."
    )
    caption += " F1 of all also counts the sentences that it was trained on." * has_learned_some
    header = ["Measure", "What must be correct", "Precision", "Recall", "F1"]
    header += ["F1 of all"] * has_learned_some
    return Table("figures", "Scores, in percent", caption, header, rows)
