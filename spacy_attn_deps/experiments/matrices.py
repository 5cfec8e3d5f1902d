"""Attention out, and any method's matrices in."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Any

from spacy.tokens import Doc, Span
from spacy.util import minibatch

from ..errors import DataError, note
from ..formats.boundaries import sentences_of
from ..formats.docs import words_of
from ..formats.sources import Data, Reader, Text, tell_notes
from ..formats.tokenising import blank_pipeline
from ..formats.treebank import Treebank, too_long
from ..models.encoder import Encoder
from ..models.pieces import describe_unknown
from ..models.request import Passage, Request
from ..scoring.assembly import assemble_run
from ..scoring.matrices import SentenceAttention, note_if_reversed, open_matrices
from ..scoring.passes import Plan, run_passes
from ..scoring.protocols import HELDOUT
from ..scoring.run import Run

_SENTENCES_AT_ONCE = 64


def passages_in(
    data: Data, reader: Reader, *, lang: str, by_line: bool, limit: int | None
) -> Iterator[tuple[Sequence[str], Passage]]:
    """One input is read and checked now, and the items of an iterable as they are needed."""
    blank = cache(partial(blank_pipeline, lang))

    def of_content(content: Treebank | Text) -> Iterator[tuple[Sequence[str], Passage]]:
        treebank = content if isinstance(content, Treebank) else reader.sentences(content, blank())
        tell_notes(treebank)
        return ((s.words, Passage.from_words(s.words, s.spaces)) for s in treebank.sentences)

    def of_item(item: Any) -> Iterator[tuple[Sequence[str], Passage]]:
        if isinstance(item, str):
            return of_content(reader.text(item, by_line=by_line)) if item.strip() else iter(())
        if not isinstance(item, Doc | Span):
            raise DataError(f"The data holds a {type(item).__name__}. Give texts or Docs.")
        sentences = list(
            filter(None, map(words_of, sentences_of(item) if isinstance(item, Doc) else [item]))
        )
        if (longest := max(map(len, sentences), default=0)) > reader.max_words:
            raise too_long("A Doc", str(longest), reader.max_words)
        return (([word.text for word in words], Passage.from_tokens(words)) for words in sentences)

    if isinstance(data, str | os.PathLike | Treebank):
        return islice(of_content(reader.words(data, by_line=by_line)), limit)
    items = data if isinstance(data, Iterable) and not isinstance(data, Doc | Span) else [data]
    return islice(chain.from_iterable(map(of_item, items)), limit)


def stream_attention(
    encoder: Encoder, sentences: Iterable[tuple[Sequence[str], Passage]]
) -> Iterator[SentenceAttention]:
    """In the order given. Only a few sentences' attention is held at a time."""
    request, unknown = Request(encoder.grid.all()), 0
    for chunk in minibatch(sentences, _SENTENCES_AT_ONCE):
        read = dict(encoder.read([passage for _, passage in chunk], request))
        for index, (words, _) in enumerate(chunk):
            attention = read.pop(index)["mean"]
            unknown += attention.unknown
            yield SentenceAttention.of(words, attention, encoder.grid)
    if unknown:
        note(describe_unknown(unknown, encoder.name))


def score_matrices(
    scored: tuple[Treebank, Iterable[Any]],
    dev: tuple[Treebank, Iterable[Any]] | None,
    *,
    name: str,
    causal: bool | None,
    ensemble: int | None,
    seed: int,
) -> Run:
    grid, causal, stream = open_matrices(scored[1], scored[0].sentences, causal)
    streams, sources, plan = [stream], [scored[0].sentences], Plan([HELDOUT], ensemble)
    if dev:
        dev_grid, _, stream = open_matrices(dev[1], dev[0].sentences, causal)
        if dev_grid != grid:
            raise DataError(
                "The dev matrices are stacked in another shape. Give the same for both."
            )
        streams.append(stream)
        sources.append(dev[0].sentences)
    passes = run_passes(streams.__getitem__, sources, grid, plan)
    architecture = {"type": "matrices", "layers": grid.layers, "heads": grid.heads, "width": None}
    architecture |= {
        "causal": causal,
        **({"attention_layers": list(grid.numbers)} if grid.is_hybrid else {}),
    }
    model = {"model": name, "revision": None, "model_hash": None, "architecture": architecture}
    settings = {"random": False, "limit": scored[0].limit, "device": "cpu", **plan.settings}
    run = assemble_run(
        model,
        scored[0],
        dev[0] if dev else None,
        passes,
        None,
        seed=seed,
        settings=settings,
    )
    return note_if_reversed(run)
