"""Words that only a dictionary knows, in scripts without spaces."""

from dataclasses import replace

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

import spacy_attn_deps as ad
from spacy_attn_deps.parser.component.blank import word_pipeline
from spacy_attn_deps.parser.segmenting import lattice
from spacy_attn_deps.parser.segmenting.dictionaries import (
    DICTIONARIES,
    choose_dictionary,
    cut_by_icu,
)
from spacy_attn_deps.parser.segmenting.lexicon import Lexicon
from spacy_attn_deps.parser.segmenting.segmenter import pack_segmenter, unpack_segmenter
from spacy_attn_deps.parser.segmenting.spans import cutting_of, spans_of, units_of

from ..helpers import CASES, rows_of, texts_of
from .test_lattice import CHINESE, taught
from .test_segmenting import cut

KHMER = (CASES / "clauses-km.txt").read_text("utf-8").strip()
KHMER_WORDS = "ខ្ញុំ ចូលចិត្ត អាន សៀវភៅ នៅ បណ្ណាល័យ ។ | គាត់ ទៅ សាលារៀន រាល់ថ្ងៃ ។"


def units(text):
    return units_of(text, 0, len(text))


@pytest.mark.parametrize(
    "text, expected",
    [
        ((CASES / "words-zh.txt").read_text("utf-8"), ["我 不 知道", "我 买 了", "你 去 哪儿"]),
        ("我想吃飯。你買了什麼？", ["我 想", "你 買 了 什麼"]),
        ("我们爱你。他给我写信。", ["我们 爱 你", "给 我"]),
    ],
)
def test_the_shipped_tokenizer_keeps_chinese_pronouns_apart(text, expected):
    found = cut(word_pipeline("zh"), text)
    assert [words for words in expected if words not in found] == []


@pytest.mark.parametrize(
    "lang, words, text, expected",
    [
        ("zh", CHINESE, "经理去博物馆", "经理 去 博物馆"),
        ("zh", CHINESE, "經理去博物館", "經理 去 博物館"),
        ("ja", "私 は 学校 へ 猫 が 先生 の 図書館 テレビ", "彼は博物館へ", "彼 は 博物館 へ"),
    ],
)
def test_a_word_that_the_trees_lack_is_found_by_the_dictionary(lang, words, text, expected):
    assert cut(taught(lang, words), text) == expected


def test_a_pronoun_is_only_part_of_a_word_that_the_trees_or_the_dictionary_have():
    def barred(text, lexicon):
        spans = spans_of(units(text), lexicon, 2, False, DICTIONARIES["jieba"])
        return [text[first : first + 2] for first in spans.firsts[spans.is_barred]]

    assert barred("我买书给你", Lexicon()) == ["我买", "给你"]
    assert barred("我买书给你", Lexicon({"给你": 1})) == ["我买"]
    assert barred("其他，我们，马耳他", Lexicon()) == []


@pytest.mark.parametrize(
    "text, name",
    [("奈雪の茶在北京开了第一家新的商店", "jieba"), ("東京大学へ行く", "icu"), ("ฉันกินข้าว", "icu")],
)
def test_the_script_of_the_trees_chooses_the_dictionary(text, name):
    assert choose_dictionary([text]) == name


def test_a_stored_lattice_keeps_its_dictionary_and_an_older_one_gets_none():
    segmenter = taught("zh", CHINESE).tokenizer.segmenter
    record, arrays = pack_segmenter(segmenter)
    assert unpack_segmenter(record, arrays).lattice.dictionary == "jieba"
    del record["lattice"]["dictionary"]
    assert unpack_segmenter(record, arrays).lattice.dictionary is None


@pytest.mark.parametrize("name", DICTIONARIES)
def test_a_dictionarys_features_come_after_the_others(name):
    plain = lattice.Lattice(5, has_spaces=False)
    old, new = (
        each.spans(units("去北京 12"), Lexicon({"北京": 2}))
        for each in (plain, replace(plain, dictionary=name))
    )
    for before, after in [
        (old.cut_features, new.cut_features),
        (old.word_features, new.word_features),
    ]:
        assert after.shape[1] > before.shape[1] and (after[:, : before.shape[1]] == before).all()


