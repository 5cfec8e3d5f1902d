"""What every result records of how it was made, so that it can be made again."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, Protocol

from ..about import __version__

_LIBRARIES = ("spacy", "spacy-transformers", "transformers", "torch", "numpy", "numba")

Manifest = dict[str, Any]


class Source(Protocol):
    """A treebank, a task or minimal pairs."""

    @property
    def name(self) -> str: ...

    @property
    def digest(self) -> str: ...


def make_manifest(
    subject: Mapping[str, object],
    data: Mapping[str, Source | None],
    settings: Mapping[str, object],
    seed: int | None = None,
) -> Manifest:
    """subject: the model or the parser. data: each input, by the name of its argument."""
    return {
        **subject,
        **{role: source and source.name for role, source in data.items()},
        "data": {role: _describe(source) for role, source in data.items() if source},
        "settings": dict(settings),
        "seed": seed,
        "versions": {"spacy-attn-deps": __version__, **{n: version(n) for n in _LIBRARIES}},
    }


def _describe(source: Source) -> dict[str, object]:
    return {"name": source.name, "hash": source.digest, **getattr(source, "reading", {})}
