"""A run as pandas tables."""

import numpy as np
import pandas as pd

from ...core.decoding import MAX
from ...core.trees import ATTENDERS, ROOT, UNANNOTATED
from ...corpus.sentence import UPOS
from ...errors import AttnDepsError, check_choice
from ..accuracy.hits import REVERSED, SAME
from ..accuracy.profiles import profile_means
from ..protocols import HELDOUT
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
                **_directed(run, protocol, decoding, arcs),
            }
        )
        for protocol, decoding in run.decodings
        for relation, arcs in groups
    ]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(**{name: np.tile(of, len(parts)) for name, of in _profile(run).items()})


def _directed(run: Record, protocol: str, decoding: str, arcs: np.ndarray) -> dict[str, object]:
    """Each head's accuracy if an arc must point the right way, and its attending word's role.

    A causal head's trees have no direction, and version 1 kept none under the paper's protocol.
    """
    hits = run.outcomes[protocol].hits
    if (run.is_causal and decoding != MAX) or (run.treebank is None and protocol != HELDOUT.name):
        return {"directed": np.nan, "directed_attender": None}
    if decoding != MAX:
        return {"directed": hits.found(arcs, decoding, SAME).mean(0), "directed_attender": decoding}
    ways = np.array([hits.found(arcs, MAX, way).mean(0) for way in (SAME, REVERSED)])
    return {"directed": ways.max(0), "directed_attender": np.array(ATTENDERS)[ways.argmax(0)]}


def _profile(run: Record) -> dict[str, np.ndarray]:
    """The columns that describe a head, and are the same in all its rows."""
    best = run.best_relations
    columns = {"best_relation": np.array(best, object)}
    if (sums := run.outcomes[HELDOUT.name].profile) is None:  # as for matrices and older runs
        return columns | dict.fromkeys(["entropy", "mean_distance"], np.full(len(best), np.nan))
    columns["entropy"], columns["mean_distance"], special = profile_means(sums)
    for token, weights in zip(run.manifest["special_tokens"], special.T, strict=True):
        columns[f"weight_on_{token}"] = columns.get(f"weight_on_{token}", 0) + weights
    return columns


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
    has_direction = annotated & (head != "probe")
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
            "correct": scored(opposite if backwards else same, has_direction, "boolean"),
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
    if head == "probe":
        if outcome.probe is None:
            raise AttnDepsError("This run has no probe. Evaluate with probe=True.")
        return outcome.probe, False
    if head is None and (method == MAX or attender or outcome.choices is None):
        raise AttnDepsError('Name a head for this table, as in head="7-10".')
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
