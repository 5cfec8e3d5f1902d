"""A model reads the right pieces, after the start token of its family."""

import json
import logging
import shutil
import string

import pytest
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import spacy_attn_deps as ad
from spacy_attn_deps.models.patches import quiet
from spacy_attn_deps.models.resolve import describe_model

from ..helpers import weights_of

END, TURN, TURN_END = "<|endoftext|>", "<|im_start|>", "<|im_end|>"


def letters(special, size=0):
    pieces = [*special, *string.ascii_letters, " ", "'", *map(str, range(size))]
    backend = Tokenizer(models.BPE({piece: number for number, piece in enumerate(pieces)}, []))
    backend.add_special_tokens(special)
    return backend


def model_with(tiny, folder, backend, settings, **roles):
    shutil.copytree(tiny("llama"), folder, ignore=shutil.ignore_patterns("tokenizer*"))
    hf.PreTrainedTokenizerFast(tokenizer_object=backend, **roles).save_pretrained(folder)
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    return folder


@pytest.mark.parametrize(
    "start, chat_roles, chat_bos_id, is_added",
    [
        (END, {"eos_token": TURN_END}, 0, False),  # as Qwen
        (END, {"eos_token": TURN_END}, None, False),
        (END, {"bos_token": TURN, "eos_token": TURN_END}, 1, False),  # as SmolLM2
        (END, {"bos_token": TURN, "eos_token": TURN_END}, 1, True),
        ("<doc>", {"eos_token": TURN_END}, 0, False),
    ],
)
def test_base_and_chat_have_one_start_token(
    tiny, tmp_path, start, chat_roles, chat_bos_id, is_added
):
    plain, tuned = (letters([start, TURN, TURN_END]) for _ in range(2))
    if is_added:
        tuned.post_processor = processors.TemplateProcessing(
            single=f"{TURN} $A", special_tokens=[(TURN, 1)]
        )
    base = model_with(tiny, tmp_path / "base", plain, {}, eos_token=start)
    chat = model_with(tiny, tmp_path / "chat", tuned, {"bos_token_id": chat_bos_id}, **chat_roles)
    assert (weights_of(base) == weights_of(chat)).all()
    assert {describe_model(ad.Encoder.load(m))["start_token"] for m in (base, chat)} == {start}


@pytest.mark.parametrize("family, start", [("bert", None), ("roberta", None), ("gpt2", "<s>")])
def test_a_run_records_the_start_token(tiny, family, start):
    run = ad.evaluate("sample", model=tiny(family), limit=3, random=False)
    assert run.manifest["start_token"] == start


def old_mistral(tiny, folder, special):
    backend = letters(special, size=100_001)
    backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(" ", "isolated")])
    settings = {"model_type": "mistral", "transformers_version": "4.50.0"}
    return model_with(tiny, folder, backend, settings, bos_token="<s>")


def test_mistrals_wrong_regex_is_mended(tiny, tmp_path):
    ad.Encoder.load(old_mistral(tiny, tmp_path / "old", ["<s>", "[INST]"])).save(tmp_path / "new")
    for folder in ("old", "new"):
        cutter = ad.Encoder.load(tmp_path / folder).tokenizer.backend_tokenizer.pre_tokenizer
        assert [part for part, _ in cutter.pre_tokenize_str("'The'")] == ["'The", "'"]


def test_a_suspect_tokenizer_that_cannot_be_mended_gets_the_warning(tiny, tmp_path):
    with pytest.warns(ad.AttnDepsWarning, match="incorrect regex"):
        ad.Encoder.load(old_mistral(tiny, tmp_path / "other", ["<s>"]))


@pytest.mark.parametrize("propagates", [False, True])
def test_only_harmless_warnings_are_hidden(caplog, monkeypatch, propagates):
    library = logging.getLogger("transformers")
    monkeypatch.setattr(library, "handlers", [] if propagates else [caplog.handler])
    monkeypatch.setattr(library, "propagate", propagates)
    with quiet():
        for message in ("BertModel LOAD REPORT", "Unrecognized keys in `rope_parameters`"):
            logging.getLogger("transformers.modeling_utils").warning(message)
    assert caplog.messages == ["Unrecognized keys in `rope_parameters`"]
