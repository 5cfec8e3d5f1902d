"""One source of attention over the scored data and any dev data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..about import PRECISIONS
from ..core.heads import Grid
from ..errors import check_choice
from ..formats.sentence import Sentence
from .ensembles import Spool, check_size, hold_out
from .protocols import PROTOCOLS, Protocol
from .tally import Advance, Stream, Tally, tally_stream


@dataclass(frozen=True)
class Passes:
    """One model's tallies, shard by shard, over the scored data and any dev data."""

    scored: Sequence[Tally]
    dev: Sequence[Tally] = ()


@dataclass(frozen=True)
class Plan:
    """ensemble: its size, if one is wanted. leftward: use only the weights on earlier words.

    precision: the one that the model is to be read in.
    """

    protocols: Sequence[Protocol] = PROTOCOLS
    ensemble: int | None = None
    leftward: bool = False
    precision: str = "float32"

    def __post_init__(self) -> None:
        check_choice("precision", self.precision, PRECISIONS)

    @property
    def settings(self) -> dict[str, int | bool]:
        """For a manifest, which names only what is asked for."""
        asked = {"ensemble": self.ensemble, "leftward": self.leftward}
        return {key: value for key, value in asked.items() if value}


def run_passes(
    read: Callable[[int], Stream],
    sources: Sequence[Sequence[Sentence]],
    grid: Grid,
    plan: Plan,
    *,
    keep_links: bool = True,
    advance: Advance | None = None,
    threads: int = 1,
) -> Passes:
    """sources: the scored sentences, and perhaps the dev ones. read: the attention of the nth."""
    if plan.ensemble is not None:
        check_size(plan.ensemble, grid)
    tallies, spools = [], []
    for number, sentences in enumerate(sources):
        stream = _leftward(read(number)) if plan.leftward else read(number)
        if plan.ensemble:
            spools.append(Spool(sentences, grid))
            stream = spools[-1].keep(stream)
        keep = keep_links and not number
        tallies.append(
            tally_stream(
                stream,
                sentences,
                grid,
                plan.protocols,
                keep_links=keep,
                advance=advance,
                threads=threads,
            )
        )
    if plan.ensemble:
        ensembled = hold_out(spools[0], spools[1] if len(spools) > 1 else None, plan.ensemble)
        tallies[0] = replace(tallies[0], ensemble=ensembled)
    return Passes(tallies[:1], tallies[1:])


def _leftward(stream: Stream) -> Stream:
    for index, pooled in stream:
        yield index, {name: replace(attention, causal=True) for name, attention in pooled.items()}
