"""The random sets of heads that a chosen set is compared with."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..about import CONTROLS
from ..core.heads import Grid, Head

Heads = tuple[Head, ...]
_TRIES = 20  # for each set that is wanted


@dataclass(frozen=True)
class ControlSets:
    """The random sets of heads that are replaced for comparison.

    controls: distinct sets of as many other heads, from the same layers or the nearest.
    overlapping: of as many sets drawn from all those layers' heads, those that hold a chosen one.
    Controls share heads with each other but none with the chosen set. So against them alone, a set
    wins whenever it happens to hold its layers' one strong head, which is too often for a test.
    """

    controls: list[Heads]
    overlapping: list[Heads]


def draw_controls(heads: Heads, grid: Grid, count: int, seed: int) -> ControlSets:
    """Draw `count` control sets for these heads, or as many as the model has room for.

    Further layers are used only while the nearer ones give fewer than `count` sets.
    """
    generator, controls = np.random.default_rng(seed), list[Heads]()
    for reach in range(grid.layers):
        drawn = _draws(heads, grid, reach, heads, _TRIES * count, generator)
        controls += islice(_new(drawn, controls), count - len(controls))
        if len(controls) == count:
            break
    if len(controls) < CONTROLS:  # too few for a test
        return ControlSets(controls, [])
    drawn = _draws(heads, grid, reach, (), _TRIES * count, generator)
    others = islice(_new(drawn, [heads]), len(controls))
    return ControlSets(controls, [other for other in others if set(other) & set(heads)])


def _new(drawn: Iterable[Heads], known: Iterable[Heads]) -> Iterator[Heads]:
    seen = set(known)
    for heads in drawn:
        if heads not in seen:
            seen.add(heads)
            yield heads


def _draws(
    heads: Sequence[Head],
    grid: Grid,
    reach: int,
    avoided: Collection[Head],
    count: int,
    generator: np.random.Generator,
) -> Iterator[Heads]:
    """Sets that have, for each of `heads`, a head that is at most `reach` layers from it."""
    wanted, pools = Counter(head.layer for head in sorted(heads)), {}
    for layer in wanted:
        row = grid.numbers.index(layer)
        near = grid.numbers[max(row - reach, 0) : row + reach + 1]
        pools[layer] = [head for head in grid.all() if head.layer in near and head not in avoided]
    for _ in range(count):
        drawn: set[Head] = set()
        for layer, pool in pools.items():
            free = [head for head in pool if head not in drawn]
            if len(free) < wanted[layer]:
                break
            drawn.update(free[n] for n in generator.choice(len(free), wanted[layer], replace=False))
        else:
            yield tuple(sorted(drawn))
