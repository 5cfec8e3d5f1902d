"""Saves and reads a parser as one safetensors file, which names its transformer."""

import json
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from ..errors import DataError, cause_of, check_version
from ..models.naming import public_name
from ..output.credit import Credit
from .arcs.network import Recipe, Scorer
from .compression import Compressed, compress, decompress
from .inference import Parser
from .neural.features import FeatureSpec
from .segmenting.segmenter import pack_segmenter, unpack_segmenter
from .tagging.inventory import Inventory
from .tagging.tagger import Tagger, TagRecipe

WEIGHTS_FILE = "scorer.safetensors"
FORMAT_VERSION = 5
_KEY, _LANGUAGE = "attn_parser", "language"
_DAMAGE = (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError, zlib.error)


@dataclass(frozen=True)
class _Packed:
    """A parser as JSON and tensors. A tensor's name tells its part, as in `tagger/read.weight`."""

    record: dict[str, Any]
    tensors: dict[str, torch.Tensor]

    def part(self, name: str) -> dict[str, torch.Tensor]:
        split = ((key.rpartition("/"), tensor) for key, tensor in self.tensors.items())
        return {key: tensor for (owner, _, key), tensor in split if owner == name}


class _Languages(Mapping[str, Parser]):
    """The parsers of a file's languages. Each is built on use, from its own and shared weights."""

    def __init__(self, packed: _Packed) -> None:
        self._packed, self._built = packed, dict[str, Parser]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed.record["languages"])

    def __len__(self) -> int:
        return len(self._packed.record["languages"])

    def __contains__(self, lang: object) -> bool:
        return lang in self._packed.record["languages"]

    def __getitem__(self, lang: str) -> Parser:
        if lang not in self._built:
            prefix, shared = f"{_LANGUAGE}/{lang}/", self._packed.tensors
            own = {k.removeprefix(prefix): t for k, t in shared.items() if k.startswith(prefix)}
            record = _unzip_record(own["record/record"])  # a KeyError for another language
            self._built[lang] = _build(_Packed(record, shared | decompress(own, record, shared)))
        return self._built[lang]


def parser_to_bytes(parser: Parser, *, half: bool = False) -> bytes:
    """A parser as the content of a file.

    half: store it in half precision, and each language's own weights compressed.
    """
    packed = _pack(parser, torch.float16 if half else torch.float32)
    record, tensors = packed.record, dict(packed.tensors)
    record |= {"languages": list(parser.languages), "credit": parser.credit}
    tensors["record/learned"] = torch.tensor(sorted(parser.learned), dtype=torch.int64)
    for lang, own in parser.languages.items():
        parts = _own_parts(_pack(own, torch.float16 if half else torch.float32), packed, half)
        tensors |= {f"{_LANGUAGE}/{lang}/{name}": tensor for name, tensor in parts.items()}
    return safetensors.torch.save(tensors, {_KEY: json.dumps(record, separators=(",", ":"))})


def _pack(parser: Parser, dtype: torch.dtype) -> _Packed:
    scorer, tagger = parser.scorer, parser.tagger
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
    if tagger:  # its lexicon is large
        tensors["record/inventory"] = _zip_record(asdict(tagger.inventory))
    if parser.segmenter:
        record["segmenter"], arrays = pack_segmenter(parser.segmenter)
        tensors |= {f"segmenter/{name}": torch.tensor(array) for name, array in arrays.items()}
    return _Packed(record, tensors)


def _own_parts(own: _Packed, shared: _Packed, in_bytes: bool) -> dict[str, torch.Tensor]:
    """The tensors in which a language differs from the parser for all, with its record."""
    tensors = {
        name: tensor.clone()  # safetensors refuses weights that share memory
        for name, tensor in own.tensors.items()
        if not (name in shared.tensors and torch.equal(tensor, shared.tensors[name]))
    }
    kept = compress(tensors, shared.tensors) if in_bytes else Compressed(tensors, {}, {})
    record = {**own.record, "scales": kept.scales, "shares": kept.shares}
    return {**kept.tensors, "record/record": _zip_record(record)}


def _zip_record(value: object) -> torch.Tensor:
    packed = zlib.compress(json.dumps(value).encode(), 9)
    return torch.frombuffer(bytearray(packed), dtype=torch.uint8)


def _unzip_record(tensor: torch.Tensor) -> dict[str, Any]:
    return dict(json.loads(zlib.decompress(tensor.numpy().tobytes())))


def in_half_precision(parser: Parser) -> Parser:
    """The parser that `half` would store."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, WEIGHTS_FILE)
        path.write_bytes(parser_to_bytes(parser, half=True))
        return read_parser(path)


@torch.inference_mode(False)  # weights that are made in that mode could never learn again
def read_parser(path: Path) -> Parser:
    """Read a parser from a file of any version."""
    try:
        packed = _Packed(_read_record(path), safetensors.torch.load(path.read_bytes()))
        learned = frozenset(packed.part("record").get("learned", torch.zeros(0)).tolist())
        credit = packed.record.get("credit")
        parser = replace(_build(packed), learned=learned, credit=credit and Credit(*credit))
    except DataError:
        raise
    except _DAMAGE as error:
        raise DataError(f"{path} holds no parser weights: {cause_of(error)} Fit again.") from error
    if not all(t.isfinite().all() for t in packed.tensors.values() if t.is_floating_point()):
        raise DataError(f"The parser weights in {path} hold NaN. Fit again.")
    has_languages = bool(packed.record.get("languages"))
    return replace(parser, languages=_Languages(packed)) if has_languages else parser


def read_spec(path: Path) -> FeatureSpec:
    """Read which transformer a parser belongs to, without reading its weights."""
    return FeatureSpec(**_read_record(path)["features"])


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


@torch.inference_mode(False)
def _build(packed: _Packed) -> Parser:
    record = packed.record
    spec, tagger, segmenter = FeatureSpec(**record["features"]), None, None
    with torch.random.fork_rng(devices=[]):
        scorer = Scorer(spec, record["labels"], Recipe(**record["recipe"])).eval()
        scorer.load_state_dict(packed.part(""))
        if found := record.get("tagger"):
            inventory = Inventory(**_unzip_record(packed.tensors["record/inventory"]))
            tagger = Tagger(spec, inventory, TagRecipe(**found)).eval()
            tagger.load_state_dict(packed.part("tagger"))
    if found := record.get("segmenter"):
        arrays = {name: tensor.numpy() for name, tensor in packed.part("segmenter").items()}
        segmenter = unpack_segmenter(found, arrays)
    return Parser(scorer, tuple(record.get("rules", ())), tagger, segmenter)
