"""Dependency syntax from transformer attention, for spaCy.

Every `spacy.Language` imports this package, so its functions load only when they are used.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .about import __version__
from .errors import AttnDepsError, DataError, ModelError, StaleError, UnreachableError

if TYPE_CHECKING:
    from .formats.treebank import load_treebank
    from .pipeline.display import render, show_attention, to_displacy
    from .pipeline.extensions import register_extensions
    from .scoring.run import read_run

__all__ = [
    "AttnDepsError",
    "DataError",
    "ModelError",
    "StaleError",
    "UnreachableError",
    "__version__",
    "load_treebank",
    "read_run",
    "register_extensions",
    "render",
    "show_attention",
    "to_displacy",
]

_HOMES = {
    "load_treebank": "formats.treebank",
    "read_run": "scoring.run",
    "register_extensions": "pipeline.extensions",
    "render": "pipeline.display",
    "show_attention": "pipeline.display",
    "to_displacy": "pipeline.display",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


if "spacy" in sys.modules:  # stored Docs are then readable without a pipeline
    __getattr__("register_extensions")()
