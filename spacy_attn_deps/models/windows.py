"""Cuts passages into windows that a model can take, and runs batches of them through it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

from transformers import PreTrainedModel

from ..core.alignment import Window, cut_windows
from ..core.heads import Grid
from ..errors import ModelError
from .fast.layers import can_pack
from .fast.precision import WeightCopies, forward_fast
from .parts import text_encoder
from .pieces import Pieces
from .request import Request
from .running.engine import InferenceEngine
from .running.forward import forward_hooked, keeps_every_layer, pads_safely
from .running.pooling import PieceOutput, to_cpu
from .running.streaming import STATES_BETWEEN_LAYERS

WINDOW_PIECES = 512


class WindowInput(NamedTuple):
    """One window of one passage, as the model's input."""

    passage: int
    window: int
    ids: list[int]


def cut_passages(
    passages: Sequence[Pieces], special_ids: tuple[list[int], list[int]], window_pieces: int
) -> tuple[list[list[Window]], list[WindowInput]]:
    """Each passage's windows, and the inputs of them all, with their special tokens."""
    prefix, suffix = special_ids
    room = window_pieces - len(prefix) - len(suffix)
    windows, inputs = [], []
    for index, pieces in enumerate(passages):
        ids = pieces.ids
        cuts = cut_windows(pieces.links, len(ids), room, len(prefix))
        windows.append([window for _, window in cuts])
        for number, (part, _) in enumerate(cuts):
            inputs.append(WindowInput(index, number, [*prefix, *ids[part], *suffix]))
    return windows, inputs


def window_cost(pieces: int) -> int:
    """How much of a batch a window takes up. A long one counts double, for its attention."""
    return pieces if 2 * pieces <= WINDOW_PIECES else 2 * pieces


@dataclass(frozen=True, kw_only=True)
class WindowRunner:
    """Runs batches of windows for one request, by the fastest pass that suits the model.

    depends_on_batch: the model's result for one input changes with the others of its batch.
    typical_inputs: gives those that int8 is calibrated on.
    """

    name: str
    engine: InferenceEngine
    grid: Grid
    width: int
    depends_on_batch: bool
    request: Request
    copies: WeightCopies
    typical_inputs: Callable[[], list[list[int]]]

    def waiting_bytes(self, batch: list[WindowInput]) -> int:
        """About how many bytes a batch holds while the others pass through a layer."""
        request = self.request
        keeps_all = keeps_every_layer(text_encoder(self.engine.module), request)
        heads = len(request.heads) + keeps_all * self.grid.size
        states = STATES_BETWEEN_LAYERS + bool(request.hidden_layers) * self.grid.numbers[-1]
        longest = len(batch[-1].ids)
        return 4 * len(batch) * longest * (heads * longest + states * self.width)

    def forward(self, group: list[list[WindowInput]], sentences: int) -> list[PieceOutput]:
        """Run a group of batches, and return each window's output.

        sentences: how many sentences end in this group, for the progress bar.
        """
        engine, request = self.engine, self.request
        batches = [[item.ids for item in batch] for batch in group]
        with engine.eval_mode() as structure:
            module, packs = text_encoder(engine.module), can_pack(structure)
            if packs:
                how = request, self.copies, self.typical_inputs, engine.before_layer
                tasks = [partial(forward_fast, structure, batch, *how) for batch in batches]
            elif request.precision == "int8":
                raise ModelError(
                    f"{self.name} was hooked or altered while it was read in int8. Change it "
                    "between calls."
                )
            else:
                parts = [part for batch in batches for part in self._passable(module, batch)]
                tasks = [partial(forward_hooked, module, p, request, self.grid) for p in parts]
            bfloat16 = request.precision == "bfloat16" and not packs
            with engine.upcasting(structure, bfloat16=bfloat16):
                outputs = engine.run(tasks, layers=request.depth, work=sentences)
        return [output for batch in outputs for output in to_cpu(batch)]

    def _passable(self, module: PreTrainedModel, batch: list[list[int]]) -> list[list[list[int]]]:
        """Split a batch into parts that the model's own pass can take with the same result."""
        if self.depends_on_batch:
            return [[ids] for ids in batch]
        return [batch] if pads_safely(module) else [list(same) for _, same in groupby(batch, len)]
