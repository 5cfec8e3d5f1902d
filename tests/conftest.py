import functools
import gc
import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from spacy_attn_deps import evaluate
from spacy_attn_deps.corpus.named import TREEBANKS
from spacy_attn_deps.corpus.reader import load_treebank
from spacy_attn_deps.parser.arcs import training
from spacy_attn_deps.parser.tagging import training as tag_training

from .examples import TREES
from .helpers import blank_figures, cli, conllu, own_pipeline
from .tiny_models import save_tiny_model

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.register_profile("long", deadline=None, max_examples=20_000, database=None)
settings.load_profile("quick")

if os.environ.get("PYTEST_XDIST_WORKER"):  # each worker has one core, for its children too
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

_DATA = os.environ.get("ATTN_DEPS_DATA")
# `-m quick`: what needs no browser, no Dask, no download and little training.
_QUICK = (
    *("parser/test_decoding", "parser/test_lattice", "parser/test_lemma", "parser/test_network"),
    *("parser/test_multilingual", "parser/test_segmenting", "parser/test_udeval"),
    *("parser/test_weights", "parser/test_passages"),
    *("core/", "corpus/", "cli/test_adapter", "cli/test_startup"),
    *("models/test_encoder", "models/loading/"),
    *("output/test_output", "output/test_ownership", "views/test_table"),
    *("pipeline/test_attn_deps", "pipeline/test_display", "pipeline/test_upstream"),
    *("scoring/accuracy/test_metrics", "scoring/significance/test_paired", "scoring/runs/test_run"),
    *("verbs/test_evaluate", "parser/parsing/test_one_output"),
    *("causal/test_ablate", "causal/test_pairs", "tuning/test_finetune"),
)
_LONGEST = ("test_real_model.py", "test_project.py", "test_interrupts.py", "test_sweep.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        name = item.path.relative_to(Path(__file__).parent).as_posix()
        if name.startswith(_QUICK) and not item.get_closest_marker("real_model"):
            item.add_marker("quick")
    # The longest files go first, so that no core is left to finish one of them alone.
    items.sort(key=lambda item: item.path.name not in _LONGEST)


def pytest_collection_finish():
    """The libraries' millions of objects live to the end, so the collector need not visit them."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def no_outside_data(monkeypatch, tmp_path):
    """No test fetches named data from the internet, or sees the user's cache."""
    monkeypatch.setenv("ATTN_DEPS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ATTN_DEPS_DATA", str(tmp_path / "no-data"))


@pytest.fixture(scope="session")
def pud():
    path = Path(_DATA or "", TREEBANKS["en_pud"].file).resolve()
    if not _DATA or not path.is_file():
        pytest.skip("ATTN_DEPS_DATA does not name a folder with English PUD")
    return path


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of a tiny model of some family."""

    @functools.cache
    def folder(family="bert", seed=0):
        return save_tiny_model(tmp_path_factory.mktemp(f"{family}-seed{seed}-"), family, seed)

    return folder


@pytest.fixture(scope="session")
def sample():
    return load_treebank("sample")


@pytest.fixture(scope="session")
def run_folders(tiny, tmp_path_factory):
    """Two runs on the sample, from models of one architecture."""
    folders = [tmp_path_factory.mktemp("run") for _ in range(2)]
    for seed, folder in enumerate(folders):
        evaluate("sample", model=tiny("bert", seed), output=folder, random=seed == 0)
    return folders


@pytest.fixture(scope="session")
def saved_pipeline(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    own_pipeline(tiny()).to_disk(folder)
    return folder


@pytest.fixture(scope="module")
def short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(training._SETTINGS, "steps", (80,) * 4)
        patch.setitem(tag_training._SETTINGS, "steps", (60,) * 4)
        yield


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    path = tmp_path_factory.mktemp("trees") / "trees.conllu"
    path.write_text(conllu(*TREES))
    return path


@pytest.fixture(scope="session")
def _first_fit(tmp_path_factory):
    return tmp_path_factory.mktemp("fitted") / "parser"


@pytest.fixture(scope="module")
def fitted(tiny, trees, short_training, _first_fit):
    """A parser of `trees`. It is trained once, and each module gets a copy of its own."""
    if not _first_fit.exists():
        same_trees = shutil.copy(trees, _first_fit.parent)
        cli("fit", same_trees, "--model", tiny(), "--output", _first_fit)
    return shutil.copytree(_first_fit, trees.parent / "parser")


@pytest.fixture
def no_figures():
    """For a test that writes reports, and does not look at their figures."""
    with blank_figures():
        yield


@pytest.fixture
def bars(monkeypatch):
    """Progress is drawn as for a terminal. In a log, short work shows none."""
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
