"""`attn_deps` on a GPU, against the bare forward pass and stock spacy-transformers there."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from spacy_attn_deps.about import DEFAULT_MODEL

from .forward import PEER, Work, bare_forward, piping, pud_texts
from .timing import race

if TYPE_CHECKING:
    import torch

_PIECES_A_BATCH = 16_384


def components(repeats: int) -> Iterator[str]:
    import torch

    if not torch.cuda.is_available():
        yield "not run, since torch sees no GPU"
        return
    yield from race_on(torch.device("cuda", 0), DEFAULT_MODEL, pud_texts(), repeats)


def race_on(device: "torch.device", model: str, texts: list[str], repeats: int) -> Iterator[str]:
    import torch
    from thinc.api import require_gpu

    from spacy_attn_deps import Encoder

    def finished(work: Work) -> Work:
        def run() -> None:
            work()
            if device.type == "cuda":
                torch.cuda.synchronize(device)

        return run

    bare = Encoder.load(model, device=device)
    entrants: dict[str, Work] = {
        "the bare forward pass": partial(
            bare_forward, bare.module, bare.tokenizer, texts, _PIECES_A_BATCH
        )
    }
    for precision in ("float32", "bfloat16"):
        entrants[f"attn_deps, {precision}"] = piping(
            "attn_deps", texts, device=device, model={"name": model}, precision=precision
        )
    if device.type == "cpu" or (find_spec("cupy") and require_gpu(device.index)):
        entrants["spacy-transformers"] = piping("transformer", texts, model={**PEER, "name": model})
    else:
        yield "spacy-transformers is left out, since it needs CuPy on a GPU"
    entrants["the bare forward pass"]()
    times = race({name: finished(work) for name, work in entrants.items()}, repeats)
    for name, taken in times.items():
        ratio = taken / times["the bare forward pass"]
        yield f"{name}, {len(texts)} sentences: {taken:.2f} s, {ratio:.2f} times the bare pass"
