from dataclasses import asdict

import numpy as np
import pytest

from spacy_attn_deps.core.bootstrap import ratio_interval
from spacy_attn_deps.core.gold import Gold
from spacy_attn_deps.core.heads import Grid
from spacy_attn_deps.parser.evaluation.attachment import calibration_error, score_attachment
from spacy_attn_deps.scoring.accuracy.baselines import score_baselines
from spacy_attn_deps.scoring.accuracy.folds import choose_heads
from spacy_attn_deps.scoring.accuracy.hits import Hits, mark_hits
from spacy_attn_deps.scoring.accuracy.metrics import score_best, score_heldout
from spacy_attn_deps.scoring.protocols import HELDOUT

TREE, RELATIONS = np.array([1, 2, -1, 2]), ["det", "nsubj", "root", "punct"]
RIGHT, REVERSED, POOR = TREE, np.array([-1, 0, 1, 0]), np.array([3, 3, 0, -1])
ONE_ARC = np.array([1, 3, 0, -1])


def hits_of(*sentences):
    """Each sentence gives two heads' links: their MAX links, and their trees for each attender."""
    gold = Gold.join([TREE] * len(sentences), [RELATIONS] * len(sentences))
    marks = [mark_hits(np.array(links), TREE) for links in sentences]
    return Hits(HELDOUT, gold, Grid(1, 2), np.concatenate(marks))


def best_is(head):
    return [(RIGHT, POOR) if head == 0 else (POOR, RIGHT)] * 3


def test_each_decoding_is_scored_by_its_own_links():
    hits = hits_of(*[[(REVERSED, POOR), (POOR, POOR), (POOR, ONE_ARC)]] * 5)
    best, heldout = score_best(hits), score_heldout(hits, choose_heads(hits))
    assert best.mst.by_head == [[0, 1 / 3]]
    assert asdict(best.max["det"]) == {"accuracy": 1, "count": 5, "layer": 0, "head": 0}
    assert (heldout.mst.name, heldout.mst.attender) == ("0-1", "governor")
    assert (heldout.mst.uuas, heldout.mst.uuas_no_punct, heldout.mst.uas) == (1 / 3, 1 / 2, 1 / 4)
    assert (heldout.max["det"].attender, heldout.max["det"].directed) == ("governor", 1)
    assert heldout.max["punct"].accuracy == 0


def test_a_sentence_never_chooses_its_own_head():
    hits = hits_of(best_is(0), best_is(1))
    assert score_best(hits).mst.uuas == 0.5
    assert score_heldout(hits, choose_heads(hits)).mst.uuas == 0


def test_dev_data_chooses_even_when_it_chooses_badly():
    hits = hits_of(*[best_is(0)] * 5)
    scores = score_heldout(hits, choose_heads(hits, hits_of(best_is(1))))
    assert (scores.mst.head, scores.mst.uuas, scores.max["det"].accuracy) == (1, 0, 0)


def test_baselines():
    gold = Gold.join([TREE, np.array([2, -2, -1])], [RELATIONS, ["det", "_", "root"]])
    found = score_baselines(gold)
    assert asdict(found.offset["det"]) == {"offset": 1, "accuracy": 0.5, "heldout_accuracy": 0}
    assert found.right_branching.uuas == found.left_branching.uuas == 3 / 4
    assert (found.right_branching.uas, found.left_branching.uas) == (1 / 6, 3 / 6)


def test_the_distance_baseline_takes_either_side():
    trees = [np.array(tree) for tree in ([2, -2, -1], [-1, -2, 0], [1, -1]) * 2]
    labels = [["x" if governor >= 0 else "_" for governor in tree] for tree in trees]
    found = score_baselines(Gold.join(trees, labels))
    assert (found.offset["x"].offset, found.offset["x"].accuracy) == (1, 1 / 3)
    assert (found.distance["x"].distance, found.distance["x"].accuracy) == (2, 2 / 3)


def test_the_interval_resamples_sentences_not_arcs():
    low, high = ratio_interval(np.array([10, 0] * 50), np.full(100, 10))
    assert (low, high) == pytest.approx((0.4, 0.6), abs=0.015)


def test_attachment_ignores_subtypes():
    gold, labels = Gold.join([TREE], [RELATIONS]), ["det:poss", "obj", "root", "punct"]
    scores = score_attachment(gold, np.array([1, 2, -1, 0]), labels, None)
    assert scores == {"uas": 0.75, "las": 0.5}


def test_calibration_error():
    confidence, correct = np.array([0.95, 0.95, 0.5, 0.5]), np.array([1, 0, 1, 0])
    assert calibration_error(confidence, correct) == pytest.approx(0.45 / 2)
