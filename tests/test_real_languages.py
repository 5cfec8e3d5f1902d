"""The shipped parsers on text in their own and in other languages. The text is model-written."""

import json
import random

import pytest
import spacy
from spacy.tokens import DocBin
from spacy.training.converters import conllu_to_docs

import spacy_attn_deps as ad
from spacy_attn_deps.about import MULTILINGUAL_MODEL
from spacy_attn_deps.parser.folding import fold
from spacy_attn_deps.parser.shipped import learned_languages

from .helpers import CASES, rows_of, udvalidate
from .parser.test_typography import TEXTS, variant
from .tiny_models import BERT_BASE

pytestmark = pytest.mark.real_model
FRENCH = "Les enfants parlent du chat de leurs voisins."


@pytest.fixture(scope="module")
def encoder():
    return ad.Encoder.load(MULTILINGUAL_MODEL)


def column(rows, number):
    return [row[number] for row in rows]


def test_french_gets_its_own_words_tags_and_arcs(tmp_path):
    text = ad.parse(FRENCH, parser=True, lang="fr", output=tmp_path / "fr.conllu")
    rows = rows_of(text)
    assert "4-5\tdu\t" in text and udvalidate(tmp_path / "fr.conllu", level=2)
    assert column(rows, 2)[:6] == ["le", "enfant", "parler", "de", "le", "chat"]
    assert column(rows, 6) == list("2306639963") and "Number=Plur" in rows[1][5]


def test_a_language_that_was_not_learned_gets_arcs_parts_of_speech_and_lemmas(encoder):
    rows = rows_of(ad.parse("Kot śpi na kanapie.", parser=True, lang="pol", model=encoder))
    assert "pl" not in learned_languages() and len(learned_languages()) == 41
    assert column(rows, 3) == ["NOUN", "VERB", "ADP", "NOUN", "PUNCT"]
    assert column(rows, 7) == ["nsubj", "root", "case", "obl", "punct"]
    assert column(rows, 2) == ["kot", "spać", "na", "kanapa", "."]
    assert set(column(rows, 5)) == {"_"}


@pytest.mark.parametrize(
    "lang, text, lemmas",
    [
        ("de", CASES / "verbs-de.txt", "spielt/spielen kostet/kosten liest/lesen öffnet/öffnen"),
        ("fr", CASES / "verbs-fr.txt", "veux/vouloir sais/savoir disent/dire allons/aller"),
        ("nl", CASES / "verbs-nl.txt", "zie/zien kocht/kopen loop/lopen"),
        ("nl", "Hij belt zijn moeder op. Zij roept de hond.", "belt/op_bellen roept/roepen"),
        ("ru", CASES / "verbs-ru.txt", "идёт/идти двери/дверь живу/жить"),
        ("ja", "明日は学校に行く。", "行く/行く"),
        ("fi", CASES / "colon-fi.txt", "YK:ssa/YK"),
        ("nb", "Hun kjøpte bøkene.", "kjøpte/kjøpe bøkene/bok"),
        ("cs", "Děti četly knihy.", "Děti/dítě četly/číst knihy/kniha"),
    ],
)
def test_a_lemma_is_a_word(encoder, lang, text, lemmas):
    rows = rows_of(ad.parse(text, parser=True, lang=lang, model=encoder))
    assert {f"{row[1]}/{row[2]}" for row in rows} >= set(lemmas.split())


def test_an_invisible_character_does_not_reach_the_lemma():
    rows = rows_of(ad.parse(CASES / "invisible-en.txt", parser=True))
    assert column(rows, 2) == ["the", "child", "be", "here", ".", "we", "go", "home", "."]


