"""Noun chunks of stored and copied Docs. The trees are model-labelled."""

import pickle

import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example

WORDS = ["we", "saw", "a", "big", "cat"]


@pytest.fixture(scope="module")
def english(fitted):
    return spacy.load(fitted)


def sourced(lang, source):
    nlp = spacy.blank(lang)
    nlp.add_pipe("attn_parser", source=source)
    return nlp


def chunks(doc):
    return [chunk.text for chunk in doc.noun_chunks]


def stored(doc):
    return next(DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(doc.vocab))


def labelled(vocab, tree):
    words, tags, heads, deps = zip(*(word.split("/") for word in tree.split()), strict=True)
    return Doc(vocab, list(words), pos=list(tags), heads=list(map(int, heads)), deps=list(deps))


@pytest.mark.parametrize("lang", ["en", "de", "es", "xx"])
def test_chunks_outlast_the_loss_of_user_data(english, lang):
    nlp = english if lang == "en" else sourced(lang, english)
    doc = nlp(Doc(nlp.vocab, WORDS))
    copies = [
        stored(doc),
        doc[:].as_doc(),
        stored(doc[:].as_doc()),
        stored(doc)[:].as_doc(),
        Doc(nlp.vocab).from_json(doc.to_json()),
        pickle.loads(pickle.dumps(stored(doc))),
    ]
    assert chunks(doc) == ["we", "a big cat"]
    assert list(map(chunks, copies)) == [chunks(doc)] * len(copies)


@pytest.mark.parametrize(
    ("lang", "tree"),
    [
        ("en", "see/VERB/0/ROOT room/NOUN/0/dobj 101/NUM/1/nummod"),
        ("de", "der/DET/1/nk Hund/NOUN/2/sb bellt/VERB/2/ROOT"),
    ],
)
def test_a_doc_with_other_labels_keeps_spacys_chunks(english, lang, tree):
    expected = chunks(labelled(spacy.blank(lang).vocab, tree))
    assert chunks(stored(labelled(sourced(lang, english).vocab, tree))) == expected
    assert expected == {"en": ["room"], "de": ["der Hund"]}[lang]


def test_another_ud_parser_in_the_pipeline_keeps_spacys_chunks(fitted):
    tree = "solo/ADV/2/advmod un/DET/2/det gato/NOUN/2/ROOT"
    nlp = sourced("es", spacy.load(fitted))
    assert chunks(labelled(nlp.vocab, tree)) == ["un gato"]
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    nlp.initialize(lambda: [Example(nlp.make_doc("solo un gato"), labelled(nlp.vocab, tree))])
    assert chunks(labelled(nlp.vocab, tree)) == ["solo un gato"]


def test_a_doc_without_a_parse_is_refused_as_by_spacy(english):
    with pytest.raises(ValueError, match="E029"):
        chunks(english.make_doc("we saw a big cat"))
