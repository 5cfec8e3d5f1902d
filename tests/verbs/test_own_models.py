"""A live model, an adapter, and a model with code of its own."""

import copy
import gc
import json
import random
import shutil
import weakref

import numpy as np
import peft
import pytest
import spacy
import torch
import transformers as hf

import spacy_attn_deps as ad

from ..examples import COLA, COLA_DEV
from ..helpers import cli, heads_of, own_pipeline, rows_of
from ..tiny_models import save_tiny_model

TEXT = "the old dog ran far off"
KINDS = {"bert": hf.AutoModelForSequenceClassification, "gpt2": hf.AutoModelForCausalLM}
TARGETS = {"bert": ["query", "value"], "gpt2": ["c_attn"]}


@pytest.fixture(scope="module", params=list(KINDS))
def family(request):
    return request.param


@pytest.fixture(scope="module")
def saved(family, tmp_path_factory):
    """The folder of a model with a task head."""
    return save_tiny_model(tmp_path_factory.mktemp(family), family, auto_class=KINDS[family])


@pytest.fixture
def live(family, saved):
    return KINDS[family].from_pretrained(saved).train()


def with_lora(model, family):
    torch.manual_seed(0)
    task = {"bert": "SEQ_CLS", "gpt2": "CAUSAL_LM"}[family]
    options = {"target_modules": TARGETS[family], "fan_in_fan_out": family == "gpt2"}
    return peft.get_peft_model(
        model, peft.LoraConfig(task_type=task, init_lora_weights=False, **options)
    )


def scores(model, **options):
    metrics = ad.evaluate("sample", model=model, limit=20, **options).metrics
    return {key: value for key, value in metrics.items() if key not in ("manifest", "notes")}


def state_of(model):
    modules = [(m.training, list(m._forward_hooks), sorted(vars(m))) for m in model.modules()]
    weights = [(p.dtype, p.data_ptr(), p.requires_grad) for p in model.parameters()]
    generators = (
        torch.get_rng_state().tolist(),
        random.getstate(),
        np.random.get_state()[1].tolist(),
    )
    return modules, weights, copy.deepcopy(vars(model.config)), generators


def test_a_live_model_gives_its_folders_run_and_comes_back_as_it_was(live, saved):
    next(iter(live.base_model.children())).eval()
    before, run = state_of(live), ad.evaluate("sample", model=live, limit=20)
    assert state_of(live) == before and live.config._attn_implementation == "sdpa"
    stored = ad.evaluate("sample", model=saved, limit=20)
    assert all(
        run.metrics[part] == stored.metrics[part] for part in ("paper", "heldout", "baselines")
    )
    assert run.manifest["weights_hash"] == stored.manifest["weights_hash"] and run.manifest["live"]


def test_half_precision_and_an_error_leave_a_live_model_as_it_was(live, saved, tmp_path):
    live.bfloat16().save_pretrained(shutil.copytree(saved, tmp_path / "half"))
    assert scores(live, random=False) == scores(tmp_path / "half", random=False)
    next(iter(live.base_model.children())).register_forward_hook(lambda *_: 1 / 0)
    before = state_of(live)
    with pytest.raises(ad.ModelError, match="division by zero"):
        ad.evaluate("sample", model=live)
    assert state_of(live) == before


def test_nothing_of_a_live_model_outlives_its_call(family, saved):
    model = KINDS[family].from_pretrained(saved)
    run, alive = (
        ad.evaluate("sample", model=model, limit=5, random=False),
        weakref.ref(model.base_model),
    )
    with torch.no_grad():
        model.get_input_embeddings().weight.mul_(-1)
    assert scores(model, random=False) != scores(saved, random=False)
    del model
    gc.collect()
    assert alive() is None and run.heldout.mst.uuas > 0


def test_a_lora_adapter_gives_its_merged_models_run(live, family, saved, tmp_path):
    adapted = with_lora(live, family)
    adapted.save_pretrained(tmp_path / "adapter")
    adapted.save_pretrained(shutil.copytree(saved, tmp_path / "both"))
    models = [adapted, tmp_path / "adapter", tmp_path / "both"]
    found = [scores(model, random=False) for model in models]
    own_pipeline(str(tmp_path / "both")).to_disk(tmp_path / "pipeline")
    adapted.merge_and_unload().save_pretrained(
        merged := shutil.copytree(saved, tmp_path / "merged")
    )
    assert found == [scores(merged, random=False)] * 3 and found[0] != scores(saved, random=False)
    assert heads_of(spacy.load(tmp_path / "pipeline")(TEXT)) == heads_of(
        own_pipeline(str(merged))(TEXT)
    )


