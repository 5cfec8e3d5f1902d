"""Each way to run a large model gives transformers' own attention, and stays within its memory."""

import functools
import json
import pickle
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import peft
import pytest
import safetensors.torch
import spacy
import torch
import transformers as hf

import spacy_attn_deps as ad
from spacy_attn_deps import free_memory
from spacy_attn_deps.models import memory
from spacy_attn_deps.models.encoder import Encoder
from spacy_attn_deps.models.loading import temp_files
from spacy_attn_deps.models.reference import ModelRef
from spacy_attn_deps.models.request import Request, passages_of
from spacy_attn_deps.models.resolve import frozen, open_encoder
from spacy_attn_deps.models.running import streaming, upcasting
from spacy_attn_deps.models.running.pooling import copy_at_once

from ...helpers import cli, error_of, heads_of, python
from ...tiny_models import save_tiny_model
from ..helpers import plain_pipeline

KINDS = {
    "bert": hf.AutoModelForMaskedLM,
    "gpt2": hf.AutoModelForCausalLM,
    "llama": hf.AutoModelForCausalLM,
}
CAP = "30kB"  # holds one layer of a tiny model in float32, and not all of it in any type
PAIRS = [("the dog has run", "the dog have run"), ("we saw it", "us saw it")]
each_family = pytest.mark.parametrize("family", KINDS)


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Gives the folder of a tiny model in bfloat16."""

    @functools.cache
    def folder(family, shard="1GB"):
        path, kind = tmp_path_factory.mktemp(family), KINDS.get(family, hf.AutoModel)
        model = kind.from_pretrained(save_tiny_model(path, family, auto_class=kind))
        model.bfloat16()
        (path / "model.safetensors").unlink()
        model.save_pretrained(path, max_shard_size=shard)
        return str(path)

    return folder


@pytest.fixture(scope="session")
def passages(sample):
    return passages_of([s for s in sample.sentences if len(s) <= 10][:8])


def read(encoder, passages, **options):
    encoder.batch_pieces = 40  # several batches
    found = dict(encoder.read(passages, Request(encoder.grid.all(), **options)))
    return np.concatenate([found[index]["mean"].weights.ravel() for index in range(len(found))])


def by_transformers(folder, passages, model=None):
    """Word-level attention, written out from unbatched calls to the model in float32."""
    options = {"dtype": torch.float32, "attn_implementation": "eager"}
    model = model or hf.AutoModel.from_pretrained(folder, **options)
    tokenizer, found = hf.AutoTokenizer.from_pretrained(folder), []
    start = [] if tokenizer.cls_token else [tokenizer.bos_token_id]
    for passage in passages:
        encoded = tokenizer(passage.text, return_offsets_mapping=True)
        offsets = [(0, 0)] * len(start) + encoded["offset_mapping"]
        with torch.no_grad():
            output = model(torch.tensor([start + encoded["input_ids"]]), output_attentions=True)
        spans = passage.word_spans
        member = np.array([[max(a, s) < min(b, e) for a, b in offsets] for s, e in spans])
        rows, columns = member / member.sum(1)[:, None], member / np.maximum(member.sum(0), 1)
        found.append(rows @ torch.cat(output.attentions, 1)[0].float().numpy() @ columns.T)
    return np.concatenate([weights.ravel() for weights in found])


@pytest.fixture(scope="session")
def reference(saved, passages):
    """Gives transformers' own attention for a family's model."""
    return functools.cache(lambda family: by_transformers(saved(family), passages))


@pytest.fixture(scope="session")
def in_float32(saved, tmp_path_factory):
    """Gives the folder of a family's bfloat16 weights, saved as float32."""

    @functools.cache
    def folder(family):
        place = shutil.copytree(saved(family), tmp_path_factory.mktemp(family) / "float32")
        kind = KINDS.get(family, hf.AutoModel)
        kind.from_pretrained(saved(family), dtype=torch.float32).save_pretrained(place)
        return place

    return folder


