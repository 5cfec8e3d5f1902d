"""Names of attention heads: `7-10` is head 10 of layer 7, both counted from zero."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, SupportsInt

from ..errors import AttnDepsError
from ..wording import counted


class Head(NamedTuple):
    layer: int
    head: int

    def __str__(self) -> str:
        return f"{self.layer}-{self.head}"


@dataclass(frozen=True)
class Grid:
    """A model's heads. Arrays over all heads run layer by layer.

    numbers: of the layers that attend, which in a hybrid model are not all.
    """

    layers: int
    heads: int
    numbers: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "numbers", tuple(self.numbers or range(self.layers)))

    @property
    def shape(self) -> tuple[int, int]:
        return self.layers, self.heads

    @property
    def size(self) -> int:
        return self.layers * self.heads

    @property
    def is_hybrid(self) -> bool:
        return self.numbers != tuple(range(self.layers))

    def head(self, position: SupportsInt) -> Head:
        row, head = divmod(int(position), self.heads)
        return Head(self.numbers[row], head)

    def position(self, head: Head) -> int:
        return self.numbers.index(head.layer) * self.heads + head.head

    def all(self) -> tuple[Head, ...]:
        return tuple(self.head(position) for position in range(self.size))

    def expand(self, names: Sequence[str]) -> tuple[Head, ...]:
        """The distinct heads that `names` cover, in order of layer."""
        found: set[Head] = set()
        for name, (layer, head) in zip(names, parse_heads(names), strict=True):
            if layer not in self.numbers or (head or 0) >= self.heads:
                which = f" Only layers {list(self.numbers)} attend." if self.is_hybrid else ""
                raise AttnDepsError(
                    f"Head {name} is out of range: the model has {counted(self.layers, 'layer')} "
                    f"of {counted(self.heads, 'head')}. Choose from {self.head(0)} to "
                    f"{self.head(self.size - 1)}.{which}"
                )
            found.update(Head(layer, h) for h in range(self.heads) if head in (None, h))
        return tuple(sorted(found))


def parse_heads(names: Sequence[str]) -> list[tuple[int, int | None]]:
    """Read names as (layer, head) pairs, with no head for a whole layer."""
    matches = [re.fullmatch(r"([0-9]+)-([0-9]+|\*)", str(name)) for name in names]
    if isinstance(names, str) or not matches or not all(matches):
        raise AttnDepsError(
            f'heads is {names!r}. Give a list of LAYER-HEAD names, such as ["7-10"], '
            '["7-10", "6-5"] or ["7-*"].'
        )
    return [(int(m[1]), None if m[2] == "*" else int(m[2])) for m in matches if m]
