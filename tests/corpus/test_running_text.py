"""Running text is read as its author meant, however it is encoded, wrapped and laid out."""

import gzip
import textwrap
from functools import cache

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

import spacy_attn_deps as ad
from spacy_attn_deps.causal.pairs import load_pairs
from spacy_attn_deps.corpus import lines, prose, text
from spacy_attn_deps.corpus.lines import stream_lines
from spacy_attn_deps.corpus.prose import SentenceIds, SplitOptions, text_blocks
from spacy_attn_deps.corpus.sources import file_source
from spacy_attn_deps.corpus.splitting import SentenceSplitter
from spacy_attn_deps.corpus.tokenising import blank_pipeline

from ..helpers import CASES, SAMPLE, cli, conllu, error_of, rows_of, texts_of

RUNNING = SplitOptions()
tokenizer_for = cache(blank_pipeline)


@pytest.fixture(scope="module")
def nlp(saved_pipeline):
    return spacy.load(saved_pipeline)


@pytest.fixture
def parse(nlp, tmp_path):
    def parse_file(content, **options):
        path = tmp_path / "a.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return ad.parse(path, pipeline=nlp, **options)

    return parse_file


def cut(pieces, lang, options=RUNNING):
    """Each sentence's text and line, or its error. An empty piece is a pause."""
    parts = text_blocks(stream_lines(pieces, in_parts=True), "a", options)
    found = SentenceSplitter(tokenizer_for(lang), options, SentenceIds("a")).sentences(parts)
    return [
        str(item) if isinstance(item, ad.DataError) else (item.comments[-1][9:], item.origin)
        for item in found
        if item is not None
    ]


def sentences(content, lang):
    return [written for written, _ in cut([content], lang)]


def decoded(path, data, encoding):
    path.write_bytes(data)
    return "".join(file_source("a", path, encoding).texts())


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_encoding_is_only_for_files_that_are_not_unicode(parse, saved, pack):
    found = parse(pack("The café shut.".encode(saved)), encoding="cp1252")
    assert texts_of(found) == ["The café shut."]


