"""Chooses the fast pass for a precision, and keeps the copies of the weights that it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..request import Request
from ..running.pooling import PieceOutput
from ..running.structure import ModelStructure
from .fused import FloatProduct, forward_fused
from .int8 import Int8Weights, why_not_this_cpu
from .layers import FAMILIES, can_pack, has_gelu, steps_of
from .linear import BFloat16Weights, Multiply, multiply_float32
from .packed import forward_packed
from .threads import HAS_THREADS

Inputs = Sequence[Sequence[int]]

# int8 learns from these which channels are outliers. To change them changes every int8 result.
TYPICAL_TEXT = (
    "The council, which had met twice since March 2019, did not approve the new budget.",
    "Why don't you call me when she gets home?",
    "Researchers at the University of Oslo found that 43% of the samples (about 1,200) were "
    "contaminated; however, they could not explain it.",
    '"I have never seen anything like this," said Mr. Okafor, a farmer from the north.',
    "great food and friendly staff - will definitely be back!",
    "After the war ended, the king's army crossed the river and built a small town there.",
    "Die Kinder spielen im Garten, mais il pleut déjà.",
    "Он живёт в Москве. 我们明天去北京。",
)


def why_not_int8(structure: ModelStructure) -> str | None:
    """Why a model cannot run in int8 here, or None if it can."""
    if not (can_pack(structure) and structure.cached(has_gelu)):
        return f"it is for {FAMILIES}, with GELU and with no hook or replaced part"
    return why_not_this_cpu() if structure.weights[0].is_cpu else "it is for a CPU, not a GPU"


def describe_fallback(name: str, reason: str) -> str:
    return f"{name} runs in float32, and not in int8 as was asked: {reason}."


@dataclass
class WeightCopies:
    """A model's weights in reduced precision, each made when it is first needed."""

    bfloat16: Multiply = field(default_factory=BFloat16Weights)
    int8: Int8Weights = field(default_factory=Int8Weights)
    fitted: set[object] = field(default_factory=set)


class WeightCopiesCache:
    """Keeps a model's `WeightCopies` until a weight changes. They are never pickled."""

    def __init__(self) -> None:
        self._known: tuple[object, WeightCopies] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return WeightCopiesCache, ()

    def of(self, structure: ModelStructure) -> WeightCopies:
        versions = structure.weight_versions(), structure.sample()
        if self._known is None or self._known[0] != versions:
            self._known = versions, WeightCopies()
        return self._known[1]


def forward_fast(
    structure: ModelStructure,
    inputs: Inputs,
    request: Request,
    copies: WeightCopies,
    typical: Callable[[], Inputs],
    before_layer: Callable[[], None],
) -> list[PieceOutput]:
    """Run one batch through the fastest pass that its precision and device allow.

    typical: gives the model's inputs for TYPICAL_TEXT.
    before_layer: is called as each layer starts.
    """
    if request.precision == "int8":
        *_, last = steps_of(structure, request)
        if (reach := (request.depth, last.computed, last.goes_on)) not in copies.fitted:
            forward_fused(structure, typical(), request, copies.int8, before_layer)
            copies.fitted.add(reach)
        return forward_fused(structure, inputs, request, copies.int8, before_layer)
    multiply: Multiply = copies.bfloat16 if request.precision == "bfloat16" else multiply_float32
    on_threads = HAS_THREADS and structure.module.device.type == "cpu"
    if on_threads and structure.cached(has_gelu):
        return forward_fused(
            structure, inputs, request, partial(FloatProduct, multiply), before_layer
        )
    return forward_packed(structure, inputs, request, multiply, before_layer)
