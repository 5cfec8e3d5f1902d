"""Scores for `nlp.evaluate`, counted as `attn-deps evaluate` counts them."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spacy.training import Example

from ..core.trees import ROOT, UNANNOTATED
from ..formats.docs import gold_governors, words_of
from ..models.spans import sentences_of
from ..views.escape import printable
from .extensions import get_governor


def score_attention(examples: Iterable[Example], prefix: str) -> dict[str, Any]:
    """A gold arc whose words the tokenizer cut differently counts as missed."""
    words = attached = 0
    arcs: Counter[str] = Counter()
    found = {"mst": Counter[str](), "max": Counter[str]()}
    for example in examples:
        links = {method: _links(example, prefix, method) for method in found}
        for sentence in sentences_of(example.reference):
            tokens = words_of(sentence)
            for token, position in zip(tokens, gold_governors(tokens), strict=True):
                if position == UNANNOTATED:
                    continue
                governor = token.i if position == ROOT else tokens[position].i
                words += 1
                attached += links["mst"].get(token.i) == governor
                if position != ROOT:
                    arcs[token.dep_] += 1
                    for method, link in links.items():
                        either = link.get(token.i) == governor or link.get(governor) == token.i
                        found[method][token.dep_] += either
    return {
        f"{prefix}_uuas": found["mst"].total() / arcs.total() if arcs else None,
        f"{prefix}_uas": attached / words if words else None,
        f"{prefix}_per_type": {
            relation: {
                **{method: hits[relation] / count for method, hits in found.items()},
                "count": count,
            }
            for relation, count in arcs.most_common()
        },
    }


def print_for_spacy_evaluate(scores: dict[str, Any], prefix: str) -> None:
    """That command's own table has a fixed list of scores, and no way to add one."""
    is_spacy = "spacy" in (Path(sys.argv[0]).stem, Path(sys.argv[0]).parent.name)
    if not is_spacy or sys.argv[1:2] not in (["evaluate"], ["benchmark"]):
        return
    for key in (f"{prefix}_uuas", f"{prefix}_uas"):
        print(f"{key:<14}{'-' if scores[key] is None else format(100 * scores[key], '.2f')}")
    print(f"\n{'relation':<14}{'MST':>7}{'MAX':>7}{'arcs':>7}")
    for relation, row in scores[f"{prefix}_per_type"].items():
        figures = f"{100 * row['mst']:7.2f}{100 * row['max']:7.2f}{row['count']:7}"
        print(f"{printable(relation):<14}{figures}")


def _links(example: Example, prefix: str, method: str) -> dict[int, int]:
    """Predicted links between the reference's tokens, where both ends match one to one."""
    forward, backward = example.alignment.x2y, example.alignment.y2x
    same = {
        token.i: int(forward[token.i][0])
        for token in example.predicted
        if len(forward[token.i]) == 1 and len(backward[int(forward[token.i][0])]) == 1
    }
    governors = ((i, get_governor(prefix, method, example.predicted[i])) for i in same)
    return {same[i]: same[g.i] for i, g in governors if g is not None and g.i in same}
