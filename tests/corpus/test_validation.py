"""What is scored is real gold, held out."""

import re
import shutil
from dataclasses import replace

import pytest

import spacy_attn_deps as ad
from spacy_attn_deps.corpus.validation import validate_gold

from ..examples import TREES
from ..helpers import CASES, SAMPLE, cli, conllu, error_of, rows_of

DRAFTS = [
    "a/2/dep cow/0/root sat/2/dep down/3/dep",
    "it/2/dep ran/0/root",
    "we/0/root go/1/dep up/1/dep a/5/dep hill/1/dep",
]


def notes_on(path):
    return " ".join(validate_gold(ad.load_treebank(path)).notes)


def test_our_outputs_in_a_folder_are_never_gold(tiny, fitted, tmp_path):
    (tmp_path / "gold.conllu").write_text(conllu(*TREES))
    ad.evaluate(tmp_path, model=tiny(), random=False, output=tmp_path / "runs" / "first")
    ad.parse(tmp_path / "gold.conllu", model=tiny(), output=tmp_path / "draft.conllu")
    ad.parse(tmp_path / "gold.conllu", pipeline=fitted, output=tmp_path / "next.conllu")
    treebank = ad.load_treebank(tmp_path)
    assert [file.name for file in treebank.files] == ["gold.conllu"]
    assert all(name in " ".join(treebank.notes) for name in ("predictions", "draft", "next"))
    for draft in ("runs/first/predictions.conllu", "next.conllu"):
        with pytest.raises(ad.DataError, match="untouched drafts"):
            notes_on(tmp_path / draft)
    unmarked = re.sub("# draft.*\n", "", (tmp_path / "next.conllu").read_text())
    (tmp_path / "next.conllu").write_text(unmarked)
    assert "Confidence" in notes_on(tmp_path / "next.conllu")


def test_each_file_of_a_folder_is_read_or_listed(tmp_path):
    data, elsewhere = tmp_path / "UD_Toy", tmp_path / "elsewhere"
    for folder in (data / "not-to-release", elsewhere):
        folder.mkdir(parents=True)
    for path in (
        "a.conllu",
        "b.conllu.txt",
        "not-to-release/a.conllu",
        "more.tsv",
        "../elsewhere/d.conllu",
    ):
        (data / path).write_text(conllu(TREES[0]))
    shutil.copy(CASES / "three-columns.conllup", data / "c.conllup")
    (data / "linked").symlink_to(elsewhere)
    (elsewhere / "loop").symlink_to(data)
    read, *skipped, repeats = validate_gold(ad.load_treebank(data)).notes
    assert read.endswith(": a.conllu, b.conllu.txt, c.conllup, linked/d.conllu.")
    assert all(name in " ".join(skipped) for name in ("not-to-release", "more.tsv", "loop"))
    assert "repeat an earlier one" in repeats and repeats.endswith(": 2.")


@pytest.mark.parametrize(
    "name, sign", [("placeholder-heads", "placeholders"), ("clitic-marks", "clitic's _")]
)
def test_doubtful_data_gets_a_note(tiny, name, sign):
    with pytest.warns(ad.AttnDepsWarning, match=sign):
        run = ad.evaluate(CASES / f"{name}.conllu", model=tiny(), random=False)
    assert sign in " ".join(run.notes)


def test_real_data_gets_no_note(pud):
    assert not notes_on(pud) and "Words" not in notes_on(SAMPLE)


@pytest.mark.parametrize(
    "verb", ["evaluate", "fit", "heads --model m --treebank", "curve --sentences 2 --treebank"]
)
def test_blanked_words_are_refused(tmp_path, verb):
    error = error_of(*verb.split(), CASES / "blanked-words.conllu", "-o", tmp_path / "out")
    assert "_ in place of their words" in error


def test_blanked_sentences_among_others_are_counted_and_not_scored(tmp_path):
    (tmp_path / "a.conllu").write_text(
        conllu(*TREES) + (CASES / "blanked-words.conllu").read_text()
    )
    treebank = validate_gold(ad.load_treebank(tmp_path / "a.conllu"))
    assert len(treebank.gold.arcs) == 9 and "left out: 5." in treebank.notes[0]


def test_drafts_are_not_learned(tiny, short_training, tmp_path):
    (tmp_path / "a.conllu").write_text(conllu(*DRAFTS, *TREES))
    with pytest.warns(ad.AttnDepsWarning, match="uncorrected drafts.*left out: 3"):
        nlp = ad.fit(tmp_path / "a.conllu", model=tiny())
    assert "dep" not in nlp.get_pipe("attn_parser").labels and nlp.meta["fit"]["sentences"] == [
        3,
        4,
        5,
    ]


def test_punctuation_and_case_in_another_scheme(tmp_path):
    text = (CASES / "other-labels.conllu").read_text()
    (tmp_path / "a.conllu").write_text(text.replace("\tOBJ\t", "\tObj\t", 1))
    treebank = ad.load_treebank(tmp_path / "a.conllu")
    gold = treebank.gold
    assert len(gold.arcs) - len(gold.arcs_without_punctuation) == 5
    assert len(gold.by_relation["OBJ"]) == 3 and "Obj as OBJ (1)" in treebank.notes[0]


def test_too_many_relations_are_refused(sample):
    relabelled = [
        replace(s, relations=tuple(f"r{i}-{w}" for w in range(len(s))))
        for i, s in enumerate(sample.sentences)
    ]
    with pytest.raises(ad.DataError, match="1410 different relations, and the limit is 1000"):
        validate_gold(ad.Treebank("many", relabelled))


def test_the_curve_never_scores_what_it_learned(tiny, trees, fitted):
    options = {"model": tiny(), "test": trees, "seeds": 1}
    with pytest.warns(ad.AttnDepsWarning, match="not scored: up to 2"):
        (fit,) = ad.curve(trees, sentences=2, **options)
    assert (fit["scored"], fit["overlap"]) == (1, 2)
    for extra in ({"sentences": 0}, {"sentences": 1, "start": fitted}):
        with pytest.raises(ad.DataError, match="all are in the training data"):
            ad.curve(trees, **options, **extra)


def test_a_prediction_holds_no_gold_graph(saved_pipeline):
    output = cli("parse", CASES / "enhanced.conllu", "--pipeline", saved_pipeline).stdout
    assert [row[8] for row in rows_of(output)] == ["_"] * 4
