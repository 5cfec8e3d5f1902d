import gc
import weakref

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_attn_deps import AttnDepsError
from spacy_attn_deps.pipeline.training_data import ConlluCorpus

from ..helpers import assert_one_tree_a_sentence, heads_of, own_pipeline, upstream_pipeline

TEXTS = [
    "",
    " \t\n",
    "Hello",
    "  a   dog \t\t ran\n\n\nfar.  \n It did. \n",
    "I cannot, won’t, y'all'd've gone",
    *(f"a {odd} dog ran" for odd in "\u200b\u00ad\0\ue000"),
    "\u200b",
    "\u200b \u00ad dog. \u200b",
    "so 😀😀😀👩‍👩‍👧 good",
    "the cafe\u0301 is nai\u0308ve \u0301",
    "a [SEP] b [PAD] c <s> d </s>",
    "我们在北京见面。",
    "ذهب الولد إلى المدرسة.",
]
LONG = ["a dog " + "x" * 5000 + " ran far", "a " + "\n" * 3000 + " b", "the dog ran far off " * 300]


@pytest.fixture(scope="module", params=["bert", "roberta", "gpt2", "merge", "parser"])
def nlp(request, tiny):
    if request.param == "merge":
        return own_pipeline(tiny(), pooling="merge", set_heads=True)
    if request.param != "parser":
        return own_pipeline(tiny(request.param), set_heads=True)
    nlp = spacy.blank("en")
    nlp.add_pipe("attn_parser", config={"model": {"name": tiny()}})
    nlp.initialize(lambda: list(ConlluCorpus("sample", limit=5)(nlp)))
    return nlp


def tree(doc):
    return [token.head.i for token in doc]


def test_one_tree_a_sentence_whatever_the_batch(nlp):
    texts = TEXTS + LONG
    for text, doc in zip(texts, nlp.pipe(texts), strict=True):
        assert doc.text == text
        assert_one_tree_a_sentence(doc, tree(doc))
        assert tree(doc) == tree(nlp(text))
        attribute = "attn_confidence" if "attn_parser" in nlp.pipe_names else "attn_mst_head"
        assert [token._.get(attribute) is None for token in doc] == [t.is_space for t in doc]


@given(st.text(st.characters(codec="utf-8") | st.sampled_from(" \n.a\u200b"), max_size=40))
def test_any_text_at_all(nlp, text):
    doc = nlp(text)
    assert_one_tree_a_sentence(doc, tree(doc))


def test_the_same_doc_twice_and_a_doc_from_words(nlp):
    doc = Doc(nlp.vocab, ["a", "dog", "ran", "."], [True, True, False, False])
    assert [tree(done) for done in nlp.pipe([doc, doc])] == [tree(nlp("a dog ran."))] * 2


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_both_sources_agree(tiny, family):
    own, upstream = own_pipeline(tiny(family)), upstream_pipeline(tiny(family))
    repeated = upstream.make_doc(TEXTS[4])
    docs = upstream.pipe([*TEXTS, repeated, repeated])
    for text, doc in zip([*TEXTS, TEXTS[4], TEXTS[4]], docs, strict=True):
        for attribute in ("attn_mst_head", "attn_max_head"):
            assert heads_of(doc, attribute) == heads_of(own(text), attribute)


@pytest.mark.parametrize("odd", "\u200b\u00ad\0\ue000")
def test_an_invisible_token_follows_its_neighbour_and_changes_nothing(tiny, odd):
    nlp = own_pipeline(tiny())
    doc, clean = nlp(f"a dog ran far {odd}"), nlp("a dog ran far")
    assert heads_of(doc) == [*heads_of(clean), 3]
    assert doc[4]._.attn_mst_weight == 0


def test_a_literal_special_token_is_text(tiny):
    nlp = own_pipeline(tiny())
    literal, lower = (nlp(Doc(nlp.vocab, ["a", word, "ran"])) for word in ("[SEP]", "[sep]"))
    assert [t._.attn_max_weight for t in literal] == [t._.attn_max_weight for t in lower]


def test_windows_lose_no_word(tiny):
    doc = own_pipeline(tiny())(LONG[2])
    assert len(doc) == 1500
    assert sum(token._.attn_mst_weight > 0 for token in doc) == 1499


def test_the_word_limit_is_checked_before_the_model_loads(tmp_path):
    with pytest.raises(AttnDepsError, match="2001 words, and the limit is 2000.*max_words"):
        own_pipeline(str(tmp_path))("a " * 2001)


def test_a_stream_keeps_nothing(nlp):
    marks = []
    for doc in nlp.pipe(["a dog ran"] * 50, batch_size=10):
        marks.append(weakref.ref(doc))
    del doc
    gc.collect()
    assert [mark() for mark in marks] == [None] * 50
