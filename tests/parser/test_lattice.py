"""Words where spaces don't show them."""

import json
import random
from itertools import combinations, pairwise

import numpy as np
import pytest
import regex
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_attn_deps.corpus.tokenising import blank_pipeline
from spacy_attn_deps.parser.component.tokenizer import use_segmenter
from spacy_attn_deps.parser.segmenting import lattice
from spacy_attn_deps.parser.segmenting.lexicon import FoldedLexicon, Lexicon, pieces_for
from spacy_attn_deps.parser.segmenting.segmenter import pack_segmenter, unpack_segmenter
from spacy_attn_deps.parser.segmenting.semi_markov import IMPOSSIBLE, forward_backward, viterbi
from spacy_attn_deps.parser.segmenting.spans import spans_of, units_of
from spacy_attn_deps.parser.segmenting.training import learn_segmenter

from ..helpers import CASES
from .test_segmenting import cut, sentence

CHINESE = "老师 说 我们 明天 去 北京 学生 们 都 很 高兴 他 图书馆"


def taught(lang, words, end="。", gap="~ ", **options):
    """A pipeline that has seen these words in many orders."""
    choose, nlp = random.Random(0), blank_pipeline(lang)
    trees = [sentence(gap.join(choose.sample(words.split(), 5) + [*end]) + "~") for _ in range(40)]
    segmenter = learn_segmenter(trees, lang, nlp.tokenizer, **options)
    record, arrays = pack_segmenter(segmenter)
    use_segmenter(nlp, unpack_segmenter(json.loads(json.dumps(record)), arrays))
    return nlp


@pytest.fixture(scope="module")
def chinese():
    return taught("zh", CHINESE)


def test_chinese_is_cut_into_words_marks_and_sentences(chinese, tmp_path):
    chinese.to_disk(tmp_path)
    text = (CASES / "quotes-zh.txt").read_text()
    expected = "老师 说 ： “ 我们 明天 去 北京 。 ” | 学生 们 都 很 高兴 。"
    assert cut(chinese, text) == cut(spacy.load(tmp_path), text) == expected


def test_an_address_and_an_emoji_are_words(chinese):
    assert cut(chinese, "他去https://a.cn/b?c=1说👩‍👩‍👧") == "他 去 https://a.cn/b?c=1 说 👩‍👩‍👧"


def test_a_long_text_is_cut_in_parts_without_a_seam(chinese, monkeypatch):
    monkeypatch.setattr(lattice, "_UNITS_AT_ONCE", 128)
    assert cut(chinese, "他去图书馆" * 100) == " ".join(["他 去 图书馆"] * 100)


def test_a_start_keeps_the_words_that_the_new_trees_lack(chinese):
    nlp = taught("zh", "他 说 上海 朋友 喜欢 去", start=chinese.tokenizer.segmenter)
    assert cut(nlp, "朋友明天去图书馆") == "朋友 明天 去 图书馆"


def test_thai_sentences_end_at_spaces():
    nlp = taught("th", "ฉัน กิน ข้าว เขา ไป โรงเรียน น้ำ", end="")
    assert cut(nlp, "เขากินข้าวน้ำฉัน ฉันไปโรงเรียนกินน้ำ") == ("เขา กิน ข้าว น้ำ ฉัน | ฉัน ไป โรงเรียน กิน น้ำ")


def test_a_vietnamese_word_holds_a_space_but_no_line_end_or_mark():
    nlp = taught("vi", "tôi đi học_sinh Hà_Nội ăn thành_phố", end=".", gap=" ")
    assert [t.text for t in nlp("học sinh đi Hà Nội.")] == ["học sinh", "đi", "Hà Nội", "."]
    assert [t.text for t in nlp("học\nsinh, Hà")] == ["học", "\n", "sinh", ",", "Hà"]


PARTS = [*" \n。a1.\u200d\u0301\u0600\u3099", "北京", "か", "เก้า", "น้ำ", "👍🏽", "a@b.c", "e\u0301"]


@given(st.lists(st.sampled_from(PARTS)).map("".join))
def test_no_text_is_lost_and_no_written_character_is_cut(chinese, text):
    doc = chinese(text)
    runs = list(regex.finditer(r"\S+", text))
    whole = {r.start() + c.start() for r in runs for c in regex.finditer(r"\X", r[0])}
    assert doc.text == text
    assert {token.idx for token in doc if not token.is_space} <= whole


def test_the_sums_over_cuttings_are_those_of_listing_them():
    scores = np.random.default_rng(0).normal(size=(6, 3))
    scores[1, 1] = scores[4:, 2] = scores[5, 1] = IMPOSSIBLE
    cuttings = [[0, *inner, 6] for n in range(6) for inner in combinations(range(1, 6), n)]
    cuttings = [cuts for cuts in cuttings if max(np.diff(cuts)) <= 3]
    odds = np.exp([sum(scores[a, b - a - 1] for a, b in pairwise(cuts)) for cuts in cuttings])
    expected = np.zeros_like(scores)
    for cuts, share in zip(cuttings, odds / odds.sum(), strict=True):
        expected[cuts[:-1], np.diff(cuts) - 1] += share
    total, shares = forward_backward(scores)
    assert total == pytest.approx(np.log(odds.sum())) and shares == pytest.approx(expected)
    assert viterbi(scores) == cuttings[odds.argmax()]


def test_a_tenth_of_the_treebank_does_not_know_its_own_rare_words():
    lexicons = FoldedLexicon([(0, "Rare"), (0, "both"), (1, "both")], Lexicon({"old": 1}))
    assert [lexicons.without(0).words.get(word) for word in ("rare", "both", "old")] == [None, 1, 1]
    assert [lexicons.without(None).words[word] for word in ("rare", "both")] == [1, 2]


def test_only_the_pieces_in_the_treebanks_script_are_kept():
    vocabulary = {"▁北京": 2, "the": 3, "です": 4, "北京": 900, "##学": 30, "。": 5}
    assert pieces_for(["北京", "学生"], vocabulary) == {"北京": 4, "学": 10}


def test_the_features_of_stored_weights_stay_the_same():
    spans = spans_of(units_of("去北京 12", 0, 6), Lexicon({"北京": 2}, {"北京": 20}), 5, False)
    assert (int(spans.cut_features.sum()), int(spans.word_features.sum())) == (
        231517570339,
        201601996178,
    )
