"""Decides whether a model may run its own code. Only a caller can consent, and no saved file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

TRUST = "trust_remote_code"
# With these, transformers unpickles whatever a checkpoint holds, or fetches kernels and runs them.
_RUN_CODE = (TRUST, "weights_only", "allow_all_kernels", "use_kernels", "kernel_config")
_is_given: ContextVar[bool] = ContextVar("consent", default=False)


@contextmanager
def consenting(is_given: bool) -> Iterator[None]:
    """Give the caller's consent to every component that is built meanwhile, whatever its name."""
    earlier = _is_given.set(is_given)
    try:
        yield
    finally:
        _is_given.reset(earlier)


def has_consent(overrides: Mapping[str, object]) -> bool:
    """Whether the caller allows a model's code, by `consenting` or by a component's overrides."""
    said = (value for key, value in overrides.items() if key.rpartition(".")[2] == TRUST)
    return _is_given.get() or any(value in (True, "true", "True") for value in said)


def without_consent(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options for transformers, less any that would let a model run code."""
    return {
        key: without_consent(value) if isinstance(value, Mapping) else value
        for key, value in options.items()
        if key not in _RUN_CODE and not _names_a_kernel(key, value)
    }


def how_to_consent(component: str) -> str:
    """The advice for a user whose saved pipeline was refused."""
    return (
        "A saved pipeline cannot allow that itself: give spacy.load "
        f'config={{"components.{component}.{TRUST}": True}}, or give the setting to nlp.add_pipe '
        "before from_disk or from_bytes."
    )


def _names_a_kernel(key: str, value: object) -> bool:
    return "_implementation" in key and "/" in str(value)
