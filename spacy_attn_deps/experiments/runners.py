"""Where a sweep's tasks run: in this process, or on Dask."""

import heapq
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

from ..errors import AttnDepsError

_CONNECT_SECONDS = 10


class Runner(Protocol):
    def submit(self, task: Callable[[], Any], ticket: Any, rank: int) -> None:
        """Tasks of lower rank run first."""

    def results(self) -> Iterator[tuple[Any, Any]]:
        """Each ticket with its result or its exception, also for tasks submitted meanwhile."""


class LocalRunner:
    def __init__(self) -> None:
        self._queue: list[tuple[int, int, Callable[[], Any], Any]] = []
        self._order = itertools.count()

    def submit(self, task: Callable[[], Any], ticket: Any, rank: int) -> None:
        heapq.heappush(self._queue, (rank, next(self._order), task, ticket))

    def results(self) -> Iterator[tuple[Any, Any]]:
        while self._queue:
            _, _, task, ticket = heapq.heappop(self._queue)
            try:
                result = task()
            except Exception as error:
                result = error
            yield ticket, result


class DaskRunner:
    def __init__(self, client: Any) -> None:
        from distributed import as_completed

        self._client, self._pending = client, as_completed(loop=client.loop)
        self._tickets: dict[Any, Any] = {}

    def submit(self, task: Callable[[], Any], ticket: Any, rank: int) -> None:
        future = self._client.submit(task, priority=-rank, pure=False)
        self._tickets[future.key] = ticket
        self._pending.add(future)

    def results(self) -> Iterator[tuple[Any, Any]]:
        for future in self._pending:
            try:
                result = future.result()
            except Exception as error:
                result = error
            yield self._tickets.pop(future.key), result


@contextmanager
def open_runner(workers: int | None, scheduler: str | None) -> Iterator[Runner]:
    if workers is None and scheduler is None:
        yield LocalRunner()
        return
    try:
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise AttnDepsError(
            'Workers need Dask. In a clone of spacy-attn-deps, run: pip install ".[dask]"'
        ) from error
    with ExitStack() as stack:
        if scheduler is None:
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
            )
            scheduler = stack.enter_context(cluster).scheduler_address
        try:
            client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AttnDepsError(
                f"No Dask scheduler answers at {scheduler}. Check the address, or use --workers."
            ) from error
        yield DaskRunner(stack.enter_context(client))


def threads_for(workers: int | None) -> int | None:
    """Local workers share this machine's cores. A cluster's are set by whoever starts it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max((cores or 1) // workers, 1) if workers else None
