"""The part of a sweep that runs on a worker. Sentences come with the task, never from a file."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property

from ...about import __version__
from ...corpus.sentence import Sentence
from ...errors import ModelError
from ...models.encoder import Encoder
from ...models.reference import ModelRef
from ...models.resolve import describe_model, open_encoder
from ...workers import kept_loaded
from ..accuracy.tally import Tally
from ..plan import Plan
from ..runs.evaluation import tally_model


@dataclass(frozen=True)
class ModelSpec:
    """A model of one sweep.

    sweep: differs for each sweep, so that a lasting worker reads a changed model again.
    rank: the model's place in that sweep.
    """

    sweep: str
    rank: int
    threads: int | None
    ref: ModelRef = field(compare=False)


@dataclass(frozen=True)
class Description:
    """What a worker says of its copy of a model. precision: the one that it can really use."""

    manifest: Mapping[str, object]
    identity: str
    device: str
    precision: str
    notes: list[str]


@dataclass
class _Loaded:
    encoder: Encoder
    random: Encoder | None = None

    @cached_property
    def identity(self) -> str:
        return f"{self.encoder.identity}/{__version__}"


def describe(spec: ModelSpec, precision: str) -> Description:
    with _load(spec) as model:
        encoder = model.encoder
        device, (used, notes) = encoder.device.type, encoder.precision_for(precision)
        return Description(describe_model(encoder), model.identity, device, used, notes)


def tally(
    spec: ModelSpec, identity: str, is_random: bool, sentences: Sequence[Sentence], plan: Plan
) -> Tally:
    with _load(spec) as model:
        if model.identity != identity:
            raise ModelError(
                f"Workers differ in their copy of {spec.ref.name}, or of spacy-attn-deps. "
                "Give all of them the same."
            )
        encoder = model.encoder
        if is_random:
            encoder = model.random = model.random or encoder.randomised(plan.seed)
        if encoder.precision_for(plan.precision)[0] != plan.precision:
            raise ModelError(
                f"Only some workers can run {spec.ref.name} in {plan.precision}. Give all of them "
                "the same kind of CPU, or leave out --precision."
            )
        return tally_model(encoder, [sentences], plan, keep_links=not is_random).scored[0]


def _load(spec: ModelSpec) -> AbstractContextManager[_Loaded]:
    """One model stays loaded, with its random twin."""
    return kept_loaded(spec, lambda: _Loaded(open_encoder(spec.ref)), spec.threads)
