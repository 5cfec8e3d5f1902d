"""Groups inputs of like length into batches, so that little of a batch is padding."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar


class _Input(Protocol):
    @property
    def ids(self) -> list[int]: ...


Input = TypeVar("Input", bound=_Input)


def batches_by_length(
    inputs: Iterable[Input], most: int, cost: Callable[[int], int] = lambda pieces: pieces
) -> Iterator[list[Input]]:
    """The inputs from the shortest, in batches of at most so many pieces once they are padded.

    cost: how many pieces an input of some length counts for.
    """
    batch: list[Input] = []
    for item in sorted(inputs, key=lambda item: len(item.ids)):
        if batch and (len(batch) + 1) * cost(len(item.ids)) > most:
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch
