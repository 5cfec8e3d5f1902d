"""A random Llama that is larger than its allowance of memory, and one that also fits whole.

BENCHMARK_LLAMA=small tries the same on shapes that take a minute.
"""

import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from .timing import in_new_process

SENTENCES = 50


class Shape(NamedTuple):
    name: str
    layers: int
    width: int
    inner: int
    heads: int
    cap: str


# For each choice, the model that is only run capped, and the one that is also run whole.
SHAPES = {
    "7B": (Shape("7B", 32, 4096, 11008, 32, "2GB"), Shape("1B", 16, 2048, 5504, 16, "500MB")),
    "small": (Shape("60M", 8, 512, 1376, 8, "50MB"), Shape("20M", 8, 256, 688, 4, "10MB")),
}


def larger_than_memory(repeats: int) -> Iterator[str]:
    large, middling = SHAPES[os.environ.get("BENCHMARK_LLAMA", "7B")]
    with _built(large) as (folder, size):
        found = in_new_process(score, folder, large.cap)
    yield (
        f"Llama {large.name}, {size / 1e9:.2f} GB in bfloat16, {SENTENCES} sentences under "
        f"{large.cap}: {found['peak'] / 1e9:.2f} GB of private memory, {found['seconds']:.0f} s"
    )
    with _built(middling) as (folder, size):
        rounds = [
            [in_new_process(score, folder, cap) for cap in (None, middling.cap)]
            for _ in range(repeats)
        ]
    whole, capped = rounds[0]
    times = [median(runs[side]["seconds"] for runs in rounds) for side in (0, 1)]
    yield (
        f"Llama {middling.name}, {size / 1e9:.2f} GB: whole {times[0]:.1f} s in "
        f"{whole['peak'] / 1e9:.2f} GB, under {middling.cap} {times[1]:.1f} s in "
        f"{capped['peak'] / 1e9:.2f} GB, {times[1] / times[0]:.2f} times the time, "
        f"{'the same' if whole['scores'] == capped['scores'] else 'DIFFERENT'} scores"
    )


def score(folder: str, cap: str | None) -> dict[str, Any]:
    """One evaluation with its loading and its hashes, but without the imports."""
    import spacy_attn_deps as ad
    import spacy_attn_deps.scoring.runs.evaluation  # noqa: F401

    start = time.perf_counter()
    with peak_private_bytes() as peak:
        run = ad.evaluate("en_pud", model=folder, limit=SENTENCES, random=False, max_memory=cap)
    scores = {part: run.metrics[part] for part in ("paper", "heldout")}
    return {"seconds": time.perf_counter() - start, "peak": peak[0], "scores": scores}


@contextmanager
def peak_private_bytes() -> Iterator[list[int]]:
    """Watches RssAnon on Linux, which leaves out the mapped files that the system can drop."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            kilobytes = Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0]
            peak[0] = max(peak[0], 1024 * int(kilobytes))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


@contextmanager
def _built(shape: Shape) -> Iterator[tuple[str, int]]:
    with tempfile.TemporaryDirectory() as folder:
        yield folder, in_new_process(build, folder, *shape)


def build(folder: str, *fields: Any) -> int:
    """Write a random Llama with one shard for each layer, and give the size of its weights."""
    import torch
    import transformers as hf
    from safetensors.torch import save_file

    shape = Shape(*fields)
    config = hf.LlamaConfig(
        num_hidden_layers=shape.layers,
        hidden_size=shape.width,
        intermediate_size=shape.inner,
        num_attention_heads=shape.heads,
        architectures=["LlamaForCausalLM"],
        dtype="bfloat16",
    )
    with torch.device("meta"):
        outline = hf.LlamaForCausalLM(config).state_dict()
    # Each matrix is a stretch of one pool of values, since drawing billions would take minutes.
    torch.manual_seed(0)
    pool = torch.empty(2 * max(w.numel() for w in outline.values()), dtype=torch.bfloat16)
    pool.normal_(std=config.initializer_range)

    def draw(like: torch.Tensor) -> torch.Tensor:
        if like.ndim == 1:
            return torch.ones(like.shape, dtype=pool.dtype)
        start = int(torch.randint(len(pool) - like.numel(), ()))
        return pool[start : start + like.numel()].view(like.shape).clone()

    shards = {key: f"model-{key.split('.')[2 if '.layers.' in key else -2]}" for key in outline}
    files = {key: f"{shard}.safetensors" for key, shard in shards.items()}
    for file in dict.fromkeys(files.values()):
        weights = {key: draw(like) for key, like in outline.items() if files[key] == file}
        save_file(weights, Path(folder, file), {"format": "pt"})
    size = sum(pool.itemsize * like.numel() for like in outline.values())
    index = {"metadata": {"total_size": size}, "weight_map": files}
    Path(folder, "model.safetensors.index.json").write_text(json.dumps(index))
    config.save_pretrained(folder)
    _train_tokenizer(config.vocab_size).save_pretrained(folder)
    return size


def _train_tokenizer(most_pieces: int) -> Any:
    """Byte pairs that are learned from PUD, so that there is nothing to download."""
    import transformers as hf
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    import spacy_attn_deps as ad

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=most_pieces,
        min_frequency=2,
        special_tokens=["<unk>", "<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = [" ".join(sentence.words) for sentence in ad.load_treebank("en_pud").sentences]
    tokenizer.train_from_iterator(texts, trainer)
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>")
