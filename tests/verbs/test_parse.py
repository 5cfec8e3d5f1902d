import re
import unicodedata

import pytest

from spacy_attn_deps import load_treebank

from ..core.trees import is_tree
from ..corpus.test_conllu import RICH, WITHOUT_GRAPH
from ..helpers import cli, texts_of, udvalidate
from ..pipeline.test_any_text import TEXTS


@pytest.fixture
def pipeline(saved_pipeline):
    return ["--pipeline", saved_pipeline]


def test_running_text_and_lines(pipeline):
    text = "A dog\nran. It sat\n\nA title\n"
    running, lines = (cli("parse", "-", *pipeline, *flag, stdin=text) for flag in ([], ["--lines"]))
    assert texts_of(running.stdout) == ["A dog ran.", "It sat", "A title"]
    assert texts_of(lines.stdout) == ["A dog", "ran. It sat", "A title"]


def test_any_text_gives_valid_trees(pipeline, tmp_path):
    (tmp_path / "in.txt").write_text("\n".join(TEXTS), encoding="utf-16")
    cli("parse", tmp_path / "in.txt", *pipeline, "--lines", "--output", tmp_path / "out.conllu")
    assert udvalidate(tmp_path / "out.conllu", level=1)
    sentences = load_treebank(tmp_path / "out.conllu").sentences
    assert all(is_tree(sentence.governors.tolist()) for sentence in sentences)
    written = "".join(word for sentence in sentences for word in sentence.words)
    assert written == "".join(unicodedata.normalize("NFC", " ".join(TEXTS)).split())


def test_conllu_keeps_all_but_the_tree(tiny):
    output = cli("parse", "-", "--model", tiny(), "--output", "-", stdin=RICH).stdout
    output, marks = re.subn("# draft = .*\n", "", output)
    assert marks == 1
    for before, after in zip(WITHOUT_GRAPH.split("\n"), output.split("\n"), strict=True):
        old, new = before.split("\t"), after.split("\t")
        assert old[:6] + old[8:] == new[:6] + new[8:]
        assert new[7] in ("root", "dep") if old[0].isdigit() else old == new


def test_lang_chooses_the_tokenizer(pipeline):
    output = cli("parse", "-", *pipeline, "--lang", "zh", stdin="我们见面").stdout
    assert "4\t面\t" in output
    assert "--lang" in cli("parse", "-", *pipeline, "--lang", "zz", stdin="a", code=1).stderr


@pytest.mark.parametrize(
    "content, options, message",
    [
        (b"fine\nb\xe4d", [], "<stdin>:2: .*not UTF-8"),
        (b" \n", [], "is empty"),
        (b"a b c", ["--max-words", 2], "3 words, and the limit is 2"),
        (b"a b", ["--least-certain-first"], "Only attn_parser"),
        (b"a b", ["--parser"], "has its own model"),
        (b"1\ta\t_\t_\t0\n", [], "<stdin>:1: the row has 5 columns"),
    ],
)
def test_errors_leave_no_output(pipeline, tmp_path, content, options, message):
    result = cli("parse", "-", *pipeline, *options, "-o", tmp_path / "out", stdin=content, code=1)
    assert re.search(message, result.stderr) and not (tmp_path / "out").exists()


def test_an_outputs_name_decides_its_format_or_is_refused(tiny, tmp_path):
    cli("visualize", "a dog", "--model", tiny(), "-o", tmp_path / "X.SVG")
    assert (tmp_path / "X.SVG").read_text().startswith("<svg")
    for verb, name in [("visualize", "x.png"), ("visualize", "x.pdf"), ("parse", "x.spacy")]:
        assert "Change its ending" in cli(verb, "sample", "-o", tmp_path / name, code=1).stderr
