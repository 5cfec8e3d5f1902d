import pytest
import spacy

from spacy_attn_deps import ModelError
from spacy_attn_deps.pipeline.training_data import ConlluCorpus

from ..helpers import assert_one_tree_a_sentence, heads_of, own_pipeline, strided, upstream_pipeline

TEXT = "The old dog ran far. It got to the sea at last, and it sat down on the sand. We saw it."


def test_attention_comes_from_trf_data_and_no_model_runs(tiny):
    nlp = upstream_pipeline(tiny())
    doc = nlp.get_pipe("transformer")(nlp.make_doc("a dog ran far"))
    doc._.trf_data.model_output["attentions"][1][0, 1, :, 3] = 9  # every piece attends to "ran"
    nlp.get_pipe("transformer").model.transformer.to("meta")
    assert heads_of(nlp.get_pipe("attn_deps")(doc)) == [2, 2, 2, 2]
    assert nlp.get_pipe("attn_deps").source.own.loaded is None


def test_missing_attention_shows_the_setting(tiny):
    with pytest.raises(ModelError, match=r"transformer_config\]\n  output_attentions = true"):
        upstream_pipeline(tiny(), attention=False)(TEXT)


def test_source_own_ignores_the_pipe(tiny):
    nlp = upstream_pipeline(tiny(), attention=False)
    nlp.replace_pipe(
        "attn_deps",
        "attn_deps",
        config={"source": "own", "heads": ["1-1"], "model": {"name": tiny("roberta")}},
    )
    assert heads_of(nlp(TEXT)) == heads_of(own_pipeline(tiny("roberta"))(TEXT))


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("window, stride", [(8, 5), (8, 8), (3, 2)])
def test_windows_that_cut_sentences(tiny, family, window, stride):
    nlp = upstream_pipeline(tiny(family), strided(window, stride))
    doc = nlp(TEXT)
    assert_one_tree_a_sentence(doc)
    assert heads_of(list(nlp.pipe(["Some other text first.", TEXT]))[1]) == heads_of(doc)
    for token in doc if stride < window else []:  # each word attends, within a window that has it
        assert token._.attn_max_weight > 0 and abs(token._.attn_max_head.i - token.i) < window


def test_truncation_is_an_error(tiny):
    with pytest.raises(ModelError, match="truncated 37 words"):
        upstream_pipeline(tiny())("a " * 100)


def test_gaps_between_spans_are_an_error(tiny):
    with pytest.raises(ModelError, match="skipped 2 words"):
        upstream_pipeline(tiny(), strided(3, 5))("a dog ran far off to sea")


def test_retokenising_in_between_is_right_or_an_error(tiny):
    nlp = upstream_pipeline(tiny(), strided(8, 5))
    doc = nlp.get_pipe("transformer")(nlp.make_doc(TEXT))
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    with pytest.raises(ModelError, match="Tokens or sentences have changed"):
        nlp.get_pipe("attn_deps")(doc)


def test_a_sentence_splitter_in_between(tiny):
    nlp = upstream_pipeline(tiny())
    nlp.add_pipe("sentencizer", before="attn_deps", config={"punct_chars": [","]})
    doc = nlp(TEXT)
    assert len(list(doc.sents)) == 2
    assert_one_tree_a_sentence(doc)


def test_a_causal_model_is_mirrored(tiny):
    nlp = upstream_pipeline(tiny("gpt2"), keep_attention=True)
    matrix = nlp("a dog ran")[:]._.attn_matrix
    assert (matrix == matrix.T).all() and (matrix > 0).all()


def test_the_head_is_chosen_for_the_upstream_model(tiny, tmp_path):
    nlp, own = upstream_pipeline(tiny(), heads=None), own_pipeline(tiny(), heads=None)
    assert heads_of(nlp(TEXT)) == heads_of(own(TEXT))
    nlp.to_disk(tmp_path)
    assert heads_of(spacy.load(tmp_path)(TEXT)) == heads_of(own(TEXT))
    assert not (tmp_path / "attn_deps" / "transformer").exists()


def test_the_parser_reads_upstream_too(tiny):
    nlp = upstream_pipeline(tiny())
    parser = nlp.add_pipe("attn_parser", config={"source": "upstream", "model": {"name": tiny()}})
    parser.initialize(lambda: ConlluCorpus("sample", limit=5)(nlp))
    with pytest.raises(ModelError, match="output_hidden_states = true"):
        nlp(TEXT)
    nlp.get_pipe("transformer").model.transformer.config.output_hidden_states = True
    from_upstream = [(token.head.i, token.dep_) for token in nlp(TEXT)]
    parser.source.mode = "own"
    assert [(token.head.i, token.dep_) for token in nlp(TEXT)] == from_upstream
