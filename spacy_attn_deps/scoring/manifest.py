"""The keys of a run's manifest: the model, the data and the settings that made it."""

from typing import NotRequired, TypedDict

from ..core.heads import Grid
from ..core.pooling import Pooling
from ..core.trees import Attender


class Architecture(TypedDict):
    """The shape of the model that was scored.

    attention_layers: the numbers of the layers that attend, where not all do.
    """

    type: str
    layers: int
    heads: int
    width: int | None
    causal: bool
    attention_layers: NotRequired[list[int]]


class Settings(TypedDict, total=False):
    """The settings that a run was made with.

    One that is off may be left out.
    """

    random: bool
    ensemble: int
    probe: bool
    leftward: bool
    precision: str
    limit: int | None
    device: str
    shard_size: int


class ProtocolEntry(TypedDict):
    """A protocol, as a manifest stores it."""

    name: str
    pooling: Pooling
    attenders: list[Attender]
    gold_root: bool
    held_out: bool


class RunManifest(TypedDict):
    """All that is needed to make a run again.

    A key that is not required is missing from older runs, or from those that it does not fit.
    """

    command: NotRequired[str | None]
    model: str
    revision: str | None
    source: NotRequired[str]
    tokenizer: NotRequired[str]
    trust_remote_code: NotRequired[bool]
    live: NotRequired[bool]
    start_token: NotRequired[str | None]
    usual_start_token: NotRequired[str]
    special_tokens: NotRequired[list[str]]
    model_hash: str | None
    weights_hash: NotRequired[str]
    architecture: Architecture
    treebank: str
    data_hash: str
    dev: str | None
    dev_hash: NotRequired[str | None]
    data: NotRequired[dict[str, dict[str, object]]]
    protocols: NotRequired[list[ProtocolEntry]]
    settings: Settings
    seed: int
    versions: dict[str, str]
    arrays_sha256: NotRequired[str]
    model_identity: NotRequired[str]
    sweep_key: NotRequired[str]


def grid_of(architecture: Architecture) -> Grid:
    numbers = tuple(architecture.get("attention_layers", ()))
    return Grid(architecture["layers"], architecture["heads"], numbers)
