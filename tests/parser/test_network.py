import copy
import itertools

import numpy as np
import pytest
import torch

from spacy_attn_deps.models.encoder import Encoder
from spacy_attn_deps.models.request import Passage
from spacy_attn_deps.parser.arcs import network
from spacy_attn_deps.parser.arcs.structure import expected_crossings
from spacy_attn_deps.parser.arcs.training import new_scorer
from spacy_attn_deps.parser.neural.features import FeatureSpec, extract, pad
from spacy_attn_deps.parser.neural.store import FeatureStore


@pytest.fixture(scope="module")
def scorer_and_features(tiny, sample):
    encoder, sentences = Encoder.load(tiny()), sample.sentences[:4]
    store = FeatureStore(FeatureSpec.of(encoder, "all"))
    store.add(encoder, sentences, "en")
    torch.manual_seed(0)
    return new_scorer(store, sentences).eval(), [store.read(sentence) for sentence in sentences]


@torch.no_grad()
def test_padding_changes_no_score(scorer_and_features):
    scorer, features = scorer_and_features
    together = scorer(*pad(features, scorer.device)).arcs
    for row, sentence in enumerate(features):
        (alone,) = scorer(*pad([sentence], scorer.device)).arcs
        assert torch.allclose(together[row, : len(alone), : len(alone)], alone, atol=1e-4)


@torch.no_grad()
def test_blocks_of_rows_change_no_score(scorer_and_features, monkeypatch):
    scorer, features = scorer_and_features
    whole = scorer(*pad(features[:1], scorer.device))
    monkeypatch.setattr(network, "_PAIRS_AT_ONCE", 40)
    blocked = scorer(*pad(features[:1], scorer.device))
    assert torch.allclose(blocked.arcs, whole.arcs, atol=1e-4)
    for word in range(whole.arcs.shape[1]):
        assert blocked.labels(word) == pytest.approx(whole.labels(word), abs=1e-4)


@torch.no_grad()
def test_training_against_all_negatives_scores_as_parsing_does(scorer_and_features):
    """The network is written once for parsing and once for training, and the two must agree."""
    scorer, features = copy.deepcopy(scorer_and_features[0]), scorer_and_features[1]
    torch.manual_seed(0)
    scorer.probe.weight.normal_(0, 0.1)  # it starts at zero
    batch, mask = pad(features, scorer.device)
    golds = (torch.arange(mask.shape[1]) + 1) % mask.sum(1, keepdim=True)
    parsing, training = scorer(batch, mask), scorer.score_sampled(batch, mask, golds, mask.shape[1])
    for row, length in enumerate(mask.sum(1).tolist()):
        words, gold = torch.arange(length), golds[row, :length]
        arcs, chosen = parsing.arcs[row, :length], training.arcs[-1][row, :length]
        assert torch.allclose(chosen[:, 0], arcs[words, words], atol=1e-4)
        assert torch.allclose(chosen[:, 1], arcs[words, gold], atol=1e-4)
        assert torch.allclose(chosen.logsumexp(-1), arcs.logsumexp(-1), atol=1e-4)
        labels = np.array([parsing.labels(word)[row, gold[word]] for word in range(length)])
        assert sum(training.labels[1:])[row, :length].numpy() == pytest.approx(labels, abs=1e-4)


def test_expected_crossings_match_counting():
    arcs, expected = np.random.default_rng(0).random((6, 6)), np.zeros((6, 6))
    for a, b, c, d in itertools.product(range(6), repeat=4):
        (low, high), (start, end) = sorted((a, b)), sorted((c, d))
        expected[a, b] += arcs[c, d] * (low < start < high < end or start < low < end < high)
    assert expected_crossings(torch.tensor(arcs)[None])[0].numpy() == pytest.approx(expected)


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_a_long_sentence_in_blocks_has_the_features_of_the_whole(tiny, family):
    encoder, passage = (
        Encoder.load(tiny(family)),
        Passage.from_words(["a", "elephants"] * 40, [True] * 80),
    )
    spec = FeatureSpec.of(encoder, "all")
    whole, blocks = (
        pad([extract(pooled["mean"], spec)[1]], torch.device("cpu"))[0]
        for in_blocks in (False, True)
        for _, pooled in encoder.read([passage], spec.request(encoder.grid, blocks=in_blocks))
    )
    assert sum(part.size for *_, part in blocks.pairs.blocks.parts) < whole.pairs.numel() / 2
    for index in [np.s_[:, 7:30], np.s_[:, :, 7:30]]:
        assert torch.allclose(blocks.pairs[index], whole.pairs[index], atol=1e-5)
    assert torch.allclose(blocks.words, whole.words, atol=1e-3)