def test_icus_cuts_are_placed_rightly_after_characters_that_it_counts_twice():
    cutting = cutting_of(units("😀𠀀 我們這個國家"), DICTIONARIES["icu"])
    assert cutting.is_cut.tolist() == [True, True, True, False, True, False, True, False]


@given(st.text(st.characters() | st.sampled_from("我們乾 \0\r\n\ud800ាกか")))
def test_each_dictionary_accounts_for_every_character(text):
    for dictionary in DICTIONARIES.values():
        for cutter in (cut_by_icu, *dictionary.taggers):
            assert sum(len(word) for word, _ in cutter(dictionary.spelling(text))) == len(text)


@pytest.mark.parametrize(
    "lang, text, expected",
    [
        ("km", KHMER, KHMER_WORDS),
        ("km", "គាត់ទិញត្រី សាច់។ល។", "គាត់ ទិញ ត្រី សាច់ ។ល។"),
        (
            "km",
            "គាត់ទៅhttps://a.kh/b?c=1នៅ3.5នៅParis។",
            "គាត់ ទៅ https://a.kh/b?c=1 នៅ 3.5 នៅ Paris ។",
        ),
        (
            "lo",
            "ຂ້ອຍມັກອ່ານ ແລະ ຂຽນ. ລາວໄປໂຮງຮຽນ.",
            "ຂ້ອຍ ມັກ ອ່ານ ແລະ ຂຽນ . | ລາວ ໄປ ໂຮງຮຽນ .",
        ),
        (
            "my",
            "ကျွန်တော်စာအုပ်ဖတ်တယ်၊ သူသွားတယ်။ သူကျောင်းကိုသွားတယ်။",
            "ကျွန်တော် စာအုပ် ဖတ် တယ် ၊ သူ သွား တယ် ။ | သူ ကျောင်း ကို သွား တယ် ။",
        ),
    ],
    ids=["km", "km-etc", "km-address", "lo", "my"],
)
def test_icu_cuts_a_language_that_has_no_trees(lang, text, expected, tmp_path):
    nlp = word_pipeline(lang)
    nlp.to_disk(tmp_path)
    assert cut(nlp, text) == cut(spacy.load(tmp_path), text) == expected


def test_a_long_khmer_text_is_cut_without_a_seam(monkeypatch):
    monkeypatch.setattr(lattice, "_UNITS_AT_ONCE", 128)
    assert cut(word_pipeline("km"), KHMER * 30) == " | ".join([KHMER_WORDS] * 30)


def test_parse_gives_khmer_its_words_and_sentences(tiny):
    parsed = ad.parse(CASES / "clauses-km.txt", model=tiny(), lang="km")
    assert [row[1] for row in rows_of(parsed)] == KHMER_WORDS.replace("|", "").split()
    assert texts_of(parsed) == KHMER.split()


def test_tibetan_has_no_dictionary_and_must_come_in_words(tiny, tmp_path):
    path = tmp_path / "text.txt"
    path.write_text("ང་སློབ་གྲྭར་འགྲོ་གི་ཡིན།", "utf-8")
    with pytest.raises(ad.AttnDepsError, match="Tibetan cannot find them. Cut .* --pretokenized"):
        ad.parse(path, model=tiny(), lang="bo")
    path.write_text("ང་ སློབ་གྲྭར་ འགྲོ་ གི་ཡིན །", "utf-8")
    assert len(rows_of(ad.parse(path, model=tiny(), lang="bo", pretokenized=True))) == 5


def test_khmer_under_a_language_with_spaces_is_refused_with_its_own_code(tiny):
    with pytest.raises(ad.AttnDepsError, match="--lang km"):
        ad.parse(CASES / "clauses-km.txt", model=tiny(), lang="xx")
