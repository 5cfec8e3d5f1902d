import argparse
import os
import sys

from . import (
    ablation,
    accuracy,
    corpus,
    cpu,
    forward,
    gpu,
    kernel,
    languages,
    large,
    rounds,
    runtimes,
    scaling,
    serving,
    startup,
    timing,
)

# Those that measure memory come first: a new process inherits its parent's peak on Linux.
BENCHMARKS = {
    "startup": startup.blank_pipeline,
    "one-sentence": startup.one_sentence,
    "tenfold": scaling.tenfold,
    "ensemble": scaling.ensemble,
    "ensemble-tenfold": scaling.ensemble_tenfold,
    "long-sentence": scaling.long_sentence,
    "long-doc": scaling.long_doc,
    "stream": scaling.stream,
    "corpus": corpus.tenfold,
    "large-fit": scaling.large_fit,
    "large": large.larger_than_memory,
    "components": forward.components,
    "one-at-a-time": forward.one_at_a_time,
    "precision": forward.precision,
    "accuracy": accuracy.of_trees,
    "parser-accuracy": accuracy.of_the_parser,
    "languages": languages.held_out,
    "languages-pud": languages.on_pud,
    "libraries": forward.libraries,
    "runtimes": runtimes.products,
    "evaluate": forward.evaluation,
    "probe": forward.probe,
    "gpu": gpu.components,
    "rounds": rounds.three_rounds,
    "ablate": ablation.ablation,
    "serve": serving.answer,
    "mst": kernel.mst,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the product beside its peers.")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine: count one thread's CPU time"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark named {unknown.pop()}")
    wanted = (cpu.AVX2_ALONE if options.avx2 else {}) | (
        timing.CPU_TIME if options.cpu_time else {}
    )
    if not wanted.items() <= os.environ.items():  # libraries read these as they load
        os.execve(sys.executable, sys.orig_argv, os.environ | wanted)
    print(cpu.describe() + ", held to AVX2" * options.avx2 + ", CPU time" * options.cpu_time)
    for name, benchmark in BENCHMARKS.items():
        if name in (options.names or BENCHMARKS):
            for line in benchmark(options.repeats):
                print(f"{name}: {line}", flush=True)


main()
