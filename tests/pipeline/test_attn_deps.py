import json

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_attn_deps import AttnDepsError, evaluate, read_run
from spacy_attn_deps.core.mst import decode_mst
from spacy_attn_deps.pipeline.training_data import ConlluCorpus

from ..helpers import assert_one_tree_a_sentence, conllu, heads_of, own_pipeline, spacy_cli

TEXT = "The old dog chased a cat. It got away, as ever."


def matrix(model, heads, **settings):
    nlp = own_pipeline(model, heads=heads, keep_attention=True, **settings)
    return next(nlp(TEXT).sents)._.attn_matrix


@pytest.mark.parametrize("attender", ["dependent", "governor"])
def test_attributes_follow_from_the_matrix(tiny, attender):
    doc = own_pipeline(tiny(), keep_attention=True, attender=attender)(TEXT)
    for sentence in doc.sents:
        scores = sentence._.attn_matrix
        attends = scores if attender == "dependent" else scores.T
        for word, (token, governor) in enumerate(zip(sentence, decode_mst(scores), strict=True)):
            assert token._.attn_mst_head == sentence[word if governor < 0 else int(governor)]
            assert token._.attn_mst_weight == (0 if governor < 0 else scores[word, governor])
            most = np.delete(attends[word], word).max()
            assert token._.attn_max_weight == most
            assert attends[word, token._.attn_max_head.i - sentence.start] == most


def test_heads_are_averaged(tiny):
    mean = (matrix(tiny(), ["2-0"]) + matrix(tiny(), ["2-1"])) / 2
    assert matrix(tiny(), ["2-*"]) == pytest.approx(mean, abs=1e-6)
    assert matrix(tiny(), ["2-1", "2-0"]) == pytest.approx(mean, abs=1e-6)


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_bfloat16_is_close_and_never_silently_ignored(tiny, family):
    full, reduced = (matrix(tiny(family), ["1-1"], precision=p) for p in ("float32", "bfloat16"))
    assert 0 < np.abs(full - reduced).max() < 0.05


def test_merge_attaches_further_words_to_the_first(tiny):
    assert heads_of(own_pipeline(tiny(), pooling="merge")("I cannot go"))[2] == 1


def test_set_heads(tiny):
    doc = own_pipeline(tiny(), set_heads=True)("  " + TEXT + " \n\n Yes.\n")
    for token in doc:
        assert token.is_space or token.head == token._.attn_mst_head
    assert [len(list(s.root.subtree)) for s in doc.sents] == [len(s) for s in doc.sents]
    assert len(list(doc.sents)) == 3


def test_by_default_only_attributes_and_boundaries_are_set(tiny):
    nlp = own_pipeline(tiny())
    assert heads_of(nlp.make_doc("Not yet")) == [None, None]
    doc = nlp(TEXT)
    assert not doc.has_annotation("DEP")
    assert [sentence._.attn_matrix for sentence in doc.sents] == [None, None]
    assert not any("matrix" in name for _, name, *_ in doc.user_data)


def test_two_instances(tiny):
    nlp = own_pipeline(tiny())
    settings = {"model": {"name": tiny()}, "heads": ["0-0"], "prefix": "low"}
    nlp.add_pipe("attn_deps", "low", config=settings)
    doc = nlp(TEXT)
    assert heads_of(doc) == heads_of(own_pipeline(tiny())(TEXT))
    assert heads_of(doc, "low_mst_head") == heads_of(own_pipeline(tiny(), heads=["0-0"])(TEXT))
    assert heads_of(doc, "low_mst_head") != heads_of(doc)


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"heads": ["7.10"]}, "LAYER-HEAD"),
        ({"heads": []}, "LAYER-HEAD"),
        ({"heads": ["3-0"]}, "out of range.*0-0 to 2-1"),
        ({"heads": ["0-2"]}, "out of range"),
        ({"pooling": "max"}, "'mean', 'merge'"),
        ({"attender": "head"}, "'governor'"),
        ({"source": "upstream"}, "no spacy-transformers pipe"),
        ({"prefix": "a b"}, "letters"),
    ],
)
def test_bad_settings(tiny, settings, message):
    with pytest.raises(AttnDepsError, match=message):
        own_pipeline(tiny(), **settings)(TEXT)


def test_an_unknown_model_is_tried_on_the_sample(tiny, run_folders, caplog):
    pipe = own_pipeline(tiny(), heads=None).get_pipe("attn_deps")
    scores = read_run(run_folders[0]).metrics["heldout"]["mst"]["by_head"]
    layer, head = map(int, pipe.heads[0].split("-"))
    assert scores[pipe.attender][layer][head] == np.max(list(scores.values()))
    assert "model-labelled sample" in caplog.text


