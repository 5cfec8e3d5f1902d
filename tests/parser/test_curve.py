import json

import pytest

import spacy_attn_deps as ad

from ..examples import RAW
from ..helpers import cli, conllu, udeval

pytestmark = pytest.mark.usefixtures("short_training")


def test_the_curve_scores_as_udeval_does(tiny, trees, short_sample, tmp_path, set_steps):
    set_steps(arcs=20)
    systems = ["all", "attention", "hidden", "random", "spacy"]
    options = ["--sentences", 2, "--seeds", 1, "--system", *systems, "--model", tiny()]
    cli("curve", "--treebank", trees, "--test", short_sample, *options, "--output", tmp_path)
    fits = json.loads((tmp_path / "curve.json").read_text())["fits"]
    assert [fit["system"] for fit in fits] == systems
    for fit in fits:
        assert (fit["uas"], fit["las"]) == pytest.approx(
            udeval(short_sample, tmp_path / fit["file"])
        )


def test_the_curve_reports_each_option_apart_and_as_fit_trains(
    tiny, fitted, trees, short_sample, tmp_path
):
    (tmp_path / "raw.conllu").write_text(conllu(*RAW), encoding="utf-8")
    options = {"all": {}, "start": {"start": fitted}, "raw": {"raw": tmp_path / "raw.conllu"}}
    shared = ["--sentences", 2, "--model", tiny()]
    curve = ["--treebank", trees, "--test", short_sample, "--seeds", 1, *shared]
    cli(
        "curve",
        *curve,
        "--start",
        fitted,
        "--raw",
        tmp_path / "raw.conllu",
        "-o",
        tmp_path / "curve",
    )
    fits = json.loads((tmp_path / "curve" / "curve.json").read_text())["fits"]
    assert [fit["system"] for fit in fits] == list(options)
    assert len({(fit["uas"], fit["las"]) for fit in fits}) == len(options)
    for fit in fits:
        nlp = ad.fit(trees, sentences=2, model=tiny(), **options[fit["system"]])
        ad.parse(short_sample, pipeline=nlp, output=tmp_path / "out.conllu", overwrite=True)
        scores = udeval(short_sample, tmp_path / "out.conllu")
        assert scores == pytest.approx((fit["uas"], fit["las"]), abs=0.003)
