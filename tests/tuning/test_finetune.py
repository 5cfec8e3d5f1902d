import json
from pathlib import Path

import numpy as np
import pytest

from spacy_attn_deps import DataError
from spacy_attn_deps.models.encoder import Encoder
from spacy_attn_deps.tuning.finetuning import matthews_correlation
from spacy_attn_deps.tuning.tasks import load_task

from ..examples import COLA
from ..helpers import cli, error_of

MNLI = "index\tsentence1\tsentence2\tgold_label\n" + "".join(
    f"0\tthe dog ran\t{text}\t{label}\n"
    for text, label in [("it ran", "yes"), ("no no", "no"), ("a b c d e", "maybe")] * 10
)


def tune(model, folder, content, dev=None, epochs=25):
    (folder / "dev.tsv").write_text(
        dev or content.replace("dog ran", "dog RAN").replace("no no\n", "no\n")
    )
    (folder / "task.tsv").write_text(content)
    settings = ["--epochs", epochs, "--learning-rate", 0.005, "--batch-size", 16, "--no-bfloat16"]
    data = [folder / "task.tsv", "--dev", folder / "dev.tsv"]
    result = cli("finetune", *data, "--model", model, *settings, "--output", folder / "tuned")
    return result, json.loads((folder / "tuned" / "finetune.json").read_text())


@pytest.mark.parametrize("family, content", [("bert", COLA), ("bert", MNLI), ("gpt2", COLA)])
def test_a_tuned_model_learns_and_can_be_evaluated(tiny, tmp_path, family, content):
    result, record = tune(tiny(family), tmp_path, content)
    assert record["dev"]["accuracy"] == 1 and "correlation of 1.000" in result.stdout
    assert Encoder.load(tmp_path / "tuned").fingerprint != Encoder.load(tiny(family)).fingerprint


def test_truncation_is_reported(tiny, tmp_path):
    result, record = tune(tiny(), tmp_path, COLA + "x\t1\t\t" + "a " * 100, epochs=1)
    assert record["truncated"] == {"train": 1, "dev": 0} and "were cut" in result.stderr


def test_dev_examples_that_were_trained_on_are_not_scored(tiny, tmp_path):
    result, record = tune(tiny(), tmp_path, COLA, dev=COLA, epochs=1)
    assert record["dev"]["accuracy"] is None and "not scored: 32 of 32" in result.stderr


def test_a_full_disk_in_the_tokenizers_library(tiny, tmp_path, monkeypatch):
    def fill_up(*arguments, **options):
        raise Exception("No space left on device (os error 28)")

    monkeypatch.setattr("transformers.PreTrainedTokenizerBase.save_pretrained", fill_up)
    (tmp_path / "a.tsv").write_text(COLA)
    data = [tmp_path / "a.tsv", "--dev", tmp_path / "a.tsv", "--model", tiny()]
    assert "No space left" in error_of("finetune", *data, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "content, message",
    [
        ("a\tb\n", ":1: cannot tell the columns"),
        (COLA + "x\t1\n", ":33: the row has 2 columns"),
        ("sentence\tlabel\na\t\n", ":2: the label or a sentence is empty"),
        ("sentence\tlabel\n", "no examples"),
    ],
)
def test_bad_files(tmp_path, content, message):
    Path(tmp_path, "task.tsv").write_text(content)
    with pytest.raises(DataError, match=message):
        load_task(tmp_path / "task.tsv")


def test_a_spreadsheets_quotes_and_numbers(tmp_path):
    (tmp_path / "task.tsv").write_text('"sentence"\t"label"\n"a ""b"""\t"1.0"\n"c"\t"1"\n')
    task = load_task(tmp_path / "task.tsv")
    assert (task.texts, task.labels) == ([('a "b"',), ("c",)], ["1", "1"])


def test_matthews_correlation():
    gold, predicted = np.array([1, 1, 1, 0, 0, 1]), np.array([1, 0, 1, 0, 1, 1])
    assert matthews_correlation(gold, predicted) == pytest.approx(
        np.corrcoef(gold, predicted)[0, 1]
    )
    assert matthews_correlation(gold, np.ones(6, int)) == 0


def test_a_limit_below_the_whole_model_is_refused(tiny, tmp_path):
    (task := tmp_path / "task.tsv").write_text(COLA)
    options = ["--model", tiny(), "--max-memory", "30kB", "-o", tmp_path / "out"]
    assert "layer by layer" in cli("finetune", task, "--dev", task, *options, code=1).stderr
