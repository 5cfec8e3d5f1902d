import argparse
import os
import sys

from . import ablation, accuracy, cpu, forward, kernel, runtimes, scaling, startup

# Those that measure memory come first: a new process inherits its parent's peak on Linux.
BENCHMARKS = {
    "startup": startup.blank_pipeline,
    "tenfold": scaling.tenfold,
    "ensemble": scaling.ensemble,
    "ensemble-tenfold": scaling.ensemble_tenfold,
    "long-sentence": scaling.long_sentence,
    "long-doc": scaling.long_doc,
    "stream": scaling.stream,
    "large-fit": scaling.large_fit,
    "components": forward.components,
    "precision": forward.precision,
    "accuracy": accuracy.components,
    "libraries": forward.libraries,
    "runtimes": runtimes.products,
    "evaluate": forward.evaluation,
    "ablate": ablation.ablation,
    "mst": kernel.mst,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the product beside its peers.")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark named {unknown.pop()}")
    if options.avx2 and not cpu.AVX2_ALONE.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | cpu.AVX2_ALONE)
    print(cpu.describe() + ", held to AVX2" * options.avx2, flush=True)
    for name, benchmark in BENCHMARKS.items():
        if name in (options.names or BENCHMARKS):
            for line in benchmark(options.repeats):
                print(f"{name}: {line}", flush=True)


main()
