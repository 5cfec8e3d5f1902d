import pytest

from spacy_attn_deps.parser import training

from ..helpers import cli, conllu
from .fitting import TREES


@pytest.fixture(scope="module")
def short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(training._SETTINGS, "steps", (80,) * 4)
        yield


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    path = tmp_path_factory.mktemp("trees") / "trees.conllu"
    path.write_text(conllu(*TREES))
    return path


@pytest.fixture(scope="module")
def fitted(tiny, trees, short_training):
    cli("fit", trees, "--model", tiny(), "--output", trees.parent / "parser")
    return trees.parent / "parser"
