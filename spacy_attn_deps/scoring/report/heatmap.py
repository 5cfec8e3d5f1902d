"""The data behind the report's heat map, and its example sentences, none chosen by its score."""

from collections.abc import Sequence

import numpy as np

from ...core.bootstrap import FREQUENT
from ...corpus.languages import language_of_file
from ...views.scripted import PageData, links_data, shared_data, tree_data, words_data
from ...wording import printable
from ..protocols import Protocol
from ..record import ExampleSentence, Record
from ..significance.study import full_name, numbered

_FOR_A_RELATION = 3
_BEST_LENGTH, _LONGEST = 11, 150
_LINKS_A_PAGE = 3_000_000  # a byte each


def heatmap_data(runs: dict[str, Record], models: list[str]) -> PageData:
    """All that the page's script needs to draw the heat map and its trees.

    runs: by their entry in the menu. models: each one's short name.
    """
    names = numbered([printable(full_name(run)) for run in runs.values()])
    parts = zip(runs.items(), names, models, _examples_of(list(runs.values())), strict=True)
    return {
        **shared_data(),
        "fewestArcs": FREQUENT,
        "runs": [
            {"name": name, "label": printable(label), "model": printable(model)}
            | _run_data(run, examples)
            for (label, run), name, model, examples in parts
        ],
    }


def _examples_of(runs: Sequence[Record]) -> list[list[ExampleSentence]]:
    """Each run's sentences: several for every relation, or one where the page would be large."""
    examples = [_covering(run, _FOR_A_RELATION) for run in runs]
    if sum(shown.links.size for some in examples for shown in some) <= _LINKS_A_PAGE:
        return examples
    return [_covering(run, 1) for run in runs]


def _covering(run: Record, least: int) -> list[ExampleSentence]:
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
    return [*run.shown, *map(run.show, chosen[len(run.shown) :])]


def _describe(protocol: Protocol) -> PageData:
    """A protocol for the map's menu, named by how it decodes, since the map holds nothing out."""
    root = "gold" if protocol.gold_root else "free"
    own = "" if protocol.held_out else f"{protocol.name}: "
    label = f"{own}{protocol.pooling} pooling, {root} root"
    return {"name": protocol.name, "label": label, "attenders": protocol.attenders}


def _run_data(run: Record, examples: list[ExampleSentence]) -> PageData:
    gold, baselines = run.gold, run.baselines
    decodings = {
        f"{protocol}_{decoding}": (protocol, decoding) for protocol, decoding in run.decodings
    }

    def measure(name: str, arcs: np.ndarray, baseline: tuple[str, float]) -> PageData:
        found = {
            key: run.outcomes[protocol].hits.counts(arcs, decoding).tolist()
            for key, (protocol, decoding) in decodings.items()
        }
        return {"name": name, "arcs": len(arcs), "found": found, "baseline": baseline}

    chain = "Chain baseline", baselines.right_branching.uuas
    measures = [measure("all arcs (UUAS)", gold.arcs, chain)] + [
        measure(printable(r), arcs, ("Distance baseline", baselines.distance[r].accuracy))
        for r, arcs in gold.by_relation.items()
    ]

    def sentence(shown: ExampleSentence) -> PageData:
        words = gold.words_of(shown.index)
        return {
            "number": shown.index + 1,
            **words_data(shown.words, language_of_file(run.manifest["treebank"])),
            **tree_data(gold.governors[words], gold.relations[words].tolist()),
            "links": dict(zip(decodings, map(links_data, shown.links), strict=True)),
        }

    return {
        "treebank": printable(run.manifest["treebank"]),
        "layers": run.grid.numbers,
        "heads": run.grid.heads,
        "protocols": [_describe(protocol) for protocol in reversed(run.protocols)],
        "head": run.heldout.mst.name,
        "attender": run.heldout.mst.attender,
        "directed": not run.is_causal,
        "measures": measures,
        "sentences": list(map(sentence, examples)),
    }
