"""The sentences that a report draws. None is chosen by its score."""

from collections.abc import Sequence

import numpy as np

from ..core.heads import Head
from ..core.trees import UNANNOTATED
from ..scoring.protocols import HELDOUT
from ..scoring.record import Record, Shown
from .arcs import arcs_of, gold_arcs, legend_of
from .drawings import Drawing, Drawings

_FOR_A_RELATION = 3
_BEST_LENGTH, _LONGEST = 11, 150
_LINKS_A_PAGE = 3_000_000  # a byte each


def examples_of(runs: Sequence[Record]) -> list[list[Shown]]:
    """Each run's sentences: several for every relation, or one where the page would be large."""
    examples = [_covering(run, _FOR_A_RELATION) for run in runs]
    if sum(shown.links.size for some in examples for shown in some) <= _LINKS_A_PAGE:
        return examples
    return [_covering(run, 1) for run in runs]


def _covering(run: Record, least: int) -> list[Shown]:
    """The run's own examples, and for the relations that they lack, the easiest to read."""
    if run.treebank is None:
        return run.shown
    gold, chosen = run.gold, [shown.index for shown in run.shown]
    for arcs in reversed(gold.by_relation.values()):  # a rare one's sentences hold common ones too
        having = np.unique(gold.sentence[arcs])
        lacking = least - np.isin(having, chosen).sum()
        others = having[~np.isin(having, chosen) & (gold.lengths[having] <= _LONGEST)]
        order = np.argsort(abs(gold.lengths[others] - _BEST_LENGTH), kind="stable")
        chosen += others[order][: max(lacking, 0)].tolist()
    kept = [outcome.links for outcome in run.outcomes.values() if outcome.links is not None]

    def added(index: int) -> Shown:
        links = np.hstack([part[words_at(run, index)] for part in kept]).transpose(1, 2, 0)
        return Shown(index, run.require_treebank().sentences[index].words, links)

    return [*run.shown, *map(added, chosen[len(run.shown) :])]


def words_at(run: Record, sentence: int) -> slice:
    start = run.gold.starts[sentence]
    return slice(start, start + run.gold.lengths[sentence])


def fixed_trees(label: str, run: Record, most: int) -> Drawings:
    """Trees that need no script, from the head that was chosen most often."""
    held, gold, trees = run.heldout.mst, run.gold, {}
    decoding = run.decodings.index((HELDOUT.name, held.attender))
    for shown in run.shown[:most]:
        words = words_at(run, shown.index)
        governors = gold.governors[words].tolist()
        links = shown.links[decoding, run.grid.position(Head(held.layer, held.head))].tolist()
        trees[shown.index + 1] = Drawing.of(
            shown.words,
            arcs_of(links, None, governors, root=True),
            gold_arcs(governors, gold.relations[words].tolist()),
        )
    caption = (
        f"MST trees of head {held.name} of {label} on {run.manifest['treebank']}, with the "
        f"{held.attender} attending."
    )
    return Drawings(trees, caption, legend_of(gaps=UNANNOTATED in gold.governors))
