"""Version 1 of the run directory, which kept one byte of flags for each word and head."""

import json
from collections.abc import Mapping

import numpy as np

from ..core.decoding import MAX
from ..core.gold import Gold
from ..core.heads import Grid
from ..scoring.folds import Choices
from ..scoring.hits import EITHER, REVERSED, SAME, Hits
from ..scoring.outcome import Outcome
from ..scoring.protocols import HELDOUT, PAPER
from ..scoring.record import Shown

# What each bit of the flags says, from the lowest up.
_BITS = (
    (PAPER, MAX, EITHER),
    (PAPER, "governor", EITHER),
    (HELDOUT, MAX, SAME),
    (HELDOUT, MAX, REVERSED),
    (HELDOUT, "dependent", SAME),
    (HELDOUT, "governor", SAME),
    (HELDOUT, "dependent", EITHER),
    (HELDOUT, "governor", EITHER),
)


def read_outcomes(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, Outcome]:
    """The flags do not say which way an arc of `paper` was found, and no score asks."""
    if f"{prefix}flags" not in arrays:
        return {}
    gold = Gold(arrays["lengths"], arrays["governors"], arrays["relations"])
    grid, flags = Grid(*arrays["grid"].tolist()), arrays[f"{prefix}flags"]
    marks = {protocol: np.zeros_like(flags) for protocol in (PAPER, HELDOUT)}
    for bit, (protocol, decoding, way) in enumerate(_BITS):
        found, shift = flags >> bit & 1, 2 * protocol.decodings.index(decoding)
        if way == EITHER:
            found &= ~(marks[protocol] >> shift)
        marks[protocol] |= found << shift + (way != SAME)
    by_relation = dict(zip(gold.by_relation, arrays[f"{prefix}max_choices"], strict=True))
    choices = {HELDOUT: Choices(arrays[f"{prefix}mst_choices"], by_relation)}
    return {p.name: Outcome(Hits(p, gold, grid, marks[p]), choices.get(p)) for p in marks}


def read_examples(arrays: Mapping[str, np.ndarray]) -> list[Shown]:
    shown = json.loads(str(arrays["shown"]))
    return [Shown(index, tuple(words), arrays[f"links_{index}"]) for index, words in shown]