def test_a_parser_on_a_live_adapter_saves_and_loads(live, family, trees, short_training, tmp_path):
    nlp = ad.fit(trees, model=with_lora(live, family), output=tmp_path)
    assert ad.parse(TEXT, pipeline=tmp_path) == ad.parse(TEXT, pipeline=nlp)


def test_prompt_tuning_is_refused(live, tmp_path):
    adapted = peft.get_peft_model(
        live,
        peft.PromptTuningConfig(
            task_type="CAUSAL_LM" if live.can_generate() else "SEQ_CLS", num_virtual_tokens=2
        ),
    )
    adapted.save_pretrained(tmp_path)
    for model in (adapted, tmp_path):
        with pytest.raises(ad.ModelError, match="prompt-tuning"):
            ad.read_attention(TEXT, model=model)


def test_a_runs_config_gives_its_trees_from_the_live_model(live, saved, trees):
    with torch.no_grad():
        live.get_input_embeddings().weight.mul_(2)  # so that its folder is another model
    run, nlp = (
        ad.evaluate("sample", model=live, limit=5, dev=trees, random=False),
        spacy.blank("en"),
    )
    nlp.add_pipe("attn_deps", config=run.config())
    predicted = ad.parse(run.treebank, pipeline=nlp)
    assert [int(row[6]) for row in rows_of(predicted)] == list(run.table("words").predicted)
    with torch.no_grad():
        live.get_input_embeddings().weight.mul_(2)
    nlp.replace_pipe("attn_deps", "attn_deps", config=run.config())
    with pytest.raises(ad.ModelError, match=r"run.config\(model=FOLDER\)"):
        nlp(TEXT)


def test_tuning_and_sweeping_leave_a_live_model_alone(live, tmp_path):
    for name, content in (("train", COLA), ("dev", COLA_DEV)):
        (tmp_path / name).write_text(content)
    before, weights = state_of(live), copy.deepcopy(live.state_dict())
    tuned = ad.finetune(
        tmp_path / "train", dev=tmp_path / "dev", model=live, epochs=2, bfloat16=False
    )
    assert state_of(live) == before and all(
        map(torch.equal, weights.values(), live.state_dict().values())
    )
    runs = ad.sweep(
        "sample", model=[live, tuned.model], tokenizer=tuned.tokenizer, limit=5, random=False
    ).runs
    assert len({run.manifest["weights_hash"] for run in runs.values()}) == 2


def test_another_tokenizer_is_used_and_recorded(tiny, tmp_path):
    bare = shutil.copytree(tiny(), tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    cli(
        "evaluate",
        "sample",
        "--limit",
        5,
        "--model",
        bare,
        "--tokenizer",
        tiny(),
        "-o",
        tmp_path / "run",
    )
    config = ad.read_run(tmp_path / "run").config()
    nlp = spacy.blank("en")
    nlp.add_pipe("attn_deps", config=config)
    expected = own_pipeline(tiny(), heads=config["heads"], attender=config["attender"])
    assert config["tokenizer"] == tiny() and heads_of(nlp(TEXT)) == heads_of(expected(TEXT))


OWN_CODE = """
from transformers import BertConfig, BertModel
class OwnConfig(BertConfig):
    model_type = "own"
class OwnModel(BertModel):
    config_class = OwnConfig
"""


def test_a_models_own_code_runs_once_it_is_trusted(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "code")
    )
    folder = shutil.copytree(tiny(), tmp_path / "own")
    (folder / "own.py").write_text(OWN_CODE)
    classes = {"AutoConfig": "own.OwnConfig", "AutoModel": "own.OwnModel"}
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": "own", "auto_map": classes})
    )
    run = ad.evaluate("sample", model=folder, limit=20, trust_remote_code=True)
    assert run.manifest["trust_remote_code"] and run.metrics["paper"] == scores(tiny())["paper"]
    own_pipeline(str(folder), trust_remote_code=True).to_disk(tmp_path / "saved")
    trusted = spacy.load(
        tmp_path / "saved", config={"components.attn_deps.trust_remote_code": True}
    )
    assert heads_of(trusted(TEXT)) == heads_of(own_pipeline(tiny())(TEXT))


def test_what_is_no_model_is_refused(tiny):
    with pytest.raises(ad.ModelError, match="type Linear"):
        ad.evaluate("sample", model=torch.nn.Linear(1, 1))
    with pytest.raises(ad.ModelError, match="has no revisions"):
        ad.evaluate("sample", model=tiny(), revision="step100")
