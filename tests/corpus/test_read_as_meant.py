"""An ordinary file is read as its author meant, or the error names the cause."""

import re

import numpy as np
import pytest
import spacy

import spacy_attn_deps as ad
from spacy_attn_deps.causal.pairs import load_pairs
from spacy_attn_deps.corpus.reader import Reader

from ..helpers import CASES, cli, error_of, gold_matrices, lines_in, udvalidate


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def labelled(*labels):
    return "sentence,label\n" + "".join(f"It is {n}.,{x}\n" for n, x in enumerate(labels))


def test_a_short_first_row_is_no_title(saved):
    with pytest.raises(ad.DataError, match="short-first-row.tsv:1: the row has 3 columns"):
        ad.load_task(CASES / "short-first-row.tsv")
    rest = (CASES / "short-first-row.tsv").read_text().partition("\n")[2]
    for first in ["ex01\t1", "ex01 1 It left.", "ex02\t\tIt left.", "ex02\t1\t\tIt\tleft."]:
        with pytest.raises(ad.DataError, match=":1: "):
            ad.load_task(saved(f"{first}\n{rest}"))
    assert ad.load_task(saved(f"Round 1\nExported\t2026-01-05\n{rest}")).labels == ["0", "1"]


def test_minus_one_beside_classes_that_count_up_is_no_label(saved):
    task = ad.load_task(saved(labelled(0, 1, -1, 2, "-1.0", 0)))
    assert task.labels == ["0", "1", "2", "0"] and task.notes[0].endswith("left out: 2.")
    assert ad.load_task(saved(labelled(0, -1, 1))).spelled_as(task).labels == ["0", "1"]
    with pytest.raises(ad.DataError, match="no examples.*'-1'"):
        ad.load_task(saved(labelled(-1, -1)))


@pytest.mark.parametrize("labels", ["-1 1 1", "-1 0 1", "-2 -1 0 1 2"])
def test_minus_one_on_a_scale_is_a_class(saved, labels):
    assert ad.load_task(saved(labelled(*labels.split()))).labels == labels.split()


def test_a_task_in_json_lines(saved):
    line = '{{"idx": 7, "premise": "A, b.", "hypothesis": "\\"C\\"", "label": {}}}\n'
    content = "".join(map(line.format, [0, "null", 2, -1, 1]))
    task = ad.load_task(saved(content, "a.jsonl"))
    assert (task.texts, task.labels) == ([("A, b.", '"C"')] * 3, ["0", "2", "1"])
    with pytest.raises(ad.DataError, match="a.jsonl:6: the object has the keys premise"):
        ad.load_task(saved(content + '{"premise": "A."}', "a.jsonl"))


@pytest.mark.parametrize("row", ["Total,3", "TOTAL:,", "Yhteensä,3"])
def test_a_row_of_totals_is_no_class(saved, row):
    assert ad.load_task(saved(labelled(1, 0, 1, 1) + row)).labels == ["1", "0", "1", "1"]
    assert ad.load_task(saved(labelled(1, 0, 1, 1) + "total,0")).texts[-1] == ("total",)


def test_a_linguists_marks_never_reach_the_model(saved):
    assert load_pairs(CASES / "starred-pairs.csv").pairs[0][:2] == ("Gulls fly.", "Gulls flies.")
    marked = ["* It go.", "??It go.", "#It go.", "It *go.", "?*It go."]
    assert {pair.bad for pair in load_pairs([("It goes.", x) for x in marked]).pairs} == {"It go."}
    assert load_pairs([("#1 wins.", "*#1 win.")]).pairs[0][:2] == ("#1 wins.", "#1 win.")
    with pytest.raises(ad.DataError, match=":2: the good sentence has the star"):
        load_pairs(saved("good,bad\n*It go.,It goes.\n"))
    task = ad.load_task(saved("sentence,label\nIt goes.,1\n*It go.,0\n"))
    assert task.texts == [("It goes.",), ("It go.",)]


