"""A parser is refused where its transformer would read other pieces than it learned from."""

import json
import shutil

import pytest
import safetensors.torch
import spacy
from safetensors import safe_open

import spacy_attn_deps as ad
from spacy_attn_deps.parser.weights import WEIGHTS_FILE, read_parser

from ..models.loading.test_tokenizers import END, TURN, TURN_END, letters, model_with, old_mistral

TEXT = "we saw a cat"


@pytest.fixture(autouse=True)
def hardly_any_training(set_steps):
    set_steps(arcs=2)


def fit(trees, **options):
    """A pipeline of no language is built and loaded far sooner than an English one."""
    return ad.fit(trees, lang="xx", **options)


def chat_model(tiny, folder):
    return model_with(tiny, folder, letters([END, TURN, TURN_END]), {}, eos_token=TURN_END)


def as_version_3(pipeline):
    path = pipeline / "attn_parser" / WEIGHTS_FILE
    with safe_open(path, "pt") as file:
        record = json.loads(file.metadata()["attn_parser"])
    del record["features"]["start_token"]
    metadata = {"attn_parser": json.dumps({**record, "version": 3})}
    path.write_bytes(safetensors.torch.save(safetensors.torch.load(path.read_bytes()), metadata))


@pytest.mark.parametrize("family, start", [("bert", ""), ("gpt2", "<s>")])
def test_an_earlier_parser_that_read_the_same_start_token_still_parses(
    tiny, trees, tmp_path, family, start
):
    expected = fit(trees, model=tiny(family), output=tmp_path)(TEXT).to_json()
    assert read_parser(tmp_path / "attn_parser" / WEIGHTS_FILE).scorer.spec.start_token == start
    as_version_3(tmp_path)
    assert spacy.load(tmp_path)(TEXT).to_json() == expected


def test_an_earlier_parser_on_a_chat_model_is_refused(tiny, trees, tmp_path):
    model, folder = chat_model(tiny, tmp_path / "chat"), tmp_path / "parser"
    fit(trees, model=model, output=folder)
    assert spacy.load(folder)(TEXT).has_annotation("DEP")
    as_version_3(folder)
    spacy.load(folder).to_disk(tmp_path / "saved-again")
    for use in (
        lambda: spacy.load(folder)(TEXT),
        lambda: spacy.load(tmp_path / "saved-again")(TEXT),
        lambda: fit(trees, model=model, start=folder),
    ):
        with pytest.raises(ad.ModelError) as error:
            use()
        assert f"start token {TURN_END!r}" in str(error.value)
        assert f"now reads {END!r} there. Fit again" in str(error.value)


def test_a_tokenizer_with_another_start_token_is_refused(tiny, trees, tmp_path):
    model = chat_model(tiny, tmp_path / "chat")
    fit(trees, model=model, output=tmp_path / "parser", small=True)
    other = model_with(tiny, tmp_path / "other", letters(["<s>"]), {}, bos_token="<s>")
    for file in other.glob("tokenizer*"):
        shutil.copy(file, model)
    with pytest.raises(ad.ModelError, match="now reads '<s>' there"):
        spacy.load(tmp_path / "parser")(TEXT)


def test_an_earlier_parser_on_mistrals_wrong_pattern_is_refused(tiny, trees, tmp_path):
    model, folder = old_mistral(tiny, tmp_path / "mistral", ["<s>", "[INST]"]), tmp_path / "parser"
    fit(trees, model=model, output=folder, small=True)
    assert spacy.load(folder)(TEXT).has_annotation("DEP")
    as_version_3(folder)
    with pytest.raises(ad.ModelError, match="wrong pattern .* Fit again"):
        spacy.load(folder)(TEXT)
