"""A run as pandas tables."""

import numpy as np
import pandas as pd

from ...core.decoding import MAX
from ...core.trees import ATTENDERS, ROOT, UNANNOTATED
from ...corpus.sentence import UPOS
from ...errors import AttnDepsError, check_choice
from ..record import Outcome, Record

ALL_ARCS = "all"


def heads_table(run: Record) -> pd.DataFrame:
    layers, heads = zip(*run.grid.all(), strict=True)
    groups = [(ALL_ARCS, run.gold.arcs), *run.gold.by_relation.items()]
    parts = [
        pd.DataFrame(
            {
                "protocol": protocol,
                "method": MAX if decoding == MAX else "mst",
                "attender": None if decoding == MAX else decoding,
                "layer": layers,
                "head": heads,
                "relation": relation,
                "count": len(arcs),
                "accuracy": run.outcomes[protocol].hits.found(arcs, decoding).mean(0),
            }
        )
        for protocol, decoding in run.decodings
        for relation, arcs in groups
    ]
    return pd.concat(parts, ignore_index=True)


def relations_table(run: Record) -> pd.DataFrame:
    rows = []
    for protocol in run.protocols:
        scores, kind = run.scores(protocol.name), "heldout_" * protocol.held_out + "accuracy"
        for method, entries in ((MAX, scores.max), ("mst", scores.mst.by_relation)):
            for relation, entry in entries.items():
                head = entry if hasattr(entry, "layer") else scores.mst
                rows.append(
                    {
                        "protocol": protocol.name,
                        "method": method,
                        "relation": relation,
                        "count": entry.count,
                        "accuracy": entry.accuracy,
                        "directed": getattr(entry, "directed", None),
                        **{key: getattr(head, key, None) for key in ("layer", "head", "attender")},
                        "offset_baseline": getattr(run.baselines.offset[relation], kind),
                        "distance_baseline": getattr(run.baselines.distance[relation], kind),
                    }
                )
    return pd.DataFrame(rows)


def words_table(
    run: Record, head: str | None, method: str, attender: str | None, protocol: str
) -> pd.DataFrame:
    """The table with each word's gold and predicted governor.

    Words and governors are numbered as in CoNLL-U: from 1, with 0 for the root.
    """
    sentences, gold = run.require_treebank().sentences, run.gold
    check_choice("protocol", protocol, run.outcomes)
    check_choice("method", method, ("mst", MAX))
    links, backwards = _links(run.outcomes[protocol], head, method, attender)
    forms = np.array([word for sentence in sentences for word in sentence.words], object)
    starts, is_arc = gold.starts[gold.sentence], gold.governors >= 0
    same, opposite = gold.match(links)

    def form_of(governors: np.ndarray) -> np.ndarray:
        found = forms[starts + governors.clip(0)]
        found[governors <= ROOT] = None
        return found

    def scored(values: np.ndarray, where: np.ndarray, dtype: str) -> pd.Series:
        return pd.Series(values, dtype=dtype).where(where)

    annotated = gold.governors != UNANNOTATED
    return pd.DataFrame(
        {
            "sentence": gold.sentence,
            "word": gold.position + 1,
            "form": forms,
            "upos": [tag for sentence in sentences for tag in sentence.column(UPOS)],
            "relation": gold.relations,
            "gold": scored(gold.governors + 1, annotated, "Int64"),
            "predicted": links.astype(int) + 1,
            "gold_form": form_of(gold.governors),
            "predicted_form": form_of(links),
            "correct": scored(opposite if backwards else same, annotated, "boolean"),
            "found": scored(same | opposite, is_arc, "boolean"),
        }
    )


def _links(
    outcome: Outcome, head: str | None, method: str, attender: str | None
) -> tuple[np.ndarray, bool]:
    """(words,) links, and whether they lead from a governor to its dependent."""
    hits, grid = outcome.hits, outcome.hits.grid
    check_choice(
        "attender", attender, [None, *(ATTENDERS if method == MAX else hits.protocol.attenders)]
    )
    if head == "ensemble":
        if outcome.ensemble is None:
            raise AttnDepsError("This run has no ensemble. Evaluate with ensemble=16.")
        return outcome.ensemble, False
    if head is None and (method == MAX or attender or outcome.choices is None):
        raise AttnDepsError('Name a head for this table, as in head="8-10".')
    if head is None:
        return outcome.heldout_trees(), False
    named = grid.expand([head])
    if len(named) > 1:
        raise AttnDepsError(f"{head} names {len(named)} heads. Give one, such as {named[0]}.")
    assert outcome.links is not None
    position, arcs = grid.position(named[0]), hits.gold.arcs
    if method == MAX:
        return outcome.links[:, 0, position], attender == "governor"
    found = {a: hits.counts(arcs, a)[position] for a in hits.protocol.attenders}
    decoding = attender or max(found, key=lambda name: found[name])
    return outcome.links[:, hits.protocol.decodings.index(decoding), position], False