def test_initialize_chooses_on_its_examples(tiny, sample, tmp_path):
    teacher = own_pipeline(tiny(), heads=["2-0"], attender="governor", set_heads=True)
    docs = teacher.pipe(" ".join(sentence.words) for sentence in sample.sentences[:10])
    examples = [Example(teacher.make_doc(doc.text), doc) for doc in docs]
    nlp = own_pipeline(tiny(), heads=None)
    nlp.initialize(lambda: examples)
    nlp.to_disk(tmp_path)
    pipe = spacy.load(tmp_path).get_pipe("attn_deps")
    assert (pipe.heads, pipe.attender) == (["2-0"], "governor")


def test_nlp_evaluate_agrees_with_evaluate(tiny, trees):
    run = evaluate(trees, model=tiny(), dev="sample", random=False)
    scores, nlp = run.metrics["heldout"]["mst"], own_pipeline(tiny(), heads=None)
    found = nlp.evaluate(list(ConlluCorpus(trees)(nlp)))
    assert (found["attn_uuas"], found["attn_uas"]) == (scores["uuas"], scores["uas"])
    assert found["attn_per_type"]["det"]["mst"] == scores["by_relation"]["det"]["accuracy"]


def test_spacy_evaluate_writes_the_scores(tiny, tmp_path, monkeypatch):
    nlp = own_pipeline(tiny())
    nlp.to_disk(tmp_path / "saved")
    gold = [example.reference for example in ConlluCorpus("sample", limit=9)(nlp)]
    DocBin(docs=gold).to_disk(tmp_path / "gold.spacy")
    options = ["--gold-preproc", "--per-component", "--output", "scores.json"]
    monkeypatch.chdir(tmp_path)
    spacy_cli("evaluate", "saved", "gold.spacy", *options)
    scores = json.loads((tmp_path / "scores.json").read_text())["attn_deps"]
    assert scores["attn_uuas"] > 0 and "nsubj" in scores["attn_per_type"]


def test_arcs_that_the_tokenizer_breaks_count_as_missed(tiny):
    nlp = own_pipeline(tiny())
    gold = Doc(nlp.vocab, ["New York", "sleeps"], heads=[1, 1], deps=["nsubj", "ROOT"])
    scores = nlp.evaluate([Example(nlp.make_doc(gold.text), gold)])
    assert scores["attn_per_type"] == {"nsubj": {"mst": 0, "max": 0, "count": 1}}


def test_the_corpus_keeps_gold_words_and_missing_heads(tiny, tmp_path):
    (tmp_path / "a.conllu").write_text(conllu("can't/3/aux a.b/_/_ go/0/root"))
    nlp = own_pipeline(tiny())
    (example,) = ConlluCorpus(tmp_path / "a.conllu")(nlp)
    assert [token.text for token in example.predicted] == ["can't", "a.b", "go"]
    assert [token.has_head() for token in example.reference] == [True, False, True]
    assert list(nlp.evaluate([example])["attn_per_type"]) == ["aux"]


@pytest.mark.parametrize("neighbour", ["parser", "sentencizer"])
@pytest.mark.parametrize("first", [True, False])
def test_neighbours_are_not_disturbed(tiny, neighbour, first):
    nlp = own_pipeline(tiny())
    settings = {"punct_chars": [","]} if neighbour == "sentencizer" else {}
    nlp.add_pipe(neighbour, config=settings, first=first or None)
    nlp.initialize(lambda: list(ConlluCorpus("sample", limit=10)(nlp)))
    attributes = ["SENT_START", "HEAD", "DEP"]
    alone, together = nlp(TEXT, disable=["attn_deps"]), nlp(TEXT)
    assert np.array_equal(alone.to_array(attributes), together.to_array(attributes))
    assert None not in heads_of(together)
    if first:
        assert_one_tree_a_sentence(together)


def test_another_librarys_trf_data_is_left_alone(tiny):
    """spacy-curated-transformers uses the same attribute, and keeps no attention in it."""
    nlp = own_pipeline(tiny())
    Doc.set_extension("trf_data", default=None, force=True)
    doc, foreign = nlp.make_doc(TEXT), object()
    doc._.trf_data = foreign
    assert heads_of(nlp(doc)) == heads_of(nlp(TEXT))
    assert doc._.trf_data is foreign


def test_an_error_handler_loses_only_the_faulty_doc(tiny):
    nlp, lost = own_pipeline(tiny(), max_words=3), []
    nlp.set_error_handler(lambda name, pipe, docs, error: lost.extend(docs))
    assert [doc.text for doc in nlp.pipe(["a b", "a b c d", "c"])] == ["a b", "c"]
    assert [doc.text for doc in lost] == ["a b c d"]
