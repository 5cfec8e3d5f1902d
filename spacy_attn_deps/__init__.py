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
    from .corpus.reader import load_treebank
    from .corpus.treebank import Treebank
    from .models.encoder import Encoder
    from .parser.evaluation.parse_score import ParseScore
    from .pipeline.display import render, show_attention, to_displacy
    from .pipeline.extensions import register_extensions
    from .scoring.protocols import HELDOUT, PAPER, Protocol
    from .scoring.runs.matrices import SentenceAttention
    from .scoring.runs.run import Run, read_run
    from .tuning.callback import SyntaxCallback
    from .tuning.tasks import Task, load_task
    from .verbs.ablate import ablate
    from .verbs.compare import compare
    from .verbs.curve import curve
    from .verbs.evaluate import evaluate
    from .verbs.explore import explore
    from .verbs.finetune import finetune
    from .verbs.fit import fit
    from .verbs.heads import heads
    from .verbs.load import load
    from .verbs.paper import paper
    from .verbs.parse import parse
    from .verbs.read_attention import read_attention
    from .verbs.report import report
    from .verbs.score import score
    from .verbs.score_matrices import score_matrices
    from .verbs.serve import serve
    from .verbs.sweep import sweep
    from .verbs.trace import trace
    from .verbs.visualize import visualize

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
    "load",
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

# Every other name is a verb, in the file of that name.
_NAMES = {
    "tuning.tasks": ("Task", "load_task"),
    "corpus.reader": ("load_treebank",),
    "corpus.treebank": ("Treebank",),
    "models.encoder": ("Encoder",),
    "pipeline.display": ("render", "show_attention", "to_displacy"),
    "pipeline.extensions": ("register_extensions",),
    "scoring.runs.run": ("Run", "read_run"),
    "scoring.runs.matrices": ("SentenceAttention",),
    "parser.evaluation.parse_score": ("ParseScore",),
    "scoring.protocols": ("HELDOUT", "PAPER", "Protocol"),
    "tuning.callback": ("SyntaxCallback",),
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, f'verbs.{name}')}", __name__), name)


if "spacy" in sys.modules:  # stored Docs are then readable without a pipeline
    __getattr__("register_extensions")()
