"""Each patch of another library is still needed, and still works.

A test that fails at its check of the library alone shows that the patch can go.
"""

import copy
import dataclasses
import logging
import pickle
import re
import shutil
import threading
from pathlib import Path
from unittest import mock

import peft
import pytest
import torch
import transformers as hf
from accelerate import cpu_offload
from accelerate.hooks import remove_hook_from_module
from transformers import tokenization_utils_tokenizers
from transformers.utils import output_capturing

from spacy_attn_deps.models import patches
from spacy_attn_deps.models.devices import is_dispatched
from spacy_attn_deps.models.loading import adapters
from spacy_attn_deps.models.running.hooks import local_hook
from spacy_attn_deps.models.running.upcasting import Upcasting

from ..helpers import upstream_pipeline

IDS = torch.tensor([[5, 9, 7]])


def load(folder, **options):
    return hf.AutoModel.from_pretrained(folder, **{"attn_implementation": "eager", **options})


def with_lora(model, **options):
    return peft.get_peft_model(model, peft.LoraConfig(target_modules=["q_proj"], r=2, **options))


def can_pickle(thing):
    try:
        pickle.dumps(thing)
    except (AttributeError, pickle.PicklingError):
        return False
    return True


@pytest.fixture(scope="module")
def half(tiny, tmp_path_factory):
    folder = shutil.copytree(tiny(), tmp_path_factory.mktemp("half") / "model")
    load(tiny(), dtype=torch.bfloat16).save_pretrained(folder)
    return folder


@pytest.fixture
def offloaded(half, tmp_path):
    return load(half, device_map={"": "disk"}, offload_folder=tmp_path)


def test_a_repeated_character_set_is_compiled_once():
    pattern = "|".join(f"{start}[a-zé][^a-zé](?-i:[a-zé])" for start in ("ab", "cd", "ef"))
    compiler = re._compiler
    with mock.patch.object(compiler, "_optimize_charset", wraps=compiler._optimize_charset) as spy:
        plain = compiler.compile(pattern, re.IGNORECASE)
        assert spy.call_count == 9
        with patches.reusing_character_sets():
            assert compiler.compile(pattern, re.IGNORECASE) == plain  # compares the compiled code
        assert spy.call_count == 9 + 3 and compiler._optimize_charset is spy


def test_only_a_wrapped_forward_skips_a_layer():
    layer, given = torch.nn.Linear(2, 2), torch.ones(3)  # which the layer would refuse
    with layer.register_forward_hook(lambda *_: given), pytest.raises(RuntimeError):
        layer(given)
    with patches.wrapping_forward(layer, lambda forward, states: states):
        assert layer(given) is given
    assert "forward" not in vars(layer)


def test_a_local_hook_ignores_other_threads():
    layer, seen = torch.nn.Identity(), []
    with local_hook(layer.register_forward_hook, lambda _, __, output: seen.append(output)):
        other = threading.Thread(target=layer, args=["other"])
        other.start()
        other.join()
        layer("own")
    assert seen == ["own"] and not layer._forward_hooks


def test_the_report_of_a_load_is_hidden(tiny, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("transformers"), "handlers", [caplog.handler])
    with caplog.at_level(logging.WARNING, "transformers"):
        with patches.quiet():
            hf.AutoModelForMaskedLM.from_pretrained(tiny())
        assert "LOAD REPORT" not in caplog.text
        hf.AutoModelForMaskedLM.from_pretrained(tiny())
    assert "LOAD REPORT" in caplog.text


def test_weights_keep_their_saved_type(half):
    assert {w.dtype for w in load(half, dtype=torch.float32).parameters()} == {torch.float32}
    with patches.keeping_saved_dtypes():
        model = load(half, dtype=torch.float32)
    assert {w.dtype for w in model.parameters()} == {torch.bfloat16}


@pytest.mark.parametrize("reads_its_file", [False, True])
def test_a_unigram_tokenizer_is_built_once(tmp_path, monkeypatch, reads_its_file):
    texts = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁dog", "s", "<mask>"]
    saved = hf.XLMRobertaTokenizer([(text, -number / 7) for number, text in enumerate(texts)])
    saved.add_tokens(["cat"])
    saved.backend_tokenizer.enable_truncation(9)
    saved.save_pretrained(tmp_path)

    class ReadsItsFile(hf.TokenizersBackend):
        model = hf.XLMRobertaTokenizer.model

    kind, built = ReadsItsFile if reads_its_file else hf.XLMRobertaTokenizer, []
    backend = tokenization_utils_tokenizers.TokenizerFast

    def from_file(file):
        built.append("▁dog" in Path(file).read_text(encoding="utf-8"))
        return backend.from_file(file)

    monkeypatch.setattr(
        tokenization_utils_tokenizers, "TokenizerFast", mock.Mock(from_file=from_file)
    )
    plain = kind.from_pretrained(tmp_path)
    with patches.building_unigram_once():
        patched = kind.from_pretrained(tmp_path)
    assert built == [True, reads_its_file]
    assert patched.backend_tokenizer.to_str() == plain.backend_tokenizer.to_str()
    assert patched.tokenize("dogs cat") == ["▁dog", "s", "cat"]


