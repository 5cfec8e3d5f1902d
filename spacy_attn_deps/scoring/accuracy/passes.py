"""Tallies one source of attention on the scored data and on any dev data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.heads import Grid
from ...corpus.sentence import Sentence
from ...progress import Advance
from ..plan import Plan
from ..protocols import PROTOCOLS, Protocol, Stream, with_heldout
from .ensembles import SpooledFeatures, check_size, hold_out
from .tally import Tally, tally_stream


@dataclass(frozen=True)
class Passes:
    """One model's tallies, shard by shard, over the scored data and any dev data."""

    scored: Sequence[Tally]
    dev: Sequence[Tally] = ()


def protocols_of(plan: Plan) -> tuple[Protocol, ...]:
    return with_heldout(PROTOCOLS if plan.protocols is None else plan.protocols)


def run_passes(
    streams: Sequence[Stream],
    sources: Sequence[Sequence[Sentence]],
    grid: Grid,
    plan: Plan,
    *,
    keep_links: bool = True,
    advance: Advance | None = None,
    threads: int = 1,
) -> Passes:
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
    return Passes(tallies[:1], tallies[1:])


def _leftward(stream: Stream) -> Stream:
    for index, pooled in stream:
        yield index, {name: replace(attention, causal=True) for name, attention in pooled.items()}