@pytest.mark.parametrize(
    "row", ["Yes, he is.,Yes he are.", "Yes, he is.", "He is.,Yes, he are.", "A 1,000 go.,A go."]
)
def test_an_unquoted_comma_names_its_line(saved, row):
    with pytest.raises(ad.DataError, match=":3: .*Quote a sentence"):
        load_pairs(saved(f"good,bad,phenomenon\nIt is.,It are.,number\n{row}\n"))


def test_a_space_may_follow_each_separator(saved):
    content = 'good, bad, phenomenon\nit is, it are, a b\n"Yes, it is.", It are., a b.\n'
    assert [pair[:3] for pair in load_pairs(saved(content)).pairs] == [
        ("it is", "it are", "a b"),
        ("Yes, it is.", "It are.", "a b"),
    ]


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("names", [("", ""), ('"1"|', '"2"|')])
def test_rs_write_table(saved, separator, names):
    rows = '{}"He said \\"no\\", twice."|{}\n{}"\\"Go\\""|{}\n'
    task = '"sentence"|"label"\n' + rows.format(names[0], 1, names[1], 0)
    found = ad.load_task(saved(task.replace("|", separator)))
    assert (found.texts, found.labels) == ([('He said "no", twice.',), ('"Go"',)], ["1", "0"])
    pairs = '"good"|"bad"\n' + rows.format(names[0], '"A b."', names[1], '"C d."')
    assert load_pairs(saved(pairs.replace("|", separator))).pairs[1][:2] == ('"Go"', "C d.")


@pytest.mark.parametrize("before", [1, 30])
def test_a_huge_cell_names_the_limit(saved, before):
    with pytest.raises(ad.DataError, match=f":{before + 2}: .*limit of 131072 characters"):
        ad.load_task(saved(labelled(*[1] * before) + f'"{"a, " * 50_000}",0\n'))


NOT_PROSE = [
    ("a CSV table", 'id,text\n1,"Dogs bark, loudly."\n2,Cats purr.\n'),
    ("a CSV table", "text, label\nDogs bark., 1\n"),
    ("a CSV table", "Export\n\nSatz;Klasse\nHunde bellen.;gut\nKatzen schnurren.;gut\n"),
    ("a CSV table", "Dogs bark.,1\nCats purr.,0\nOwls hunt.,1\n"),
    ("a TSV table", "sentence\tlabel\nDogs bark.\t1\n"),
    ("JSON Lines", '{"text": "Dogs bark."}\n{"text": "Cats purr."}\n'),
    ("JSON", '[\n  "Dogs bark.",\n  "Cats purr."\n]\n'),
    ("HTML", "<!DOCTYPE html>\n<title>Dogs</title>\nDogs bark.\n"),
    ("HTML", '<p class="a">Dogs <b>bark</b>.\nCats purr.</p>\n'),
]
PROSE = [
    "Yes, he is.\nNo, she is not.\nWell, they are.\n",
    "Yes,he is.\nNo,she is not.\nWell,they are.\n",
    "Roses,\nviolets,\nand you,\n",
    "We paid 1,000\nThey paid 2,000\nYou paid 3,000\n",
    "1,000 came.\n2,000 left.\n3,000 stayed.\n",
    "他来了,我走了\n天黑了,灯亮了\n雨停了,风起了\n",
    '"Go, now."\n"No, later."\n',
    "\tIt rained.\n\tWe left.\n\tIt stopped.\n",
    "Ann\tHello.\nBob\tHi.\nAnn\tBye.\nBob\tBye.\nAnn\tWait.\n",
    "It rained; we left.\nIt stopped; we came.\nIt froze; we slid.\n",
    "<p> opens a paragraph, and </p> closes it.\n",
    "<html> is the root. Write <b>bold</b> so.\n",
    "<unk> rose by <unk>\n",
    "[1]\n{Laughter} It was 3 < 4.\n",
    "1984\n",
]


