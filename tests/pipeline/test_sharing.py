"""A saved pipeline in other hands: what it runs, what it tells, and what it remembers."""

import json
import shutil
from pathlib import Path

import pytest
import spacy
import torch
from spacy.util import load_config, load_model_from_config

import spacy_attn_deps as ad
from spacy_attn_deps.corpus.reader import load_treebank
from spacy_attn_deps.corpus.validation import text_hash
from spacy_attn_deps.pipeline.attn_deps import AttnDeps
from spacy_attn_deps.pipeline.training_data import ConlluCorpus

from ..helpers import SAMPLE, cli, conllu, files_of, heads_of, own_pipeline, upstream_pipeline

pytestmark = pytest.mark.usefixtures("short_training")
TEXT = "we saw a big cat"
OWN_CODE = """
from transformers import BertConfig, BertModel
class OwnConfig(BertConfig):
    model_type = "own"
class OwnModel(BertModel):
    config_class = OwnConfig
"""
MODES = [torch.no_grad, torch.inference_mode]
CONSENT = {"components.attn_deps.trust_remote_code": True}


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def tree(nlp):
    return [(token.head.i, token.dep_) for token in nlp(TEXT)]


def parser_pipeline(model, trees, **settings):
    nlp = spacy.blank("en")
    nlp.add_pipe("attn_parser", config={"model": {"name": str(model)}, **settings})
    nlp.initialize(lambda: ConlluCorpus(trees)(nlp))
    return nlp


def learned(nlp):
    return nlp.get_pipe("attn_parser").parser.learned


def hashes(*files):
    return {text_hash(sentence) for file in files for sentence in load_treebank(file).sentences}


@pytest.fixture
def with_code(tiny, tmp_path, monkeypatch):
    """A saved pipeline whose model brings code. transformers copies code to `ran` to run it."""
    setting = "transformers.dynamic_module_utils.HF_MODULES_CACHE"
    monkeypatch.setattr(setting, str(tmp_path / "author"))
    model = shutil.copytree(tiny(), tmp_path / "own")
    (model / "own.py").write_text(OWN_CODE)
    classes = {"AutoConfig": "own.OwnConfig", "AutoModel": "own.OwnModel"}
    edit_json(model / "config.json", model_type="own", auto_map=classes)
    own_pipeline(str(model), trust_remote_code=True).to_disk(tmp_path / "saved")
    monkeypatch.setattr(setting, str(tmp_path / "ran"))
    return tmp_path / "saved"


@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.parametrize("section", [None, "transformer_config", "tokenizer_config"])
def test_a_folder_cannot_consent(with_code, tmp_path, section, by_name):
    config = load_config(with_code / "config.cfg")
    settings = config["components"]["attn_deps"]
    assert settings["trust_remote_code"] is False
    (settings["model"][section] if section else settings)["trust_remote_code"] = True
    if by_name:
        settings["model"]["name"] = str(tmp_path / "own")
        edit_json(with_code / "attn_deps" / "state.json", transformer=None)
    config.to_disk(with_code / "config.cfg")
    with pytest.raises(ad.ModelError, match="components.attn_deps.trust_remote_code"):
        spacy.load(with_code)(TEXT)
    with pytest.raises(ad.ModelError, match="brings its own code"):
        load_model_from_config(config).from_disk(with_code)(TEXT)
    assert (
        "--trust-remote-code"
        in cli("parse", "-", "--pipeline", with_code, stdin=TEXT, code=1).stderr
    )
    assert not list(tmp_path.glob("ran/**/own.py"))


def test_the_caller_can_consent_and_that_is_not_saved(with_code, tiny, tmp_path):
    expected, nlp = heads_of(own_pipeline(tiny())(TEXT)), spacy.load(with_code, config=CONSENT)
    assert heads_of(nlp(TEXT)) == expected and list(tmp_path.glob("ran/**/own.py"))
    data, trusting, wary = nlp.to_bytes(), spacy.blank("en"), spacy.blank("en")
    assert b"trust_remote_code = true" not in data
    trusting.add_pipe("attn_deps", config={"heads": ["1-1"], "trust_remote_code": True})
    assert heads_of(trusting.from_bytes(data)(TEXT)) == expected
    wary.add_pipe("attn_deps")
    with pytest.raises(ad.ModelError, match="brings its own code"):
        wary.from_bytes(data)
    parsed = cli("parse", "-", "--pipeline", with_code, "--trust-remote-code", stdin=TEXT)
    assert f"# text = {TEXT}" in parsed.stdout


