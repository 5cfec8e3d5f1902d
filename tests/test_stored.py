"""What earlier releases stored must still open. The files are never regenerated."""

import json
import os
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.tokens import DocBin

import spacy_attn_deps as ad
from spacy_attn_deps import read_run

from .helpers import assert_one_tree_a_sentence, cli, error_of, files_of, heads_of, rows_of

STORED = Path(__file__).parent / "stored"
V1 = STORED / "v1"
TEXT = "Le chat va au parc. Il voit les deux chiens du roi."
SIX = {"model": "tiny-bert", "limit": 6}


def enter(name, tmp_path, monkeypatch):
    shutil.unpack_archive(STORED / name / "stored.tar.xz", tmp_path / name, filter="data")
    monkeypatch.chdir(tmp_path / name)
    return tmp_path / name


@pytest.fixture
def v2(tmp_path, monkeypatch):
    """The working folder in which release 0.2 wrote its outputs."""
    return enter("v2", tmp_path, monkeypatch)


@pytest.fixture
def v3(tmp_path, monkeypatch):
    """The working folder in which release 0.3 wrote its outputs."""
    return enter("v3", tmp_path, monkeypatch)


@pytest.fixture(params=["v1", "v2"])
def folder(request, tmp_path):
    if request.param != "v1":
        return request.getfixturevalue(request.param)
    shutil.copytree(V1, tmp_path / "v1")
    shutil.unpack_archive(V1 / "pipeline.zip", tmp_path / "v1" / "pipeline")
    return tmp_path / "v1"


def record(path):
    return json.loads(Path(path).read_text())


def assert_holds(new, old, where="", *, but=()):
    """Later releases may add keys. Floats may differ as they do between CPUs."""
    if isinstance(old, dict):
        for key in old.keys() - set(but):
            assert_holds(new[key], old[key], f"{where}.{key}", but=but)
    elif isinstance(old, list):
        for ours, theirs in zip(new, old, strict=True):
            assert_holds(ours, theirs, where, but=but)
    else:
        # An ensemble's weights have four decimals, so they differ by exactly one step, or by none.
        step = 1e-4 + 1e-12
        assert new == (pytest.approx(old, abs=step) if isinstance(old, float) else old), where


def test_a_run_still_gives_its_scores(folder, tmp_path):
    stored, run = (
        json.loads((folder / "run" / "metrics.json").read_text()),
        read_run(folder / "run"),
    )
    for outcomes, scores in [
        (run.outcomes, stored),
        (run.random_outcomes, stored["baselines"]["random"]),
    ]:
        for name in ("paper", "heldout"):
            stored_scores = {key: part for key, part in scores[name].items() if key != "ensemble"}
            assert asdict(outcomes[name].score(0)).items() >= stored_scores.items()
    assert run.metrics == stored
    cli("compare", folder / "run", folder / "run", "--output", tmp_path)
    assert "tiny-bert" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("folder", ["v1", "v2", "v3"], indirect=True)
def test_a_pipeline_still_gives_the_docs_stored_with_it(folder):
    nlp = spacy.load(folder / "pipeline")
    (stored,) = DocBin().from_disk(folder / "docs.spacy").get_docs(nlp.vocab)
    fresh = nlp(stored.text)
    assert_one_tree_a_sentence(stored)
    for attribute in ("attn_mst_head", "attn_max_head"):
        assert heads_of(stored, attribute) == heads_of(fresh, attribute)
    assert stored.to_array(["HEAD", "DEP"]).tolist() == fresh.to_array(["HEAD", "DEP"]).tolist()
    confidence = [token._.attn_confidence for token in fresh]
    assert [token._.attn_confidence for token in stored] == pytest.approx(confidence, abs=1e-3)
    for old, new in zip(stored.sents, fresh.sents, strict=True):
        assert old._.attn_matrix == pytest.approx(new._.attn_matrix, abs=1e-4)


def test_version_1_compares_with_today_and_says_what_it_lacks(tmp_path):
    shutil.unpack_archive(V1 / "pipeline.zip", tmp_path)
    old = read_run(V1 / "run")
    new = ad.evaluate("sample", model=tmp_path / "attn_deps" / "transformer", limit=6)
    assert new.manifest["model_hash"] == old.manifest["model_hash"]
    assert (new.paper, new.heldout, new.baselines) == (old.paper, old.heldout, old.baselines)
    for name in ("paper", "heldout"):
        ours, theirs = (run.outcomes[name].hits for run in (new, old))
        for decoding in ours.protocol.decodings:
            words = ours.gold.arcs
            assert np.array_equal(ours.found(words, decoding), theirs.found(words, decoding))
    scores = list(old.table("heads").loc[:, :"accuracy"])  # it kept no attention to profile
    assert old.table("heads")[scores].equals(new.table("heads")[scores])
    assert list(old.table("heads").best_relation) == list(new.table("heads").best_relation)
    assert ad.compare([old, new]).comparisons[0].results["uuas"]["difference"] == 0
    assert "format version 1" in ad.report([old, new])
    with pytest.raises(ad.DataError, match="format version 1.*Evaluate again"):
        old.table("words", head="1-1")


