import pytest

from spacy_attn_deps.parser.arcs import training
from spacy_attn_deps.parser.tagging import training as tag_training

from ..helpers import SAMPLE


@pytest.fixture
def set_steps(short_training, monkeypatch):
    """Shortens training further, for a test that does not depend on how much is learned."""

    def set_to(arcs=None, tags=None):
        for module, steps in ((training, arcs), (tag_training, tags)):
            if steps:
                monkeypatch.setitem(module._SETTINGS, "steps", (steps,) * 4)

    return set_to


@pytest.fixture(scope="session")
def short_sample(tmp_path_factory):
    """A file with the first sentences of the sample."""
    path = tmp_path_factory.mktemp("short-sample") / SAMPLE.name
    blocks = SAMPLE.read_text(encoding="utf-8").split("\n\n")[:35]
    path.write_text("".join(f"{block}\n\n" for block in blocks), encoding="utf-8")
    return path
