"""How a user names a model, and the options for loading it. It imports no torch."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

from ..about import DEFAULT_MODEL
from ..errors import AttnDepsError

if TYPE_CHECKING:
    from torch.nn import Module
    from transformers import PreTrainedTokenizerBase


class Loaded(Protocol):
    """An `Encoder`, which this module is too light to import."""

    name: str
    causal: bool


Model: TypeAlias = Union[str, os.PathLike[str], "Module", Loaded]
Tokenizer: TypeAlias = Union[str, os.PathLike[str], "PreTrainedTokenizerBase"]
ADAPTER_CONFIG = "adapter_config.json"


@dataclass(frozen=True)
class ModelRef:
    """A model with all the options by which it is found and loaded.

    source: a hub name, a folder, an adapter's folder or a live model.
    tokenizer: a name, a folder or a live tokenizer, where the source has none or another.
    max_memory: the most that its weights may take at once, as in `4GB`, or in bytes.
    label: the name to go by, where its own is taken.
    start_token: what a causal model reads before each sentence, where not its usual one.
    """

    source: Any = DEFAULT_MODEL
    revision: str | None = None
    tokenizer: Any = None
    trust_remote_code: bool = False
    gpu_id: int = -1
    label: str | None = None
    max_memory: int | str | None = None
    start_token: str | None = None

    def __post_init__(self) -> None:
        bytes_in(self.max_memory)

    @property
    def is_live(self) -> bool:
        return not is_named(self.source)

    @property
    def name(self) -> str:
        if self.label or not self.is_live:
            return self.label or os.fspath(self.source)
        known = getattr(self.source, "name_or_path", None) or getattr(self.source, "name", None)
        return str(known or type(self.source).__name__)

    @property
    def record(self) -> dict[str, Any]:
        """What a stored result says of how the model was named."""
        return {
            "revision": self.revision,
            "tokenizer": tokenizer_name(self.tokenizer),
            "trust_remote_code": self.trust_remote_code,
        }

    @property
    def folders(self) -> list[Path]:
        """What the model is read from, which no output may destroy."""
        named = [os.fspath(item) for item in (self.source, self.tokenizer) if is_named(item)]
        bases = [adapter_settings(name).get("base_model_name_or_path") for name in named]
        return [Path(name) for name in [*named, *bases] if name and os.path.isdir(name)]


def by_name(models: Iterable[ModelRef]) -> tuple[dict[str, ModelRef], list[str]]:
    """The distinct models by name, and each given one's name. Live namesakes are numbered."""
    refs: dict[str, ModelRef] = {}
    names = []
    for ref in models:
        name, number = ref.name, 1
        while (
            name in refs
            and (refs[name].is_live or ref.is_live)
            and refs[name].source is not ref.source
        ):
            name = f"{ref.name} ({(number := number + 1)})"
        refs.setdefault(name, replace(ref, label=name))
        names.append(name)
    return refs, names


def bytes_in(max_memory: int | str | None) -> int | None:
    """The number of bytes that a user's `max_memory` stands for."""
    if max_memory is None:
        return None
    from pydantic import ByteSize, TypeAdapter  # slow to import

    with suppress(ValueError):
        size = TypeAdapter(ByteSize).validate_python(max_memory)
        if size > 0 and re.fullmatch(r"[0-9.]+ *([kmgt]i?)?b?", str(max_memory), re.I):
            return int(size)
    raise AttnDepsError(
        f"max_memory is {max_memory!r}. Give a size such as 4GB or 500MiB, or a number of bytes."
    )


def is_named(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def tokenizer_name(given: Any) -> str | None:
    if given is None or is_named(given):
        return given and os.fspath(given)
    return str(given.name_or_path or type(given).__name__)


def adapter_settings(folder: str) -> dict[str, Any]:
    """The config of the PEFT adapter in a folder, which is empty if the folder holds none."""
    try:
        return dict(json.loads(Path(folder, ADAPTER_CONFIG).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
