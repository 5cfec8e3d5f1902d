"""The components' settings and their defaults.

A config gives them side by side, and `registry.py` sorts them into these groups. To add a setting,
add a field. Every `Language()` imports this, so the components check the values.
"""

from dataclasses import dataclass
from typing import Any

from thinc.api import Model

from ..about import MAX_WORDS


@dataclass(frozen=True)
class SourceSettings:
    """Which transformer a component reads, and how it is loaded. Both components have these.

    model: a spacy-transformers model. It lends its name and options, and is never run.
    """

    model: Model
    source: str = "auto"
    max_words: int = MAX_WORDS
    revision: str | None = None
    tokenizer: str | None = None
    trust_remote_code: bool = False
    weights_hash: str | None = None
    max_memory: int | str | None = None


@dataclass(frozen=True)
class DepsSettings:
    """Which heads `attn_deps` reads, and what it writes to a Doc."""

    heads: list[str] | None = None
    attender: str | None = None
    pooling: str = "mean"
    ensemble: bool | list[dict[str, Any]] = False
    set_heads: bool = False
    keep_attention: bool = False
    precision: str = "float32"
    prefix: str = "attn"


@dataclass(frozen=True)
class ParserSettings:
    """The settings that only `attn_parser` has."""

    features: str = "all"
    keep_annotation: bool = False
    precision: str = "float32"
    save_transformer: bool = True
    prefix: str = "attn"
