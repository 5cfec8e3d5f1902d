"""Lemmas of words that the trees lack. The trees are model-labelled."""

import pickle

import pytest

from spacy_attn_deps.corpus.sentence import Sentence
from spacy_attn_deps.parser.tagging.candidates import UnknownWord
from spacy_attn_deps.parser.tagging.inventory import take_inventory
from spacy_attn_deps.parser.tagging.lemmatiser import Lemmatiser, dictionary_lemma, learn_lemmas
from spacy_attn_deps.parser.tagging.particles import tags_to_learn

GERMAN = "macht/machen sagt/sagen gibt/geben hält/halten fällt/fallen nimmt/nehmen war/sein"
PARTICIPLES = "closed/close opened/open painted/paint broken/break chosen/choose"


def sentence(words, upos):
    rows = [[str(n), *w.split("/"), upos, *"______"] for n, w in enumerate(words.split(), 1)]
    return Sentence.from_rows(rows, (), "")


def learned(lang, *sentences, start=None):
    return learn_lemmas(take_inventory(sentences, lang, start), sentences)


def lemma(inventory, form, upos, by_tagger=None):
    return Lemmatiser(inventory).choose(UnknownWord(form, upos), {by_tagger or form: 0.0})


@pytest.mark.parametrize(
    "form, invented, right",
    [("liest", "lieen", "lesen"), ("kostet", "kosteen", "kosten"), ("aß", "aßen_", "essen")],
)
def test_a_known_word_beats_an_invented_one(form, invented, right):
    assert lemma(learned("de", sentence(GERMAN, "VERB")), form, "VERB", invented) == right


def test_the_treebanks_convention_beats_the_dictionary():
    kept = " ".join(f"{w.split('/')[0]}/{w.split('/')[0]}" for w in PARTICIPLES.split())
    inventory = learned("en", sentence(PARTICIPLES, "VERB"), sentence(kept, "ADJ"))
    assert [lemma(inventory, "frozen", upos) for upos in ("VERB", "ADJ")] == ["freeze", "frozen"]


def test_a_treebanks_mark_goes_between_the_parts_of_a_new_compound():
    words = "voetbalclubs/voetbal_club huisdeuren/huis_deur tafelpoten/tafel_poot"
    inventory = learned("nl", sentence(f"{words} schoolboeken/school_boek", "NOUN"))
    assert lemma(inventory, "waterflessen", "NOUN", "waterfles") == "water_fles"


def test_without_a_dictionary_a_lemma_of_the_treebank_fits():
    words = "書い/書く 書く/書く 歩い/歩く 歩く/歩く 泣い/泣く 泣く/泣く 行っ/行く 高く/高い"
    assert lemma(learned("ja", sentence(words, "VERB")), "行く", "VERB", "行い") == "行く"


def test_a_start_keeps_its_lemmas_and_can_be_pickled():
    start = learned("de", sentence(GERMAN, "VERB"))
    inventory = learned("de", sentence("Hund/Hund", "NOUN"), start=start)
    copy = pickle.loads(pickle.dumps(Lemmatiser(inventory)))
    assert copy.choose(UnknownWord("liest", "VERB"), {"liest": 0.0}) == "lesen"


def test_a_separate_particle_is_learned_apart_from_its_verb():
    rows = [
        ["1", "belt", "op_bellen", "VERB", "_", "_", "0", "root", "_", "_"],
        ["2", "op", "op", "ADP", "_", "_", "1", "compound:prt", "_", "_"],
    ]
    tree = Sentence.from_rows(rows, (), "")
    assert [tags.lemma for tags in tags_to_learn(tree, "nl")] == ["bellen", "op"]
    assert take_inventory([tree], "nl", None).particle_joint == "_"
    rows[0][2] = "bellen"
    assert take_inventory([Sentence.from_rows(rows, (), "")], "nl", None).particle_joint is None


@pytest.mark.parametrize(
    "lang, form, upos, expected",
    [
        ("pl", "Książki", "NOUN", "książka"),
        ("hu", "házban", "NOUN", "ház"),
        ("en", "Bush", "PROPN", "Bush"),
        ("pl", "2020", "NUM", "2020"),
    ],
)
def test_the_dictionary_alone_gives_lemmas(lang, form, upos, expected):
    assert dictionary_lemma(form, upos, lang) == expected
