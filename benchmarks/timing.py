"""Medians of interleaved runs, and measurements in a new process."""

import gc
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from statistics import median
from typing import Any, NamedTuple

import psutil

CPU_TIME = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false", "BENCHMARK_CLOCK": "cpu"}


def _counts_cpu_time() -> bool:
    return os.environ.get("BENCHMARK_CLOCK") == "cpu"


def seconds(work: Callable[[], Any]) -> float:
    clock = time.process_time if _counts_cpu_time() else time.perf_counter
    gc.collect()  # so that no entrant pays for another's garbage
    start = clock()
    work()
    return clock() - start


def race(entrants: Mapping[str, Callable[[], Any]], repeats: int) -> dict[str, float]:
    """They take turns, so that a slow minute on the machine slows all alike."""
    rounds = [{name: seconds(work) for name, work in entrants.items()} for _ in range(repeats)]
    return {name: median(times[name] for times in rounds) for name in entrants}


def peak_megabytes() -> float:
    return _megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def _megabytes(maxrss: int) -> float:
    return maxrss / 1e6 if sys.platform == "darwin" else maxrss * 1024 / 1e6


class ProcessCost(NamedTuple):
    """What a process took from its start to its exit, with its peaks of memory in megabytes.

    private: the resident memory without the mapped files, which the system can drop.
    """

    seconds: float
    resident: float
    private: float


def cost_of_python(*arguments: str) -> ProcessCost:
    start, private = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen([sys.executable, *arguments], stdout=output, stderr=output)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with suppress(psutil.ZombieProcess):
                memory = process.memory_info()
                private = max(private, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.01)
        _, status, usage = ended
        if status:
            output.seek(0)
            raise RuntimeError(f"python {' '.join(arguments)} failed:\n{output.read()}")
    taken = usage.ru_utime + usage.ru_stime if _counts_cpu_time() else time.perf_counter() - start
    return ProcessCost(taken, _megabytes(usage.ru_maxrss), private / 1e6)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    call = f"m.{function.__name__}(*{arguments!r})"
    script = f"import json, {function.__module__} as m; print(json.dumps({call}))"
    output = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True)
    return json.loads(output.stdout.splitlines()[-1])
