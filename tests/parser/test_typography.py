"""The shipped segmenters cut as a reader would, whatever the typography."""

import random
import re
from functools import cache
from unicodedata import normalize

import pytest

from spacy_attn_deps.about import DATA_DIR
from spacy_attn_deps.corpus.docs import annotated_sentences
from spacy_attn_deps.corpus.tokenising import blank_pipeline
from spacy_attn_deps.parser.component.tokenizer import use_segmenter
from spacy_attn_deps.parser.folding import fold, fold_with_offsets, fold_word
from spacy_attn_deps.parser.segmenting.segmenter import Segmenter, pack_segmenter, unpack_segmenter
from spacy_attn_deps.parser.segmenting.training import learn_segmenter
from spacy_attn_deps.parser.shipped import read_multilingual
from spacy_attn_deps.parser.weights import read_parser

from ..helpers import CASES
from .test_segmenting import cut, sentence

INVISIBLE = "\u200b\u00ad\u2060\ufeff\u200e"


@cache
def shipped():
    return read_multilingual()


@cache
def pipeline(lang):
    """The language's shipped tokenizer, or the rules alone for one that was not learned."""
    parser = read_parser(DATA_DIR / "parser-en.safetensors") if lang == "en" else shipped()
    nlp = blank_pipeline(lang)
    use_segmenter(nlp, parser.for_language(lang).segmenter or Segmenter(lang))
    return nlp


def sentences(lang, text):
    """Each sentence's folded words, from a Doc that has kept the text."""
    doc = pipeline(lang)(text)
    assert doc.text == text
    return [[fold_word(word, lang) for word in s.words] for s in annotated_sentences(doc, "a test")]


def words(lang, text):
    return [word for found in sentences(lang, text) for word in found]


def case(name):
    return name[-2:], (CASES / f"{name}.txt").read_text("utf-8")


@pytest.mark.parametrize(
    "lang, text, count",
    [
        (*case("full-stop-vi"), 3),
        (*case("full-stop-ar"), 3),
        (*case("invisible-en"), 2),
        (*case("emoji-en"), 4),
        ("vi", "Anh về đi ạ. Nhà cách đây 5 km. Đó là năm 2009.", 3),
        ("ar", "عمره 25. زار (Paris). ثم عاد.", 3),
        ("fr", "Il y en a. Vas-y. Il attend.", 3),
        ("zh", "很好.我们走.", 2),
        ("en", "We were here.\u200d They left.", 2),
    ],
)
def test_a_final_stop_is_a_word_and_ends_its_sentence(lang, text, count):
    assert [found[-1] for found in sentences(lang, text)] == ["."] * count


@pytest.mark.parametrize(
    "lang, text, tokens",
    [
        (*case("url-vi"), ["anna@example.org", "https://www.example.com/a"]),
        (*case("decimal-ja"), ["36．5", "example.com"]),
        (*case("colon-fi"), ["YK:ssa", "%:lla"]),
        ("sv", "EU:s regler gäller i S:t Petersburg.", ["EU:s", "S:t"]),
        ("vi", "Xem vnexpress.net, giá 25.000 đồng.", ["vnexpress.net", "25.000"]),
        ("zh", "请写信到a.b@c.cn或看t.co/x?y=1吧。", ["a.b@c.cn", "t.co/x?y=1"]),
        ("th", "ราคา3.50บาทที่example.comครับ", ["3.50", "example.com"]),
        ("ko", "example.com에서 보라.", ["example.com"]),
        ("ru", "Это 3,5 кг (www.a-b.ru/c-d).", ["3,5", "www.a-b.ru/c-d"]),
        ("ar", "السعر ٣٫٥ في example.com.", ["٣٫٥", "example.com"]),
    ],
)
def test_an_address_or_a_number_is_one_token(lang, text, tokens):
    found = sentences(lang, text)
    assert set(tokens) <= {word for one in found for word in one}
    assert len(found) == max(len(re.findall(r"[.。](?:\s|$)", text)), 1)