def offloaded(family, folder, tmp_path):
    parts = {
        "bert": {"bert": "disk", "cls": "disk"},
        "gpt2": {"transformer": "disk", "lm_head": "disk"},
        "llama": {"model": "disk", "lm_head": "cpu"},
    }
    model = KINDS[family].from_pretrained(folder, device_map=parts[family], offload_folder=tmp_path)
    assert model.device.type == "meta"
    return model


@each_family
@pytest.mark.parametrize("shard", ["1GB", "10kB"])
@pytest.mark.parametrize("cap", [None, CAP])
def test_whole_streamed_and_sharded(saved, reference, passages, family, shard, cap):
    folder = saved(family, shard)
    assert (len(list(Path(folder).glob("*.safetensors"))) > 1) == (shard == "10kB")
    encoder = Encoder.load(folder, max_memory=cap)
    assert bool(encoder.engine.stream) == bool(cap)
    assert read(encoder, passages) == pytest.approx(reference(family), abs=2e-5)
    assert encoder.module.get_input_embeddings().weight.dtype == torch.bfloat16


@pytest.mark.parametrize("family", [*KINDS, "t5", "bart", "deberta", "albert", "lfm2", "mixtral"])
def test_no_bit_differs_from_the_same_weights_in_float32(saved, in_float32, passages, family):
    wide = Encoder.load(in_float32(family))
    request = Request(wide.grid.all(), hidden_layers=(1, 2))
    expected, weights = dict(wide.read(passages, request)), read(wide, passages)
    for cap in (None, {"albert": "20kB", "mixtral": "40kB", "lfm2": "90kB"}.get(family, CAP)):
        encoder = Encoder.load(saved(family), max_memory=cap)
        assert bool(encoder.engine.stream) == bool(cap)
        for index, pooled in encoder.read(passages, request):
            assert np.array_equal(pooled["mean"].hidden, expected[index]["mean"].hidden)
        assert np.array_equal(read(encoder, passages), weights)
        assert encoder.hashes == wide.hashes


def test_a_checkpoint_of_mixed_types_is_not_rounded(tiny, passages, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "mixed")
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    weights = {key: w if "q_proj" in key else w.half() for key, w in weights.items()}
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"dtype": "bfloat16"}))
    loaded = Encoder.load(folder).module.state_dict()
    assert all(loaded[key].dtype == w.dtype and loaded[key].equal(w) for key, w in weights.items())


@each_family
def test_bfloat16_is_near_and_the_same_from_disk(saved, reference, passages, family):
    whole, streamed = (
        read(Encoder.load(saved(family), max_memory=cap), passages, precision="bfloat16")
        for cap in (None, CAP)
    )
    errors = np.abs(whole - reference(family))
    assert 1e-5 < errors.mean() < 3e-3 and np.array_equal(whole, streamed)


@each_family
def test_a_layer_is_upcast_once_for_all_batches(saved, passages, monkeypatch, family):
    encoder, bring, sizes = (
        Encoder.load(saved(family), max_memory=CAP),
        upcasting.Upcasting._copy,
        [],
    )

    def counting(self, values, dtype=None):
        sizes.append(tuple(values.shape))
        return bring(self, values, dtype)

    monkeypatch.setattr(upcasting.Upcasting, "_copy", counting)
    read(encoder, passages[:1])
    for_one = sizes.count((24, 24))
    read(encoder, passages)
    assert sizes.count((24, 24)) == 2 * for_one > 0