@pytest.mark.parametrize("lang", TEXTS)
def test_no_variant_of_typography_changes_words_or_lemmas(lang):
    nlp, choose = ad.load(lang), random.Random(1)
    texts = [TEXTS[lang], *(variant(TEXTS[lang], choose) for _ in range(4))]
    docs = list(nlp.pipe(texts))
    assert [doc.text for doc in docs] == texts
    plain, *varied = (
        [(fold(word.text, lang), word.lemma_) for word in doc if any(map(str.isalpha, word.text))]
        for doc in docs
    )
    assert varied == [plain] * len(varied)


@pytest.mark.parametrize(
    "lang, words",
    [
        ("zh", "我们 今天 在 北京 学习 历史 。"),
        ("ja", "学生 が 東京 で 歴史 を 学ぶ 。"),
        ("th", "เขา ไป ตลาด กับ เพื่อน"),
    ],
)
def test_scripts_without_spaces_are_cut_into_words(encoder, lang, words):
    rows = rows_of(ad.parse(words.replace(" ", ""), parser=True, lang=lang, model=encoder))
    assert column(rows, 1) == words.split()


def test_a_chinese_pipeline_gets_words_and_keeps_them_with_their_licence(tmp_path):
    nlp = spacy.blank("zh")
    nlp.add_pipe("attn_parser", config={"save_transformer": False})
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)("学生喜欢历史。")
    assert [(word.text, word.dep_) for word in doc[:3]] == [
        ("学生", "nsubj"),
        ("喜欢", "ROOT"),
        ("历史", "obj"),
    ]
    assert json.loads((tmp_path / "meta.json").read_text())["license"] == "CC BY-SA 4.0"


def test_lemmas_do_not_depend_on_case_or_apostrophes(encoder):
    english = rows_of(ad.parse(CASES / "lemmas-en.txt", parser=True))
    turkish = rows_of(ad.parse(CASES / "dotted-i-tr.txt", parser=True, lang="tr", model=encoder))
    found = {row[1]: row[2] for row in english + turkish}
    expected = {"Children": "child", "’re": "be", "’ll": "will", "’d": "would"}
    assert found.items() >= {**expected, "İnsanlar": "insan", "Işıklar": "ışık"}.items()


def test_french_never_gets_a_silent_english_parse(tmp_path):
    rows = (f"{n + 1}\t{w}\t_\t_\t_\t_\t{n}\tobj\t_\t_\n" for n, w in enumerate(FRENCH.split()))
    (tmp_path / "mine.conllu").write_text("".join(rows))
    assert ad.score(tmp_path / "mine.conllu", parser=True).manifest["model"] == MULTILINGUAL_MODEL
    nlp = spacy.blank("fr")
    nlp.add_pipe("attn_parser", config={"model": {"name": BERT_BASE}})
    with pytest.warns(ad.AttnDepsWarning, match="seems to be French"):
        doc = nlp(FRENCH)
    assert doc.has_annotation("POS") and not doc.has_annotation("MORPH")


def test_french_drafts_are_known_after_spacy_convert_has_joined_their_words(encoder, tmp_path):
    animals = ("chat", "chien", "cheval", "lapin", "mouton", "renard", "singe", "canard")
    endings = ("parlent du {} au marché", "regardent le {} qui dort", "ont vu un {} dans le pré")
    text = " ".join(f"Les enfants {e.format(animal)}." for animal in animals * 2 for e in endings)
    nlp = spacy.blank("fr")
    nlp.add_pipe("attn_parser").source.own.use(encoder)
    drafts = ad.parse(text, parser=True, lang="fr", model=encoder)
    DocBin(docs=conllu_to_docs(drafts, no_print=True)).to_disk(tmp_path / "drafts.spacy")
    with pytest.raises(ad.DataError, match="own drafts.*--drafts accept"):
        ad.score(tmp_path / "drafts.spacy", pipeline=nlp)


def test_a_language_that_was_not_learned_has_its_final_stops_apart(encoder):
    text = ad.parse(CASES / "full-stop-ar.txt", parser=True, lang="ar", model=encoder)
    assert column(rows_of(text), 1).count(".") == text.count("# sent_id") == 3
