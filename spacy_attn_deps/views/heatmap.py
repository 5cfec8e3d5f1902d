"""The data behind the report's heat map."""

from typing import Any

import numpy as np

from ..scoring.metrics import FREQUENT
from ..scoring.protocols import Protocol
from ..scoring.record import Record, Shown
from ..wording import printable
from .examples import examples_of, words_at
from .scripted import links_data, shared_data, tree_data, words_data


def heatmap_data(runs: dict[str, Record], models: list[str]) -> dict[str, Any]:
    """runs: by their entry in the menu. models: each one's short name."""
    parts = zip(runs.items(), models, examples_of(list(runs.values())), strict=True)
    return {
        **shared_data(),
        "fewestArcs": FREQUENT,
        "runs": [
            {"label": printable(label), "model": printable(model), **_run_data(run, examples)}
            for (label, run), model, examples in parts
        ],
    }


def _describe(protocol: Protocol) -> dict[str, Any]:
    """By how it decodes, since the map holds nothing out."""
    root = "gold" if protocol.gold_root else "free"
    own = "" if protocol.held_out else f"{protocol.name}: "
    label = f"{own}{protocol.pooling} pooling, {root} root"
    return {"name": protocol.name, "label": label, "attenders": protocol.attenders}


def _run_data(run: Record, examples: list[Shown]) -> dict[str, Any]:
    gold, baselines = run.gold, run.baselines
    decodings = {
        f"{protocol}_{decoding}": (protocol, decoding) for protocol, decoding in run.decodings
    }

    def measure(name: str, arcs: np.ndarray, baseline: tuple[str, float]) -> dict[str, Any]:
        found = {
            key: run.outcomes[protocol].hits.found(arcs, decoding).sum(0).tolist()
            for key, (protocol, decoding) in decodings.items()
        }
        return {"name": name, "arcs": len(arcs), "found": found, "baseline": baseline}

    chain = "Chain baseline", baselines.right_branching.uuas
    measures = [measure("all arcs (UUAS)", gold.arcs, chain)] + [
        measure(printable(r), arcs, ("Distance baseline", baselines.distance[r].accuracy))
        for r, arcs in gold.by_relation.items()
    ]

    def sentence(shown: Shown) -> dict[str, Any]:
        words = words_at(run, shown.index)
        return {
            "number": shown.index + 1,
            **words_data(shown.words),
            **tree_data(gold.governors[words], gold.relations[words].tolist()),
            "links": dict(zip(decodings, map(links_data, shown.links), strict=True)),
        }

    return {
        "treebank": printable(run.manifest["treebank"]),
        "layers": run.grid.numbers,
        "heads": run.grid.heads,
        "protocols": [_describe(protocol) for protocol in reversed(run.protocols)],
        "attender": run.heldout.mst.attender,
        "measures": measures,
        "sentences": list(map(sentence, examples)),
    }