@pytest.mark.parametrize(
    "lang, text",
    [
        *map(case, ["titles-it", "titles-ru", "titles-de", "titles-pl", "quoted-fr"]),
        ("es", "Vive con la Sra. Gómez en la avda. Colón."),
        ("pt", "O Sr. Silva e a Dra. Costa vieram."),
        ("id", "Bpk. Ali tinggal di Jl. Merdeka."),
        ("de", "Das war 50 v. Chr. in Rom."),
        ("tr", "Doç. Dr. Ali geldi."),
        ("vi", "GS. Nam ở TP. Hồ Chí Minh."),
        ("pl", "Przyszedł tam adw. Zbigniew Nowak."),
        ("en", '"Why?" Mary asked.'),
        ("de", "„Wohin?“, fragte er."),
        ("ru", "— Куда ты? — спросила она."),
        ("es", "—¿Adónde vas? —preguntó Ana."),
        ("tr", '"Geliyorum." dedi.'),
        ("ko", '"어디 가?"라고 물었다.'),
        ("he", '"לאן?" שאלה מרים.'),
        ("zh", "“你去哪儿？”他问。"),
        ("zh", "他说“很晚了。睡吧”就走了。"),
        ("ja", "彼は『もう。だめ』って言う。"),
    ],
)
def test_a_title_or_a_quotation_ends_no_sentence(lang, text):
    assert len(sentences(lang, text)) == 1


@pytest.mark.parametrize(
    "lang, text",
    [
        case("quoted-ja"),
        ("ja", "「はい。」「いいえ。」"),
        ("en", '"Why?" He asked me twice.'),
        ("it", "Comprò mele, pere ecc. Poi uscì."),
        ("pl", "To mój kot. Kowalski śpi."),
        ("cs", "Šli na trh. Novák zůstal."),
    ],
)
def test_a_sentence_may_still_end_after_a_short_word_or_a_quotation(lang, text):
    assert len(sentences(lang, text)) == 2


@pytest.mark.parametrize(
    "lang, text, expected",
    [
        (
            *case("clitics-es"),
            "Quiero explicar se lo mañana . | Da me lo ahora . | Di me la verdad . | "
            "Sienta te aquí . | Está mirando se .",
        ),
        (*case("clitics-it"), "Devo dir glie lo . | Da me lo subito . | Sto leggendo lo ."),
        (
            *case("clitics-pt"),
            "Eles deram me o ontem . | Quero comprá lo amanhã . | Direi lhe a verdade .",
        ),
        (
            *case("inversion-fr"),
            "Peut-être viendra -t-il . | Vas -y . | Il attend . | Donne -le -moi . | Prends -le .",
        ),
        ("es", "Cuéntamelo, hazlo y vámonos", "Cuenta me lo , haz lo y vamos nos"),
        ("es", "Si hablase de tomate y pétalos armados", "Si hablase de tomate y pétalos armados"),
        ("it", "Scusami e vattene", "Scusa mi e va te ne"),
        ("it", "Il portale, le cantine e i porti", "Il portale , le cantine e i porti"),
        ("pt", "Chamar-te-ia um bem-te-vi", "Chamaria te um bem-te-vi"),
        ("fr", "Donne-m'en un rendez-vous", "Donne -m' en un rendez-vous"),
    ],
)
def test_a_verb_and_its_pronouns_are_words_of_their_own(lang, text, expected):
    assert cut(pipeline(lang), text) == expected


def test_pronouns_stay_on_their_verb_where_the_treebank_leaves_them():
    nlp = blank_pipeline("es")
    trees = [sentence("Quiere quedarse aquí~ .")] * 3
    use_segmenter(nlp, learn_segmenter(trees, "es", nlp.tokenizer))
    assert cut(nlp, "Dámelo ahora.") == "Dámelo ahora ."


@pytest.mark.parametrize(
    "lang, text, plain",
    [
        ("nl", *case("apostrophe-nl")[1].split("\n\n")),
        ("he", *case("maqaf-he")[1].split("\n\n")[:2]),
        (*case("decomposed-fr"), "Il était déjà arrivé."),
        (*case("invisible-en"), "The children were here. We went home."),
        ("ro", "Şcoala şi-a găsit ţara.", "Școala și-a găsit țara."),
        ("fa", "كتابهايش را خواند.", "کتابهایش را خواند."),
        ("ja", "ｶﾞｲﾄﾞﾌﾞｯｸを読む。", "ガイドブックを読む。"),
        ("en", "The ﬁrst isn´t \u200b here.", "The first isn't here."),
    ],
)
def test_variant_characters_give_the_same_words(lang, text, plain):
    assert sentences(lang, text) == sentences(lang, plain)


def test_an_apostrophe_may_start_a_word_and_a_prefix_precede_a_quotation():
    assert {"auto's", "'s-Hertogenbosch"} <= set(words(*case("apostrophe-nl")))
    assert ' ה " מהפכה " ' in " ".join(words(*case("maqaf-he")))


def test_words_keep_the_users_characters():
    assert cut(pipeline("it"), "Parla dell’uomo") == "Parla di l’ uomo"
    assert cut(pipeline("en"), "\u200bDon’t go\u00ad.") == "\u200bDo n’t go\u00ad ."


