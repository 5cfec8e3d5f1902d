import pytest

from spacy_attn_deps.corpus.identifier import Guess
from spacy_attn_deps.corpus.languages import (
    language_code,
    language_name,
    language_of_file,
)
from spacy_attn_deps.corpus.reader import Reader
from spacy_attn_deps.corpus.scripts import is_unspaced
from spacy_attn_deps.errors import AttnDepsError

from ..examples import TEXTS
from ..helpers import chain_of


@pytest.mark.parametrize(
    "given, code",
    [
        *[("fr", "fr"), ("FR", "fr"), ("fra", "fr"), ("fre", "fr"), ("French", "fr")],
        *[("pt-BR", "pt"), ("zh_Hans", "zh"), ("cmn", "zh"), ("iw", "he"), ("cym", "cy")],
        *[("grc", "grc"), ("myv", "myv"), ("qtd", "qtd"), ("xx", "xx"), ("mul", "xx")],
        *[("Greek", "el"), ("ancient greek", "grc"), ("Occitan", "oc"), ("Old French", "fro")],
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
    told = {"data/de_pud-ud-test.conllu": "de", "myv_jr-ud-test.conllu.gz": "myv"}
    silent = ["in_progress.conllu", "my_trees.conllu", "it_works/a.conllu", "sample"]
    assert {name: language_of_file(name) for name in told} == told
    assert not any(map(language_of_file, silent))


def chosen(text, lang=None, **options):
    return Reader(lang=lang, **options).open(text).documents[0].language.code


@pytest.mark.parametrize(
    "text, expected, found",
    [
        ("Le chat dort sur le canapé.", "en", "fr"),
        ("Mae'r gath yn cysgu ar y gwely.", "en", "cy"),
        ("The cat is sleeping on the sofa.", "fr", "en"),
        ("Le chat dort sur le canapé.", "fr", None),
        ("We ate crème brûlée at Chez François, and it was very good.", "en", None),
        ("Juan Carlos Rodríguez met María José Fernández in Badajoz.", "en", None),
        ("Tanya:", "en", None),
        ("=" * 200, "en", None),
        ("Dette er en setning på norsk, og den er ganske lang.", "nb", None),
        ("The cat is sleeping on the sofa.", "myv", None),
    ],
)
def test_only_a_plain_difference_of_language_counts(text, expected, found):
    guess = Guess(text)
    assert (guess.best if guess.rules_out([expected]) else None) == found


@pytest.mark.parametrize(
    "text, lang",
    [
        *((text, lang) for lang, text in TEXTS.items()),
        ("我们 去北京。", "zh"),
        ("我用 Python 写代码", "zh"),
        ("我昨天在奈雪の茶买了一杯奶茶。", "zh"),
        ("東京へ行く", "ja"),
        ("ฉัน รัก คุณ", "th"),
        ("We flew to 北京 today.", "en"),
        ("Dogs bark.", "en"),
    ],
)
def test_a_text_tells_its_language(text, lang):
    assert chosen(text) == lang


@pytest.mark.parametrize(
    "lang, named", [("sv", "se"), ("ko", "kr"), ("zh", "fr"), ("zh", "ch"), ("de", "fr")]
)
def test_a_wrong_code_is_refused_with_the_right_one(lang, named):
    with pytest.raises(AttnDepsError, match=f"--lang {lang},.*--no-language-check"):
        chosen(TEXTS[lang], named)
    assert chosen(TEXTS[lang], lang) == lang
    assert chosen(TEXTS[lang], named, language_check=False) == named


@pytest.mark.parametrize(
    "lang, named",
    [("sv", "da"), ("sv", "nb"), ("ru", "be"), ("es", "gl"), ("zh", "yue"), ("de", "xx")]
    + [("ru", "myv"), ("de", "gsw"), ("fr", "qaa"), ("ko", "jje"), ("zh", "lzh"), ("ru", "gag")]
    + [("ru", "ug")],
)
def test_relatives_and_languages_that_the_identifier_lacks_are_never_refused(lang, named):
    assert chosen(TEXTS[lang] * 20, named) == named


@pytest.mark.parametrize("french", [40, 4000])
@pytest.mark.parametrize("named", [None, "en"])
def test_a_refusal_names_the_line_on_which_the_language_changes(tmp_path, french, named):
    (path := tmp_path / "a.txt").write_text(f"{TEXTS['en']}\n" * 30 + f"{TEXTS['fr']}\n" * french)
    with pytest.raises(AttnDepsError, match="changes at .*a.txt:31[,.]"):
        chosen(path, named)


def test_a_quotation_does_not_change_a_texts_language():
    text = "\n\n".join([TEXTS["de"]] * 15 + [TEXTS["en"]] * 4 + [TEXTS["de"]] * 15)
    assert chosen(text) == chosen(text, "de") == "de"


def test_a_name_or_a_comment_tells_the_language_unless_the_text_contradicts_it(tmp_path):
    def of_file(name, lang, comment=""):
        (tmp_path / name).write_text(comment + chain_of(TEXTS[lang]))
        return chosen(tmp_path / name)

    assert of_file("my_data-ud-train.conllu", "fr") == "fr"
    assert of_file("my_data-ud-train.conllu", "en") == "en"
    assert of_file("myv_jr-ud-test.conllu", "ru") == "myv"
    assert of_file("drafts.conllu", "ru", "# lang = myv\n") == "myv"
    assert of_file("drafts.conllu", "ru", "# lang = fr\n") == "ru"


def test_a_quoted_name_does_not_make_a_text_unspaced():
    assert is_unspaced("我们今天去北京。") and is_unspaced("แมวนอนบนโซฟา")
    assert not is_unspaced("She studied at 北京大学 for a year.")
    assert not is_unspaced("我们 今天 去 北京 。")
