"""A parser as one safetensors file, which records the transformer that it belongs to."""

import json
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from ..about import DATA_DIR, DEFAULT_MODEL
from ..errors import DataError, ModelError, cause_of, check_version
from ..models.borrowing import lock_of
from ..models.encoder import Encoder
from ..models.identity import Hashes
from ..output.journal import recover
from .features import FeatureSpec
from .inference import Parser
from .naming import public_name
from .network import Recipe, Scorer
from .segmenting.segmenter import pack_segmenter, unpack_segmenter
from .tagging.inventory import Inventory
from .tagging.tagger import Tagger, TagRecipe

SHIPPED = {
    DEFAULT_MODEL: DATA_DIR / "parser-en.safetensors",
    "google-bert/bert-base-multilingual-cased": DATA_DIR / "parser-mbert.safetensors",
    "FacebookAI/xlm-roberta-base": DATA_DIR / "parser-xlmr.safetensors",
}
WEIGHTS_FILE = "scorer.safetensors"
FORMAT_VERSION = 4
_KEY = "attn_parser"
_DAMAGE = (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError, zlib.error)


def parser_to_bytes(parser: Parser, *, half: bool = False) -> bytes:
    scorer, tagger, dtype = parser.scorer, parser.tagger, torch.float16 if half else torch.float32
    record = {
        "version": FORMAT_VERSION,
        "features": {**asdict(scorer.spec), "model": public_name(scorer.spec.model)},
        "labels": scorer.labels,
        "recipe": asdict(scorer.recipe),
        "rules": parser.rules,
    }
    tensors = scorer.state_dict()
    if tagger:
        record["tagger"] = asdict(tagger.recipe)
        tensors |= tagger.state_dict(prefix="tagger/")
    tensors = {name: tensor.to("cpu", dtype).contiguous() for name, tensor in tensors.items()}
    tensors["record/learned"] = torch.tensor(sorted(parser.learned), dtype=torch.int64)
    if tagger:  # its lexicon is large
        packed = zlib.compress(json.dumps(asdict(tagger.inventory)).encode(), 9)
        tensors["record/inventory"] = torch.frombuffer(bytearray(packed), dtype=torch.uint8)
    if parser.segmenter:
        record["segmenter"], arrays = pack_segmenter(parser.segmenter)
        tensors |= {f"segmenter/{name}": torch.tensor(array) for name, array in arrays.items()}
    return safetensors.torch.save(tensors, {_KEY: json.dumps(record, separators=(",", ":"))})


def in_half_precision(parser: Parser) -> Parser:
    """Rounds the weights in place, to what `half` would store."""
    for network in filter(None, (parser.scorer, parser.tagger)):
        network.half().float()
    return parser


@torch.inference_mode(False)  # weights that are made in that mode could never learn again
def read_parser(path: Path) -> Parser:
    try:
        record, tensors = _read_record(path), safetensors.torch.load(path.read_bytes())
        with torch.random.fork_rng(devices=[]):
            parser = _build(record, tensors)
    except DataError:
        raise
    except _DAMAGE as error:
        raise DataError(f"{path} holds no parser weights: {cause_of(error)} Fit again.") from error
    if not all(weights.isfinite().all() for weights in tensors.values()):
        raise DataError(f"The parser weights in {path} hold NaN. Fit again.")
    return parser


def holds_parser(path: Path) -> bool:
    """Whether a file is a parser of ours. Nobody edits weights, so it is as we wrote it."""
    try:
        return bool(_read_record(path))
    except _DAMAGE:
        return False


def _read_record(path: Path) -> dict[str, Any]:
    with safe_open(path, "pt") as file:
        record = dict(json.loads((file.metadata() or {})[_KEY]))
    check_version(f"The parser in {path}", record.get("version"), FORMAT_VERSION)
    return record


def _build(record: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Parser:
    def part(name: str) -> dict[str, torch.Tensor]:
        split = ((key.rpartition("/"), tensor) for key, tensor in tensors.items())
        return {key: tensor for (owner, _, key), tensor in split if owner == name}

    spec, tagger, segmenter = FeatureSpec(**record["features"]), None, None
    scorer = Scorer(spec, record["labels"], Recipe(**record["recipe"])).eval()
    scorer.load_state_dict(part(""))
    if found := record.get("tagger"):
        inventory = json.loads(zlib.decompress(part("record")["inventory"].numpy().tobytes()))
        tagger = Tagger(spec, Inventory(**inventory), TagRecipe(**found)).eval()
        tagger.load_state_dict(part("tagger"))
    if found := record.get("segmenter"):
        segmenter = unpack_segmenter(found, {k: t.numpy() for k, t in part("segmenter").items()})
    learned = frozenset(part("record").get("learned", torch.zeros(0)).tolist())
    return Parser(scorer, tuple(record.get("rules", ())), tagger, segmenter, learned)


def shipped_for(name: str, hashes: Hashes) -> Path:
    """The shipped parser for a transformer, found by its weights so that a copy serves too."""
    for path in SHIPPED.values():
        spec = FeatureSpec(**_read_record(path)["features"])
        if hashes.matches(spec.fingerprint, spec.weights_hash):
            return path
    raise ModelError(
        f"The shipped parser weights belong to {', '.join(SHIPPED)}, and the weights of {name} "
        "differ from each. Use one of those models, or train a parser for this one with "
        "`attn-deps fit`, without --start shipped."
    )


def read_start(source: str | Path, encoder: Encoder) -> Parser:
    is_shipped = source == "shipped"
    return read_parser(
        shipped_for(encoder.name, encoder.hashes) if is_shipped else locate_start(source)
    )


def start_files(source: str | Path | None) -> list[Path]:
    if source == "shipped":
        return list(SHIPPED.values())
    return [locate_start(source)] if source else []


def locate_start(source: str | Path) -> Path:
    """The weights file of a start: that file itself, or a saved pipeline with one parser."""
    path = Path(source)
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


def check_input(spec: FeatureSpec, encoder: Encoder) -> None:
    """Refuse a transformer that is known to read other pieces than the parser learned from."""
    learned, now = spec.start_token, encoder.start_token or ""
    if learned is None:
        if getattr(encoder.tokenizer.backend_tokenizer, "fix_mistral_regex", False):
            raise ModelError(
                f"This parser was fitted by an earlier release, which cut text for {encoder.name} "
                "by the wrong pattern that its tokenizer was published with. That is now "
                "corrected, so the model reads other pieces. Fit again with `attn-deps fit`."
            )
        learned = _unrecorded_start_token(encoder) if encoder.causal else ""
    if learned != now:
        raise ModelError(
            f"This parser learned from sentences after the start token {learned!r}, and "
            f"{encoder.name} now reads {now!r} there. Fit again with `attn-deps fit`."
        )


def _unrecorded_start_token(encoder: Encoder) -> str:
    """What a causal model read before version 4: the tokenizer's own start, or its bos or eos."""
    tokenizer = encoder.tokenizer
    with lock_of(encoder.module):  # a tokenizer's settings change with each call
        encoded = tokenizer("a", return_special_tokens_mask=True)
    prefix = encoded["input_ids"][: encoded["special_tokens_mask"].index(0)]
    own = "".join(tokenizer.convert_ids_to_tokens(prefix))
    return str(own or tokenizer.bos_token or tokenizer.eos_token)
