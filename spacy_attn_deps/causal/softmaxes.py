"""Steps into each softmax of a forward pass, since attention has no module of its own to hook."""

from collections.abc import Callable, Mapping

from torch import Tensor
from torch.overrides import TorchFunctionMode

Softmax = Callable[[Tensor], Tensor]
_TOLERANCE = 0.05  # of a tensor's norm; a quantised model may compute in bfloat16


class Softmaxes(TorchFunctionMode):
    """A context in which `compute(softmax, scores)` gives the result of each softmax."""

    def __init__(self, compute: Callable[[Softmax, Tensor], Tensor]) -> None:
        super().__init__()
        self._compute = compute

    def __torch_function__(
        self,
        function: Callable[..., Tensor],
        types: object,
        args: tuple[Tensor, ...] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> Tensor:
        if getattr(function, "__name__", "") != "softmax" or not args:
            return function(*args, **(kwargs or {}))
        return self._compute(lambda scores: function(scores, *args[1:], **(kwargs or {})), args[0])


def is_attention(found: Tensor, weights: Tensor) -> bool:
    """Whether a softmax gave these (heads, pieces, pieces) weights. A sink adds a column."""
    heads, pieces, _ = weights.shape
    if found.shape[:-1].numel() != heads * pieces or found.shape[-1] < pieces:
        return False
    return is_close(found.reshape(heads, pieces, -1)[..., :pieces], weights)


def is_close(found: Tensor, expected: Tensor) -> bool:
    found, expected = found.float().cpu(), expected.float().cpu()
    return bool((found - expected).norm() <= _TOLERANCE * expected.norm())
