"""Every verb that takes --gpu-id, on a real GPU, against the same call on the CPU."""

import pytest
import spacy
import torch
import transformers as hf

import spacy_attn_deps as ad

from .helpers import cli, heads_of, own_pipeline, python, rows_of, upstream_pipeline
from .tiny_models import save_tiny_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
TEXT = "The cat chased a mouse. It ran far away, and we saw it go.\n\n" + "a dog " * 60


@pytest.fixture(autouse=True)
def uses_the_gpu():
    before = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    yield
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > before


def on_both(verb, *arguments, **options):
    return [verb(*arguments, **options, gpu_id=gpu_id) for gpu_id in (-1, 0)]


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "gpt2", "t5"])
def test_evaluate(tiny, family):
    cpu, gpu = on_both(ad.evaluate, "sample", model=tiny(family), ensemble=2)
    assert gpu.heldout.mst.uuas == pytest.approx(cpu.heldout.mst.uuas, abs=0.005)


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama"])
def test_a_model_is_read_from_disk_onto_the_gpu(tiny, family):
    cpu, gpu = on_both(ad.evaluate, "sample", model=tiny(family), max_memory="30kB")
    assert gpu.heldout.mst.uuas == pytest.approx(cpu.heldout.mst.uuas, abs=0.005)


def test_a_live_model_stays_on_its_gpu(tiny):
    model = hf.AutoModel.from_pretrained(tiny()).cuda()
    live, saved = (ad.evaluate("sample", model=m, random=False) for m in (model, tiny()))
    assert live.heldout.mst.uuas == pytest.approx(saved.heldout.mst.uuas, abs=0.005)
    assert model.device.type == "cuda"


@pytest.mark.parametrize("build", [own_pipeline, upstream_pipeline])
def test_parse_with_a_saved_pipeline(tiny, tmp_path, build):
    build(tiny()).to_disk(tmp_path)
    cpu, gpu = on_both(ad.parse, TEXT.partition("\n")[0], pipeline=tmp_path)
    assert cpu == gpu


def test_a_parser_is_fitted_on_one_device_and_used_on_either(tiny, trees, short_training, tmp_path):
    options = {"model": tiny(), "gpu_id": 0}
    ad.fit(trees, output=tmp_path / "first", **options)
    ad.fit(trees, output=tmp_path / "next", start=tmp_path / "first", raw="sample", **options)
    cpu, gpu = on_both(ad.parse, TEXT, pipeline=tmp_path / "next")
    assert [row[:8] for row in rows_of(cpu)][:17] == [row[:8] for row in rows_of(gpu)][:17]
    learned = ad.parse(trees, pipeline=tmp_path / "first", gpu_id=0)
    assert [r[6:8] for r in rows_of(learned)] == [r[6:8] for r in rows_of(trees.read_text())]


def test_curve(tiny, short_training, tmp_path):
    options = ["--sentences", 5, "--seeds", 1, "--system", "all", "random", "hidden"]
    cli("curve", "--treebank", "sample", *options, "--model", tiny(), "-o", tmp_path, "--gpu-id", 0)
    assert len(list(tmp_path.glob("predictions/*"))) == 3


def test_sweep(tiny, tmp_path):
    options = ["--model", tiny(), tiny("gpt2"), "--treebank", "sample", "--gpu-id", 0]
    cli("sweep", *options, "--output", tmp_path)
    assert len(list(tmp_path.rglob("metrics.json"))) == 2


@pytest.mark.parametrize(
    "family, kind", [("bert", hf.AutoModelForMaskedLM), ("gpt2", hf.AutoModelForCausalLM)]
)
def test_ablate(tmp_path, family, kind):
    model = save_tiny_model(tmp_path / "model", family, auto_class=kind)
    pairs = [("the dog has run", "the dog have run"), ("we saw it", "us saw it")]
    cpu, gpu = on_both(ad.ablate, pairs, model=model, heads=["1-1"], controls=1)
    assert gpu.whole.accuracy == cpu.whole.accuracy and gpu.ablated.accuracy == cpu.ablated.accuracy


@pytest.mark.parametrize("precision", ["--bfloat16", "--no-bfloat16"])
def test_finetune_and_trace(tiny, tmp_path, precision):
    (tmp_path / "train.tsv").write_text("x\t1\t\tthe dog ran\nx\t0\t*\tno no no no\n" * 16)
    (tmp_path / "dev.tsv").write_text("x\t1\t\tthe dog ran on\nx\t0\t*\tno no no\n")
    options = ["--epochs", 25, "--learning-rate", 0.005, "--checkpoints", 2, precision]
    data = [tmp_path / "train.tsv", "--dev", tmp_path / "dev.tsv", "--model", tiny()]
    result = cli("finetune", *data, *options, "--output", tmp_path / "tuned", "--gpu-id", 0)
    assert "correlation 1.000" in result.stdout
    cpu, gpu = on_both(ad.trace, "sample", checkpoints=tmp_path / "tuned")
    expected = [point.uuas for point in cpu.points]
    assert [point.uuas for point in gpu.points] == pytest.approx(expected, abs=0.005)


def test_require_gpu_moves_the_components(tiny, fitted):
    pytest.importorskip("cupy")
    torch.zeros(1, device="cuda")
    code = f"""
import spacy
from tests.helpers import heads_of, own_pipeline, upstream_pipeline
spacy.require_gpu()
for build in (own_pipeline, upstream_pipeline):
    nlp = build({tiny()!r})
    print(heads_of(nlp("the dog saw a cat")))
nlp = spacy.load({str(fitted)!r})
print([token.head.i for token in nlp("the dog saw a cat")])
print(nlp.get_pipe("attn_parser").network.device.type)
"""
    own = str(heads_of(own_pipeline(tiny())("the dog saw a cat")))
    parsed = str([token.head.i for token in spacy.load(fitted)("the dog saw a cat")])
    assert python("-c", code).stdout.splitlines() == [own, own, parsed, "cuda"]
