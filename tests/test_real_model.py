"""The main paths, on BERT-base."""

import json
import re
import zlib

import pytest
import spacy

from spacy_attn_deps import evaluate, load_treebank, read_run
from spacy_attn_deps.corpus.validation import text_hash
from spacy_attn_deps.parser.shipped import SHIPPED
from spacy_attn_deps.parser.weights import read_parser
from spacy_attn_deps.pipeline.training_data import ConlluCorpus

from .helpers import (
    REPOSITORY,
    SAMPLE,
    cli,
    heads_of,
    python,
    udeval,
    udvalidate,
    upstream_pipeline,
)
from .tiny_models import BERT_BASE

pytestmark = pytest.mark.real_model


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("attn_deps")
    return nlp


def test_the_default_head_is_the_shipped_one(nlp, caplog):
    pipe = nlp.get_pipe("attn_deps")
    assert (pipe.heads, pipe.attender, caplog.text) == (["7-10"], "dependent", "")
    doc = nlp("The cat chased a mouse.")
    assert (doc[0]._.attn_mst_head.text, doc[3]._.attn_max_head.text) == ("cat", "mouse")


def test_both_sources_agree(nlp, sample):
    texts = [" ".join(sentence.words) for sentence in sample.sentences[:20]]
    upstream = upstream_pipeline(BERT_BASE, heads=None)
    assert list(map(heads_of, upstream.pipe(texts))) == list(map(heads_of, nlp.pipe(texts)))


def test_pud_agrees_with_an_independent_implementation(nlp, pud, tmp_path):
    evaluate(pud, model=BERT_BASE, output=tmp_path, random=False, ensemble=16)
    metrics = read_run(tmp_path).metrics
    paper, heldout = metrics["paper"], metrics["heldout"]["mst"]
    assert [(mst["layer"], mst["head"]) for mst in (paper["mst"], heldout)] == [(9, 3), (7, 10)]
    found = [paper["mst"]["uuas"], heldout["uuas"], heldout["uas"]]
    found += [paper["max"][relation]["accuracy"] for relation in ("nsubj", "obj", "det")]
    found += [metrics["baselines"]["right_branching"]["uuas"]]
    assert found == pytest.approx([0.439, 0.564, 0.396, 0.625, 0.867, 0.953, 0.382], abs=0.001)
    assert udeval(pud, tmp_path / "predictions.conllu")[0] == pytest.approx(heldout["uas"])
    found = read_run(tmp_path).table("words").query("sentence < 100").found.mean()
    scores = nlp.evaluate(list(ConlluCorpus(pud, limit=100)(nlp)))
    assert scores["attn_uuas"] == pytest.approx(found, abs=1e-3)
    ensemble = metrics["heldout"]["ensemble"]
    assert ensemble["uuas"] > 0.67 and ensemble["uas"] > 0.54
    assert re.fullmatch("[0-9a-f]{40}", metrics["manifest"]["revision"])
    assert (tmp_path / "report.html").stat().st_size < 5_000_000


def test_the_shipped_ensemble_is_far_above_the_shipped_head(nlp, caplog):
    together = spacy.blank("en")
    together.add_pipe("attn_deps", config={"ensemble": True})
    alone, both = (p.evaluate(list(ConlluCorpus("sample")(p)))["attn_uas"] for p in (nlp, together))
    assert both > alone + 0.1 and len(together.get_pipe("attn_deps").ensemble) == 16
    assert not caplog.text


def test_the_shipped_parser_takes_raw_text_to_valid_ud(tmp_path):
    cli("score", SAMPLE, "--parser", "--raw", "--output", tmp_path)
    figures = json.loads((tmp_path / "score.json").read_text())["figures"]
    least = {"Words": 0.99, "UPOS": 0.95, "Lemmas": 0.95, "UAS": 0.9, "LAS": 0.87}
    assert not [name for name in least if figures[name]["f1"] < least[name]]
    assert udvalidate(tmp_path / "predictions.conllu", level=2)


def test_the_shipped_weights_are_small_and_have_not_seen_pud(pud):
    zipped = sum(len(zlib.compress(path.read_bytes())) for path in SHIPPED.values())
    assert zipped <= 39_200_000  # for a wheel of 40 MB
    scored = set(map(text_hash, load_treebank(pud).sentences))
    for model, path in SHIPPED.items():
        parser = read_parser(path)
        assert parser.scorer.spec.model == model and len(parser.for_language("en").columns) == 3
        assert len(parser.learned) > 10_000 and parser.learned.isdisjoint(scored)


def test_twenty_sentences_make_a_parser(tmp_path):
    cli("fit", "sample", "--sentences", 20, "--output", tmp_path / "parser")
    seen = json.loads((tmp_path / "parser" / "fit.json").read_text())["sentences"]
    rest = [s for i, s in enumerate(load_treebank("sample").sentences) if i not in seen]
    gold, found = tmp_path / "gold.conllu", tmp_path / "found.conllu"
    gold.write_text("".join(s.to_conllu(s.governors, s.relations) for s in rest))
    cli("parse", gold, "--pipeline", tmp_path / "parser", "--output", found)
    uas, las = udeval(gold, found)
    assert uas > 0.75 and las > 0.62


def test_the_readmes_example(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.S)
    code = "\n".join(blocks)
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.M)
    assert promised and python("-c", code, cwd=tmp_path).stdout.splitlines() == promised
