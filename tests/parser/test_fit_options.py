"""`--start` and `--raw`."""

import json
from pathlib import Path

import pytest
import spacy
import torch

import spacy_attn_deps as ad
from spacy_attn_deps.output.records import seen_from
from spacy_attn_deps.parser.arcs.transfer import adapt_scorer
from spacy_attn_deps.parser.shipped import SHIPPED
from spacy_attn_deps.parser.training import trainer
from spacy_attn_deps.parser.weights import read_parser

from ..examples import RAW, TREES
from ..helpers import cli, conllu, weights
from ..tiny_models import BERT_BASE

pytestmark = pytest.mark.usefixtures("short_training")


def parse(nlp, text):
    return [(token.head.i, token.dep_) for token in nlp(text)]


@pytest.fixture(scope="module")
def first(fitted):
    return spacy.load(fitted)


def test_a_start_keeps_what_it_knew_and_learns_a_new_relation(tiny, fitted, first, tmp_path):
    (tmp_path / "new.conllu").write_text(conllu("sea/2/vocative sit/0/root"))
    before = weights(fitted)
    cli("fit", tmp_path / "new.conllu", "--model", tiny(), "--start", fitted, "-o", tmp_path / "p")
    nlp = spacy.load(tmp_path / "p")
    assert parse(nlp, "sea sit") == [(1, "vocative"), (1, "ROOT")]
    assert parse(nlp, "we saw a big cat") == parse(first, "we saw a big cat")
    assert json.loads((tmp_path / "p" / "fit.json").read_text())["start"] == seen_from(
        tmp_path / "p", fitted
    )
    assert weights(fitted) == before


def test_a_start_is_disturbed_less_the_more_it_gets_right(tiny, fitted, trees, tmp_path, set_steps):
    set_steps(arcs=1)
    chain = " ".join(["we/0/root", *(f"cat/{head}/obj" for head in range(1, 60))])
    (tmp_path / "new.conllu").write_text(conllu(chain))
    rates = [
        ad.fit(data, model=tiny(), start=fitted).meta["fit"]["recipe"]["learning_rate"]
        for data in (trees, tmp_path / "new.conllu")
    ]
    assert rates[0] < rates[1] / 5


def test_a_start_gives_its_relations_but_not_its_subtypes():
    start = read_parser(SHIPPED[BERT_BASE]).scorer
    scorer = adapt_scorer(start, start.spec, ["obl:arg", "nsubj:pass"], start.recipe)
    assert "nmod:poss" in start.labels and "nmod" in scorer.labels
    assert [label for label in scorer.labels if ":" in label] == ["nsubj:pass", "obl:arg"]
    for new, old in [("obl:arg", "obl"), ("nsubj:pass", "nsubj:pass"), ("xcomp", "xcomp")]:
        row, source = scorer.labels.index(new), start.labels.index(old)
        assert torch.equal(scorer.relation[1].weight[row], start.relation[1].weight[source])
        assert torch.equal(scorer.probe.bias[row], start.probe.bias[source])


def test_a_start_that_does_not_fit_is_refused(tiny, fitted, trees, tmp_path):
    def error(start, *options):
        return cli("fit", trees, "--start", start, *options, "-o", tmp_path / "p", code=1).stderr

    assert f"trained on {Path(tiny()).name}, and" in error(fitted, "--model", tiny("bert", 1))
    assert "--features all" in error(fitted, "--model", tiny(), "--features", "attention")
    assert "holds 0 parsers" in error(tmp_path / "nothing")
    assert "holds no parser weights" in error(trees)
    assert not (tmp_path / "p").exists()


def test_self_training_learns_the_first_parsers_trees(tiny, first, trees, tmp_path, monkeypatch):
    train, taught = trainer.train_scorer, []

    def watching(store, sentences, *others):
        taught.append(sentences)
        return train(store, sentences, *others)

    monkeypatch.setattr(trainer, "train_scorer", watching)
    (tmp_path / "raw.txt").write_text("we saw a big cat\n\nwe saw a big dog\n")
    cli("fit", trees, "--model", tiny(), "--raw", tmp_path / "raw.txt", "-o", tmp_path / "p")
    _, second = taught
    (guess,) = second[len(TREES) :]
    expected = parse(first, "we saw a big dog")
    assert list(zip(guess.governors, guess.relations, strict=True))[2:] == expected[2:]
    assert parse(spacy.load(tmp_path / "p"), "we saw a big dog") == expected
    assert json.loads((tmp_path / "p" / "fit.json").read_text())["raw"]["sentences"] == 1


def test_the_raw_sentences_own_trees_are_never_read(tiny, fitted, trees, tmp_path):
    bare = [" ".join(f"{word.split('/')[0]}/_/_" for word in tree.split(" ")) for tree in RAW]
    for name, sentences in {"trees": RAW, "bare": bare}.items():
        raw = tmp_path / f"{name}.conllu"
        raw.write_text(conllu(*sentences), encoding="utf-8")
        cli("fit", trees, "--model", tiny(), "--raw", raw, "-o", tmp_path / name)
    assert weights(tmp_path / "trees") == weights(tmp_path / "bare") != weights(fitted)


def test_raw_text_that_adds_nothing_is_refused(trees, tmp_path):
    result = cli("fit", trees, "--raw", trees, "-o", tmp_path / "p", code=1)
    assert "among the training trees" in result.stderr
