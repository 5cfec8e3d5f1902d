"""The last lines of the parser's commands answer the question that the user asked."""

import json

import pytest

from spacy_attn_deps.parser.curve.report import curve_findings

from ..examples import RAW, TREES
from ..helpers import cli, conllu

pytestmark = pytest.mark.usefixtures("short_training")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answer_of(*command):
    """What a command prints after its last table."""
    return cli(*command).stdout.rpartition("\n\n")[2]


def test_fit_says_what_it_learned_from_what_and_where_it_is(tiny, trees, fitted):
    options = ["--sentences", 2, "--start", fitted, "--model", tiny()]
    trained, gives, where = answer_of("fit", trees, *options, "-o", "mine").splitlines()
    assert trained.startswith(f"Trained a parser for English on 2 trees from {trees}, starting")
    assert gives.startswith("It gives words, sentences") and "folder mine" in where


def test_a_fit_of_several_languages_names_the_columns_of_each(tiny, tmp_path):
    rows = ["1\tdogs\tdog\tNOUN\t_\t_\t2\tnsubj\t_\t_", "2\tran\trun\tVERB\t_\t_\t0\troot\t_\t_"]
    (tmp_path / "a.conllu").write_text("\n".join(rows) + "\n\n")
    (tmp_path / "b.conllu").write_text(conllu(*TREES))
    options = ["--lang", "en", "--lang", "cy", "--no-language-check", "--model", tiny()]
    answer = answer_of("fit", "a.conllu", "b.conllu", *options, "-o", "both")
    assert "for English and Welsh" in answer and "parts of speech and lemmas" in answer


def test_fit_spells_out_a_rule_that_the_trees_break(tiny, tmp_path):
    (tmp_path / "a.conllu").write_text(conllu("we/3/nsubj dogs/3/nsubj ran/0/root"))
    answer = answer_of("fit", "a.conllu", "--model", tiny(), "-o", "mine")
    assert "may break them too: a word has at most one subject." in answer


@pytest.mark.parametrize(
    "tree, measure", [("a/2/det fox/3/nsubj hid/0/root", "LAS"), ("a/2/_ fox/3/_ hid/0/_", "UAS")]
)
def test_score_starts_with_the_level_and_the_data(fitted, tmp_path, tree, measure):
    (tmp_path / "test.conllu").write_text(conllu(tree))
    answer = answer_of("score", "test.conllu", "--pipeline", fitted, "-o", "out")
    level = json.loads((tmp_path / "out/score.json").read_text())["figures"][measure]["f1"]
    assert answer.startswith(f"On 1 sentence of test.conllu, the parser's {measure} (")
    assert f"is {100 * level:.2f}. That is the percentage of words" in answer


def test_curve_sets_the_parser_beside_its_control():
    scores = {("spacy", 20): 0.2, ("spacy", 100): 0.4, ("all", 20): 0.5, ("all", 100): 0.7}
    fits = [
        {"treebank": "mine", "system": system, "sentences": size, "las": las + 0.02 * seed}
        for (system, size), las in scores.items()
        for seed in range(2)
    ]
    answer, meaning = curve_findings(fits, "other")
    assert answer == (
        "With 20 and 100 trees from mine, attn_parser reaches a LAS of 51.0 and 71.0. "
        "With the same trees, spaCy's parser reaches 21.0 and 41.0."
    )
    assert meaning.startswith("LAS is the percentage") and meaning.endswith("here on other.")
    assert "--system all random spacy" in list(curve_findings(fits[4:], None))[-1]


def test_parse_says_where_the_trees_are_unless_it_prints_them(tiny, tmp_path):
    (tmp_path / "in.conllu").write_text(conllu(*RAW))
    command = ["parse", "in.conllu", "--model", tiny()]
    last = cli(*command, "-o", "out.conllu").stderr.splitlines()[-1]
    assert last.startswith("The trees are in out.conllu") and "give --parser" in last
    assert "The trees are in" not in cli(*command).output
