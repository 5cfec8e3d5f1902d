"""The data behind the report's heatmap."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from ..scoring.protocols import Protocol
from ..scoring.run import Run
from .escape import printable
from .tree import STYLES, direction_of

_FIRST_CODE = 64  # links travel as one character each, from this code point


def explorer_data(runs: dict[str, Run]) -> dict[str, Any]:
    return {
        "colours": [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 1, 32))],
        "styles": STYLES,
        "firstCode": _FIRST_CODE,
        "runs": [_run_data(label, run) for label, run in runs.items()],
    }


def _describe(protocol: Protocol) -> dict[str, Any]:
    """By how it decodes, since the map holds nothing out."""
    root = "gold" if protocol.gold_root else "free"
    own = "" if protocol.held_out else f"{protocol.name}: "
    label = f"{own}{protocol.pooling} pooling, {root} root"
    return {"name": protocol.name, "label": label, "attenders": protocol.attenders}


def _run_data(label: str, run: Run) -> dict[str, Any]:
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
    sentences = []
    for shown in run.shown:
        words = slice(gold.starts[shown.index], gold.starts[shown.index] + len(shown.words))
        codes = shown.links.reshape(len(decodings), -1).astype(int) + _FIRST_CODE
        sentences.append(
            {
                "words": [printable(word) for word in shown.words],
                "direction": direction_of(shown.words),
                "governors": gold.governors[words].tolist(),
                "relations": [printable(relation) for relation in gold.relations[words].tolist()],
                "links": {d: "".join(map(chr, c)) for d, c in zip(decodings, codes, strict=True)},
            }
        )
    return {
        "label": printable(label),
        "layers": run.grid.numbers,
        "heads": run.grid.heads,
        "protocols": [_describe(protocol) for protocol in reversed(run.protocols)],
        "attender": run.heldout.mst.attender,
        "measures": measures,
        "sentences": sentences,
    }
