"""The scores of a run, counted from what each head got right."""

from typing import TypedDict

import numpy as np

from ...core.bootstrap import ratio_interval
from ...core.decoding import MAX
from ...core.ensemble import Member
from ...core.gold import Gold
from ...core.heads import Grid
from ...core.trees import ATTENDERS, Attender
from ..results import (
    BestHead,
    BestScores,
    BestTrees,
    Candidate,
    ChosenHead,
    DirectedShare,
    EnsembleMember,
    EnsembleScores,
    HeldoutScores,
    HeldoutTrees,
    ProbeScores,
    Share,
    Trees,
)
from .baselines import share
from .ensembles import HeldoutEnsemble
from .folds import HeadChoices, fold_of, most_chosen
from .hits import REVERSED, SAME, Hits
from .probes import HeldoutProbe


class CandidateKeys(TypedDict):
    """The keys that name a head and its attender in a JSON file."""

    layer: int
    head: int
    attender: Attender


def score_best(hits: Hits) -> BestScores:
    """Score the heads that are best on the scored data itself."""
    gold, grid = hits.gold, hits.grid

    def best_head(found: np.ndarray) -> BestHead:
        accuracy = found.mean(0)
        head = grid.head(accuracy.argmax() % grid.size)
        return BestHead(accuracy=float(accuracy.max()), count=len(found), **head._asdict())

    uuas = hits.trees_found(gold.arcs).mean(0)
    best, words = int(uuas.argmax()), gold.arcs_without_punctuation
    by_head = uuas.reshape(-1, *grid.shape).max(0)
    return BestScores(
        max={r: best_head(hits.found(arcs, MAX)) for r, arcs in gold.by_relation.items()},
        mst=BestTrees(
            uuas=float(uuas[best]),
            uuas_no_punct=share(hits.trees_found_by(words, np.full(len(words), best))),
            **grid.head(best % grid.size)._asdict(),
            by_layer=by_head.max(1).tolist(),
            by_head=by_head.tolist(),
            by_relation={r: best_head(hits.trees_found(a)) for r, a in gold.by_relation.items()},
        ),
    )


def score_heldout(hits: Hits, choices: HeadChoices, *, seed: int = 0) -> HeldoutScores:
    """Score each sentence with heads that were chosen without it."""
    gold, grid, attenders = hits.gold, hits.grid, hits.protocol.attenders
    fold = fold_of(gold.sentence)
    words, chosen = np.arange(len(fold)), choices.mst[fold]
    found, attached = hits.trees_found_by(words, chosen), hits.trees_found_by(words, chosen, SAME)
    uuas = (hits.trees_per_sentence.sum(0) / len(gold.arcs)).reshape(-1, *grid.shape)

    def score_max(relation: str, arcs: np.ndarray) -> ChosenHead:
        attender, heads = np.divmod(choices.max[relation][fold[arcs]], grid.size)
        same, opposite = (hits.found_by(arcs, heads, MAX, way) for way in (SAME, REVERSED))
        return ChosenHead(
            accuracy=float((same | opposite).mean()),
            directed=float(np.where(attender, opposite, same).mean()),
            count=len(arcs),
            **describe_candidate(most_chosen(choices.max[relation]), grid),
        )

    return HeldoutScores(
        max={relation: score_max(relation, arcs) for relation, arcs in gold.by_relation.items()},
        mst=HeldoutTrees(
            **vars(score_trees(gold, found, attached, seed)),
            **describe_candidate(most_chosen(choices.mst), grid, attenders),
            folds=[Candidate(**describe_candidate(c, grid, attenders)) for c in choices.mst],
            by_layer=uuas.max((0, 2)).tolist(),
            by_head=dict(zip(attenders, uuas.tolist(), strict=True)),
        ),
    )


def score_ensemble(hits: Hits, ensembled: HeldoutEnsemble, *, seed: int = 0) -> EnsembleScores:
    gold = hits.gold
    same, opposite = gold.match(ensembled.trees)
    frequent = gold.by_frequent_relation

    def describe(member: Member, relations: dict[str, np.ndarray]) -> EnsembleMember:
        head, way = (
            hits.grid.position(member.head),
            SAME if member.attender == "dependent" else REVERSED,
        )
        shares = {
            r: float(hits.found_by(a, np.array(head), MAX, way).mean())
            for r, a in relations.items()
        }
        best = sorted(shares.items(), key=lambda item: -item[1])[:3]
        named = {**member.head._asdict(), "attender": member.attender}
        return EnsembleMember(**named, weight=member.weight, good_at=dict(best))

    return EnsembleScores(
        **vars(score_trees(gold, (same | opposite)[:, -1], same[:, -1], seed)),
        heads=[describe(member, frequent or gold.by_relation) for member in ensembled.members],
        folds=[[describe(member, {}) for member in fold] for fold in ensembled.folds],
        by_size=(same | opposite)[gold.arcs].mean(0).tolist(),
        chosen_on=ensembled.sampled,
    )


def score_probe(gold: Gold, probe: HeldoutProbe, *, seed: int = 0) -> ProbeScores:
    found = np.logical_or(*gold.match(probe.chosen_trees(gold.sentence)))
    trees = score_trees(gold, found, found, seed)
    return ProbeScores(
        uuas=trees.uuas,
        uuas_no_punct=trees.uuas_no_punct,
        uuas_ci=trees.uuas_ci,
        layer=most_chosen(probe.layers),
        folds=probe.layers.tolist(),
        by_layer=np.logical_or(*gold.match(probe.trees))[gold.arcs].mean(0).tolist(),
        by_relation={
            relation: Share(accuracy=entry.accuracy, count=entry.count)
            for relation, entry in trees.by_relation.items()
        },
        by_length=trees.by_length,
        learned_from=probe.learned,
    )


def score_trees(gold: Gold, found: np.ndarray, attached: np.ndarray, seed: int) -> Trees:
    """Score trees against gold: in all, by relation and by arc length.

    found: (words,), whether each word's arc is there in either direction. attached: whether it
    points the right way.
    """
    totals = gold.per_sentence(gold.arcs)
    return Trees(
        uuas=float(found[gold.arcs].mean()),
        uuas_no_punct=share(found[gold.arcs_without_punctuation]),
        uuas_ci=ratio_interval(gold.per_sentence(gold.arcs, found[gold.arcs]), totals, seed=seed),
        uas=float(attached[gold.annotated].mean()),
        by_relation={
            relation: DirectedShare(
                accuracy=float(found[a].mean()), directed=float(attached[a].mean()), count=len(a)
            )
            for relation, a in gold.by_relation.items()
        },
        by_length={
            name: Share(accuracy=float(found[arcs].mean()), count=len(arcs))
            for name, arcs in gold.by_length.items()
        },
    )


def describe_candidate(
    candidate: int, grid: Grid, attenders: tuple[Attender, ...] = ATTENDERS
) -> CandidateKeys:
    attender, position = divmod(int(candidate), grid.size)
    layer, head = grid.head(position)
    return CandidateKeys(layer=layer, head=head, attender=attenders[attender])
