"""The data behind the report's heatmap."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from ..scoring.hits import DECODINGS, MAX_UNDIRECTED, MST_UNDIRECTED, PAPER_MAX, PAPER_MST
from ..scoring.run import Run
from .escape import printable
from .tree import STYLES, direction_of

_MASKS = (PAPER_MAX, PAPER_MST, MAX_UNDIRECTED, *MST_UNDIRECTED)
_FIRST_CODE = 64  # links travel as one character each, from this code point


def explorer_data(runs: dict[str, Run]) -> dict[str, Any]:
    return {
        "colours": [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 1, 32))],
        "styles": STYLES,
        "firstCode": _FIRST_CODE,
        "runs": [_run_data(label, run) for label, run in runs.items()],
    }


def _run_data(label: str, run: Run) -> dict[str, Any]:
    gold, baselines = run.gold, run.metrics["baselines"]

    def measure(name: str, arcs: np.ndarray, offset: float | None, chain: float) -> dict[str, Any]:
        found = {
            decoding: run.scored.hits.found(arcs, mask).sum(0).tolist()
            for decoding, mask in zip(DECODINGS, _MASKS, strict=True)
        }
        return {"name": name, "arcs": len(arcs), "found": found, "offset": offset, "chain": chain}

    chains = baselines["right_branching"]
    measures = [measure("all arcs (UUAS)", gold.arcs, None, chains["uuas"])] + [
        measure(printable(r), arcs, baselines["offset"][r]["accuracy"], chains["by_relation"][r])
        for r, arcs in gold.by_relation.items()
    ]
    sentences = []
    for shown in run.shown:
        words = slice(gold.starts[shown.index], gold.starts[shown.index] + len(shown.words))
        codes = shown.links.reshape(len(DECODINGS), -1).astype(int) + _FIRST_CODE
        sentences.append(
            {
                "words": [printable(word) for word in shown.words],
                "direction": direction_of(shown.words),
                "governors": gold.governors[words].tolist(),
                "relations": [printable(relation) for relation in gold.relations[words].tolist()],
                "links": {d: "".join(map(chr, c)) for d, c in zip(DECODINGS, codes, strict=True)},
            }
        )
    return {
        "label": printable(label),
        **run.grid._asdict(),
        "attender": run.metrics["heldout"]["mst"]["attender"],
        "measures": measures,
        "sentences": sentences,
    }
