"""A segmenter as arrays and a record for JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .expansions import Expansion
from .linear import Decision
from .segmenter import DECISIONS, Segmenter


def pack_segmenter(segmenter: Segmenter) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays = {}
    for name in DECISIONS:
        decision = getattr(segmenter, name)
        arrays[f"{name}.clues"] = decision.clues.view(np.int32)  # torch has no unsigned 32 bits
        arrays[f"{name}.weights"] = decision.weights
    return {"lang": segmenter.lang, "expansions": dict(segmenter.expansions)}, arrays


def unpack_segmenter(record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Segmenter:
    decisions: dict[str, Any] = {
        name: Decision(arrays[f"{name}.clues"].view(np.uint32), arrays[f"{name}.weights"])
        for name in DECISIONS
    }
    expansions = {form: Expansion(*parts) for form, parts in record["expansions"].items()}
    return Segmenter(record["lang"], expansions=expansions, **decisions)
