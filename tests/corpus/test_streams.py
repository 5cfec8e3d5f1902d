"""A stream gives what the whole file gives, wherever its chunks, windows and pauses fall."""

import gzip
import json
from contextlib import nullcontext
from itertools import count, islice

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_attn_deps import DataError
from spacy_attn_deps.corpus import lines, prose, splitting, text
from spacy_attn_deps.corpus.document import Document
from spacy_attn_deps.corpus.inputs import input_files
from spacy_attn_deps.corpus.namesakes import with_outputs
from spacy_attn_deps.corpus.reader import Reader
from spacy_attn_deps.corpus.sources import Source

from ..helpers import CASES, SAMPLE, conllu, texts_of

PLAIN = Reader()
GIVEN_WORDS = Reader(pretokenized=True)
ENGLISH = spacy.blank("en")


def sentences(document, nlp=ENGLISH):
    found = document.sentences(nlp, nullcontext)
    return [(s.comments, s.rows, s.origin) for s in found if s]


def in_pieces(content, size, reading=PLAIN, pauses=False):
    starts = range(0, len(content), size)
    pieces = [x for at in starts for x in [content[at : at + size], *[""] * pauses]]
    return Document(Source("a.txt", lambda: iter(pieces)), reading)


@pytest.fixture
def small_windows(monkeypatch):
    def shrink():
        for module in (prose, splitting):
            monkeypatch.setattr(module, "WINDOW", 150)
        monkeypatch.setattr(lines, "_LONG_LINE", 40)
        monkeypatch.setattr(lines, "_START", 500)

    return shrink


@given(
    st.text("a é\r\n犬\ufeff😀", max_size=20),
    st.sampled_from(["utf-8", "utf-16", "utf-32"]),
    st.integers(1, 5),
)
def test_bytes_may_be_cut_anywhere(content, encoding, size):
    data = f"Dogs{content}".encode(encoding)
    chunks = [data[:4], *(data[at : at + size] for at in range(4, len(data), size))]
    found = [line.text for line in lines.stream_lines(text.decode(chunks, "a.txt"))]
    assert found == text.split_lines(f"Dogs{content}")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_late_bad_byte_names_its_line_before_any_model(tmp_path, ending):
    content = f"The dog ran.{ending}".encode() * 30_000 + b"b\xe4d"
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(content))
    with pytest.raises(DataError, match="a.txt.gz:30001: .*not UTF-8"):
        PLAIN.checked(tmp_path / "a.txt.gz")


def test_a_late_fault_in_utf_16_names_its_line():
    chunks = ["\ufeffa\n".encode("utf-16-be"), "b\nc\n".encode("utf-16-be") + b"\xdc\0\0d"]
    with pytest.raises(DataError, match="a.txt:4: "):
        list(text.decode(chunks, "a.txt"))
    assert text.decode_lines("é\r\r\nb".encode("utf-16-le"), "a.txt", "UTF16") == ["é", "b"]


@pytest.mark.parametrize("between", [" ", "\n", "\n\n"], ids=["line", "paragraph", "paragraphs"])
@pytest.mark.parametrize("pauses", [False, True])
def test_windows_and_pauses_change_no_sentence(small_windows, between, pauses):
    traps = ["Mr. J. Smith left; we saw Fig. 3.", '"Why?" he asked.', "Cafe\u0301s shut."]
    content = between.join([*texts_of(SAMPLE.read_text())[:25], *traps * 5])
    content = content.replace(" the ", " the\n") if "\n" in between else content
    whole = sentences(in_pieces(content, len(content)))
    small_windows()
    assert sentences(in_pieces(content, 37, pauses=pauses)) == whole and len(whole) >= 40


def test_windows_put_no_space_into_an_unspaced_script(small_windows):
    content, nlp = "他走了。「回来吧。」她说。" * 40, spacy.blank("zh")
    whole = sentences(in_pieces(content, len(content)), nlp)
    small_windows()
    assert sentences(in_pieces(content, 37), nlp) == whole and len(whole) == 120


