import gzip
import re

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin

from spacy_attn_deps import DataError, load_treebank
from spacy_attn_deps.corpus.conllu import parse_conllu
from spacy_attn_deps.corpus.docs import doc_from_sentence
from spacy_attn_deps.corpus.text import decode_lines
from spacy_attn_deps.models.request import Passage

from ..core.trees import is_tree
from ..helpers import SAMPLE, conllu, udvalidate

TEXT = SAMPLE.read_text(encoding="utf-8")
GOOD = "Dogs/2/nsubj bark/0/root"
RICH = """\
# text = Don't go zum New  York.
1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
1\tDo\tdo\tAUX\tVB\tMood=Imp\t3\taux\t3:aux\t_
2\tn't\tnot\tPART\t_\t_\t3\tadvmod\t_\tNote=a b
3\tgo\t_\t_\t_\t_\t0\troot\t_\t_
3.1\tgo\t_\t_\t_\t_\t_\t_\t3:conj\t_
4-5\tzum\t_\t_\t_\t_\t_\t_\t_\t_
4\tzu\t_\t_\t_\t_\t6\tcase\t_\t_
5\tdem\t_\t_\t_\t_\t6\tdet\t_\t_
6\tNew  York\t_\t_\t_\t_\t3\tobl\t_\tSpaceAfter=No
7\t#\t_\t_\t_\t_\t3\tpunct\t_\t_

"""
WITHOUT_GRAPH = re.sub("3\\.1.*\n", "", RICH).replace("3:aux", "_")


