"""Marks every head's links against the gold trees, in one streaming pass."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from ...core.heads import Grid
from ...core.spool import spooled_zeros
from ...corpus.sentence import Sentence
from ...models.request import Pooled, Request, passages_of
from ...progress import Advance
from ..plan import Plan
from ..protocols import HELDOUT, PROTOCOLS, Protocol, Stream, with_heldout
from .ensembles import HeldoutEnsemble, SpooledFeatures, check_size, hold_out
from .hits import mark_hits
from .probes import HeldoutProbe
from .profiles import profile_sums

if TYPE_CHECKING:
    from ...models.encoder import Encoder

_CELLS_A_THREAD = 2**20  # several sentences, so that threads seldom wait for the slowest


@dataclass(frozen=True)
class Tally:
    """What is kept of some sentences once their attention is gone, by protocol.

    marks: (words, heads). links: (words, decodings, heads), where they were asked for.
    unknown: how many words the model's vocabulary lacks.
    ensemble, probe: where one was asked for. The tally then covers a whole treebank.
    profile: the sum of the sentences' `profile_sums`, where their special tokens were read.
    """

    grid: Grid
    marks: dict[Protocol, np.ndarray]
    links: dict[Protocol, np.ndarray]
    unknown: int = 0
    ensemble: HeldoutEnsemble | None = None
    probe: HeldoutProbe | None = None
    profile: np.ndarray | None = None


def read_all_heads(
    encoder: "Encoder",
    sentences: Sequence[Sentence],
    protocols: Sequence[Protocol],
    chunk: int,
    precision: str = "float32",
    *,
    hidden_layers: tuple[int, ...] = (),
    special: bool = False,
) -> Stream:
    """Stream every head's attention, pooled as the protocols ask.

    `chunk` sentences at a time are sorted by length and batched. `Request` has the other options.
    """
    poolings = tuple(dict.fromkeys(protocol.pooling for protocol in protocols))
    request = Request(
        encoder.grid.all(),
        poolings,
        hidden_layers=hidden_layers,
        precision=precision,
        special=special,
    )
    for start in range(0, len(sentences), chunk):
        for index, pooled in encoder.read(passages_of(sentences[start : start + chunk]), request):
            yield start + index, pooled


def tally_stream(
    stream: Stream,
    sentences: Sequence[Sentence],
    grid: Grid,
    protocols: Sequence[Protocol] = PROTOCOLS,
    *,
    keep_links: bool = True,
    advance: Advance | None = None,
    threads: int = 1,
) -> Tally:
    """Decode each sentence's attention, and mark the links that are gold arcs.

    stream: each sentence's position and attention, in any order. threads: to decode on.
    """
    borders = np.cumsum([0, *map(len, sentences)])
    words, smallest = borders[-1], np.min_scalar_type(-max(map(len, sentences)))
    marks = {protocol: spooled_zeros((words, grid.size), np.uint8) for protocol in protocols}
    links = {
        protocol: spooled_zeros((words, len(protocol.decodings), grid.size), smallest)
        for protocol in (protocols if keep_links else ())
    }

    def record(item: tuple[int, Pooled]) -> tuple[int, np.ndarray | None]:
        index, pooled = item
        gold, rows = sentences[index].governors, slice(borders[index], borders[index + 1])
        for protocol in protocols:
            decoded = protocol.decode(pooled[protocol.pooling], gold)
            marks[protocol][rows] = mark_hits(decoded, gold)
            if keep_links:
                links[protocol][rows] = decoded.transpose(2, 0, 1)
        attention = pooled.get(HELDOUT.pooling) or pooled[protocols[0].pooling]
        return attention.unknown, None if attention.special is None else profile_sums(attention)

    # A user's own decoding may not be safe on threads.
    if any(type(protocol) is not Protocol for protocol in protocols):
        threads = 1
    unknown, profile = 0, None
    with ThreadPoolExecutor(threads) as pool:
        # The model waits meanwhile, since its own threads need every core.
        for group in _groups(stream, _CELLS_A_THREAD * threads if threads > 1 else 0):
            for count, sums in (pool.map if len(group) > 1 else map)(record, group):
                unknown, profile = unknown + count, _added(profile, sums)
            if advance:
                advance(len(group))
            group.clear()
    return Tally(grid, marks, links, unknown, profile=profile)


def _added(total: np.ndarray | None, sums: np.ndarray | None) -> np.ndarray | None:
    return sums if total is None or sums is None else total + sums


def _groups(stream: Stream, cells: int) -> Iterator[list[tuple[int, Pooled]]]:
    """Cut a stream into groups of sentences that each hold about so many weights."""
    group, held = [], 0
    for index, pooled in stream:
        group.append((index, pooled))
        held += sum(attention.weights.size for attention in pooled.values())
        if held >= cells:
            yield group
            group, held = [], 0
    if group:
        yield group


def join_tallies(tallies: Sequence[Tally]) -> Tally:
    def joined(parts: list[dict[Protocol, np.ndarray]]) -> dict[Protocol, np.ndarray]:
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    if len(tallies) == 1:
        return tallies[0]
    marks, links = joined([t.marks for t in tallies]), joined([t.links for t in tallies])
    unknown, profile = sum(t.unknown for t in tallies), reduce(_added, [t.profile for t in tallies])
    return Tally(tallies[0].grid, marks, links, unknown, profile=profile)


@dataclass(frozen=True)
class Tallies:
    """One model's tallies, shard by shard, over the scored data and any dev data."""

    scored: Sequence[Tally]
    dev: Sequence[Tally] = ()


def protocols_of(plan: Plan) -> tuple[Protocol, ...]:
    return with_heldout(PROTOCOLS if plan.protocols is None else plan.protocols)


def tally_parts(
    streams: Sequence[Stream],
    sources: Sequence[Sequence[Sentence]],
    grid: Grid,
    plan: Plan,
    *,
    keep_links: bool = True,
    advance: Advance | None = None,
    threads: int = 1,
) -> Tallies:
    """Tally every head on each part of the data, and choose any ensemble.

    sources: the scored sentences, and perhaps the dev ones. streams: their attention.
    """
    if plan.ensemble is not None:
        check_size(plan.ensemble, grid)
    tallies, kept = [], []
    for number, sentences in enumerate(sources):
        stream = _leftward(streams[number]) if plan.leftward else streams[number]
        if plan.ensemble:
            kept.append(SpooledFeatures(sentences, grid))
            stream = kept[-1].keep(stream)
        keep = keep_links and not number
        tallies.append(
            tally_stream(
                stream,
                sentences,
                grid,
                protocols_of(plan),
                keep_links=keep,
                advance=advance,
                threads=threads,
            )
        )
    if plan.ensemble:
        ensembled = hold_out(kept[0], kept[1] if len(kept) > 1 else None, plan.ensemble)
        tallies[0] = replace(tallies[0], ensemble=ensembled)
    return Tallies(tallies[:1], tallies[1:])


def _leftward(stream: Stream) -> Stream:
    for index, pooled in stream:
        yield index, {name: replace(attention, causal=True) for name, attention in pooled.items()}