def test_consent_is_refused_if_spacy_stops_passing_it_on(with_code, tmp_path):
    def load(path, overrides):
        config = load_config(path / "config.cfg", overrides=overrides)
        return load_model_from_config(config).from_disk(path)

    with pytest.raises(ad.ModelError, match="brings its own code"):
        load(with_code, CONSENT)
    assert not list(tmp_path.glob("ran/**/own.py"))


def test_a_folders_component_that_is_never_restored_has_no_consent(with_code, tmp_path):
    config = load_config(with_code / "config.cfg")
    config["components"]["attn_deps"]["trust_remote_code"] = True
    config["components"]["attn_deps"]["model"]["name"] = str(tmp_path / "own")
    config.to_disk(with_code / "config.cfg")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(AttnDeps, "from_disk", lambda self, path, exclude: self)
        nlp = spacy.load(with_code)
    with pytest.raises(ad.ModelError, match="brings its own code"):
        nlp(TEXT)
    assert not list(tmp_path.glob("ran/**/own.py"))


def test_the_callers_own_config_can_consent(with_code, tiny, tmp_path):
    config = own_pipeline(str(tmp_path / "own"), trust_remote_code=True).config
    assert heads_of(load_model_from_config(config)(TEXT)) == heads_of(own_pipeline(tiny())(TEXT))


def test_the_caller_can_consent_where_an_old_folder_says_so_too(with_code, tiny):
    config = load_config(with_code / "config.cfg", overrides=CONSENT)
    config.to_disk(with_code / "config.cfg")
    nlp = spacy.load(with_code, config=CONSENT)
    assert heads_of(nlp(TEXT)) == heads_of(own_pipeline(tiny())(TEXT))


@pytest.mark.parametrize("small", [False, True])
def test_a_fit_holds_no_absolute_path_and_moves_with_its_model(
    tiny, trees, tmp_path, monkeypatch, small
):
    work = tmp_path / "work"
    model, data = shutil.copytree(tiny(), work / "model"), shutil.copy(trees, work)
    options = {"output": work / "out" / "parser", "weights": work / "out" / "w.safetensors"}
    nlp = ad.fit(data, model=model, tokenizer=model, small=small, **options)
    nlp.to_disk(work / "out" / "again")
    saved = files_of(work / "out") | {"bytes": nlp.to_bytes()}
    assert [name for name, content in saved.items() if bytes(tmp_path) in content] == []
    moved = work.rename(tmp_path / "moved")
    monkeypatch.chdir(moved / "model")
    assert tree(spacy.load(moved / "out" / "parser")) == tree(nlp)
    spacy.load("../out/again").to_disk(tmp_path / "third")
    assert tree(spacy.load(tmp_path / "third")) == tree(nlp)


@pytest.mark.parametrize("build", [own_pipeline, upstream_pipeline])
def test_a_head_chosen_on_trees_is_kept_without_a_path(tiny, trees, tmp_path, build, caplog):
    nlp = build(tiny(), heads=None)
    nlp.get_pipe("attn_deps").initialize(lambda: ConlluCorpus(trees)(nlp))
    nlp.config["paths"]["train"] = str(trees)
    nlp.to_disk(tmp_path)
    saved, private = files_of(tmp_path) | {"bytes": nlp.to_bytes()}, bytes(Path(tiny()).parent)
    assert [name for name, content in saved.items() if private in content] == []
    loaded = spacy.load(tmp_path, config={"components.attn_deps.pooling": "merge"})
    assert loaded.get_pipe("attn_deps").heads == nlp.get_pipe("attn_deps").heads
    assert "sample" not in caplog.text


