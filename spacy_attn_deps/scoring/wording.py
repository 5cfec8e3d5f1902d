"""Figures and lists, as sentences give them."""

from collections.abc import Sequence


def percent_text(value: float, *, signed: bool = False) -> str:
    return f"{100 * value:{'+' if signed else ''}z.1f}"


def p_text(value: float) -> str:
    return f"{value:.4f}" if value < 0.0005 else f"{value:.3f}"


def interval_text(bounds: Sequence[float], *, signed: bool = False) -> str:
    return " to ".join(percent_text(bound, signed=signed) for bound in bounds)


def points(difference: float) -> str:
    return f"{percent_text(abs(difference))} points {'above' if difference >= 0 else 'below'}"


def listing(items: Sequence[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)
