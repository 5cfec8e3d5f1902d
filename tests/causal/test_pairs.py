import json
import zipfile

import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.causal.pairs import load_pairs

from ..helpers import CASES

JSON = '{"sentence_good": "A goes.", "sentence_bad": "A go."}\n'


def folder_of(path, **files):
    for name, content in files.items():
        (path / name.replace("_", ".")).write_text(content)
    return path


def test_blimps_layouts_and_a_spreadsheets_give_the_same_pairs(tmp_path):
    rows = [
        {
            "sentence_good": f"a, {n}",
            "sentence_bad": "b",
            "linguistics_term": "x",
            "UID": f"p{n // 3}",
        }
        for n in range(6)
    ]
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "data" / "a.jsonl", "data/a.jsonl")
    lines = ["My pairs;;;", "Good;Bad;Phenomenon;Paradigm", *(";".join(r.values()) for r in rows)]
    (tmp_path / "a.csv").write_text("\r\n".join(lines), "utf-16")
    for name in ("data", "data/a.jsonl", "a.zip", "a.csv"):
        pairs = load_pairs(tmp_path / name, limit=2).pairs
        assert [pair.good for pair in pairs] == ["a, 0", "a, 1", "a, 3", "a, 4"]


def test_multiblimps_columns_are_read_and_a_limit_counts_in_each_language(tmp_path):
    first, _ = load_pairs(CASES / "pairs-sen.tsv").pairs
    assert first[:3] == ("Die Kinder spielen im Garten.", "Die Kinder spielt im Garten.", "SV-#")
    rows = "".join(f"{n} goes\t{n} go\tSV-#\t{lang}\n" for n, lang in enumerate("aab"))
    folder_of(tmp_path, data_tsv=f"sen\twrong_sen\tphenomenon\tlang\n{rows}")
    assert [pair.good for pair in load_pairs(tmp_path, limit=1).pairs] == ["0 goes", "2 goes"]


@pytest.mark.parametrize(
    "header", ["source_sentence,target_sentence,PID", "good_sentence,bad_sentence,phenomenon"]
)
def test_other_suites_columns_are_read(tmp_path, header):
    (pair,) = load_pairs(folder_of(tmp_path, a_csv=f"{header}\nA goes.,A go.,x\n")).pairs
    assert pair[:3] == ("A goes.", "A go.", "x")


@pytest.mark.parametrize(
    "content",
    [
        "id\tsource_sentence\ttarget_sentence\n1\tA go.\tA goes.\n",
        '{"id": 1, "source_sentence": "A go.", "target_sentence": "A goes."}\n',
    ],
)
def test_other_columns_are_listed_and_can_be_named(tmp_path, content):
    (path := tmp_path / "pairs.txt").write_text(content)
    listed = "'id', 'source_sentence', 'target_sentence'"
    with pytest.raises(ad.DataError, match=f":1: .*{listed}.*--good COLUMN --bad COLUMN"):
        load_pairs(path)
    with pytest.raises(ad.DataError, match=f"'target' and 'id', .*{listed}"):
        load_pairs(path, good="target", bad="id")
    found = load_pairs(path, good="Target sentence", bad="source_sentence")
    assert found.pairs[0][:2] == ("A goes.", "A go.") and found.reading["bad"] == "source_sentence"


def test_named_columns_win_and_are_never_ignored(tmp_path):
    folder_of(tmp_path, a_csv="good,bad,x,y\nA.,B.,C.,D.\n", b_jsonl=JSON)
    assert [pair.good for pair in load_pairs(tmp_path, good="x", bad="y").pairs] == [
        "C.",
        "A goes.",
    ]
    for names, cause in [({"good": "x", "bad": "z"}, "the columns are"), ({"good": "x"}, "both")]:
        with pytest.raises(ad.DataError, match=cause):
            load_pairs(tmp_path, **names)


def test_a_folder_and_a_zip_give_the_pairs_of_every_format_and_name_what_is_left(tmp_path):
    (folder := tmp_path / "suite").mkdir()
    folder_of(folder, a_jsonl=JSON, b_csv="good,bad\nB.,C.\n", c_TSV="good\tbad\nD.\tE.\n")
    folder_of(folder, d_xlsx="", README_md="Ours", _hidden_csv="x,y\n")
    with zipfile.ZipFile(tmp_path / "suite.zip", "w") as archive:
        for path in folder.iterdir():
            archive.write(path, path.name)
    for found in map(load_pairs, (folder, tmp_path / "suite.zip")):
        assert [(p.good, p.phenomenon) for p in found.pairs] == [
            ("A goes.", "a"),
            ("B.", "b"),
            ("D.", "c"),
        ]
        assert found.notes == ("Only .jsonl, .csv and .tsv files are read, and not d.xlsx.",)


def test_pairs_are_selected_by_kind_and_by_position():
    pairs = [
        (f"{kind}{n}", "b", "p" if kind < "z" else "q", kind) for kind in "xyz" for n in range(3)
    ]
    assert [p.good for p in load_pairs(pairs, only=["P"], skip=1, limit=1).pairs] == ["x1", "y1"]
    assert [p.good for p in load_pairs(pairs, only=["x", "q"], skip=2).pairs] == ["x2", "z2"]
    for options, cause in [({"only": ["r"]}, "phenomena are p, q"), ({"skip": 3}, "no pair")]:
        with pytest.raises(ad.DataError, match=cause):
            load_pairs(pairs, **options)


@pytest.mark.parametrize(
    "content, message",
    [
        ("a,b\nc,d", "which sentence is the good one"),
        ("good,bad\na,b\nc,", ":3: the good or"),
        ('{"good": "a", "bad": "b"}\n{', ":2: the line is no JSON"),
    ],
)
def test_bad_pairs_name_their_line(tmp_path, content, message):
    (tmp_path / "pairs.txt").write_text(content)
    with pytest.raises(ad.DataError, match=message):
        load_pairs(tmp_path / "pairs.txt")