def test_a_hub_token_is_not_saved(tiny):
    nlp = spacy.blank("en")
    model = {"name": tiny(), "transformer_config": {"token": "made-up-secret"}}
    nlp.add_pipe("attn_deps", config={"model": model, "heads": ["1-1"]})
    assert b"made-up-secret" not in nlp.to_bytes()


def test_a_small_parser_loads_its_commit_after_a_push(tiny, trees, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository = tmp_path / "hub" / "models--someone--tiny"

    def push(commit, seed):
        shutil.copytree(tiny("bert", seed), repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)

    push("a" * 40, 0)
    nlp = ad.fit(trees, model="someone/tiny", small=True, output=tmp_path / "parser")
    deps = own_pipeline("someone/tiny")
    data = deps.get_pipe("attn_deps").to_bytes(exclude=["transformer"])
    push("b" * 40, 1)
    assert tree(spacy.load(tmp_path / "parser")) == tree(nlp)
    later = own_pipeline("someone/tiny")
    later.get_pipe("attn_deps").from_bytes(data)
    assert heads_of(later(TEXT)) == heads_of(deps(TEXT))


@pytest.mark.parametrize(
    "setting",
    [{"model.name": "google-bert/bert-base-uncased"}, {"revision": "v2"}, {"tokenizer": "a/b"}],
)
def test_naming_another_model_at_load_is_refused(saved_pipeline, setting):
    overrides = {f"components.attn_deps.{key}": value for key, value in setting.items()}
    with pytest.raises(ad.ModelError, match="was saved with"):
        spacy.load(saved_pipeline, config=overrides)


def test_a_folder_of_the_same_name_is_told_by_its_weights(tiny, saved_pipeline, tmp_path):
    namesake = shutil.copytree(tiny("bert", 1), tmp_path / Path(tiny()).name)
    with pytest.raises(ad.ModelError, match="was saved with"):
        spacy.load(saved_pipeline, config={"components.attn_deps.model.name": str(namesake)})


def test_fit_and_update_learn_whatever_the_callers_mode(tiny, trees, fitted):
    def after_updates():
        spacy.util.fix_random_seed(0)
        nlp = parser_pipeline(tiny(), trees)
        return [nlp.update(list(ConlluCorpus(trees)(nlp)))["attn_parser"] for _ in range(3)]

    expected = tree(spacy.load(fitted)), after_updates()
    for mode in MODES:
        with mode():
            nlp, losses = ad.fit(trees, model=tiny()), after_updates()
        assert (tree(nlp), losses) == expected, mode


def test_curve_learns_whatever_the_callers_mode(tiny, trees):
    options = {"model": tiny(), "test": SAMPLE, "sentences": 2, "seeds": 1}
    expected = ad.curve(trees, **options)
    for mode in MODES:
        with mode():
            found = ad.curve(trees, **options)
        assert found == expected, mode


def test_a_parser_knows_every_sentence_that_it_was_fitted_to(tiny, trees, fitted, tmp_path):
    gold, raw = tmp_path / "gold.conllu", tmp_path / "raw.conllu"
    tagged = "1\tgo\t_\tVERB\t_\t_\t_\t_\t_\t_\n2\thome\t_\tNOUN\t_\t_\t_\t_\t_\t_\n\n"
    gold.write_text(conllu("sea/2/nsubj sit/0/root") + tagged)
    raw.write_text(conllu("a/_/_ cow/_/_ ran/_/_"))
    ad.fit(gold, model=tiny(), start=fitted, raw=raw, output=tmp_path / "parser")
    assert learned(spacy.load(tmp_path / "parser")) == hashes(trees, gold, raw)


def test_spacys_own_training_records_its_sentences(tiny, trees, tmp_path):
    nlp, more = parser_pipeline(tiny(), trees), tmp_path / "more.conllu"
    assert learned(nlp) == hashes(trees)
    more.write_text(conllu("sea/2/nsubj sit/0/root"))
    nlp.update(list(ConlluCorpus(more)(nlp)))
    nlp.to_disk(tmp_path / "parser")
    assert learned(spacy.load(tmp_path / "parser")) == hashes(trees, more)
