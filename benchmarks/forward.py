"""The components and `evaluate`, against what it costs only to get the attention."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from unittest import mock

from spacy_attn_deps import load_treebank
from spacy_attn_deps.about import DEFAULT_MODEL

from .cpu import precisions
from .timing import race

Work = Callable[[], Any]
PEER = {"name": DEFAULT_MODEL, "transformer_config": {"output_attentions": True}}
_WITH_TORCH = "float32, with the peer's matrix library"


def pud_texts() -> list[str]:
    from spacy_attn_deps.models.request import passages_of

    return [passage.text for passage in passages_of(load_treebank("en_pud").sentences)]


def with_library(library: str, work: Work) -> Work:
    from spacy_attn_deps.models.fast.linear import LIBRARY_VARIABLE

    return mock.patch.dict(os.environ, {LIBRARY_VARIABLE: library})(lambda: work())


def _variants(work_in: Callable[..., Work]) -> dict[str, Work]:
    """Those that differ on this CPU. The peer's library shows how much of a ratio is ours."""
    from spacy_attn_deps.models.fast.linear import float32_library

    found = {"float32": work_in(precision="float32")}
    if float32_library() != "torch":
        found[_WITH_TORCH] = with_library("torch", found["float32"])
    return {**found, "int8": work_in(precision="int8")} if "int8" in precisions() else found


def piping(
    factory: str, texts: Sequence[str], *, singly: bool = False, device: Any = None, **config: Any
) -> Work:
    """singly: one call for each text, as in a web service."""
    import spacy

    nlp = spacy.blank("en")
    pipe: Any = nlp.add_pipe(factory, config=config)
    if device is not None:
        pipe.source.move_to(device)
    nlp.initialize()
    list(nlp.pipe(texts[:20]))
    return lambda: sum(1 for _ in (map(nlp, texts) if singly else nlp.pipe(texts)))


def components(repeats: int) -> Iterator[str]:
    texts, ours = pud_texts()[::4], dict[str, Work]()
    for factory in ("attn_deps", "attn_parser"):
        variants = _variants(partial(piping, factory, texts))
        ours |= {f"{factory}, {name}": work for name, work in variants.items()}
    times = race({"peer": piping("transformer", texts, model=PEER), **ours}, repeats)
    yield f"spacy-transformers, {len(texts)} sentences: {times['peer']:.2f} s"
    for name in ours:
        yield f"{name}: {times[name]:.2f} s, {times['peer'] / times[name]:.2f} times as fast"


def one_at_a_time(repeats: int) -> Iterator[str]:
    texts = pud_texts()[::10]
    variants = _variants(partial(piping, "attn_deps", texts, singly=True))
    times = race(
        {"peer": piping("transformer", texts, singly=True, model=PEER), **variants}, repeats
    )
    yield f"spacy-transformers: {1000 * times['peer'] / len(texts):.1f} ms a sentence"
    for name in variants:
        taken, ratio = 1000 * times[name] / len(texts), times["peer"] / times[name]
        yield f"attn_deps, {name}: {taken:.1f} ms a sentence, {ratio:.2f} times as fast"


def precision(repeats: int) -> Iterator[str]:
    texts, names = pud_texts()[::4], precisions()
    times = race({name: piping("attn_deps", texts, precision=name) for name in names}, repeats)
    for name, taken in times.items():
        yield f"attn_deps, {name}: {taken:.2f} s, {times['float32'] / taken:.2f} times as fast"


def libraries(repeats: int) -> Iterator[str]:
    from spacy_attn_deps.models.fast.linear import LIBRARIES, float32_library

    work, chosen = piping("attn_deps", pud_texts()[::8]), float32_library()
    times = race({name: with_library(name, work) for name in LIBRARIES}, repeats)
    for name, taken in times.items():
        ratio = f"{times[chosen] / taken:.2f} times as fast"
        yield f"attn_deps with {name}: {taken:.2f} s, {'in use here' if name == chosen else ratio}"


def bare_forward(model: Any, tokenizer: Any, texts: Sequence[str], pieces: int = 1024) -> None:
    """transformers alone: sorted by length, with so many pieces a batch."""
    import torch

    batches: list[list[list[int]]] = [[]]
    for ids in sorted(tokenizer(list(texts))["input_ids"], key=len):
        if (len(batches[-1]) + 1) * len(ids) > pieces:
            batches.append([])
        batches[-1].append(ids)
    with torch.inference_mode():
        for batch in batches:
            inputs = tokenizer.pad({"input_ids": batch}, return_tensors="pt")
            model(**inputs.to(model.device), output_attentions=True)


def evaluation(repeats: int) -> Iterator[str]:
    from spacy_attn_deps import evaluate
    from spacy_attn_deps.models.encoder import Encoder

    peer, texts, best = Encoder.load(DEFAULT_MODEL), pud_texts(), dict[str, Any]()
    bare_forward(peer.module, peer.tokenizer, texts[:20])

    def evaluating(precision: str) -> Work:
        """Ours loads the model and the data, and writes the run directory, each time."""
        run = partial(evaluate, output=output, random=False, precision=precision)
        run(load_treebank("sample", limit=10))
        return lambda: best.update({precision: run("en_pud").heldout.mst})

    with tempfile.TemporaryDirectory() as output:
        ours = _variants(evaluating)
        if _WITH_TORCH in ours:  # each takes long, and this is the fair one
            del ours["float32"]
        bare = partial(bare_forward, peer.module, peer.tokenizer, texts)
        times = race({"peer": bare, **ours}, repeats)
    yield f"the bare forward pass, {len(texts)} sentences: {times['peer']:.2f} s"
    for name in ours:
        yield f"{name}: {times[name]:.2f} s, {times[name] / times['peer']:.2f} times its time"
    for name, head in best.items():
        yield f"{name}: the best head is {head.name}, with UUAS {100 * head.uuas:.2f}"


def probe(repeats: int) -> Iterator[str]:
    """`evaluate en_pud --probe` against a plain run. Both score the random weights too."""
    from spacy_attn_deps import evaluate

    with tempfile.TemporaryDirectory() as output:
        evaluate("sample", output=output, limit=10, probe=True)
        run = partial(evaluate, "en_pud", output=output)
        times = race({"plain": run, "probe": partial(run, probe=True)}, repeats)
    yield f"a plain run: {times['plain']:.1f} s"
    yield f"with --probe: {times['probe']:.1f} s, {times['probe'] / times['plain']:.2f} times that"