def test_treebanks_pairs_and_tasks_in_utf_8_stay_right(tmp_path):
    files = {
        "a.conllu": conllu("café/0/root"),
        "pairs.csv": "good,bad\nCafés shut.,Cafés shuts.\n",
        "task.csv": "sentence,label\nA café.,1\nCafé a.,0\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    (tree,) = ad.load_treebank(tmp_path / "a.conllu", encoding="cp1252").sentences
    assert list(tree.words) == ["café"]
    assert load_pairs(tmp_path / "pairs.csv", encoding="cp1252").pairs[0].good == "Cafés shut."
    assert ad.load_task(tmp_path / "task.csv", encoding="cp1252").texts[0] == ("A café.",)


@pytest.mark.parametrize(
    "content, saved, named",
    [
        ("It ran.\n" * 20_000 + "Żółw.", "utf-8", "cp1250"),
        ("It ran.\n" * 20_000 + "Żółw.", "cp1250", "cp1250"),
        ("Ã© is a slip.\n" + "It ran.\n" * 20_000 + "Café", "cp1252", "cp1252"),
        ("It ran.", "utf-16-le", "utf-16-le"),
        ("Мама", "utf-16-le", "utf-16"),
        ("你好", "utf-16-le", "utf-16-le"),
        ("It ran.", "utf-8", "utf-16-le"),
        ("你好", "utf-8", "utf-16-be"),
        ("犬が走る。", "iso-2022-jp", "iso-2022-jp"),
        ("犬が走る。", "utf-8", "iso-2022-jp"),
        ("It ran.", "cp037", "cp037"),
    ],
    ids=lambda value: value[-12:],
)
def test_the_whole_file_tells_whether_it_is_utf_8(tmp_path, content, saved, named):
    assert decoded(tmp_path / "a", content.encode(saved), named) == content


@pytest.mark.parametrize(
    "content, named",
    [
        ("It ran to the café", "cp1252"),
        ("It said: Мама мыла раму.", "cp1251"),
        ("It said: 犬が走る。", "shift_jis"),
        ("It said: 犬が走る。", "iso-2022-jp"),
        ("It ran to the café.", "utf-16-le"),
    ],
)
@pytest.mark.parametrize("size", [1, 3, 100])
def test_a_pipe_is_utf_8_or_in_the_named_encoding(content, named, size):
    for data in (content.encode(), content.encode(named)):
        chunks = [x for at in range(0, len(data), size) for x in (data[at : at + size], b"")]
        assert "".join(text.decode(chunks, "a", named, is_pipe=True)) == content


def test_standard_input_in_utf_8_stays_right(saved_pipeline):
    options = ["--pipeline", saved_pipeline, "--encoding", "cp1252"]
    found = cli("parse", "-", *options, stdin="The café shut.".encode())
    assert texts_of(found.stdout) == ["The café shut."]


def test_bytes_that_contradict_the_start_are_refused(tmp_path):
    with pytest.raises(ad.DataError, match="a:2: .*the pipe began as UTF-8"):
        list(text.decode(["Café.\n".encode(), b"Caf\xe9.\n"], "a", "cp1252", is_pipe=True))
    with pytest.raises(ad.DataError, match="a:2: .*not UTF-8, though .* byte order mark"):
        decoded(tmp_path / "a", b"\xef\xbb\xbfA.\nCaf\xe9.", "cp1252")
    with pytest.raises(ad.DataError, match="'cp12' is no encoding"):
        decoded(tmp_path / "a", "Café".encode(), "cp12")


@pytest.mark.parametrize(
    "lang, sentence",
    [
        ("zh", "我们在2019年回到学校，和老师一起吃了“饺子”。"),
        ("ja", "私は新しいコンピューターを、ジョン・スミスと使いました。"),
        ("th", "วันนี้ฉันไปโรงเรียนกับเพื่อน แล้วกลับบ้านตอนเย็น"),
        ("km", "ខ្ញុំទៅសាលារៀនជាមួយមិត្តភក្តិរាល់ថ្ងៃ"),
    ],
)
@pytest.mark.parametrize("width", [5, 9, 14])
def test_wrapping_puts_no_space_into_a_script_without_them(lang, sentence, width):
    wrapped = "\n".join(sentence[at : at + width] for at in range(0, len(sentence), width))
    assert sentences(wrapped, lang) == [sentence]


@pytest.mark.parametrize(
    "lang, content",
    [
        ("ko", "나는 오늘 학교에\n갔다."),
        ("en", "The name of the city is 北京\nin Chinese."),
        ("zh", "他在商店里买了一部新的iPhone\nPro手机。"),
        ("th", "ฉันกินข้าว\nเขาไปโรงเรียนกับเพื่อน"),
        ("en", "It was late -\ntoo late."),
        ("de", "Der Ein-\nund Ausgang ist 3-\nbis 4-mal so breit."),
        ("nl", "De in-\nen uitvoer steeg."),
        ("en", "Both short-\nand long-term loans grew."),
        (
            "de",
            "Gestern sprach er mit dem\nBundesverfassungsgerichtspräsidenten darüber.",
        ),
        ("de", "Das neue Gesetz gilt nun ab dem\n3. Oktober im ganzen Land."),
        ("en", "We met the\nQueen of England in the garden of her palace."),
        ("en", "She said that it was - as ever\n- much too late to go there."),
        ("en", "The plan is on the Ministry Website\nHTTPS://example.com/" + "a" * 60),
    ],
)
def test_a_line_break_that_stands_for_a_space(lang, content):
    assert sentences(content, lang) == [content.replace("\n", " ")]


@pytest.mark.parametrize(
    "name, expected",
    [
        ("wrapped-zh", ["我们明天回学校吃饭。"]),
        ("wrapped-ja", ["私はコンピューターを使いました。"]),
        ("hyphenated-en", ["The international committee met in the well-known hall."]),
        ("headings-de", (CASES / "headings-de.txt").read_text(encoding="utf-8").splitlines()),
    ],
)
def test_wrapped_files_and_headings(nlp, name, expected):
    found = ad.parse(CASES / f"{name}.txt", pipeline=nlp, lang=name[-2:])
    assert texts_of(found) == expected


@pytest.mark.parametrize(
    "lang, divided, whole",
    [
        ("en", "a long-\nterm, far-\nreaching plan", "a long-term, far-reaching plan"),
        ("en", "a thous-\nand col-\nor prints", "a thousand color prints"),
        ("en", "the GOVERN-\nMENT, NATO-\nled", "the GOVERNMENT, NATO-led"),
        ("en", "COVID-\n19 in 1990–\n1995", "COVID-19 in 1990–1995"),
        ("en", "a state-of-\nthe-art in-\nter-\nview", "a state-of-the-art interview"),
        ("en", "the chil\xad\ndren—\nall ten", "the children—all ten"),
        ("de", "Nord-\nAmerika, 20-\njährig", "Nord-Amerika, 20-jährig"),
        ("de", "das Igel-\nmuseum bau-\n  en", "das Igelmuseum bauen"),
        ("fr", "peut-\nêtre vrai-\nment, dit-\nil", "peut-être vraiment, dit-il"),
        ("pt", "ele disse-\n-lhe", "ele disse-lhe"),
        ("cy", "y llywod-\nraeth", "y llywodraeth"),
        ("cy", "ail-law ac ail-\nlaw", "ail-law ac ail-law"),
        ("he", "בית-\nספר", "בית-ספר"),
    ],
)
def test_a_divided_word_keeps_only_its_own_hyphen(lang, divided, whole):
    assert sentences(divided, lang) == [whole]


def test_lines_that_are_sentences_are_never_joined():
    found = cut(["inter-\nnational\n学\n校"], "en", SplitOptions(by_line=True))
    assert [written for written, _ in found] == ["inter-", "national", "学", "校"]


@pytest.mark.parametrize(
    "lang, content",
    [
        ("fr", "Nouvelle loi adoptée\nLe gouvernement a adopté une loi mardi."),
        ("ru", "Новый закон\nПравительство приняло закон во вторник."),
        ("ar", "قانون جديد\nأقرت الحكومة قانونا جديدا يوم الثلاثاء."),
        ("zh", "新法通过\n政府周二通过了一项新的法律。"),
        ("en", "You will need:\n1. Two eggs\n2. some milk\n3. A pan"),
        ("en", "What changes next year\n* Taxes fall\n* Pensions rise"),
        ("en", "• taxes fall\n• pensions rise"),
        ("en", "# A rather long title\nDogs bark."),
    ],
)
def test_headings_and_items_are_sentences(lang, content):
    assert sentences(content, lang) == content.split("\n")


def test_no_break_spaces_hide_no_heading():
    written = ["Neues Gesetz", "Die Regierung hat ein Gesetz beschlossen."]
    assert sentences("\n".join(written).replace(" ", "\xa0"), "de") == written


def test_an_item_may_be_wrapped():
    content = "- Taxes fall for people in\n  Bavaria and Saxony\n- Pensions rise"
    assert sentences(content, "en") == [
        "- Taxes fall for people in Bavaria and Saxony",
        "- Pensions rise",
    ]


@pytest.mark.parametrize("width", [30, 50, 72])
def test_wrapped_prose_stays_joined(width):
    paragraph = " ".join(texts_of(SAMPLE.read_text(encoding="utf-8"))[:60])
    wrapped = textwrap.fill(paragraph, width, break_long_words=False, break_on_hyphens=False)
    assert sentences(wrapped, "en") == sentences(paragraph, "en")


@pytest.mark.parametrize("size", [1, 7, 50])
def test_pauses_and_windows_change_no_sentence_and_no_line(monkeypatch, size):
    names = ["hyphenated-en", "headings-de", "wrapped-zh", "wrapped-ja"]
    content = "".join((CASES / f"{name}.txt").read_text(encoding="utf-8") for name in names)
    content = (content + "It ran. The chil\xad\ndren sat.\u2028A re-use. A re-\nuse.\u2029") * 2
    whole = cut([content], "en")
    monkeypatch.setattr(prose, "WINDOW", 30)
    monkeypatch.setattr(lines, "_LONG_LINE", 10)
    pieces = [x for at in range(0, len(content), size) for x in (content[at : at + size], "")]
    assert cut(pieces, "en") == whole
    assert whole[-1] == ("A re-use.", "a:35")


def test_an_error_names_its_line_after_divided_words():
    content = "The inter-\nnational commit-\ntee met. So\ndid we. A,b,c,d,\ne,f,g,h."
    *found, error = cut([content], "en", SplitOptions(max_words=7))
    assert found == [("The international committee met.", "a:1"), ("So did we.", "a:3")]
    assert error.startswith("a:4: ") and "to line 5" in error


@pytest.mark.parametrize("end", ["\x85", "\u2028", "\u2029", "\u2028\n"], ids=ascii)
def test_unicode_line_ends(parse, end):
    assert texts_of(parse(f"A dog{end}a cat{end}", lines=True)) == ["A dog", "a cat"]
    found = parse(f"A dog{end}ran.")
    assert texts_of(found) == (["A dog", "ran."] if end == "\u2029" else ["A dog ran."])
    assert found.count("# newpar") == 1 + (end == "\u2029")


def test_a_word_in_a_treebank_may_hold_a_unicode_line_end(parse):
    found = parse("1\ta\u2028b" + "\t_" * 8 + "\n\n\x1a")
    assert [row[1] for row in rows_of(found)] == ["a\u2028b"]


@pytest.mark.parametrize("end", ["\x1a", "\r\n\x1a", "\r\n\x1a\r\n", "\n\x1a\x1a\x1a"], ids=ascii)
def test_a_final_ctrl_z_is_dropped(parse, end):
    assert texts_of(parse(f"A dog ran.{end}")) == ["A dog ran."]


@given(st.text("a\r\n\x1a", max_size=12), st.integers(1, 4))
def test_line_ends_and_ctrl_z_may_be_cut_anywhere(content, size):
    data = content.encode()
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    assert "".join(text.decode(chunks, "a")).split("\n") == text.split_lines(content)


def test_millions_of_returns_are_read(tmp_path):
    """In quadratic time, this would never end."""
    returns = b"\r" * 3_000_000
    content = b"a" + returns + b"b" + returns + b"\nc"
    assert decoded(tmp_path / "a", content, None) == "a" + "\n" * len(returns) + "b\nc"


@pytest.mark.parametrize(
    "word, cause",
    [
        ("a" * 49_000, "a word past the limit of 4000 characters"),
        ("ก" * 49_000, "49001 characters without a space, and the limit is 10000"),
        ("a" + "\u0301\u0323" * 20_000, "a run of marks"),
    ],
    ids=["latin", "thai", "marks"],
)
def test_an_endless_word_is_refused_before_any_model(tmp_path, word, cause):
    content = f"It ran.\n{word}.\nIt sat."
    (tmp_path / "a.txt").write_text(content, encoding="utf-8")
    error = error_of("parse", tmp_path / "a.txt", "--lang", "xx", "--model", tmp_path / "none")
    assert "a.txt:2: " in error and cause in error
    first, _, last = cut([content], "en")
    assert (first, last) == (("It ran.", "a:1"), ("It sat.", "a:3"))


def test_the_sentence_with_an_endless_word_can_be_skipped(parse):
    with pytest.warns(ad.AttnDepsWarning) as notes:
        found = parse(f"It ran. See {'ab' * 20_000}. It sat.", skip_invalid=True)
    assert texts_of(found) == ["It ran.", "It sat."]
    assert "a word past the limit" in str(notes[0].message)


@pytest.mark.parametrize("marks", ["。", "।", "！」"])
def test_a_run_of_final_marks_is_past_the_limit_too(marks):
    first, error, *_ = cut([f"It ran. So{marks * 4000} It sat."], "en")
    assert first == ("It ran.", "a:1") and "a run of marks past the limit" in error


def test_long_addresses_and_long_text_without_spaces_are_no_endless_words():
    address = "See https://example.com/?q=" + "a1" * 1500
    assert sentences(address, "en") == [address]
    assert len(sentences("他走了，她也回家了。" * 1200, "zh")) == 1200