def test_a_zero_width_space_ends_a_thai_word():
    assert words("th", "ประเทศ") == ["ประเทศ"]
    assert words("th", "ประ\u200bเทศ") == ["ประ", "เทศ"]


def test_a_joiner_stays_only_where_it_is_part_of_the_spelling():
    kept = "می\u200cخواند 👩\u200d👧"
    assert fold(f"{kept} Auf\u200clage .\u200d", "xx") == f"{kept} Auflage ."


TEXTS = {
    "en": "She said \"we can't go (not today)\", and left. Isn't René's café open? It is!",
    "fr": "L'élève dit \"viendra-t-il au café?\", puis s'en va. Peut-être: c'est l'été!",
    "de": 'Er sagt "wir gehen zum Bäcker (später)", und läuft. Geht\'s dir gut? Natürlich!',
    "it": 'Lui disse "dammelo (perché no)", e uscì dall\'aula. È così? Voglio vederlo!',
    "es": 'Él dijo "dámelo (después)", y salió del salón. Quiere explicárselo: está aquí!',
    "tr": 'Ali "Ankara\'daki ev (büyük) güzeldi", dedi. Çocuk gelmişti. Öyle mi?',
    "vi": 'Cô ấy nói "tôi thích đọc sách (rất nhiều)", rồi đi. Học sinh có khỏe không? Có!',
    "ru": 'Он сказал "мой край (всё ещё) далёк", и ушёл. Кто-то пришёл? Да!',
    "he": 'הוא גר בבית (הגדול), ליד "הים". מה שלומם? טוב!',
    "pl": 'Powiedział "idę do domu (później)", i wyszedł. Czy Łódź śpi? Tak!',
}


def variant(text, choose):
    """The text with other quotation marks, spacing, apostrophes, normal form and hidden marks."""
    opening, closing = choose.choice(['""', "“”", "„“", "«»", "»«", ("« ", " »")])
    text = re.sub('"(.*?)"', rf"{opening}\1{closing}", text)
    spaces = ["", "", " ", "\u00a0", "\u202f"]
    text = re.sub(r"(?=[.,:!?)])|(?<=\()", lambda _: choose.choice(spaces), text)
    text = text.replace("'", choose.choice("'’ʼ")).replace("-", choose.choice("-‐‑"))
    text = normalize(choose.choice(["NFC", "NFD"]), text)
    return "".join(choose.choice(INVISIBLE) * (choose.random() < 0.03) + c for c in text)


@pytest.mark.parametrize("lang", TEXTS)
def test_no_variant_of_typography_changes_the_words(lang):
    def unquoted(text):
        return [re.sub("[“”„«»]", '"', word) for word in words(lang, text)]

    choose, expected = random.Random(0), unquoted(TEXTS[lang])
    for text in (variant(TEXTS[lang], choose) for _ in range(30)):
        assert unquoted(text) == expected, text


@pytest.mark.parametrize("lang", ["en", "fr", "ja", "vi", "ar"])
def test_no_character_is_lost_and_no_invisible_one_is_a_word(lang):
    parts = [*INVISIBLE, *"  \n\u00a0.’«)ﬁŉﱞﻻｶﾞ\u0301\u200d❤\ufe0f🏽", "du", "don't", "a.fr", "1,5"]
    choose = random.Random(0)
    for _ in range(300):
        text = "".join(choose.choices(parts, k=choose.randint(0, 8)))
        doc, folded = pipeline(lang)(text), fold_with_offsets(text, lang)
        assert doc.text == text and folded.text == fold(text, lang)
        if folded.text.strip():
            assert all(token.is_space or fold(token.text, lang).strip() for token in doc), text


def test_a_capital_on_a_common_word_starts_a_sentence_after_a_heading():
    nouns = ["garden", "river", "window", "forest", "summer", "kitchen", "mountain", "doctor"]
    trees = [
        sentence(text)
        for noun, name in zip(
            nouns, ["Xo", "Quil", "Zorb", "Vrel", "Plim", "Krad", "Ulth", "Brux"], strict=True
        )
        for text in ("We saw it", f"{noun.title()} walls fell~ .", f"We saw it {name} said~ .")
    ]
    nlp = blank_pipeline("en")
    use_segmenter(
        nlp, unpack_segmenter(*pack_segmenter(learn_segmenter(trees, "en", nlp.tokenizer)))
    )
    assert cut(nlp, "We saw it Castle gates fell.") == "We saw it | Castle gates fell ."
    assert cut(nlp, "We saw it Grulb gates fell.") == "We saw it Grulb gates fell ."
