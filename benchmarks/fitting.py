"""Reading EWT train and learning its arcs, beside the first release, at a share of the work."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

_RELEASE, _SHARE = "2693261", 25
_REPOSITORY = Path(__file__).parent.parent

# It runs under either version, so it uses only the names that both have.
_WORK = """
import dataclasses, json, sys, time
from spacy_attn_deps import load_treebank
from spacy_attn_deps.experiments.parse import build_pipeline, last_component
from spacy_attn_deps.parser.features import FeatureSpec
from spacy_attn_deps.parser.store import FeatureStore
from spacy_attn_deps.parser.training import choose_recipe, train_scorer

sentences, share = load_treebank(sys.argv[1]).sentences, int(sys.argv[2])
recipe, some = choose_recipe(sentences), sentences[::share]
encoder = last_component(build_pipeline("attn_parser")).source.encoder()
store = FeatureStore(FeatureSpec.of(encoder, "all"))
store.add(encoder, sentences[1:9])
start = time.perf_counter()
store.add(encoder, some)
read = time.perf_counter()
train_scorer(store, some, recipe=dataclasses.replace(recipe, steps=recipe.steps // share))
print(json.dumps([read - start, time.perf_counter() - read]))
"""


def _timed(code: Path) -> list[float]:
    from spacy_attn_deps.corpus.named import locate_treebank

    command = [sys.executable, "-c", _WORK, str(locate_treebank("en_ewt_train")), str(_SHARE)]
    output = subprocess.run(command, cwd=code, stdout=subprocess.PIPE, check=True)
    return json.loads(output.stdout.splitlines()[-1])


def arcs(repeats: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        git = ["git", "-C", str(_REPOSITORY), "archive", _RELEASE, "spacy_attn_deps"]
        archive = subprocess.run(git, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        rounds = [(_timed(Path(folder)), _timed(_REPOSITORY)) for _ in range(repeats)]
    for name, part in {"reading": slice(1), "learning": slice(1, 2), "both": slice(2)}.items():
        before, now = (median(sum(times[side][part]) for times in rounds) for side in (0, 1))
        yield f"{name}: {before:.1f} s in release 0.1, {now:.1f} s now, {before / now:.2f} times"
