"""--precision and the components' setting, from the user's side."""

import json

import pytest
import spacy

import spacy_attn_deps as ad

from ..helpers import cli, error_of, heads_of, own_pipeline, rows_of, upstream_pipeline
from ..models.fast.test_precision import needs_int8
from ..tiny_models import BERT_BASE

pytestmark = needs_int8
FEW = ["--limit", 30, "--no-random"]


@pytest.fixture(scope="module")
def texts(sample):
    return [" ".join(sentence.words) for sentence in sample.sentences[:12]]


@pytest.fixture(scope="module")
def runs(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("precisions")
    for name in ("float32", "int8"):
        cli("evaluate", "sample", "--model", tiny(), *FEW, "--precision", name, "-o", folder / name)
    return {name: folder / name for name in ("float32", "int8")}


def arcs_of(doc):
    return [(word._.attn_mst_head.i, word._.attn_mst_weight) for word in doc]


def test_trees_are_the_same_alone_in_a_batch_and_after_saving(tiny, texts, tmp_path):
    nlp = own_pipeline(tiny(), precision="int8")
    together = list(map(arcs_of, nlp.pipe(texts)))
    nlp.to_disk(tmp_path)
    assert list(map(arcs_of, map(spacy.load(tmp_path), texts))) == together
    assert list(map(arcs_of, own_pipeline(tiny()).pipe(texts))) != together


@pytest.mark.real_model
def test_bert_base_keeps_nearly_every_arc_whatever_the_batch(texts):
    nlp = own_pipeline(BERT_BASE, heads=["7-10"])
    exact = [head for doc in nlp.pipe(texts) for head in heads_of(doc)]
    nlp.get_pipe("attn_deps").precision = "int8"
    together = list(map(arcs_of, nlp.pipe(texts)))
    assert list(map(arcs_of, map(nlp, texts))) == together
    found = [head for arcs in together for head, _ in arcs]
    assert sum(a == b for a, b in zip(exact, found, strict=True)) > 0.9 * len(exact)


def test_the_parser_takes_int8(fitted, trees, texts):
    def parsed(docs):
        words = [word for doc in docs for word in doc]
        return [(w.head.i, w.dep_) for w in words], [w._.attn_confidence for w in words]

    nlp = spacy.load(fitted, config={"components.attn_parser.precision": "int8"})
    (arcs, chances), (alone, _) = parsed(nlp.pipe(texts)), parsed(map(nlp, texts))
    assert arcs == alone
    assert chances != pytest.approx(parsed(spacy.load(fitted).pipe(texts))[1], abs=1e-3)
    output = cli("parse", trees, "--pipeline", fitted, "--precision", "int8").stdout
    assert [row[6:8] for row in rows_of(output)] == [row[6:8] for row in rows_of(trees.read_text())]


def test_parse_overrides_a_pipelines_precision_for_one_call(tiny, texts):
    text, nlp = "\n".join(texts), own_pipeline(tiny())
    reduced = ad.parse(text, pipeline=nlp, precision="int8")
    assert reduced == ad.parse(text, pipeline=own_pipeline(tiny(), precision="int8"))
    assert reduced != ad.parse(text, pipeline=nlp)


def test_an_earlier_transformer_pipe_stays_in_float32(tiny, texts):
    with pytest.warns(ad.AttnDepsWarning, match='runs in float32.*source = "own"'):
        doc = upstream_pipeline(tiny(), precision="int8")(texts[0])
    assert heads_of(doc) == heads_of(own_pipeline(tiny())(texts[0]))


def test_a_run_records_its_precision_and_passes_it_on(runs):
    full, reduced = map(ad.read_run, runs.values())
    assert [run.manifest["settings"]["precision"] for run in (full, reduced)] == list(runs)
    assert full.metrics["heldout"] != reduced.metrics["heldout"]
    assert "precision" not in full.config() and reduced.config()["precision"] == "int8"
    assert "ran in int8" in (runs["int8"] / "report.html").read_text()


def test_compare_warns_only_when_precisions_differ(runs, tmp_path):
    warning = "These runs differ in precision"
    assert warning in cli("compare", *runs.values(), "--output", tmp_path).stderr
    assert warning in (tmp_path / "report.html").read_text()
    assert not ad.compare([runs["int8"]] * 2).notes


def test_a_run_that_fell_back_records_float32(tiny):
    with pytest.warns(ad.AttnDepsWarning, match="runs in float32") as told:
        run = ad.evaluate("sample", model=tiny("gpt2"), limit=10, random=False, precision="int8")
    assert run.precision == "float32" and any("not in int8" in note for note in run.notes)
    assert sum("runs in float32" in str(warning.message) for warning in told) == 1


def test_a_sweep_in_int8_equals_evaluate_and_reuses_no_float32_shard(tiny, runs, tmp_path):
    for name, folder in runs.items():
        cells = ["--model", tiny(), "--treebank", "sample"]
        cli("sweep", *cells, *FEW, "--precision", name, "--output", tmp_path)
        (metrics,) = (json.loads(path.read_text()) for path in tmp_path.rglob("metrics.json"))
        assert metrics["manifest"]["settings"]["precision"] == name
        assert metrics["heldout"] == ad.read_run(folder).metrics["heldout"]


@pytest.mark.parametrize("verb", [["evaluate"], ["parse"], ["sweep", "--treebank"]])
def test_an_unknown_precision(tiny, tmp_path, verb):
    options = ["--model", tiny(), "--precision", "int4", "--output", tmp_path / "out"]
    assert "'int4'. Use one of: 'float32', 'bfloat16', 'int8'" in error_of(
        *verb, "sample", *options
    )
