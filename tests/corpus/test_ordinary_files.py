"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import gzip
import io
import lzma
import zipfile

import pytest
import spacy
from spacy.tokens import DocBin

import spacy_attn_deps as ad
from spacy_attn_deps.corpus.reader import Reader
from spacy_attn_deps.pipeline.training_data import ConlluCorpus

from ..helpers import CASES, SAMPLE, conllu, error_of, lines_in

CLEAN = '# text = " Ja , é; "\n' + conllu('"/2/punct Ja/0/root ,/2/punct é;/2/x "/2/punct') * 2
TASK = [["sentence", "label"], ['a "dog", too; yes', "1"], ["no", "-1"], ['"so"', "1"]]


def saved(rows, **dialect):
    out, width = io.StringIO(), max(map(len, rows))
    csv.writer(out, **dialect).writerows(row + [""] * (width - len(row)) for row in rows)
    return out.getvalue()


DIALECTS = [
    {"delimiter": d, "quoting": q} for d in "\t,;" for q in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
]


@pytest.mark.parametrize("dialect", DIALECTS, ids=str)
@pytest.mark.parametrize("titles", [[], [["My trees"], ["Round 2"], [""], ["By the class"]]])
def test_a_spreadsheets_conllu_and_tasks(tmp_path, dialect, titles):
    (tmp_path / "clean.conllu").write_text(CLEAN)
    rows = [line.split("\t") for line in CLEAN.split("\n")]
    (tmp_path / "sheet.csv").write_text(saved([*titles, *rows], **dialect))
    found, clean = (
        Reader().open(tmp_path / "sheet.csv").collect(),
        ad.load_treebank(tmp_path / "clean.conllu"),
    )
    assert (
        found.digest == clean.digest and found.sentences[0].comments[-1] == '# text = " Ja , é; "'
    )
    (tmp_path / "task.csv").write_text(saved([*titles, *TASK], **dialect))
    task = ad.load_task(tmp_path / "task.csv")
    assert [[*text, label] for text, label in zip(task.texts, task.labels, strict=True)] == TASK[1:]


@pytest.mark.parametrize(
    "text", ["1\tThe cat sat.\n2\tIt ran.\n", "1, 2, 3, 4, 5, 6, 7, 8 and go.\n"]
)
def test_numbered_prose_stays_prose(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert Reader().open(tmp_path / "a.txt").is_text


def test_conllu_plus_columns_are_honoured(tmp_path):
    (sentence,) = Reader().open(CASES / "three-columns.conllup").collect().sentences
    assert sentence.rows[0] == "1\tOwls\t_\tNOUN" + "\t_" * 6
    (tmp_path / "a.txt").write_text("# global.columns = HEAD FORM MY:X\n2\tOwls\t7\n0\thunt\t*\n")
    (sentence,) = Reader().open(tmp_path / "a.txt").collect().sentences
    assert sentence.governors.tolist() == [1, -1] and sentence.rows[0].endswith("\tMY:X=7")


def test_the_advice_on_conll_2009_works(tmp_path):
    with pytest.raises(ad.DataError, match="CoNLL-2009") as caught:
        ad.load_treebank(CASES / "conll2009.conll")
    line = str(caught.value).split("`")[1]
    (tmp_path / "a.conll").write_text(f"{line}\n{(CASES / 'conll2009.conll').read_text()}")
    assert ad.load_treebank(tmp_path / "a.conll").sentences[0].relations == ("SBJ", "root")


def test_broken_heads_matter_only_in_gold():
    assert len(Reader().open(CASES / "zero-heads.conllu").collect().sentences[0]) == 6
    with pytest.raises(ad.DataError, match="several roots"):
        ad.load_treebank(CASES / "zero-heads.conllu")


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("Die Bären aßen Äpfel.\n", "cp1252"),
        ("Мама мыла раму.\n", "cp1251"),
        ("我们在北京见面。", "gb18030"),
    ],
)
def test_a_legacy_encoding_is_never_guessed(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_text(text, encoding)
    assert "a.txt:1: " in (error := error_of("parse", tmp_path / "a.txt")) and "--encoding" in error
    assert lines_in(tmp_path / "a.txt", encoding=encoding)[0] == text.strip()


def test_archives_and_documents_are_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr("word/document.xml", "A dog ran.")
    (tmp_path / "a.conllu.xz").write_bytes(lzma.compress(CLEAN.encode()))
    for name, cause in [("a.docx", "zip archive"), ("a.conllu.xz", "xz")]:
        assert cause in error_of("parse", tmp_path / name)


def test_the_corpus_keeps_tags_and_a_docbin_may_be_gzipped(tmp_path):
    docs = [example.reference for example in ConlluCorpus(SAMPLE, limit=3)(spacy.blank("en"))]
    (tmp_path / "a.spacy.gz").write_bytes(gzip.compress(DocBin(docs=docs).to_bytes()))
    again, clean = ad.load_treebank(tmp_path / "a.spacy.gz"), ad.load_treebank(SAMPLE, limit=3)
    assert [s.rows for s in again.sentences] == [s.rows for s in clean.sentences]
    assert docs[0][0].pos_


def test_what_is_no_class_is_left_out_and_counted(tmp_path):
    rows = [
        "sentence\tlabel",
        "a\tpos",
        "b\tPos",
        "c\tpos",
        "d\t-",
        "e\tNA",
        "Sentence\tLabel",
        "f\t-1",
    ]
    (tmp_path / "task.tsv").write_text("\n".join(rows))
    task = ad.load_task(tmp_path / "task.tsv")
    assert task.labels == ["pos", "pos", "pos", "-1"] and len(task.notes) == 4


@pytest.mark.parametrize(
    "text, cause",
    [
        ("a " * 2_500_000, "limit is 2000"),
        ("x" * 5_000_000, "limit is 50000"),
        ("a " + "=" * 8000, "run of marks"),
    ],
    ids=["words", "characters", "marks"],
)
def test_text_past_a_limit_is_refused_before_any_tokenizer(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(f"It ran. {text}. It sat.")
    with pytest.raises(ad.DataError, match=cause):
        Reader().checked(tmp_path / "a.txt")
    reader = Reader(skip_invalid=True)
    found = reader.checked(tmp_path / "a.txt").collect(spacy.blank("en"))
    assert (len(found.sentences), len(found.skipped)) == (2, 1)


def test_a_row_of_totals_is_left_out_and_a_no_break_space_is_a_space(tmp_path):
    rows = "sentence,label\nA\xa0cat.,1\nA dog.,1\nCat a.,0\nDog a.,0\n"
    (tmp_path / "task.csv").write_text(rows, encoding="utf-8")
    clean = ad.load_task(tmp_path / "task.csv")
    assert (clean.texts[0], clean.stray_labels) == (("A cat.",), [])
    (tmp_path / "task.csv").write_text(rows + "Total,2\n", encoding="utf-8")
    totalled = ad.load_task(tmp_path / "task.csv")
    assert totalled.digest == clean.digest and "totals" in totalled.notes[0]
    (tmp_path / "task.csv").write_text(rows + "A bird sang.,2\n", encoding="utf-8")
    assert "one example each: '2'" in ad.load_task(tmp_path / "task.csv").stray_labels[0]
