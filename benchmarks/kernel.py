"""The MST kernel against ufal.chu_liu_edmonds, on one thread."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from spacy_attn_deps.about import DEFAULT_MODEL

from .timing import race


def mst(repeats: int) -> Iterator[str]:
    import numpy as np
    from ufal.chu_liu_edmonds import chu_liu_edmonds

    from spacy_attn_deps import load_treebank
    from spacy_attn_deps.core.mst import decode_mst
    from spacy_attn_deps.models.encoder import Encoder
    from spacy_attn_deps.models.request import Passage, Request, passages_of

    def with_root(matrix: Any) -> Any:
        graph = np.pad(matrix.astype(np.float64), (1, 0), constant_values=np.nan)
        graph[1:, 0] = -len(matrix)  # so costly that one root arc is the best
        np.fill_diagonal(graph, np.nan)
        return graph

    encoder, sentences = Encoder.load(DEFAULT_MODEL), load_treebank("en_pud").sentences
    request = Request(encoder.grid.all())
    stacks = [p["mean"].weights for _, p in encoder.read(passages_of(sentences[::5]), request)]
    graphs = [with_root(matrix) for stack in stacks for matrix in stack]
    decode_mst(stacks[0])
    entrants = {
        "ours": lambda: [decode_mst(stack) for stack in stacks],
        "peer": lambda: [chu_liu_edmonds(graph) for graph in graphs],
    }
    ours, peer = (1e6 * taken / len(graphs) for taken in race(entrants, 3 * repeats).values())
    yield f"{ours:.2f} µs a tree against {peer:.2f} µs: {peer / ours:.1f} times as fast"

    words, lengths = [word for s in sentences for word in s.words], [25, 50, 100, 200, 400]
    passages = [Passage.from_words(words[:length], [True] * length) for length in lengths]
    by_length: dict[str, Any] = {
        str(lengths[index]): partial(decode_mst, pooled["mean"].weights)
        for index, pooled in encoder.read(passages, request)
    }
    times = race(by_length, 3 * repeats)
    slope = np.polyfit(np.log([int(n) for n in times]), np.log(list(times.values())), 1)[0]
    yield f"from {lengths[0]} to {lengths[-1]} words, time grows as length to the power {slope:.2f}"