@each_family
def test_an_offloaded_model_is_read_and_left_as_it_was(
    saved, reference, passages, tmp_path, family
):
    model, ids = offloaded(family, saved(family), tmp_path / "offload"), torch.tensor([[5, 9, 7]])
    logits, kept = model(ids).logits, [(w.dtype, w.device) for w in model.parameters()]

    def assert_as_it_was():
        assert [(w.dtype, w.device) for w in model.parameters()] == kept
        assert torch.equal(model(ids).logits, logits)

    encoder, expected = open_encoder(ModelRef(model)), reference(family)
    assert read(encoder, passages) == pytest.approx(expected, abs=2e-5)
    assert encoder.hashes == Encoder.load(saved(family)).hashes and encoder.device.type == "cpu"
    assert_as_it_was()

    encoder.save(tmp_path / "saved")
    for copy in (Encoder.load(tmp_path / "saved"), frozen(ModelRef(model)).source):
        assert read(copy, passages) == pytest.approx(expected, abs=2e-5)
    options = {"heads": ["1-1"], "controls": 1}
    live, named = (ad.ablate(PAIRS, model=m, **options) for m in (model, saved(family)))
    assert live.ablated == named.ablated
    assert_as_it_was()

    part = [part for part in model.base_model.modules() if part._parameters][6]
    forward, part._old_forward = part._old_forward, lambda *_: 1 / 0  # with its weights fetched
    with pytest.raises(ZeroDivisionError):
        read(encoder, passages)
    part._old_forward = forward
    assert_as_it_was()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_a_quantised_model_runs_as_it_is_and_the_run_says_so(tiny, passages):
    plain = hf.AutoModel.from_pretrained(tiny(), attn_implementation="eager")
    model = torch.ao.quantization.quantize_dynamic(plain, {torch.nn.Linear})
    found = read(open_encoder(ModelRef(model)), passages)
    assert found == pytest.approx(by_transformers(tiny(), passages, model), abs=2e-5)
    assert found != pytest.approx(by_transformers(tiny(), passages), abs=1e-3)
    run = ad.evaluate("sample", model=model, limit=5, precision="bfloat16")
    assert run.precision == "float32 quantised by torch"


@each_family
def test_ablation_from_disk_gives_the_same_margins(saved, in_float32, monkeypatch, family):
    monkeypatch.setattr("spacy_attn_deps.models.language_model._BATCH_PIECES", 8)
    options = {"heads": ["2-1"], "controls": 1}
    wide = ad.ablate(PAIRS, model=in_float32(family), **options)
    for cap in (None, CAP):
        found = ad.ablate(PAIRS, model=saved(family), max_memory=cap, **options)
        assert found.whole.margin == pytest.approx(wide.whole.margin, abs=1e-5)
        assert found.ablated.margin == pytest.approx(wide.ablated.margin, abs=1e-5)


