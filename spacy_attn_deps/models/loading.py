"""Loading and identifying Hugging Face checkpoints, with short errors."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoModelForTextEncoding, AutoTokenizer

from ..errors import AttnDepsError, ModelError

_FINGERPRINT_STRIDE = 61  # a prime below a head's width, so that every head is sampled

# A forked child inherits OpenMP's pool without its threads, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


@contextmanager
def quiet() -> Iterator[None]:
    """Hide progress bars, and reports about task heads that we never use."""
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn whatever loading `name` raises into one short error."""
    try:
        with quiet():
            yield
    except AttnDepsError:
        raise
    except Exception as error:  # the hub, the tokenizers and safetensors each raise their own
        raise ModelError(_explain(name, error)) from error


def _explain(name: str, error: Exception) -> str:
    detail = (str(error).strip().splitlines() or [type(error).__name__])[0][:160]
    if os.path.exists(name):
        return (
            f"Cannot load a model from {name}: {detail} Give a folder that save_pretrained "
            "wrote, with the config, the weights and the tokenizer."
        )
    if os.path.isabs(name) or name.startswith(".") or name.count("/") > 1:
        return f"The model folder {name} does not exist. Check the path."
    if any(sign in str(error).lower() for sign in ("connect", "offline", "timed out", "closed")):
        return (
            f"Cannot reach the model hub for {name!r}, and it is not in the cache. Check the name "
            "and the connection (HF_ENDPOINT, HF_HUB_OFFLINE), or give a local folder."
        )
    return (
        f"Cannot load the model {name!r}: {detail} Check the name on the Hugging Face hub, log in "
        "if it is gated, or give a local folder."
    )


def load_tokenizer(name: str, options: Mapping[str, Any]) -> Any:
    with loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, **{**options, "use_fast": True})
    if not tokenizer.is_fast:
        raise ModelError(
            f"The tokenizer of {name} gives no character offsets, so pieces cannot be aligned to "
            "words. Use a model that has a tokenizer.json."
        )
    # With no tokenizer files in a folder, transformers builds an empty one without a word.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ModelError(f"{name} has no tokenizer. Save one there with save_pretrained.")
    return tokenizer


def load_config(name: str, options: Mapping[str, Any]) -> Any:
    with loading(name):
        return AutoConfig.from_pretrained(name, **options)


def load_module(name: str, options: Mapping[str, Any]) -> Any:
    """The model without any task head, in float32, with attention that can be read."""
    options = {k: v for k, v in options.items() if not k.startswith("output_")}
    with loading(name):
        module, report = _auto_class(load_config(name, options)).from_pretrained(
            name,
            **{**options, "attn_implementation": "eager", "dtype": torch.float32},
            output_loading_info=True,
        )
    check_whole(name, report["missing_keys"])
    return module.eval()


def check_whole(name: str, missing_keys: Iterable[str]) -> None:
    missing = sorted(key for key in missing_keys if not key.startswith(("pooler.", "decoder.")))
    if missing:
        raise ModelError(
            f"{name} lacks {len(missing)} weights, such as {missing[0]}, which would be random. "
            "Use a whole checkpoint."
        )


def save_checkpoint(module: Any, tokenizer: Any, folder: Path) -> None:
    try:
        with quiet():
            module.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
    except SafetensorError as error:  # how it reports a full disk
        raise OSError(str(error)) from error


def random_module(config: Any, seed: int) -> Any:
    with torch.random.fork_rng(devices=[]), quiet():
        torch.manual_seed(seed)
        module = _auto_class(config).from_config(
            config, attn_implementation="eager", dtype=torch.float32
        )
    return module.eval()


def _auto_class(config: Any) -> Any:
    """T5's encoder is a model of its own, which spares loading the decoder."""
    return AutoModelForTextEncoding if config.model_type in ("t5", "mt5", "umt5") else AutoModel


def text_encoder(module: Any) -> Any:
    return module.get_encoder() if module.config.is_encoder_decoder else module


def fingerprint(module: Any, stride: int = _FINGERPRINT_STRIDE) -> str:
    """A hash of a sample of the encoder's weights: the same under any name or folder."""
    digests = []
    for name, weights in text_encoder(module).named_parameters():
        if not name.startswith("pooler."):  # random where the checkpoint has none
            sample = weights.detach().flatten()[::stride].float().cpu()
            digests.append(hashlib.sha256(sample.numpy().tobytes()).digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:32]


def choose_device(gpu_id: int) -> torch.device:
    if gpu_id < 0:
        return torch.device("cpu")
    if gpu_id >= torch.cuda.device_count():
        raise ModelError(
            f"There is no GPU {gpu_id}: torch sees {torch.cuda.device_count()}. Leave out --gpu-id "
            "to use the CPU, or install a CUDA build of torch."
        )
    return torch.device("cuda", gpu_id)