def test_saving_leaves_the_config_alone(tiny, tmp_path):
    model = load(tiny())
    model.config.architectures = None
    with patches.keeping_configs(model):
        model.save_pretrained(tmp_path)
        assert model.config.architectures == ["BertModel"]
    assert model.config.architectures is None


def test_replicated_layers_switch_to_eager_attention(tiny):
    model = hf.AutoModelForCausalLM.from_config(hf.AutoConfig.from_pretrained(tiny("llama")))
    with_lora(model, layer_replication=[[0, 3]])
    own = model.model.layers[0].self_attn.config
    with patches.eager_attention(model, model.modules()):
        assert own._attn_implementation == "eager"
    assert own._attn_implementation == model.config._attn_implementation == "sdpa"
    model.set_attn_implementation("eager")
    assert own._attn_implementation == "sdpa"


def test_a_model_that_returned_attention_can_be_pickled(tiny):
    model = load(tiny())
    model(IDS, output_attentions=True)
    assert patches.has_capture_hooks(model) and not can_pickle(model)
    patches.remove_capture_hooks(model)
    assert can_pickle(model) and len(model(IDS, output_attentions=True).attentions) == 3


def test_an_unpickled_model_returns_attention(tiny):
    model = load(tiny())
    del output_capturing._CAN_RECORD_REGISTRY[str(type(model))]  # as in a new process
    assert model(IDS, output_attentions=True).attentions is None
    patches.restore_capture(model)
    assert len(model(IDS, output_attentions=True).attentions) == 3


def test_a_model_with_a_merged_adapter_saves_whole(tiny, tmp_path):
    model = load(tiny("llama"))
    model.add_adapter(peft.LoraConfig(target_modules=["q_proj"], r=2))
    model.save_pretrained(tmp_path / "marked")
    assert not (tmp_path / "marked" / "model.safetensors").exists()
    adapters.merge_adapters(model, "the model")
    model.save_pretrained(tmp_path / "plain")
    assert (tmp_path / "plain" / "model.safetensors").exists()


def test_an_adapter_beside_a_model_is_ignored(tiny, tmp_path):
    both = shutil.copytree(tiny("llama"), tmp_path / "both")
    with_lora(load(both)).save_pretrained(both)
    assert adapters.has_adapters(load(both))
    assert not adapters.has_adapters(load(both, **patches.IGNORE_ADAPTER))


@torch.no_grad()
def test_upcasting_leaves_offloaded_weights_in_their_type(offloaded):
    mode, parts = Upcasting(offloaded.buffers()), list(offloaded.modules())
    with patches.guarding_offload_hooks(parts, mode.paused, mode.add_buffers), mode:
        assert offloaded(IDS).last_hidden_state.dtype == torch.float32
    assert {w.dtype for w in offloaded.parameters()} == {torch.bfloat16}
    with mode:
        offloaded(IDS)
    assert torch.float32 in {w.dtype for w in offloaded.parameters()}


def test_offloaded_weights_are_put_away_after_an_error(offloaded):
    layer, wrong = offloaded.pooler.dense, torch.ones(5)
    with pytest.raises(RuntimeError), patches.guarding_offload_hooks([layer]):
        layer(wrong)
    assert layer.weight.is_meta
    with pytest.raises(RuntimeError):
        layer(wrong)
    assert not layer.weight.is_meta


def test_copying_an_offloaded_model_loads_no_weight(tiny):
    offloaded = cpu_offload(load(tiny()), torch.device("cpu"))
    plain = patches.copy_without_offload(offloaded, {})
    assert all(w.is_meta for w in plain.parameters()) and not is_dispatched(plain)
    unhooked = remove_hook_from_module(copy.deepcopy(offloaded), recurse=True)
    assert not any(w.is_meta for w in unhooked.parameters())


def test_a_transformer_pipe_can_be_shared_and_pickled(tiny):
    nlp = upstream_pipeline(tiny())
    pipe, docs = nlp.get_pipe("transformer"), [nlp.make_doc("a dog ran")]
    module = pipe.model.transformer.eval()
    type(pipe).predict(pipe, docs)
    assert module.training and not can_pickle(module)
    module.bfloat16()
    with pytest.raises(TypeError, match="BFloat16"):
        list(type(pipe).predict(pipe, docs).doc_data)
    patches.patch_transformer_pipe(pipe)
    assert pipe(docs[0])._.trf_data.model_output["attentions"] and can_pickle(module)


def test_training_arguments_stay_on_one_device(tmp_path):
    assert "device" not in {field.name for field in dataclasses.fields(hf.TrainingArguments)}
    arguments = patches.arguments_on_one_device(torch.device("meta"))(tmp_path, use_cpu=True)
    assert (arguments.device.type, arguments.n_gpu) == ("meta", 1)
    assert arguments.distributed_state is not None