def test_a_sweep_of_version_1_is_reported_and_never_replaced(tiny, tmp_path):
    shutil.unpack_archive(STORED / "sweep-v1.zip", tmp_path)
    before = files_of(tmp_path)
    assert f"{100 * record(tmp_path / 'sweep.json')['cells'][0]['uuas']:.1f}" in ad.report(tmp_path)
    with pytest.raises(ad.AttnDepsError, match="not written by"):
        ad.sweep("sample", model=tiny(), output=tmp_path)
    assert files_of(tmp_path) == before


def test_a_run_of_version_2_is_todays_and_saves_again(v2):
    old, new = ad.read_run("run"), ad.evaluate("sample", ensemble=2, **SIX)
    assert_holds(new.metrics, old.metrics, but=("versions", "arrays_sha256"))
    assert old.table("words", head="ensemble").equals(new.table("words", head="ensemble"))
    old.save("copy")
    for name in ("predictions.conllu", "ensemble.conllu"):
        assert rows_of(Path("copy", name).read_text()) == rows_of(Path("run", name).read_text())


def test_the_learned_tokenizer_and_weights_of_version_3_give_their_draft(v2):
    def without_confidence(text):
        return [row[:9] for row in rows_of(text)]

    parsed = ad.parse(TEXT, pipeline="parser")
    assert without_confidence(parsed) == without_confidence(Path("draft.conllu").read_text())
    assert "4-5\tau" in parsed


def test_a_docs_multiword_tokens_are_read(v2):
    text = ad.parse("docs.spacy", pipeline="parser")
    assert "4-5\tau" in text and [row[1] for row in rows_of(text)[3:5]] == ["à", "le"]


def test_half_precision_weights_are_a_start(v2, short_training):
    nlp = ad.fit("french.conllu", model="tiny-bert", lang="fr", start="weights.safetensors")
    assert [row[1:8] for row in rows_of(ad.parse(TEXT, pipeline=nlp))] == [
        row[1:8] for row in rows_of(Path("french.conllu").read_text())
    ]


def test_a_journal_puts_the_earlier_run_back(v2):
    assert files_of("interrupted-run")["arrays.npz"] != files_of("run")["arrays.npz"]
    assert ad.read_run("interrupted-run").metrics == record("run/metrics.json")
    assert files_of("interrupted-run") == files_of("run")


def test_a_sweep_is_reported(v2):
    uuas = record("sweep/sweep.json")["cells"][0]["uuas"]
    assert f"{100 * uuas:.1f}" in ad.report("sweep")


COMMANDS = {
    "comparison/comparison.json": "compare run tuned-run",
    "sweep/sweep.json": "sweep --model tiny-bert --treebank sample --limit 6 --no-random",
    "trace/trace.json": "trace sample --limit 6 --checkpoints tuned",
    "ablation/ablation.json": "ablate pairs.csv --model tiny-bert --heads 1-1 --controls 1 "
    "--masking original",
    "score/score.json": "score test.conllu --pipeline parser",
    "tuned/finetune.json": "finetune train.tsv --dev dev.tsv --model tiny-bert --epochs 1",
    "parser/fit.json": "fit french.conllu --model tiny-bert --lang fr",
    "curve/curve.json": "curve --treebank french.conllu --test test.conllu --sentences 2 "
    "--seeds 1 --model tiny-bert",
}
# Training gives other weights on another CPU, so these are only as repeatable as that.
OF_TRAINING = ("reliance", "fits")


@pytest.mark.parametrize("result", COMMANDS)
def test_a_command_runs_again_over_its_stored_output_and_gives_the_same(v2, short_training, result):
    old = record(result)
    cli(*COMMANDS[result].split(), "--output", Path(result).parent)
    assert_holds(record(result), old, but=("versions", "notes", *OF_TRAINING))


def test_an_ablation_of_release_0_2_names_another_scoring_than_todays_default(v2):
    old, new = (
        record("ablation/ablation.json"),
        ad.ablate("pairs.csv", model="tiny-bert", heads="1-1"),
    )
    assert old["manifest"]["scoring"] == "pseudo-log-likelihood" != new.manifest["scoring"]


def trees_in(text):
    """Each sentence's id, text and rows. Confidences are left out, as they differ between CPUs."""
    lines = re.sub(r"Confidence=[0-9.]+", "Confidence", text).split("\n")
    return [line for line in lines if re.match(r"# sent_id|# text|[^#]", line)]


def confidences_in(text):
    return [float(value) for value in re.findall(r"Confidence=([0-9.]+)", text)]


def read(path):
    return Path(path).read_text("utf-8")


