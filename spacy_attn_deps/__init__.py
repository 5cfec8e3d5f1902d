"""Dependency syntax from transformer attention, for spaCy.

Every `spacy.Language` imports this package, so its functions load only when they are used.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .about import __version__
from .errors import (
    AttnDepsError,
    AttnDepsWarning,
    DataError,
    ModelError,
    StaleError,
    UnreachableError,
)

if TYPE_CHECKING:
    from .experiments.callback import SyntaxCallback
    from .formats.glue import Task, load_task
    from .formats.treebank import Treebank, load_treebank
    from .models.encoder import Encoder
    from .pipeline.display import render, show_attention, to_displacy
    from .pipeline.extensions import register_extensions
    from .scoring.matrices import SentenceAttention
    from .scoring.parse_score import ParseScore
    from .scoring.protocols import HELDOUT, PAPER, Protocol
    from .scoring.run import Run
    from .scoring.storage import read_run
    from .verbs.comparing import compare, paper, report, sweep
    from .verbs.evaluating import evaluate, heads, read_attention, score_matrices
    from .verbs.exploring import explore, serve
    from .verbs.learning import curve, finetune, fit
    from .verbs.parsing import parse, score, visualize
    from .verbs.probing import ablate, trace

__all__ = [
    "AttnDepsError",
    "AttnDepsWarning",
    "DataError",
    "Encoder",
    "HELDOUT",
    "ModelError",
    "PAPER",
    "ParseScore",
    "Protocol",
    "Run",
    "SentenceAttention",
    "StaleError",
    "SyntaxCallback",
    "Task",
    "Treebank",
    "UnreachableError",
    "__version__",
    "ablate",
    "compare",
    "curve",
    "evaluate",
    "explore",
    "finetune",
    "fit",
    "heads",
    "load_task",
    "load_treebank",
    "paper",
    "parse",
    "read_attention",
    "read_run",
    "register_extensions",
    "render",
    "report",
    "score",
    "score_matrices",
    "serve",
    "show_attention",
    "sweep",
    "to_displacy",
    "trace",
    "visualize",
]

_NAMES = {
    "experiments.callback": ("SyntaxCallback",),
    "formats.glue": ("Task", "load_task"),
    "formats.treebank": ("load_treebank", "Treebank"),
    "models.encoder": ("Encoder",),
    "pipeline.display": ("render", "show_attention", "to_displacy"),
    "pipeline.extensions": ("register_extensions",),
    "scoring.matrices": ("SentenceAttention",),
    "scoring.parse_score": ("ParseScore",),
    "scoring.protocols": ("Protocol", "PAPER", "HELDOUT"),
    "scoring.run": ("Run",),
    "scoring.storage": ("read_run",),
    "verbs.comparing": ("compare", "report", "sweep", "paper"),
    "verbs.evaluating": ("read_attention", "score_matrices", "evaluate", "heads"),
    "verbs.exploring": ("explore", "serve"),
    "verbs.learning": ("fit", "curve", "finetune"),
    "verbs.parsing": ("parse", "score", "visualize"),
    "verbs.probing": ("ablate", "trace"),
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


if "spacy" in sys.modules:  # stored Docs are then readable without a pipeline
    __getattr__("register_extensions")()
