"""The components and `evaluate`, against what it costs only to get the attention."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from spacy_attn_deps.about import DEFAULT_MODEL

from .timing import race


def pud_texts() -> list[str]:
    from spacy_attn_deps import load_treebank
    from spacy_attn_deps.models.request import passages_of

    return [passage.text for passage in passages_of(load_treebank("en_pud").sentences)]


def without_onednn(work: Callable[[], Any]) -> Callable[[], None]:
    """With the peers' matrix library, to show how much of a ratio is ours."""
    import torch

    def run() -> None:
        with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
            work()

    return run


def components(repeats: int) -> Iterator[str]:
    import spacy

    def runner(factory: str, **config: Any) -> Callable[[], Any]:
        nlp = spacy.blank("en")
        nlp.add_pipe(factory, config=config)
        nlp.initialize()
        list(nlp.pipe(texts[:20]))
        return lambda: sum(1 for _ in nlp.pipe(texts))

    texts = pud_texts()[::4]
    peer = {"name": DEFAULT_MODEL, "transformer_config": {"output_attentions": True}}
    ours = {"attn_deps": runner("attn_deps"), "attn_parser": runner("attn_parser")}
    ours |= {f"{name}, without oneDNN": without_onednn(work) for name, work in ours.items()}
    times = race({"peer": runner("transformer", model=peer), **ours}, repeats)
    yield f"spacy-transformers, {len(texts)} sentences: {times['peer']:.2f} s"
    for name in ours:
        yield f"{name}: {times[name]:.2f} s, {times['peer'] / times[name]:.2f} times as fast"


def precision(repeats: int) -> Iterator[str]:
    import spacy

    from spacy_attn_deps.pipeline.corpus import ConlluCorpus

    texts, entrants, uuas = pud_texts()[::4], {}, {}
    for name in ("float32", "bfloat16"):
        nlp = spacy.blank("en")
        nlp.add_pipe("attn_deps", config={"precision": name})
        uuas[name] = 100 * nlp.evaluate(list(ConlluCorpus("en_pud")(nlp)))["attn_uuas"]
        entrants[name] = partial(lambda pipeline: list(pipeline.pipe(texts)), nlp)
    times = race(entrants, repeats)
    for name, taken in times.items():
        yield f"{name}: {times['float32'] / taken:.2f} times as fast, UUAS {uuas[name]:.2f}"


def bare_forward(model: Any, tokenizer: Any, texts: Sequence[str]) -> None:
    """transformers alone: sorted by length, 1,024 pieces a batch."""
    import torch

    batches: list[list[list[int]]] = [[]]
    for ids in sorted(tokenizer(list(texts))["input_ids"], key=len):
        if (len(batches[-1]) + 1) * len(ids) > 1024:
            batches.append([])
        batches[-1].append(ids)
    with torch.inference_mode():
        for batch in batches:
            inputs = tokenizer.pad({"input_ids": batch}, return_tensors="pt")
            model(**inputs, output_attentions=True)


def evaluation(repeats: int) -> Iterator[str]:
    from spacy_attn_deps.experiments.evaluate import evaluate
    from spacy_attn_deps.models.encoder import Encoder

    peer, texts = Encoder.load(DEFAULT_MODEL), pud_texts()
    bare_forward(peer.module, peer.tokenizer, texts[:20])
    with tempfile.TemporaryDirectory() as output:
        evaluate("sample", output=output, random=False)
        # Ours loads the model and the data, and writes the run directory, each time.
        work = partial(evaluate, "en_pud", output=output, random=False)
        ours: dict[str, Any] = {"evaluate": work, "evaluate, without oneDNN": without_onednn(work)}
        bare = partial(bare_forward, peer.module, peer.tokenizer, texts)
        times = race({"peer": bare, **ours}, repeats)
    yield f"the bare forward pass, {len(texts)} sentences: {times['peer']:.2f} s"
    for name in ours:
        yield f"{name}: {times[name]:.2f} s, {times[name] / times['peer']:.2f} times its time"
