"""Which precision a model can run in here, and the copies of its weights that this takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..builder import PieceOutput
from ..request import Request
from ..survey import Survey
from .anatomy import FAMILIES, can_pack, has_gelu, steps_of
from .fused import FloatProduct, forward_fused
from .int8 import Int8Weights, why_not_this_cpu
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


def why_not_int8(survey: Survey) -> str | None:
    if not (can_pack(survey) and survey.fact(has_gelu)):
        return f"it is for {FAMILIES}, with GELU and with no hook or replaced part"
    return why_not_this_cpu() if survey.weights[0].is_cpu else "it is for a CPU, not a GPU"


def describe_fallback(name: str, reason: str) -> str:
    return f"{name} runs in float32, and not in int8 as was asked: {reason}."


@dataclass
class Copies:
    """A model's weights in reduced precision, each made when it is first needed."""

    bfloat16: Multiply = field(default_factory=BFloat16Weights)
    int8: Int8Weights = field(default_factory=Int8Weights)
    fitted: set[object] = field(default_factory=set)


class KeptCopies:
    """Copies that last for as long as the weights stay as they are. They are never pickled."""

    def __init__(self) -> None:
        self._known: tuple[object, Copies] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return KeptCopies, ()

    def of(self, survey: Survey) -> Copies:
        stamp = survey.stamp(), survey.sample()
        if self._known is None or self._known[0] != stamp:
            self._known = stamp, Copies()
        return self._known[1]


def forward_in(
    survey: Survey,
    inputs: Inputs,
    request: Request,
    copies: Copies,
    typical: Callable[[], Inputs],
) -> list[PieceOutput]:
    """The fastest packed pass. typical: gives the model's inputs for TYPICAL_TEXT."""
    if request.precision == "int8":
        *_, last = steps_of(survey, request)
        if (reach := (request.depth, last.computed, last.goes_on)) not in copies.fitted:
            forward_fused(survey, typical(), request, copies.int8)
            copies.fitted.add(reach)
        return forward_fused(survey, inputs, request, copies.int8)
    multiply: Multiply = copies.bfloat16 if request.precision == "bfloat16" else multiply_float32
    on_threads = HAS_THREADS and survey.module.device.type == "cpu"
    if on_threads and survey.fact(has_gelu):
        return forward_fused(survey, inputs, request, partial(FloatProduct, multiply))
    return forward_packed(survey, inputs, request, multiply)
