"""Where the tasks of a sweep or of a folder's parse run: in this process, or on Dask."""

import heapq
import itertools
import os
import tempfile
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from .about import WAIT_SECONDS
from .errors import AttnDepsError, AttnDepsWarning, note, noting_once, without_credentials
from .free_memory import worker_environment
from .output.files import Inputs
from .output.folders import check_folder
from .output.journal import exclusive
from .output.ledger import Kind

if TYPE_CHECKING:
    from distributed import Client, Future

T = TypeVar("T")
_CONNECT_SECONDS = 10
_SWEEPING = ".sweeping"
Task = Callable[[], object]


@dataclass(frozen=True)
class Cluster:
    """Where tasks run. `ClusterOptions` describes each field."""

    workers: int | None = None
    scheduler: str | None = None
    wait: float = WAIT_SECONDS

    def __post_init__(self) -> None:
        if self.workers and self.scheduler:
            raise AttnDepsError("Give --workers or --scheduler, not both.")

    @property
    def is_dask(self) -> bool:
        return bool(self.workers or self.scheduler)

    @property
    def threads(self) -> int | None:
        """How many threads each local worker gets.

        Local workers share this machine's cores. A cluster's are set by whoever starts it.
        """
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return max((cores or 1) // self.workers, 1) if self.workers else None


class Runner(Protocol):
    def submit(self, task: Task, ticket: object, rank: int) -> None:
        """Queue a task. Those of lower rank run first."""

    def results(self) -> Iterator[tuple[Any, Any]]:
        """Each ticket with its result or its exception, also for tasks submitted meanwhile."""


class LocalRunner:
    def __init__(self) -> None:
        self._queue: list[tuple[int, int, Task, Any]] = []
        self._order = itertools.count()

    def submit(self, task: Task, ticket: object, rank: int) -> None:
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
    """Runs tasks on a Dask cluster.

    wait: how many seconds the scheduler may be without any worker.
    """

    def __init__(self, client: "Client", wait: float = WAIT_SECONDS) -> None:
        self._client, self._wait, self._address = client, wait, client.scheduler.address
        self._tickets: dict[Future, Any] = {}
        self._done: SimpleQueue[Future] = SimpleQueue()

    def submit(self, task: Task, ticket: object, rank: int) -> None:
        self._check_connection()
        future = self._client.submit(partial(_run, task), priority=-rank, pure=False)
        self._tickets[future] = ticket
        future.add_done_callback(self._done.put)

    def results(self) -> Iterator[tuple[Any, Any]]:
        while self._tickets:
            future = self._next_done()
            try:
                result = future.result()
            except Exception as error:
                self._check_connection()
                result = error
            yield self._tickets.pop(future), result

    def _next_done(self) -> "Future":
        staffed = time.monotonic()
        while True:
            with suppress(Empty):
                return self._done.get(timeout=min(self._wait, 1))
            self._check_connection()
            with suppress(OSError):  # the next round tells whether the scheduler has gone
                staffed = time.monotonic() if self._client.nthreads() else staffed
            if time.monotonic() - staffed > self._wait:
                raise AttnDepsError(
                    f"The Dask scheduler at {self._address} has had no workers for {self._wait:g} "
                    "seconds. Start some, or raise --wait if they are still in a queue."
                )

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise AttnDepsError(
                f"The Dask scheduler at {self._address} was lost. Finished work is kept: start "
                "it, and run the command again."
            )


def _run(task: Task) -> object:
    """Run a task, and return a user's error in place of raising it.

    Dask would log a traceback for an error that is only the user's to fix.
    """
    try:
        return task()
    except AttnDepsError as error:
        return error


@contextmanager
def open_runner(where: Cluster) -> Iterator[Runner]:
    if not where.is_dask:
        yield LocalRunner()
        return
    try:
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise AttnDepsError(
            'Workers need Dask. In a clone of spacy-attn-deps, run: pip install ".[dask]"'
        ) from error
    scheduler, security = where.scheduler, None
    with ExitStack() as stack:
        if scheduler is None:
            # Dask sets its workers' thread counts in the environment of this process.
            stack.callback(_restore_environment, dict(os.environ))
            cluster = LocalCluster(
                n_workers=where.workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                env=worker_environment(where.workers or 1),
                security=True,  # keys of its own: any local user could otherwise send it code
            )
            scheduler, security = stack.enter_context(cluster).scheduler_address, cluster.security
        try:
            client = Client(
                scheduler, timeout=_CONNECT_SECONDS, security=security, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise AttnDepsError(
                f"No Dask scheduler answers at {scheduler}. Check the address, or use --workers."
            ) from error
        yield DaskRunner(stack.enter_context(client), where.wait)


def describe_failure(error: Exception) -> str:
    """Why a task failed, as it may be shown and stored."""
    kind = "" if isinstance(error, AttnDepsError) else f"{type(error).__name__}: "
    return without_credentials(f"{kind}{error}")


def _restore_environment(before: dict[str, str]) -> None:
    for name in set(os.environ) - set(before):
        del os.environ[name]
    os.environ.update(before)


@contextmanager
def working_folder(output: Path | None, kind: Kind, inputs: Inputs = ()) -> Iterator[Path]:
    """The folder that one sweep has to itself. Without an output, it does not outlive the work."""
    with ExitStack() as stack:
        folder = output or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        check_folder(folder, kind, inputs)
        stack.enter_context(exclusive(folder / _SWEEPING))
        yield folder


_lock = threading.Lock()  # a model and its tokenizer serve one task at a time
_loaded: dict[Hashable, Any] = {}


@contextmanager
def kept_loaded(key: Hashable, load: Callable[[], T], threads: int | None) -> Iterator[T]:
    """What this process keeps between tasks, for one task. It keeps one thing at a time."""
    with _lock:
        if threads:
            import torch

            torch.set_num_threads(threads)
        if key not in _loaded:
            release_loaded()
            _loaded[key] = load()
        yield _loaded[key]


def release_loaded() -> None:
    _loaded.clear()


def on_worker(load: Callable[[], Any], where: Cluster) -> Callable[..., tuple[Any, list[str]]]:
    """Gives a function that calls `step(load(), *arguments)` in the process that runs the task.

    It loads once in each process. Its result holds a worker's notes too, which `value_of` tells.
    """
    if where.is_dask:  # the key is new for each command, since the model may have changed
        return partial(_call_remotely, uuid.uuid4().hex, load, where.threads)
    loaded = load()
    return lambda step, *arguments: (step(loaded, *arguments), [])


def value_of(outcome: tuple[T, list[str]] | Exception) -> T:
    if isinstance(outcome, Exception):
        raise outcome
    note(*outcome[1])
    return outcome[0]


def _call_remotely(
    key: str, load: Callable[[], Any], threads: int | None, step: Callable[..., T], *arguments: Any
) -> tuple[T, list[str]]:
    with (
        kept_loaded(key, load, threads) as loaded,
        noting_once(),
        warnings.catch_warnings(record=True) as told,
    ):
        warnings.simplefilter("always", AttnDepsWarning)
        value = step(loaded, *arguments)
    return value, [str(each.message) for each in told if each.category is AttnDepsWarning]