@pytest.mark.parametrize("kind, content", NOT_PROSE)
def test_tables_json_and_markup_are_not_parsed_as_prose(saved, kind, content):
    model = ["--model", saved("", "no-model")]
    assert f"seems to be {kind}" in error_of("parse", saved(content), *model)
    assert f"<stdin> seems to be {kind}" in error_of("parse", "-", "--lines", *model, stdin=content)
    with pytest.raises(ad.DataError, match=f"seems to be {kind}"):
        list(ad.read_attention(saved(content), model=model[1]))


@pytest.mark.parametrize("content", PROSE)
def test_prose_is_never_refused(saved, content):
    assert lines_in(saved(content)) == content.split("\n")


@pytest.mark.parametrize("long", ["word " * 30, "word, " * 15], ids=["words", "tokens"])
def test_a_long_sentence_is_found_on_its_own_line(saved, long):
    path = saved("Cafe\u0301s  shut.\n" * 1499 + f"Long {long}end.\nIt ran.\n")
    reader = Reader(max_words=20)
    with pytest.raises(ad.DataError, match=":1500: the sentence has .*--max-words"):
        reader.checked(path).collect(spacy.blank("en"))


def test_lines_with_no_full_stop_are_told_of_the_option(saved):
    with pytest.raises(ad.DataError, match=":1: .*line 400.*--lines") as caught:
        Reader().checked(saved("the old dog ran home again\n" * 400))
    assert "--max-words" not in str(caught.value)


def test_distances_are_named_as_the_cause_of_a_score_below_chance(sample):
    closeness = [m + m.T for m in gold_matrices(sample)]
    with pytest.warns(ad.AttnDepsWarning, match="far below .* distances"):
        run = ad.score_matrices(sample, [2 - m for m in closeness])
    assert "negate" in run.notes[0]
    generator = np.random.default_rng(0)
    for matrices in ([m - 2 for m in closeness], [generator.random(m.shape) for m in closeness]):
        assert "distances" not in " ".join(ad.score_matrices(sample, matrices).notes)


def unspaced(number, *comments, words=("dogs", "bark")):
    rows = [
        f"{n}\t{w}\t_\tX\t_\t_\t{n - 1}\t{'dep' if n > 1 else 'root'}\t_\tSpaceAfter=No"
        for n, w in enumerate(words, 1)
    ]
    return "\n".join(
        [*comments, f"# sent_id = {number}", f"# text = {''.join(words)}", *rows, "\n"]
    )


@pytest.mark.parametrize("comment", ["# newdoc", "# newpar"])
def test_a_paragraph_never_starts_after_a_missing_space(saved, tiny, tmp_path, comment):
    content = unspaced(1) + unspaced(2, words="abc") + unspaced(3, comment)
    options = ["--model", tiny(), "--max-words", 2, "--skip-invalid", "-o", tmp_path / "b.conllu"]
    cli("parse", saved(content, "a.conllu"), *options)
    assert (tmp_path / "b.conllu").read_text().count("SpaceAfter=No") == 3
    assert udvalidate(tmp_path / "b.conllu", level=2)


def test_predictions_for_joined_files_are_valid(saved, tiny, tmp_path):
    (tmp_path / "gold").mkdir()
    saved(unspaced(1, "# newdoc"), "gold/a.conllu")
    saved(unspaced(2, "# newdoc", words=("cats", "purr")), "gold/b.conllu")
    ad.evaluate(tmp_path / "gold", model=tiny(), output=tmp_path / "run", random=False)
    assert udvalidate(tmp_path / "run" / "predictions.conllu", level=2)


def test_reordered_documents_are_valid(saved, fitted, sample):
    blocks = [
        unspaced(n, *[f"# newdoc id = d{n}"] * (n % 3 == 0), words=sentence.words)
        for n, sentence in enumerate(sample.sentences[:9])
    ]
    content = re.sub(r"SpaceAfter=No(?=\n\n# newdoc)", "_", "".join(blocks))
    output = ad.parse(saved(content, "a.conllu"), pipeline=fitted, least_certain_first=True)
    assert output.count("# newdoc") > 3
    assert not re.search(r"SpaceAfter=No.*\n\n(#.*\n)*# newdoc", output)
    assert udvalidate(saved(output, "b.conllu"), level=2)
