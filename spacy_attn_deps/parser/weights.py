"""A scorer as one safetensors file, which records the transformer that it belongs to."""

import json
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from ..about import DATA_DIR
from ..errors import DataError, ModelError, cause_of, check_version
from ..formats.commit import recover
from ..models.identity import Hashes
from .features import FeatureSpec
from .network import Recipe, Scorer

SHIPPED_WEIGHTS = DATA_DIR / "parser-en.safetensors"
WEIGHTS_FILE = "scorer.safetensors"
FORMAT_VERSION = 2
_KEY = "attn_parser"


def scorer_to_bytes(scorer: Scorer, *, half: bool = False) -> bytes:
    record = {
        "version": FORMAT_VERSION,
        "features": asdict(scorer.spec),
        "labels": scorer.labels,
        "recipe": asdict(scorer.recipe),
    }
    dtype = torch.float16 if half else torch.float32
    tensors = {name: t.to("cpu", dtype).contiguous() for name, t in scorer.state_dict().items()}
    return safetensors.torch.save(tensors, {_KEY: json.dumps(record)})


def read_scorer(path: Path) -> Scorer:
    try:
        with safe_open(path, "pt") as file:
            record = json.loads((file.metadata() or {})[_KEY])
        check_version(f"The parser in {path}", record.get("version"), FORMAT_VERSION)
        with torch.random.fork_rng(devices=[]):
            spec, recipe = FeatureSpec(**record["features"]), Recipe(**record["recipe"])
            scorer = Scorer(spec, record["labels"], recipe)
        scorer.load_state_dict(safetensors.torch.load(path.read_bytes()))
    except DataError:
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        raise DataError(f"{path} holds no parser weights: {cause_of(error)} Fit again.") from error
    if not all(weights.isfinite().all() for weights in scorer.state_dict().values()):
        raise DataError(f"The parser weights in {path} hold NaN. Fit again.")
    return scorer.eval()


def read_start(source: str | Path) -> Scorer:
    return read_scorer(locate_start(source))


def locate_start(source: str | Path) -> Path:
    """From `shipped`, a weights file, or a saved pipeline that has one parser."""
    path = SHIPPED_WEIGHTS if source == "shipped" else Path(source)
    recover(path)
    files = [path] if path.is_file() else list(path.glob(f"*/{WEIGHTS_FILE}"))
    if len(files) != 1:
        raise DataError(
            f"{source} holds {len(files)} parsers, and a start must be one. Give the output of "
            f"`attn-deps fit`, a {WEIGHTS_FILE} file, or shipped."
        )
    return files[0]


def check_transformer(spec: FeatureSpec, name: str, hashes: Hashes) -> None:
    if not hashes.matches(spec.fingerprint, spec.weights_hash):
        raise ModelError(
            f"These parser weights belong to {spec.model}, and the weights of {name} differ from "
            "that model's. Use that model, or train a parser for this one with `attn-deps fit`."
        )
