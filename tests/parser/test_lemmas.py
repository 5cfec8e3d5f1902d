import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_attn_deps.parser.tagging.lemmas import Edit

WORDS = st.text("abßİIiéж'-", min_size=1, max_size=7)


@given(WORDS, WORDS)
def test_an_edit_gives_back_the_lemma_that_it_came_from(form, lemma):
    assert Edit.between(form, lemma).apply(form) == lemma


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