@pytest.fixture
def load(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.conllu"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_treebank(path, **options)

    return read


LAYOUTS = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-32": TEXT.encode("utf-32"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "no final blank line": TEXT.rstrip(),
    "extra blank lines": "\n" + TEXT.replace("\n\n", "\n\n \t\n\n"),
    "blank lines of spaces": TEXT.replace("\n\n", "\n  \n"),
    "trailing tabs": TEXT.replace("\n", "\t\n"),
    "no comments": re.sub("(?m)^#.*\n", "", TEXT),
    "title": "My treebank, version 2\n" + TEXT,
    "title with a number": "2026 export\n\n" + TEXT,
    "gzip": gzip.compress(TEXT.encode()),
    "spaces": TEXT.replace("\t", " "),
    "aligned spaces": TEXT.replace("\t", "   "),
    "ROOT": TEXT.replace("\troot\t", "\tROOT\t"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_does_not_change_the_data(load, sample, layout):
    assert load(LAYOUTS[layout]).digest == sample.digest


@pytest.mark.parametrize("ending", ["\t2\tnsubj\n", "\n"])
def test_conll_x(load, ending):
    clean = conllu(GOOD, GOOD)
    assert load(clean.replace("\t_\t_\n", ending)).digest == load(clean).digest


def test_multiword_tokens_empty_nodes_and_spaces_in_a_form(load):
    (sentence,) = load(RICH).sentences
    assert sentence.words == ("Do", "n't", "go", "zu", "dem", "New  York", "#")
    assert Passage.from_words(sentence.words, sentence.spaces).text == "Don't go zu dem New  York#"
    assert sentence.to_conllu(sentence.governors, sentence.relations) == WITHOUT_GRAPH


def test_a_form_may_hold_unicode_line_separators(load):
    assert load(conllu("a\u2028b\x85/0/root")).sentences[0].words == ("a\u2028b\x85",)


def test_an_underscore_head_is_unannotated(load):
    gold = load(conllu("a/2/det b/_/_ c/0/root")).gold
    assert (gold.annotated.tolist(), gold.arcs.tolist()) == ([0, 2], [0])


FAULTS = {
    "cycle": (conllu("a/2/x b/1/x c/0/root"), 4),
    "several roots": (conllu("a/0/root b/0/root"), 5),
    "out of range": (conllu("a/0/root b/3/x"), 5),
    "'-1' is out of range": (conllu("a/0/root b/-1/x"), 5),
    "the id is '3'": (conllu(GOOD).replace("2\tbark", "3\tbark"), 5),
    "the id is '1'": (conllu(GOOD).strip() + "\n" + conllu(GOOD), 6),
    "id range": ("1-3\tab" + "\t_" * 8 + "\n" + conllu(GOOD), 4),
    "8 columns": (conllu(GOOD).replace("root\t_\t_", "root"), 5),
    "11 columns": (conllu(GOOD).replace("\t", " ").replace("bark", "New York"), 5),
    "FORM column is empty": (conllu(GOOD).replace("bark", ""), 5),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_names_file_line_and_cause(load, cause):
    broken, line = FAULTS[cause]
    content = conllu(GOOD) + broken + conllu(GOOD)
    with pytest.raises(DataError, match=rf"data\.conllu:{line}: .*{cause}"):
        load(content)
    treebank = load(content, skip_invalid=True)
    assert len(treebank.sentences) == 2
    assert [cause in message for message in treebank.skipped] == [True]


@pytest.mark.parametrize("skip_invalid", [False, True])
def test_another_encoding_is_the_whole_files_fault(load, skip_invalid):
    content = conllu(GOOD, GOOD.replace("bark", "bärk")).encode("cp1252")
    with pytest.raises(DataError, match=r"data\.conllu:5: .*not UTF-8"):
        load(content, skip_invalid=skip_invalid)


def test_utf_16_without_a_mark_is_read_once_it_is_named(load, sample):
    with pytest.raises(DataError, match="--encoding"):
        load(TEXT.encode("utf-16-be"))
    assert load(TEXT.encode("utf-16-be"), encoding="utf-16-be").digest == sample.digest


@pytest.mark.parametrize("content", [b"", b"# only\n", gzip.compress(TEXT.encode())[:500]])
def test_nothing_to_read_is_an_error(load, content):
    with pytest.raises(DataError, match="data.conllu"):
        load(content)


def test_a_file_cut_after_a_sentences_comments(load):
    with pytest.raises(DataError, match=":4: the file ends"):
        load(conllu(GOOD) + "# sent_id = 2\n")


def test_a_full_first_row_with_spaces_is_no_title(load):
    assert len(load("1 Go go VERB VB Mood=Imp 0 root 0:root SpaceAfter=No\n").sentences) == 1


def test_a_cycle_in_a_docbin(tmp_path):
    doc = Doc(spacy.blank("en").vocab, ["a", "b"], heads=[1, 0], deps=["x", "y"])
    DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    with pytest.raises(DataError, match="Doc 1: .*cycle"):
        load_treebank(tmp_path / "a.spacy")


def test_the_word_limit(load):
    with pytest.raises(DataError, match="2 words, and the limit is 1"):
        load(conllu(GOOD), max_words=1)


def test_docbins_and_folders(tmp_path, sample):
    vocab = spacy.blank("en").vocab
    docs = [doc_from_sentence(vocab, sentence, gold=True) for sentence in sample.sentences]
    DocBin(docs=docs[:50]).to_disk(tmp_path / "a.spacy")
    rest = "".join(s.to_conllu(s.governors, s.relations) for s in sample.sentences[50:])
    (tmp_path / "b.conllu.gz").write_bytes(gzip.compress(rest.encode()))
    (tmp_path / "README.md").write_text("Not a treebank")
    assert load_treebank(tmp_path).digest == sample.digest


def test_whitespace_tokens_of_a_docbin_are_not_words(tmp_path):
    doc = Doc(spacy.blank("en").vocab, ["a", "\n", "b"], heads=[1, 2, 2], deps=["x", "y", "ROOT"])
    DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    (sentence,) = load_treebank(tmp_path / "a.spacy").sentences
    assert (sentence.words, sentence.governors.tolist()) == (("a", "b"), [1, -1])


def test_the_sample_is_valid(sample):
    assert len(sample.sentences) >= 80
    assert udvalidate(SAMPLE, level=2)


_PIECES = [
    b"",
    b"\t",
    b"\n",
    b"\n\n",
    b" ",
    b"_",
    b"0",
    b"1",
    b"9",
    b"-",
    b".",
    b"#",
    b"\xff",
    b"\0",
]
_EDITS = st.tuples(st.integers(0, 400), st.integers(0, 12), st.sampled_from(_PIECES) | st.binary())


@given(st.lists(_EDITS, min_size=1, max_size=4))
def test_damage_gives_a_clear_error_or_a_sound_sentence(edits):
    content = (RICH + conllu(GOOD)).encode()
    for start, length, insert in edits:
        content = content[:start] + insert + content[start + length :]
    try:
        items = list(parse_conllu(decode_lines(content, "f"), "f"))
    except DataError as error:
        items = [error]
    for item in items:
        if isinstance(item, DataError):
            assert re.match(r"f:(\d+:)? ", str(item))
            continue
        assert (item.governors == -2).any() or is_tree(item.governors.tolist())
        chain = range(-1, len(item) - 1)
        (again,) = parse_conllu(item.to_conllu(chain).split("\n"), "again")
        assert (again.words, again.spaces) == (item.words, item.spaces)
