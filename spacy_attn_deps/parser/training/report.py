"""What a fit has learned, as a table and in sentences."""

from collections.abc import Iterator
from typing import cast

from spacy.language import Language

from ...about import ANY_LANGUAGE
from ...corpus.languages import language_name
from ...views.table import Cell, Table
from ...wording import counted, listing
from ..component.attn_parser import AttnParser
from ..pipelines.building import last_component
from ..rules import RULES, describe_rule
from .record import FitRecord

_RELATIONS_SHOWN, _NAMES_LISTED = 12, 3
_COLUMNS = {"upos": "parts of speech", "feats": "morphological features", "lemma": "lemmas"}


def reliance_table(record: FitRecord) -> Table:
    rows: list[list[Cell]] = []
    for relation, entry in list(record["reliance"].items())[:_RELATIONS_SHOWN]:
        heads = entry["heads"].items()
        rows.append([relation, ", ".join(f"{head} ({share:.0%})" for head, share in heads)])
    return Table(
        "reliance",
        "The attention heads that the parser relies on",
        "A head is named layer-head, and both count from zero. Its share is its part in raising "
        "the scores of the relation's correct arcs. fit.json has all relations.",
        ["Relation", "Most important attention heads (share)"],
        rows,
    )


def fit_findings(nlp: Language) -> Iterator[str]:
    """What the pipeline that `fit` returned has learned, and from what."""
    record: FitRecord = nlp.meta["fit"]
    parts, weights = record["treebanks"], cast(AttnParser, last_component(nlp)).weights
    languages = [language_name(part["lang"]) for part in parts if part["lang"] != ANY_LANGUAGE]
    whose = f" for {_some(languages, 'language')}" if languages else ""
    trees = counted(sum(len(part["sentences"]) for part in parts), "tree", commas=True)
    sources = _some([part["treebank"] for part in parts], "treebank")
    yield f"Trained a parser{whose} on {trees} from {sources}{_additions(record)}."

    parsers = [weights, *weights.languages.values()]
    columns = [name for key, name in _COLUMNS.items() if any(key in p.columns for p in parsers)]
    yield f"It gives {listing(['words', 'sentences', 'labelled arcs', *columns])}."
    if dropped := [describe_rule(rule) for rule in RULES if rule not in record["rules"]]:
        yield (
            "Your trees break some rules of Universal Dependencies, so the parser may break them "
            f"too: {'; '.join(dropped)}."
        )


def _some(names: list[str], noun: str) -> str:
    """The names, or only their number if they are many."""
    distinct = list(dict.fromkeys(names))
    return listing(distinct) if len(distinct) <= _NAMES_LISTED else counted(len(distinct), noun)


def _additions(record: FitRecord) -> str:
    text = ""
    if raw := record["raw"]:
        text += f" and {counted(raw['sentences'], 'sentence', commas=True)} of raw text"
    if start := record["start"]:
        text += f", starting from {'the shipped parser' if start == 'shipped' else start}"
    return text
