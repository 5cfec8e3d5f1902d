import argparse
import os
import platform

from . import ablation, forward, kernel, scaling, serving, startup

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
    "evaluate": forward.evaluation,
    "ablate": ablation.ablation,
    "serve": serving.answer,
    "mst": kernel.mst,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the product beside its peers.")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default all")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark named {unknown.pop()}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name, benchmark in BENCHMARKS.items():
        if name in (options.names or BENCHMARKS):
            for line in benchmark(options.repeats):
                print(f"{name}: {line}", flush=True)


main()
