"""What pipeline/patches.py relies on in spaCy. A failure here means that spaCy has changed."""

import pickle

import pytest
import spacy
from spacy.language import Language
from spacy.util import load_model_from_config, load_model_from_path

import spacy_attn_deps as ad
from spacy_attn_deps.pipeline import patches
from spacy_attn_deps.pipeline.patches import SettingsOrigin
from spacy_attn_deps.pipeline.source import model_of

from ..helpers import files_of, own_pipeline, upstream_pipeline


class Spy:
    """A component that notes what the patches tell it, and what spaCy itself does."""

    def __init__(self, nlp, name, size):
        self.name, self.size, self.origin = name, size, patches.settings_origin()
        patches.patch_loading(nlp)

    def __call__(self, doc):
        self.caller = patches.calling_pipeline(self)
        return doc

    def to_disk(self, path, **options):
        path.mkdir()

    def from_disk(self, path, **options):
        self.told, self.overrides = options, patches.overrides_of(self.name)


@Language.factory("spy", default_config={"size": 1})
def make_spy(nlp, name, size):
    return Spy(nlp, name, size)


@pytest.fixture
def nlp():
    nlp = spacy.blank("xx")
    nlp.add_pipe("spy", config={"size": 2})
    return nlp


def test_each_way_to_build_a_component_is_told_apart(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    sourcing = nlp.config.copy()
    sourcing["components"]["spy"] = {"source": str(tmp_path)}
    built = [
        (nlp, SettingsOrigin("call", {"size": 2})),
        (load_model_from_config(nlp.config), SettingsOrigin("config")),
        (spacy.load(tmp_path), SettingsOrigin("folder")),
        (load_model_from_path(tmp_path), SettingsOrigin("folder")),
        (load_model_from_config(sourcing), SettingsOrigin("folder")),
    ]
    for pipeline, origin in built:
        assert pipeline.get_pipe("spy").origin == origin
    assert nlp.create_pipe("spy").origin == SettingsOrigin("call")
    assert nlp.replace_pipe("spy", "spy").origin == SettingsOrigin("call")


def test_a_way_that_is_not_known_gets_the_least_trust(nlp):
    assert make_spy(nlp, "spy", 1).origin == SettingsOrigin("folder")
    loader = eval("lambda nlp: nlp.add_pipe('spy', 'new')", {"__name__": "spacy.new_loader"})
    assert loader(nlp).origin == SettingsOrigin("folder")


@pytest.mark.parametrize(
    "config", [{"components.spy.size": 3}, {"components": {"spy": {"size": 3}}}]
)
def test_only_the_pipeline_is_given_the_callers_overrides(nlp, tmp_path, config):
    nlp.to_disk(tmp_path)
    spy = spacy.load(tmp_path, config=config).get_pipe("spy")
    assert (spy.size, spy.overrides, spy.told) == (3, {"size": 3}, {"exclude": ["vocab"]})
    assert spacy.load(tmp_path).get_pipe("spy").overrides == patches.overrides_of("spy") == {}


def test_a_sourced_component_is_shared_and_finds_its_caller(nlp):
    other, spy = spacy.blank("xx"), nlp.get_pipe("spy")
    assert other.add_pipe("spy", source=nlp) is spy
    for pipeline in (nlp, other):
        pipeline("a")
        assert spy.caller is pipeline
    for pipeline in (nlp, other):
        list(pipeline.pipe(["a"]))
        assert spy.caller is pipeline
    assert patches.calling_pipeline(spy) is None


def test_spacys_own_saving_would_share_a_path(tiny, tmp_path):
    nlp, path = pickle.loads(pickle.dumps(own_pipeline(tiny()))), tiny().encode()
    Language.to_disk(nlp, tmp_path / "plain")
    nlp.to_disk(tmp_path / "patched")
    assert path in files_of(tmp_path / "plain")["config.cfg"] and path in Language.to_bytes(nlp)
    assert path not in files_of(tmp_path / "patched")["config.cfg"] + nlp.to_bytes()
    assert not vars(spacy.blank("xx")).keys() & {"to_disk", "to_bytes", "from_disk"}


def test_a_transformer_pipe_would_save_its_path_and_keeps_its_options(tiny):
    pipe = upstream_pipeline(tiny()).get_pipe("transformer")
    with patches.hiding_path(model_of(pipe)):
        assert tiny().encode() not in pipe.to_bytes()
    assert tiny().encode() in pipe.to_bytes()
    options = {"transformer_config": {"a": 1}, "tokenizer_config": {"b": 2}}
    block = spacy.blank("xx").add_pipe("transformer", config={"model": options}).model
    model_options, tokenizer_options = patches.options_of(block)
    assert (model_options["a"], tokenizer_options["b"]) == (1, 2)


def test_naming_the_default_model_before_from_disk_is_seen(saved_pipeline):
    nlp = spacy.blank("en")
    nlp.add_pipe("attn_deps", config={"model": {"name": "google-bert/bert-base-uncased"}})
    with pytest.raises(ad.ModelError, match="was saved with"):
        nlp.from_disk(saved_pipeline)