@pytest.mark.parametrize(
    ("result", "text", "options"),
    [
        ("english", "english.txt", {"pipeline": "parser", "lang": "en"}),
        ("chinese", "chinese.txt", {"pipeline": "parser", "lang": "zh"}),
        ("chinese-parser", "chinese.txt", {"pipeline": "chinese-parser"}),
    ],
)
def test_weights_of_version_4_give_their_parses(v3, result, text, options):
    old, new = read(f"results/{result}.conllu"), ad.parse(Path(text), **options)
    assert trees_in(new) == trees_in(old)
    assert confidences_in(new) == pytest.approx(confidences_in(old), abs=2e-3)


def test_a_learned_tokenizer_of_version_2_finds_words_without_spaces(v3):
    spacy.load("chinese-parser").to_disk("copy")
    rows = rows_of(read("results/chinese-parser.conllu"))
    for name in ("chinese-parser", "copy"):
        doc = spacy.load(name)(read("chinese.txt").strip())
        words = [(t.text, t.pos_, t.dep_.lower()) for t in doc]
        assert words == [(row[1], row[3], row[7]) for row in rows]
        assert [len(sentence) for sentence in doc.sents] == [4, 4]


def test_half_precision_weights_of_two_languages_are_a_start(v3, short_training):
    """The new tree has none of the text's longer words, so only the start can know them."""
    Path("one.conllu").write_text(read("chinese.conllu").split("\n\n")[7] + "\n\n", "utf-8")
    nlp = ad.fit("one.conllu", model="tiny-xlmr", lang="zh", start="weights.safetensors")
    words = [row[1] for row in rows_of(read("results/chinese.conllu"))]
    assert [token.text for token in nlp(read("chinese.txt").strip())] == words


def test_a_half_finished_folder_is_finished_and_keeps_what_was_done(v3):
    def state(name):
        path = Path("half-finished", f"{name}.conllu")
        return path.read_bytes(), path.stat().st_mtime_ns

    before = {name: state(name) for name in ("done", "done-too", "edited")}
    assert state("edited")[0] != Path("unbroken/edited.conllu").read_bytes()
    for _ in range(2):  # the second run reads the record that the first has left
        told = cli("parse", "texts", "--pipeline", "pipeline", "--output", "half-finished").stderr
        assert "edited.conllu has been edited" in told
        assert {name: state(name) for name in before} == before
        assert files_of("half-finished").keys() == files_of("unbroken").keys()
        for name in ("half.conllu", "waiting.conllu"):
            assert trees_in(read(f"half-finished/{name}")) == trees_in(read(f"unbroken/{name}"))


ENGLISH_PARSER = "--pipeline parser --lang en"
SINGLE_FILES = {
    "drafts/untouched.conllu": f"parse english.txt {ENGLISH_PARSER}",
    "drafts/kept.conllu": f"parse partly-annotated.conllu {ENGLISH_PARSER} --keep-annotation",
    "sealed/trees.html": "visualize --file english.txt --pipeline pipeline",
    "sealed/trees.svg": "visualize --file english.txt --pipeline pipeline",
    "sealed/heads.json": "heads --treebank english.conllu --model tiny-xlmr",
}


@pytest.mark.parametrize("name", SINGLE_FILES)
def test_a_single_file_is_replaced_only_while_it_is_untouched(v3, name):
    command, old = [*SINGLE_FILES[name].split(), "--output", name], read(name)
    edited = re.sub(r"teacher|dog|tiny-xlmr", "mine", old, count=1)
    Path(name).write_text(edited, "utf-8")
    assert "--overwrite" in error_of(*command)
    assert read(name) == edited

    Path(name).write_text(old, "utf-8")
    os.utime(name, (0, 0))
    cli(*command)
    assert Path(name).stat().st_mtime > 0
    if name.endswith(".conllu"):
        assert [row[:9] for row in rows_of(read(name))] == [row[:9] for row in rows_of(old)]
    if name.endswith(".json"):
        assert_holds(record(name)["models"], json.loads(old)["models"])


@pytest.mark.parametrize("draft", ["corrected", "checked", "kept"])
def test_a_draft_that_holds_a_persons_work_is_not_replaced(v3, draft):
    before, output = files_of("drafts"), f"drafts/{draft}.conllu"
    assert "--overwrite" in error_of("parse", "english.txt", *ENGLISH_PARSER.split(), "-o", output)
    assert files_of("drafts") == before


@pytest.mark.parametrize(("draft", "words"), [("corrected", 6), ("checked", 6), ("kept", 5)])
def test_only_the_sentence_that_a_person_has_approved_is_gold(v3, draft, words):
    run = ad.evaluate(f"drafts/{draft}.conllu", model="tiny-xlmr", drafts="skip", random=False)
    assert (run.metrics["counts"]["sentences"], run.metrics["counts"]["words"]) == (1, words)
