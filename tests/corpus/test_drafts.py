"""A score is on real gold that nothing was fitted to."""

import json
import re
from pathlib import Path

import pytest
from spacy.tokens import DocBin
from spacy.training.converters import conllu_to_docs

import spacy_attn_deps as ad

from ..examples import TREES
from ..helpers import CASES, SAMPLE, cli, conllu, error_of, gold_matrices, rows_of, udeval

TEXT = "a cat sat on a mat. we ran home. they saw a dog. it sat down."
OTHERS = ["a/2/det cow/3/nsubj sat/0/root", "they/2/nsubj left/0/root town/2/obj"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mixed(fitted):
    """Four drafts, of which one is corrected and one approved, as a tree editor saves them."""
    blocks = ad.parse(TEXT, pipeline=fitted).replace("# newpar\n", "").split("\n\n")
    assert len(blocks) == 5
    blocks[1] = re.sub(r"\t(?!root)[a-z]+(\t_\t\S+)$", r"\tobl\1", blocks[1], count=1, flags=re.M)
    blocks[3] = re.sub("# draft = .*", "# draft = checked", blocks[3])
    saved = "\n\n".join(blocks).replace("# text", "# user_id = editor\n# text")
    Path("mixed.conllu").write_text(saved, newline="\r\n")
    return "mixed.conllu"


def test_a_parser_is_not_scored_on_its_own_drafts(fitted):
    ad.parse(TEXT, pipeline=fitted, output="draft.conllu")
    command = ["score", "draft.conllu", "--pipeline", fitted]
    for extra in ([], ["--drafts", "skip"]):
        assert "untouched drafts" in error_of(*command, *extra)
    assert ad.score("draft.conllu", pipeline=fitted, drafts="accept").figures["LAS"].f1 == 1


@pytest.mark.parametrize(
    "command",
    [
        "evaluate mixed.conllu",
        "evaluate sample --dev mixed.conllu",
        "heads --treebank mixed.conllu",
        "curve --treebank sample --sentences 2 --test mixed.conllu",
    ],
)
def test_every_verb_that_scores_refuses_untouched_drafts(mixed, command):
    error = error_of(*command.split(), "--model", "./none", "-o", "out")
    assert "2 of 4" in error and "--drafts accept" in error and "--drafts skip" in error


@pytest.mark.parametrize("drafts, count", [("skip", 2), ("accept", 4)])
def test_drafts_are_skipped_or_accepted_and_that_is_recorded(mixed, tiny, drafts, count):
    run = ad.evaluate(mixed, model=tiny(), random=False, drafts=drafts)
    assert run.counts.sentences == count and "2 of 4" in " ".join(run.notes)
    assert run.manifest["data"]["treebank"]["drafts"] == drafts


def test_fit_leaves_untouched_drafts_out_unless_they_are_accepted(mixed, tiny):
    with pytest.warns(ad.AttnDepsWarning, match="untouched drafts, and are left out: 2 of 4"):
        assert ad.fit(mixed, model=tiny()).meta["fit"]["sentences"] == [1, 3]
    assert ad.fit(mixed, model=tiny(), drafts="accept").meta["fit"]["sentences"] == [0, 1, 2, 3]


def test_a_corrected_draft_in_a_folder_is_read(mixed, tiny):
    Path("gold.conllu").write_text(conllu(*TREES))
    assert ad.evaluate(".", model=tiny(), random=False, drafts="skip").counts.sentences == 5


def test_lemmas_that_the_parser_fills_in_are_a_draft(tiny, short_training):
    blank = (CASES / "blank-lemmas-fr.conllu").read_text()
    Path("full.conllu").write_text(re.sub(r"(?m)^(\d\t(\S+)\t)_", r"\1\2", blank))
    nlp = ad.fit("full.conllu", model=tiny(), lang="fr")
    options = {"pipeline": nlp, "keep_annotation": True}
    filled = ad.parse(CASES / "blank-lemmas-fr.conllu", output="filled.conllu", **options)
    assert "_" not in [row[2] for row in rows_of(filled)] and "checked" not in filled
    assert "untouched drafts" in error_of("fit", "filled.conllu", "--model", tiny(), "-o", "p")
    assert "# draft = checked" in ad.parse("full.conllu", **options)


def test_an_untouched_draft_keeps_its_confidence(fitted):
    draft = ad.parse(TEXT, pipeline=fitted, output="draft.conllu")
    assert ad.parse("draft.conllu", pipeline=fitted, keep_annotation=True) == draft
    assert len(set(re.findall("Confidence=(.*)", draft))) > 1


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("way", ["convert", "xpos", "unmarked"])
def test_drafts_that_have_lost_their_marks_are_not_scored(fitted, way, raw):
    name, words = "draft.conllu", ad.load_treebank("sample", limit=30)
    draft = re.sub(r"(?m)^(\d+(\t[^\t]+){3}\t)[^\t]+", r"\1_", ad.parse(words, pipeline=fitted))
    Path(name).write_text(draft)
    draft = ad.parse(name, pipeline=fitted)
    if way == "convert":
        docs = conllu_to_docs(draft, no_print=True)
        DocBin(docs=docs).to_disk(name := "draft.spacy")
    elif way == "xpos":
        Path(name).write_text(re.sub(r"(?m)^(\d+(\t[^\t]+){3}\t)_", r"\1X", draft))
    else:
        Path(name).write_text(re.sub("# draft.*\n", "", draft))
    with pytest.raises(ad.DataError, match="drafts.*--drafts accept"):
        ad.score(name, pipeline=fitted, raw=raw)
    if not raw:
        assert ad.score(name, pipeline=fitted, drafts="accept").figures["LAS"].f1 > 0.98


def test_unmarked_drafts_after_real_gold_are_not_scored(fitted, sample):
    later = re.sub("# draft.*\n", "", ad.parse(sample, pipeline=fitted))
    Path("both.conllu").write_text(SAMPLE.read_text() + later)
    with pytest.raises(ad.DataError, match="this parser's own drafts.*both.conllu:18"):
        ad.score("both.conllu", pipeline=fitted)


def test_a_whole_tree_that_is_kept_stays_gold(fitted):
    Path("given.conllu").write_text(conllu(OTHERS[0], "a/2/det cat/_/_ ran/_/_"))
    ad.parse("given.conllu", pipeline=fitted, keep_annotation=True, output="filled.conllu")
    assert "1 of 2" in error_of("score", "filled.conllu", "--pipeline", fitted)


@pytest.mark.parametrize("raw", [False, True])
def test_the_headline_is_over_sentences_that_were_not_learned(fitted, trees, raw):
    Path("new.conllu").write_text(conllu(*OTHERS))
    Path("both.conllu").write_text(conllu(TREES[0], OTHERS[0], *TREES[1:], OTHERS[1]))
    both = ad.score("both.conllu", pipeline=fitted, raw=raw, output="score")
    assert both.figures == ad.score("new.conllu", pipeline=fitted, raw=raw).figures
    assert both.all_figures["LAS"].f1 == udeval("both.conllu", "score/predictions.conllu")[1]
    assert both.all_figures != both.figures
    assert "all are in the parser's training data" in error_of("score", trees, "--pipeline", fitted)


def test_sentences_of_the_dev_data_are_not_scored(tiny, trees):
    assert "all are in the dev data" in error_of("evaluate", trees, "--dev", trees, "-o", "out")
    Path("new.conllu").write_text(conllu(*OTHERS))
    Path("both.conllu").write_text(conllu(TREES[0], *OTHERS))
    both, new = (
        ad.evaluate(name, dev=trees, model=tiny(), random=False)
        for name in ("both.conllu", "new.conllu")
    )
    assert both.heldout == new.heldout and both.counts == new.counts
    given = [gold_matrices(ad.load_treebank(name)) for name in ("both.conllu", trees)]
    run = ad.score_matrices("both.conllu", given[0], dev=trees, dev_matrices=given[1])
    assert (run.counts, run.heldout.mst.uuas) == (new.counts, 1)


def test_a_comparison_names_the_setting_in_which_its_runs_differ(tiny, trees, run_folders):
    ad.evaluate("sample", dev=trees, model=tiny(), random=False, output="on-dev")
    output = " ".join(cli("compare", run_folders[0], "on-dev", "-o", "out").stdout.split())
    assert "These runs differ in --dev" in output and "with the same settings" in output
    first, second = json.loads(Path("out/comparison.json").read_text())["runs"]
    assert first.endswith("(cross-validated)") and "(dev trees.conllu" in second


def test_runs_of_one_family_with_other_start_tokens_are_refused(tiny):
    runs = [ad.evaluate("sample", model=tiny("gpt2"), limit=5, random=False) for _ in range(2)]
    assert runs[0].manifest["start_token"] == "<s>"
    runs[1].manifest["start_token"] = "<|im_start|>"
    with pytest.raises(ad.DataError, match="start token"):
        ad.compare(runs)
