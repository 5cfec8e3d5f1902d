import pytest
import spacy

from ..helpers import python


def test_a_blank_pipeline_imports_little_of_ours():
    script = """
import sys, spacy
nlp = spacy.blank("en")
print(nlp.has_factory("attn_deps"), nlp.has_factory("attn_parser"), "numba" in sys.modules)
print(*sorted(name for name in sys.modules if name.startswith("spacy_attn_deps.")))
"""
    flags, modules = python("-c", script).stdout.replace("spacy_attn_deps.", "").splitlines()
    assert flags == "True True False"
    assert (
        modules == "about errors pipeline pipeline.extensions pipeline.registry pipeline.settings"
    )


def test_registered_names():
    assert spacy.registry.readers.get("attn_deps.ConlluCorpus.v1")(path="sample").path == "sample"
    doc = spacy.blank("en")("One. Two.")
    (spans,) = spacy.registry.misc.get("attn_deps.sentence_spans.v1")()([doc])
    assert [span.text for span in spans] == ["One.", "Two."]


@pytest.mark.parametrize("factory", ["attn_deps", "attn_parser"])
@pytest.mark.parametrize("setting", [{"revison": "main"}, {"max_words": [1]}, {"prefix": None}])
def test_spacy_checks_the_name_and_the_type_of_each_setting(factory, setting):
    with pytest.raises(ValueError, match=f"{factory} -> {next(iter(setting))}"):
        spacy.blank("en").add_pipe(factory, config=setting)