@pytest.mark.filterwarnings("ignore::spacy_attn_deps.AttnDepsWarning")
def test_a_sentence_longer_than_any_window_is_skipped_whole(small_windows):
    content = "It ran. " + "on and\n" * 9000 + "on. It sat."
    reading = Reader(skip_invalid=True)
    small_windows()
    found = sentences(in_pieces(content, 5000, reading))
    assert [(comments[-1], origin) for comments, _, origin in found] == [
        ("# text = It ran.", "a.txt:1"),
        ("# text = It sat.", "a.txt:9001"),
    ]


@pytest.mark.parametrize(
    "piece",
    ["The dog ran. ", "The dog ran.\n", conllu("dogs/0/root")],
    ids=["line", "paragraph", "treebank"],
)
def test_an_endless_input_is_not_read_far_ahead(small_windows, tmp_path, piece):
    small_windows()
    read = count()
    source = Source("a", lambda: (piece * 100 for _ in read), tmp_path / "a", is_pipe=True)
    assert len(list(islice(Document(source, PLAIN).sentences(ENGLISH, nullcontext), 300))) == 300
    assert next(read) <= 5


def test_an_endless_sentence_is_refused():
    source = Source("a.txt", lambda: ("no full stop\n" * 100 for _ in count()))
    with pytest.raises(DataError, match="a.txt:1: .*runs on past line .*--lines"):
        Document(source, PLAIN).check()


@pytest.mark.parametrize(
    "kind, content",
    [
        ("JSON", json.dumps([{"text": "Dogs bark."}] * 20_000)),
        ("JSON", json.dumps(["Dogs bark."] * 30_000, indent=1)),
        ("HTML", "<doc>\nDogs bark.\nCats purr.\nOwls hunt.\n</doc>\n" * 10_000),
    ],
    ids=["line", "indented", "markup"],
)
def test_large_data_is_known_by_its_start(tmp_path, kind, content):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(DataError, match=f"seems to be {kind}"):
        PLAIN.checked(tmp_path / "a.txt")


def test_a_no_break_space_is_part_of_a_given_word():
    ((comments, rows, _),) = sentences(*GIVEN_WORDS.open(CASES / "no-break-words.txt").documents)
    assert [row.split("\t")[1] for row in rows] == ["It", "cost", "10\xa0000", "euros", "."]
    assert comments[-1] == "# text = It cost 10\xa0000 euros ."


@pytest.mark.parametrize(
    "words, written",
    [
        ("我们 在 2019 年 见面 。", "我们在2019年见面。"),
        ("他 买 了 “ iPhone X ” 。", "他买了“iPhone X”。"),
        ("犬 が 走る 。", "犬が走る。"),
        ("ฉัน กิน ข้าว", "ฉันกินข้าว"),
        ("The word 北京 is a name .", "The word 北京 is a name ."),
        ("개가 달린다 .", "개가 달린다 ."),
    ],
)
def test_given_words_add_no_spaces_to_a_script_without_them(words, written):
    ((comments, rows, _),) = sentences(*GIVEN_WORDS.open(words).documents)
    cells = [row.split("\t") for row in rows]
    assert [row[1] for row in cells] == words.split() and comments[-1] == f"# text = {written}"
    assert "".join(row[1] + " " * (row[9] == "_") for row in cells) == f"{written} "


def test_each_file_gets_an_output_of_its_own(tmp_path):
    names = ["in/a.txt", "in/a.conllu", "in/b.txt.gz", "in/sub/b.txt", "x/c.txt", "y/c.txt"]
    for name in [*names, "in/README.txt", "in/photo.png", "in/out/b.conllu"]:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(conllu("a/2/det dog/0/root"))
    places = [tmp_path / name for name in ("in", "x/c.txt", "y/c.txt", "in/a.txt")]
    found, notes = input_files(places, PLAIN, "words", tmp_path / "in" / "out")
    assert "not named like a treebank or like text: README.txt, photo.png" in notes[0]
    assert {file.name: file.output for file in with_outputs(found)} == {
        "a.conllu": "a.conllu",
        "a.txt": "a.txt.conllu",
        "b.txt.gz": "b.conllu",
        "sub/b.txt": "sub/b.conllu",
        "x/c.txt": "x/c.conllu",
        "y/c.txt": "y/c.conllu",
    }
    found, notes = input_files([tmp_path / "in"], PLAIN, "words")
    assert [entry.name for entry in found] == ["a.conllu", "out/b.conllu"]
    assert any("text beside treebanks" in note for note in notes)
