"""The settings of a fit, and the record of it that is saved as `fit.json`."""

from dataclasses import dataclass
from typing import Any, TypedDict

from ...output.records import Manifest

SCHEMA = 1


@dataclass(frozen=True)
class FitSettings:
    """The options of `fit` that decide what is learned. The verb describes each.

    lang: the pipeline's language, which is `xx` if it learns several.
    """

    lang: str
    sentences: int | None
    hold_out: int | None
    seed: int
    features: str
    start: str | None
    small: bool
    max_words: int


class TreebankRecord(TypedDict):
    """What was learned of one treebank. sentences: the positions of its trees in the file."""

    treebank: str
    data_hash: str
    lang: str
    sentences: list[int]


class RawRecord(TypedDict):
    """The text for self-training, and how many of its sentences were used."""

    name: str
    sentences: int


class BaseRecord(TypedDict):
    """The keys that `fit.json` and `curve.json` begin with."""

    schema: int
    manifest: Manifest
    model: str
    revision: str | None
    tokenizer: str | None
    trust_remote_code: bool


class FitRecord(BaseRecord):
    """The content of `fit.json`, and of the pipeline's `meta["fit"]`.

    treebank, data_hash, sentences: as in the first of `treebanks`.
    recipe: the scorer's hyperparameters. reliance: for each relation, its `Attribution`.
    """

    sentences: list[int]
    features: str
    start: str | None
    lang: str
    treebank: str
    data_hash: str
    treebanks: list[TreebankRecord]
    seed: int
    raw: RawRecord | None
    notes: list[str]
    recipe: dict[str, float]
    columns: list[str]
    rules: list[str]
    reliance: dict[str, dict[str, Any]]
