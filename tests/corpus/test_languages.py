import pytest

from spacy_attn_deps.corpus.languages import (
    is_unspaced,
    language_code,
    language_name,
    language_of_file,
    other_language,
)
from spacy_attn_deps.errors import AttnDepsError


@pytest.mark.parametrize(
    "given, code",
    [
        *[("fr", "fr"), ("FR", "fr"), ("fra", "fr"), ("fre", "fr"), ("French", "fr")],
        *[("pt-BR", "pt"), ("zh_Hans", "zh"), ("cmn", "zh"), ("iw", "he"), ("cym", "cy")],
        *[("grc", "grc"), ("myv", "myv"), ("qtd", "qtd"), ("xx", "xx"), ("mul", "xx")],
    ],
)
def test_any_iso_code_names_a_language(given, code):
    assert language_code(given) == code


@pytest.mark.parametrize("given", ["zz", "Frenchish", "../fr", "-"])
def test_anything_else_is_refused(given):
    with pytest.raises(AttnDepsError, match="--lang"):
        language_code(given)


def test_a_language_has_its_plain_name():
    assert [language_name(code) for code in ("cy", "sw", "qtd")] == ["Welsh", "Swahili", "qtd"]


def test_only_uds_own_names_tell_a_language():
    told = {"data/de_pud-ud-test.conllu": "de", "fr_pud": "fr", "myv_jr-ud-test.conllu.gz": "myv"}
    silent = ["in_progress.conllu", "my_trees.conllu", "it_works/a.conllu", "sample"]
    assert {name: language_of_file(name) for name in told} == told
    assert not any(map(language_of_file, silent))


@pytest.mark.parametrize(
    "text, expected, found",
    [
        ("Le chat dort sur le canapé.", "en", "fr"),
        ("Mae'r gath yn cysgu ar y gwely.", "en", "cy"),
        ("The cat is sleeping on the sofa.", "fr", "en"),
        ("Le chat dort sur le canapé.", "fr", None),
        ("We ate crème brûlée at Chez François, and it was very good.", "en", None),
        ("Tanya:", "en", None),
        ("=" * 200, "en", None),
        ("Dette er en setning på norsk, og den er ganske lang.", "nb", None),
        ("The cat is sleeping on the sofa.", "myv", None),
    ],
)
def test_only_a_plain_difference_of_language_counts(text, expected, found):
    assert other_language(text, [expected]) == found


def test_a_quoted_name_does_not_make_a_text_unspaced():
    assert is_unspaced("我们今天去北京。") and is_unspaced("แมวนอนบนโซฟา")
    assert not is_unspaced("She studied at 北京大学 for a year.")
    assert not is_unspaced("我们 今天 去 北京 。")
