import json
import pickle
import re
import shutil
from importlib.metadata import distribution

import pytest
import spacy
from spacy.cli.train import train
from spacy.matcher import DependencyMatcher
from spacy.pipeline import TrainablePipe

from spacy_attn_deps import DataError, ModelError, StaleError, load_treebank
from spacy_attn_deps.models.encoder import Encoder
from spacy_attn_deps.pipeline.training_data import ConlluCorpus

from ..examples import TREES
from ..helpers import REPOSITORY, cli, conllu, udvalidate, weights

pytestmark = pytest.mark.usefixtures("short_training")
CONFIG = REPOSITORY / "configs" / "parser.cfg"


@pytest.fixture(scope="module")
def nlp(fitted):
    return spacy.load(fitted)


def test_a_fitted_pipeline_works_as_any_parser(nlp, trees):
    assert isinstance(nlp.get_pipe("attn_parser"), TrainablePipe)
    assert nlp.evaluate(list(ConlluCorpus(trees)(nlp)))["dep_las"] == 1
    doc = nlp("we saw a big cat")
    matcher = DependencyMatcher(nlp.vocab)
    subject = {"LEFT_ID": "v", "REL_OP": ">", "RIGHT_ID": "s", "RIGHT_ATTRS": {"DEP": "nsubj"}}
    matcher.add("subject", [[{"RIGHT_ID": "v", "RIGHT_ATTRS": {"DEP": "ROOT"}}, subject]])
    assert [tokens for _, tokens in matcher(doc)] == [[1, 0]]
    assert all(0.5 < token._.attn_confidence <= 1 for token in doc)
    doc[3].head = doc[1]
    with pytest.raises(StaleError, match="another head"):
        doc[3]._.get("attn_confidence")


def test_bytes_pickles_and_two_processes(nlp):
    texts = ["we saw a cat", "go now", "", "a big dog ran."]

    def parse(pipeline, **options):
        docs = pipeline.pipe(texts, **options)
        return [(t.head.i, t.dep_, round(t._.attn_confidence, 2)) for doc in docs for t in doc]

    rebuilt = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert parse(nlp) == parse(rebuilt) == parse(pickle.loads(pickle.dumps(nlp)))
    assert parse(nlp, n_process=2, batch_size=2) == parse(nlp)


def test_a_seed_repeats_exactly_and_each_sentence_is_read_once(
    tiny, trees, fitted, tmp_path, monkeypatch
):
    read, texts = Encoder.read, []

    def counting(self, passages, request):
        texts.extend(passage.text for passage in passages)
        return read(self, passages, request)

    monkeypatch.setattr(Encoder, "read", counting)
    cli("fit", trees, "--model", tiny(), "--output", tmp_path)
    assert weights(tmp_path) == weights(fitted) and len(texts) == len(TREES)
    cli("fit", trees, "--model", tiny(), "--output", tmp_path, "--seed", 1)
    assert weights(tmp_path) != weights(fitted)


def test_partly_annotated_sentences_and_attention_alone(tiny, tmp_path):
    halves = ["we/2/nsubj saw/_/_ a/_/_ cat/2/obj", "we/_/_ saw/0/root a/4/det cat/_/_"]
    (tmp_path / "part.conllu").write_text(conllu(*halves, "no/_/_ tree/_/_"))
    options = ["--model", tiny(), "--features", "attention", "--output", tmp_path / "parser"]
    cli("fit", tmp_path / "part.conllu", *options)
    nlp = spacy.load(tmp_path / "parser")
    parsed = [(token.head.i, token.dep_) for token in nlp("we saw a cat")]
    assert parsed == [(1, "nsubj"), (1, "ROOT"), (3, "det"), (1, "obj")]
    assert not nlp.get_pipe("attn_parser").network.spec.hidden_layers


def test_reliance_names_heads_for_each_relation(fitted):
    reliance = json.loads((fitted / "fit.json").read_text())["reliance"]
    assert set(reliance) == {"det", "nsubj", "punct", "amod", "obj", "advmod"}
    assert reliance["det"]["count"] == 2
    assert 0.5 <= sum(reliance["det"]["heads"].values()) <= 1.001


def test_weights_refuse_another_transformer(tiny, fitted, tmp_path):
    swapped = shutil.copytree(fitted, tmp_path / "swapped")
    shutil.copytree(tiny("bert", 1), swapped / "attn_parser" / "transformer", dirs_exist_ok=True)
    shipped = spacy.blank("en")
    shipped.add_pipe("attn_parser", config={"model": {"name": tiny()}})
    for nlp in (spacy.load(swapped), shipped):
        with pytest.raises(ModelError, match="belong to .*attn-deps fit"):
            nlp("a dog")


def test_drawing(sample):
    drawn = sample.draw(20, 0)
    assert len(set(drawn)) == 20 and min(len(sample.sentences[i]) for i in drawn) >= 8
    assert drawn == sample.draw(20, 0) != sample.draw(20, 1)
    assert len(sample.draw(100, 0)) == 100
    with pytest.raises(DataError, match="100 annotated sentences"):
        sample.draw(101, 0)


def test_parse_orders_by_confidence(fitted, short_sample, tmp_path):
    output = tmp_path / "out.conllu"
    options = ["--pipeline", fitted, "--least-certain-first", "--output", output]
    cli("parse", short_sample, *options)
    blocks = output.read_text().split("\n\n")[:-1]
    values = [list(map(float, re.findall(r"Confidence=([\d.]+)", block))) for block in blocks]
    means = [sum(sentence) / len(sentence) for sentence in values]
    assert means == pytest.approx(sorted(means), abs=1e-3) and means[0] < means[-1] - 0.05
    assert sum(map(len, values)) == len(load_treebank(short_sample).gold.governors)
    assert udvalidate(output, level=1)
    assert cli("parse", output, *options[:3]).stdout.count("Confidence=") == sum(map(len, values))


def test_spacy_finds_all_that_the_training_config_names_by_our_entry_points():
    named = set(re.findall(r'"(attn_[\w.]+)"', CONFIG.read_text()))
    assert len(named) == 3 and named <= distribution("spacy-attn-deps").entry_points.names


def test_spacy_train(tiny, trees, tmp_path):
    paths = {"paths.train": str(trees), "paths.dev": str(trees), "paths.model": tiny()}
    steps = {"training.max_steps": 120, "training.eval_frequency": 40}
    train(CONFIG, tmp_path, overrides=paths | steps)
    doc = spacy.load(tmp_path / "model-best")("we saw a big cat")
    assert [token.dep_ for token in doc] == ["nsubj", "ROOT", "det", "amod", "obj"]
