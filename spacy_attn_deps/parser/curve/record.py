"""The settings of a learning curve, and the record of it that is saved as `curve.json`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from ..training.record import BaseRecord

SCHEMA = 1
SYSTEMS = ("all", "attention", "hidden", "random", "spacy")


@dataclass(frozen=True)
class CurveSettings:
    """The options of `curve` that decide what is fitted. The verb describes each.

    systems: some of SYSTEMS. lang: as the user gave it, for the record.
    """

    sizes: Sequence[int]
    systems: Sequence[str]
    seeds: int
    start: str | None
    lang: str | None


class CurvePoint(TypedDict):
    """The scores of one fit. A system that gives no confidence lacks the keys that need it."""

    treebank: str
    system: str
    sentences: int
    seed: int
    scored: int
    overlap: int
    uas: float
    las: float
    confidence: NotRequired[float]
    calibration_error: NotRequired[float]
    labelled_calibration_error: NotRequired[float]
    file: str | None


class CurveRecord(BaseRecord):
    """The content of `curve.json`."""

    test: str | None
    start: str | None
    raw: str | None
    notes: list[str]
    fits: list[CurvePoint]
