import os
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest

import spacy_attn_deps as ad
from spacy_attn_deps import load_treebank
from spacy_attn_deps.corpus import splitting
from spacy_attn_deps.parser.pipelines import by_language as languages

from ...core.trees import is_tree
from ...corpus.test_conllu import RICH, WITHOUT_GRAPH
from ...helpers import cli, conllu, error_of, own_pipeline, rows_of, texts_of, udvalidate
from ...pipeline.test_any_text import TEXTS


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
    def words(lang):
        output = cli("parse", "-", *pipeline, "--lang", lang, stdin="l'eau").stdout
        return [row[1] for row in rows_of(output)]

    assert [words("en"), words("it"), words("cy")] == [["l'eau"], ["l'", "eau"], ["l'eau"]]
    assert "--lang" in error_of("parse", "-", *pipeline, "--lang", "zz", stdin="a")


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


@pytest.fixture(scope="module")
def nlp(tiny):
    return own_pipeline(tiny())


@pytest.mark.parametrize(
    "first, second, options, early",
    [
        ("A dog ran.\n", "It sat.\n", {"lines": True}, 1),
        ("A dog ran. It sat.\n\n", "We left.\n", {}, 2),
        ("A dog ran.\nWe saw Mr.\n", "Smith.\n", {}, 1),
        (conllu("dogs/_/_ ran/_/_") + "# sent_id = 2\n", conllu("go/_/_"), {}, 1),
    ],
    ids=["lines", "paragraphs", "sentences", "treebank"],
)
def test_an_open_pipe_gets_its_trees(nlp, monkeypatch, first, second, options, early):
    def through_a_pipe(parts):
        reading, writing = os.pipe()
        written, found = SimpleQueue(), []
        with open(reading) as stdin, ThreadPoolExecutor() as pool, open(writing, "w") as pipe:
            monkeypatch.setattr("sys.stdin", stdin)
            done = pool.submit(ad.parse, "-", pipeline=nlp, write=written.put, **options)
            for part in parts:
                print(part, end="", file=pipe, flush=True)
                found += [written.get(timeout=60)] if part == first else []
        assert done.result() == ""
        return [*found, *(written.get() for _ in range(written.qsize()))]

    slowly = through_a_pipe([first, second])
    assert slowly[0].count("\n\n") == early and len(slowly) > 1
    assert "".join(slowly) == "".join(through_a_pipe([first + second]))


def test_several_files_are_documents_of_one_valid_output(pipeline, nlp, tmp_path):
    files = [tmp_path / name for name in ("a.conllu", "b.txt", "c.conllu")]
    rows = "1\tgo\t_\tX\t_\t_\t_\t_\t_\tSpaceAfter=No\n\n"
    files[0].write_text(f"# sent_id = a\n# text = go\n{rows}")
    files[1].write_text("It ran.")
    files[2].write_text(f"# newdoc id = own\n# sent_id = c\n# text = go\n{rows}")
    output = cli("parse", *files, *pipeline).stdout
    assert re.findall("# newdoc id = (.*)", output) == ["a.conllu", "b.txt", "own"]
    assert not re.search(r"SpaceAfter=No\n\n# newdoc", output)
    assert ad.parse(files, pipeline=nlp) == ad.parse(list(map(str, files)), pipeline=nlp) == output
    assert texts_of(ad.parse(["It ran", "b.txt"], pipeline=nlp)) == ["It ran", "b.txt"]


def test_a_late_fault_is_found_before_the_first_tree(tiny):
    nlp, written = own_pipeline(tiny()), []
    nlp.batch_size = 2
    with pytest.raises(ad.DataError, match=":601: the sentence has 7 words"):
        ad.parse("Go.\n\n" * 300 + "a, b, c, d", pipeline=nlp, max_words=5, write=written.append)
    assert not written


def test_words_are_forgotten_without_a_change_to_the_trees(fitted, monkeypatch):
    text, real, loaded = "The zebra ran.\n\nWe saw yaks.", languages.open_pipeline, []
    monkeypatch.setattr(
        languages, "open_pipeline", lambda *given: loaded.append(real(*given)) or loaded[-1]
    )
    expected = ad.parse(text, pipeline=fitted)
    monkeypatch.setattr(splitting, "_WORDS_KEPT", 0)
    assert ad.parse(text, pipeline=fitted) == expected
    assert ["zebra" in each.vocab.strings for each in loaded] == [True, False]
    assert ad.parse(text, pipeline=loaded[1]) == expected and "zebra" in loaded[1].vocab.strings
