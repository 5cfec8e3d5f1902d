import numpy as np
import pytest

from spacy_attn_deps.core.gold import Gold
from spacy_attn_deps.core.heads import Grid
from spacy_attn_deps.scoring.attachment import calibration_error, score_attachment
from spacy_attn_deps.scoring.baselines import score_baselines
from spacy_attn_deps.scoring.bootstrap import ratio_interval
from spacy_attn_deps.scoring.hits import Hits, flag_hits
from spacy_attn_deps.scoring.metrics import score_heldout, score_paper
from spacy_attn_deps.scoring.selection import choose_heads

TREE, RELATIONS = np.array([1, 2, -1, 2]), ["det", "nsubj", "root", "punct"]
RIGHT, REVERSED, POOR = TREE, np.array([-1, 0, 1, 0]), np.array([3, 3, 0, -1])


def hits_of(*sentences):
    """Each sentence gives the links of two heads, which all five decodings share."""
    gold = Gold.join([TREE] * len(sentences), [RELATIONS] * len(sentences))
    flags = [flag_hits(np.array([links] * 5), TREE) for links in sentences]
    return Hits(gold, Grid(1, 2), np.concatenate(flags))


def test_scores_count_either_direction_and_uas_counts_one():
    hits = hits_of(*[(POOR, REVERSED)] * 5)
    paper, heldout = score_paper(hits), score_heldout(hits, choose_heads(hits))
    assert paper["mst"]["by_head"] == [[0, 2 / 3]]
    assert paper["max"]["det"] == {"accuracy": 1, "count": 5, "layer": 0, "head": 1}
    assert [heldout["mst"][key] for key in ("uuas", "uuas_no_punct", "uas")] == [2 / 3, 1, 0]
    assert (heldout["max"]["det"]["attender"], heldout["max"]["det"]["directed"]) == ("governor", 1)


def test_a_sentence_never_chooses_its_own_head():
    hits = hits_of((RIGHT, POOR), (POOR, RIGHT))
    assert score_paper(hits)["mst"]["uuas"] == 0.5
    assert score_heldout(hits, choose_heads(hits))["mst"]["uuas"] == 0


def test_dev_data_chooses_even_when_it_chooses_badly():
    hits = hits_of(*[(RIGHT, POOR)] * 5)
    scores = score_heldout(hits, choose_heads(hits, hits_of((POOR, RIGHT))))
    assert (scores["mst"]["head"], scores["mst"]["uuas"]) == (1, 0)
    assert scores["max"]["det"]["accuracy"] == 0


def test_baselines():
    gold = Gold.join([TREE, np.array([2, -2, -1])], [RELATIONS, ["det", "_", "root"]])
    baselines = score_baselines(gold)
    assert baselines["offset"]["det"] == {"offset": 1, "accuracy": 0.5, "heldout_accuracy": 0}
    assert baselines["right_branching"]["uuas"] == baselines["left_branching"]["uuas"] == 3 / 4
    assert baselines["right_branching"]["uas"] == 1 / 6
    assert baselines["left_branching"]["uas"] == 3 / 6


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
