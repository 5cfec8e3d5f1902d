"""Medians of interleaved runs, and measurements in a new process."""

import gc
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from statistics import median
from typing import Any

CPU_TIME = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false", "BENCHMARK_CLOCK": "cpu"}


def seconds(work: Callable[[], Any]) -> float:
    clock = time.process_time if os.environ.get("BENCHMARK_CLOCK") == "cpu" else time.perf_counter
    gc.collect()  # so that no entrant pays for another's garbage
    start = clock()
    work()
    return clock() - start


def race(entrants: Mapping[str, Callable[[], Any]], repeats: int) -> dict[str, float]:
    """They take turns, so that a slow minute on the machine slows all alike."""
    rounds = [{name: seconds(work) for name, work in entrants.items()} for _ in range(repeats)]
    return {name: median(times[name] for times in rounds) for name in entrants}


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    call = f"m.{function.__name__}(*{arguments!r})"
    script = f"import json, {function.__module__} as m; print(json.dumps({call}))"
    output = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True)
    return json.loads(output.stdout.splitlines()[-1])
