import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_attn_deps.corpus.sentence import Sentence
from spacy_attn_deps.parser.tagging.inventory import take_inventory
from spacy_attn_deps.parser.tagging.lemmas import Casing, Edit

WORDS = st.text("abßİIiéж'-", min_size=1, max_size=7)


@given(WORDS, WORDS, st.sampled_from([Casing.of("en"), Casing.of("tr")]))
def test_an_edit_gives_back_the_lemma_that_it_came_from(form, lemma, casing):
    assert Edit.between(form, lemma, casing).apply(form, casing) == lemma


@pytest.mark.parametrize(
    "form, lemma, other, expected",
    [
        ("cities", "city", "Parties", "party"),
        ("gemacht", "machen", "gesagt", "sagen"),
        ("went", "go", "sent", None),
        ("cities", "city", "dogs", None),
    ],
)
def test_an_edit_carries_over_where_it_fits(form, lemma, other, expected):
    assert Edit.between(form, lemma).apply(other) == expected


def lemmas_offered(lang, learned, form, upos):
    rows = [[str(n), *word.split("/"), *"______"] for n, word in enumerate(learned.split(), 1)]
    inventory = take_inventory([Sentence.from_rows(rows, (), "")], lang, None)
    spelling, edits = inventory.lemma_choices(form, upos)
    return {inventory.edit_index.apply(edit, spelling) for edit in edits}


@pytest.mark.parametrize(
    "lang, learned, form, upos, lemma",
    [
        ("en", "children/child/NOUN men/man/NOUN", "Children", "NOUN", "child"),
        ("en", "Children/child/NOUN men/man/NOUN", "CHILDREN", "NOUN", "child"),
        ("en", "'re/be/AUX", "’re", "AUX", "be"),
        ("en", "’ll/will/AUX", "'LL", "AUX", "will"),
        ("tr", "insanlar/insan/NOUN", "İnsanlar", "NOUN", "insan"),
        ("tr", "ışıklar/ışık/NOUN", "Işıklar", "NOUN", "ışık"),
    ],
)
def test_case_and_apostrophes_do_not_change_a_lemma(lang, learned, form, upos, lemma):
    assert lemmas_offered(lang, learned, form, upos) == {lemma}


def test_a_name_does_not_take_the_lemma_of_a_word_in_lower_case():
    assert "Bush" in lemmas_offered("en", "bush/bush/PROPN", "Bush", "PROPN")


def test_an_unknown_turkish_word_is_lowered_as_turkish():
    assert "ışık" in lemmas_offered("tr", "Atlar/at/NOUN", "Işıklar", "NOUN")
    assert "insan" in lemmas_offered("tr", "Atlar/at/NOUN", "İnsanlar", "NOUN")
    assert "idea" in lemmas_offered("en", "Cats/cat/NOUN", "Ideas", "NOUN")