@pytest.mark.usefixtures("bars")
def test_evaluate_from_disk_gives_the_same_run_and_a_bar(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(saved("llama"), "llama")
    options = ["sample", "--model", "llama", "--limit", 12]
    cli("evaluate", *options, "--output", tmp_path / "whole")
    shown = cli("evaluate", *options, "--max-memory", CAP, "--output", tmp_path / "capped").stderr
    assert shown.count("12/12") == 2 and shown.count("layer by layer") == 2
    whole, capped = (ad.read_run(tmp_path / name).metrics for name in ("whole", "capped"))
    assert all(whole[part] == capped[part] for part in ("paper", "heldout", "baselines"))


@pytest.mark.usefixtures("bars")
def test_other_verbs_show_a_bar_of_layers(saved, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(saved("llama"), "llama")
    monkeypatch.setattr(streaming, "_is_free_terminal", lambda: True)
    monkeypatch.setattr(streaming, "_LAYERS_WORTH_A_BAR", 0)
    (capped,) = ad.read_attention("a dog ran", model="llama", max_memory=CAP)
    assert re.search("llama, layers.*3/3", capsys.readouterr().err)
    (whole,) = ad.read_attention("a dog ran", model="llama")
    assert np.array_equal(capped.weights, whole.weights) and not capsys.readouterr().err


@pytest.mark.parametrize("cap", [None, CAP])
def test_an_adapter_is_merged_in_float32(saved, passages, tmp_path, monkeypatch, cap):
    monkeypatch.setattr(temp_files, "_WORTH_A_FILE", 100)
    options = {"dtype": torch.float32, "attn_implementation": "eager"}
    base = KINDS["llama"].from_pretrained(saved("llama"), **options)
    lora = peft.LoraConfig(target_modules=["q_proj", "k_proj"], init_lora_weights=False)
    (adapted := peft.get_peft_model(base, lora)).save_pretrained(tmp_path)
    encoder = Encoder.load(tmp_path, max_memory=cap)
    expected = by_transformers(saved("llama"), passages, adapted)
    assert read(encoder, passages) == pytest.approx(expected, abs=2e-5)
    assert bool(encoder.engine.stream) == bool(cap)


def test_experts_that_are_joined_in_loading_go_to_files(saved, passages, monkeypatch):
    monkeypatch.setattr(temp_files, "_WORTH_A_FILE", 100)
    encoder = Encoder.load(saved("mixtral"), max_memory="40kB")
    assert encoder.module.layers[0].mlp.experts.gate_up_proj.untyped_storage().filename
    expected = by_transformers(saved("mixtral"), passages)
    assert read(encoder, passages) == pytest.approx(expected, abs=2e-5)


def test_random_weights_in_files_are_those_of_transformers(tiny, monkeypatch):
    monkeypatch.setattr(temp_files, "_WORTH_A_FILE", 100)
    random = Encoder.load(tiny()).randomised(3).module
    torch.manual_seed(3)
    expected = hf.AutoModel.from_config(hf.AutoConfig.from_pretrained(tiny()))
    assert all(map(torch.equal, random.state_dict().values(), expected.state_dict().values()))
    assert random.get_input_embeddings().weight.untyped_storage().filename


def test_a_streamed_model_is_pickled_and_saved(saved, passages, tmp_path):
    folder = shutil.copytree(saved("llama"), tmp_path / "model")
    encoder = Encoder.load(folder, max_memory=CAP)
    expected, random = read(encoder, passages), encoder.randomised(0)
    restored = pickle.loads(pickled := pickle.dumps(encoder))
    assert restored.engine.stream and np.array_equal(read(restored, passages), expected)
    assert pickle.loads(pickle.dumps(random)).hashes == random.hashes
    encoder.save(folder)  # over the very file that it reads
    assert np.array_equal(read(encoder, passages), expected)
    assert np.array_equal(read(Encoder.load(folder), passages), expected)
    random.save(folder)
    with pytest.raises(ad.ModelError, match="changed since it was pickled"):
        pickle.loads(pickled)


def test_a_failure_in_one_batch_leaves_no_hook(saved, passages):
    encoder, calls = Encoder.load(saved("llama"), max_memory=CAP), iter([1, 0])
    expected = read(encoder, passages)
    layer = encoder.module.layers[1]
    failing = layer.register_forward_hook(lambda _, __, output: output * (1 / next(calls)))
    with failing, pytest.raises(ZeroDivisionError):
        read(encoder, passages)
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in encoder.module.modules())
    assert np.array_equal(read(encoder, passages), expected)


def test_int8_needs_the_whole_model(saved):
    precision, (note,) = Encoder.load(saved("bert"), max_memory=CAP).precision_for("int8")
    assert precision == "float32" and "not in int8" in note


@pytest.mark.parametrize(
    "family, cap, cause",
    [
        ("llama", "10kB", "needs 16.4kB, and --max-memory allows 10kB. Give --max-memory 16.4kB"),
        ("llama", "plenty", "Give a size such as 4GB"),
        ("fnet", "1GB", "no attention"),
    ],
)
def test_refusals_need_no_weights(tiny, tmp_path, family, cap, cause):
    ignored = shutil.ignore_patterns("*.safetensors")
    bare = shutil.copytree(tiny(family), tmp_path / "bare", ignore=ignored)
    options = ["--model", bare, "--max-memory", cap, "--output", tmp_path / "out"]
    assert cause in error_of("evaluate", "sample", *options)


def test_a_head_that_the_config_lacks_is_refused_without_weights(saved, tmp_path):
    ignored = shutil.ignore_patterns("*.safetensors")
    bare = shutil.copytree(saved("llama"), tmp_path / "bare", ignore=ignored)
    with pytest.raises(ad.AttnDepsError, match="7-1"):
        ad.ablate(PAIRS, model=bare, heads=["7-1"])


def test_a_disk_too_small_for_the_random_baseline_is_refused_first(tiny, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    monkeypatch.setattr(Encoder, "read", None)  # to read a sentence would be a TypeError
    with pytest.raises(ad.ModelError, match="1kB free. Set TMPDIR"):
        ad.evaluate("sample", model=tiny())


def test_by_default_the_free_memory_decides(saved, monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "_free_bytes", lambda device: 40_000)
    assert Encoder.load(saved("llama")).engine.stream
    monkeypatch.undo()
    (tmp_path / "memory.max").write_text("1000\n")
    monkeypatch.setattr(free_memory, "_own_cgroups", lambda: [tmp_path])
    with pytest.raises(ad.ModelError, match="One layer.*Free some memory"):
        Encoder.load(saved("llama"))


def test_one_copy_brings_a_whole_batch():
    tensors = [torch.rand(2, 5, 5)[:, :3, :3], torch.rand(3, 4), torch.rand(2, 1, 1)]
    copies = copy_at_once(tensors)
    assert all(map(torch.equal, copies, tensors))
    assert len({copy.untyped_storage().data_ptr() for copy in copies}) == 1


PEAKS = """
import sys
import spacy_attn_deps as ad
from benchmarks.large import peak_private_bytes

for model, cap in [(sys.argv[1], None), (sys.argv[2], "30MB"), (sys.argv[2], None)]:
    with peak_private_bytes() as peak:
        ad.evaluate("sample", model=model, limit=2, max_memory=cap)
    print(peak[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads RssAnon")
def test_private_memory_follows_the_checkpoint_or_the_cap(saved, tmp_path):
    ignored = shutil.ignore_patterns("*.safetensors")
    folder = shutil.copytree(saved("llama"), tmp_path / "middling", ignore=ignored)
    sizes = {"hidden_size": 512, "intermediate_size": 2048, "num_attention_heads": 4}
    config = hf.LlamaConfig(vocab_size=1500, num_hidden_layers=30, **sizes)
    with torch.device("meta"):
        model = hf.AutoModel.from_config(config, dtype=torch.bfloat16)
    for weights in model.to_empty(device="cpu").parameters():
        weights.data.fill_(0.01)
    model.save_pretrained(folder, max_shard_size="50MB")
    checkpoint = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    output = python("-c", PEAKS, saved("llama"), folder).stdout
    fixed, capped, whole = map(int, output.split())
    assert checkpoint > 200e6 and capped - fixed < 0.4 * checkpoint
    assert 0.8 * checkpoint < whole - fixed < 1.2 * checkpoint


def test_components_and_their_verbs_obey_the_limit(saved, trees, short_training, tmp_path):
    folder, text = str(saved("llama")), "the dog ran. we saw a cat."
    whole, capped = (plain_pipeline(folder, max_memory=cap) for cap in (None, CAP))
    assert heads_of(capped(text)) == heads_of(whole(text))
    assert capped.get_pipe("attn_deps").source.encoder().engine.stream
    ad.fit(trees, model=folder, max_memory=CAP, output=tmp_path / "parser")
    assert (
        not spacy.load(tmp_path / "parser").get_pipe("attn_parser").source.encoder().engine.stream
    )
    options = {"pipeline": tmp_path / "parser"}
    assert ad.parse(text, max_memory=CAP, **options) == ad.parse(text, **options)
    for given in (options, {"model": folder}):
        with pytest.raises(ad.ModelError, match="One layer"):
            ad.parse(text, max_memory="1kB", **given)
