"""A component that is moved, renamed, cut down or given damaged files."""

import json
import shutil
import sys

import pytest
import spacy
import torch
import transformers as hf
from spacy.tokens import Doc

import spacy_attn_deps as ad
from spacy_attn_deps.models.reference import ModelRef
from spacy_attn_deps.parser.pipelines import building as parsing
from spacy_attn_deps.pipeline.training_data import ConlluCorpus

from ..helpers import (
    CASES,
    SAMPLE,
    error_of,
    heads_of,
    own_pipeline,
    rows_of,
    udeval,
    upstream_pipeline,
)

TEXT = "The old dog ran, and it sat. We saw it."


@pytest.mark.parametrize("renamed", [False, True])
def test_a_moved_component_leaves_boundaries_to_a_later_pipe(tiny, renamed):
    first = own_pipeline(tiny())
    nlp = first if renamed else spacy.blank("en")
    if renamed:
        nlp.rename_pipe("attn_deps", "heads")
    else:
        nlp.add_pipe("attn_deps", source=first)
    nlp.add_pipe("sentencizer", config={"punct_chars": [","]})
    assert [sentence.start for sentence in nlp(TEXT).sents] == [0, 5]
    assert renamed or [sentence.start for sentence in first(TEXT).sents] == [0, 9]


def test_a_sourced_component_reads_the_pipeline_that_it_is_in(tiny, tmp_path):
    first, nlp = upstream_pipeline(tiny("roberta"), model={"name": tiny()}), spacy.blank("en")
    before = heads_of(first(TEXT))
    nlp.add_pipe("attn_deps", source=first)
    nlp.to_disk(tmp_path)
    own = heads_of(own_pipeline(tiny())(TEXT))
    assert heads_of(nlp(TEXT)) == heads_of(spacy.load(tmp_path)(TEXT)) == own != before
    assert heads_of(first(TEXT)) == before


def test_joined_sentences_never_get_anothers_heads(tiny):
    doc = own_pipeline(tiny(), keep_attention=True)("The dog ran far. The cat ran far. We saw it.")
    first, _, third = (sentence.as_doc(copy_user_data=True) for sentence in doc.sents)
    joined = Doc.from_docs([first, third])
    for token in joined[:5]:
        with pytest.raises(ad.StaleError):
            token._.get("attn_mst_weight")
    with pytest.raises(ad.StaleError):
        joined[:5]._.get("attn_matrix")
    assert [t._.attn_mst_weight for t in joined[5:]] == [t._.attn_mst_weight for t in doc[10:]]
    part = doc[1:].as_doc(copy_user_data=True)
    kept = [token for token in doc[1:5] if token._.attn_mst_head.i]
    assert kept and all(part[t.i - 1]._.attn_mst_weight == t._.attn_mst_weight for t in kept)


def test_weights_go_to_json_and_back(tiny):
    doc = own_pipeline(tiny())(TEXT)
    stored = json.loads(json.dumps(doc.to_json(underscore=["attn_mst_weight"])))
    again = Doc(doc.vocab).from_json(stored)
    assert [t._.attn_mst_weight for t in again] == [t._.attn_mst_weight for t in doc]


def test_an_excluded_transformer_is_loaded_by_name_and_checked(tiny, tmp_path):
    nlp = own_pipeline(tiny())
    pipe = nlp.get_pipe("attn_deps")
    pipe.to_disk(tmp_path, exclude=["transformer"])
    data = pipe.to_bytes(exclude=["model"])
    assert len(data) < 1000 and not (tmp_path / "transformer").exists()
    same, other = own_pipeline(tiny()), own_pipeline(tiny("bert", 1))
    same.get_pipe("attn_deps").from_disk(tmp_path)
    other.get_pipe("attn_deps").from_bytes(data)
    assert heads_of(same(TEXT)) == heads_of(nlp(TEXT))
    with pytest.raises(ad.ModelError, match="are not those"):
        other(TEXT)


def test_a_pipe_that_splits_tokens_sits_out(fitted):
    nlp = spacy.load(fitted)
    expected = ad.parse(CASES / "long-word.conllu", pipeline=nlp)
    nlp.add_pipe("token_splitter", first=True)
    assert ad.parse(CASES / "long-word.conllu", pipeline=nlp) == expected
    assert len(rows_of(expected)) == 8


@pytest.mark.parametrize(
    "name",
    [
        "config.cfg",
        "meta.json",
        "tokenizer",
        "attn_parser/state.json",
        "attn_parser/scorer.safetensors",
        "attn_parser/transformer/tokenizer.json",
    ],
)
def test_a_cut_file_gives_one_message(fitted, tmp_path, name):
    folder = shutil.copytree(fitted, tmp_path / "parser")
    (folder / name).write_bytes((folder / name).read_bytes()[:30])
    assert str(folder) in error_of("parse", "-", "--pipeline", folder, stdin="a dog")


def test_a_tokenizer_that_is_not_installed(fitted, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sudachipy", None)
    folder = shutil.copytree(fitted, tmp_path / "parser")
    config = spacy.util.load_config(folder / "config.cfg")
    config["nlp"].update(lang="ja", tokenizer={"@tokenizers": "spacy.ja.JapaneseTokenizer"})
    config.to_disk(folder / "config.cfg")
    assert "SudachiPy" in error_of("parse", CASES / "ja.txt", "--pipeline", folder)


def test_the_parser_gives_udevals_figures_and_draws_by_default(fitted, tmp_path):
    nlp = spacy.load(fitted)
    scores = nlp.evaluate(list(ConlluCorpus(SAMPLE)(nlp)))
    ad.parse(SAMPLE, pipeline=nlp, output=tmp_path / "out.conllu")
    assert (scores["ud_uas"], scores["ud_las"]) == pytest.approx(
        udeval(SAMPLE, tmp_path / "out.conllu")
    )
    assert scores["dep_uas"] != scores["ud_uas"]
    assert ">nsubj<" in ad.render(nlp("we saw a big cat"))


def test_a_bfloat16_checkpoint_behind_a_pipe(tiny, tmp_path):
    shutil.copytree(tiny(), tmp_path, dirs_exist_ok=True)
    hf.AutoModel.from_pretrained(tiny(), dtype=torch.bfloat16).save_pretrained(tmp_path)
    nlp = upstream_pipeline(str(tmp_path))
    assert heads_of(nlp(TEXT)) == heads_of(own_pipeline(str(tmp_path))(TEXT))


def test_gpu_id_moves_an_upstream_pipe(tiny, tmp_path, monkeypatch):
    upstream_pipeline(tiny()).to_disk(tmp_path)
    monkeypatch.setattr(parsing, "choose_device", lambda gpu_id: torch.device("meta"))
    model = parsing.open_pipeline(str(tmp_path), ModelRef(gpu_id=0)).get_pipe("transformer").model
    assert model.transformer.device.type == "meta"
