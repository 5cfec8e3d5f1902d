"""Matrix products in 8-bit integers, with a scale for each output and for each word piece."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch.nn import Linear

from .fused import array_of
from .kernels.quantising import encode_weights, smoothing_for
from .kernels.states import NO_CODES, Codes, Sums, encode
from .linear import onednn_limit
from .threads import in_parallel

# oneDNN compiles code for each number of rows, so they come in multiples: finer for a sentence.
_ROWS, _ROWS_OF_FEW, _FEW = 16, 4, 64


def why_not_this_cpu() -> str | None:
    """Why int8 cannot be used on this CPU, or None if it can."""
    capability = torch.backends.cpu.get_cpu_capability()
    if capability not in ("AVX2", "AVX512") or onednn_limit() in ("SSE41", "AVX"):
        return "it gains only on an x86 CPU with AVX2"
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return "it needs oneDNN, which torch lacks here or has switched off"
    return None if _is_exact() else "this build of torch gives wrong sums of 8-bit products here"


@cache
def _is_exact() -> bool:
    """Whether oneDNN gives exact sums for the largest products that `encode_weights` allows."""
    weights = np.tile(np.array([[127, 1], [-64, -64], [127, -127], [1, 127]], np.int8), (16, 64))
    inputs = np.tile(np.array([[255, 255], [255, 0], [0, 255], [3, 200]], np.uint8), (4, 64))
    try:
        found = packed_product(weights, np.ones(len(weights), np.float32))(inputs)
    except (RuntimeError, AttributeError):
        return False
    return np.array_equal(found, inputs.astype(int) @ weights.T)


def packed_product(weights: np.ndarray, scales: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The product of unsigned bytes with these (outputs, width) bytes, times the scales."""
    packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(weights), None)
    settings = packed, torch.from_numpy(scales), torch.zeros(len(scales), dtype=torch.long), None
    return lambda inputs: torch.ops.onednn.qlinear_pointwise.default(
        torch.from_numpy(inputs), 1.0, 0, *settings, 1.0, 0, torch.float32, "none", [], ""
    ).numpy()


class Int8Product:
    """A `Product` in 8-bit integers, which is calibrated on the first input that it gets."""

    def __init__(self, parts: tuple[Linear, ...], outputs: slice) -> None:
        self._parts, self._outputs = parts, outputs
        self._multiply: Callable[[np.ndarray], np.ndarray] | None = None

    def room(self, pieces: int) -> Codes:
        if self._multiply is None:
            return NO_CODES
        rows = pieces + -pieces % (_ROWS_OF_FEW if pieces < _FEW else _ROWS)
        codes = np.empty((rows, self._smoothing.shape[1]), np.uint8)
        return codes, np.empty((pieces, 2), np.float32), self._smoothing

    def __call__(self, inputs: np.ndarray, codes: Codes) -> list[Sums]:
        if self._multiply is None:
            self._multiply = self._fit(inputs)
        if codes is NO_CODES:
            codes = self.room(len(inputs))
            in_parallel(encode, len(inputs), inputs, codes)
        raw, each = self._multiply(codes[0]), self._columns.shape[2]
        return [(raw, codes[1], columns, n * each) for n, columns in enumerate(self._columns)]

    def _fit(self, inputs: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        matrices = [array_of(part.weight) for part in self._parts]
        self._smoothing = smoothing_for(inputs, matrices[:2])
        count, (each, width) = len(matrices), matrices[0][self._outputs].shape
        codes, scales = np.empty((count, each, width), np.int8), np.empty((count, each), np.float32)
        self._columns = np.empty((count, 2, each), np.float32)
        for n, (part, matrix) in enumerate(zip(self._parts, matrices, strict=True)):
            self._columns[n, 1] = array_of(part.bias)[self._outputs]
            found = codes[n], scales[n], self._columns[n]
            in_parallel(encode_weights, each, matrix[self._outputs], self._smoothing, *found)
        return packed_product(codes.reshape(-1, width), scales.ravel())


class Int8Weights(dict[object, Int8Product]):
    """A model's int8 products, each made when it is first needed."""

    def __call__(self, parts: tuple[Linear, ...], outputs: slice) -> Int8Product:
        key = parts, outputs.start, outputs.stop
        if key not in self:
            self[key] = Int8Product(parts, outputs)
        return self[key]
