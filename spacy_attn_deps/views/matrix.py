"""A sentence's word-level attention as an SVG table of shades."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from .escape import for_markup, printable

_CELL, _LONGEST_LABEL = 22, 16


def draw_matrix(words: Sequence[str], matrix: np.ndarray, governors: Sequence[int]) -> str:
    """matrix: [dependent, governor]. The cells of the tree's arcs are outlined."""
    shortened = [w if len(w) <= _LONGEST_LABEL else w[: _LONGEST_LABEL - 1] + "…" for w in words]
    edge = 34 + 8 * max(len(printable(word)) for word in shortened)
    size, middle = edge + _CELL * len(words) + 4, edge + _CELL * len(words) / 2
    largest = float(matrix.max()) or 1.0
    names = [for_markup(word) for word in words]
    parts = [
        f'<text x="{middle}" y="14" text-anchor="middle" font-weight="bold">governor</text>',
        f'<text transform="translate(14 {middle}) rotate(-90)" text-anchor="middle" '
        'font-weight="bold">dependent</text>',
        f'<text x="4" y="{size + 14}">White is 0 and the darkest blue {largest:.2f}.</text>',
    ]
    outlines = []
    for row, word in enumerate(map(for_markup, shortened)):
        y = edge + _CELL * row
        parts.append(f'<text x="{edge - 6}" y="{y + 15}" text-anchor="end">{word}</text>')
        parts.append(f'<text transform="translate({y + 15} {edge - 6}) rotate(-90)">{word}</text>')
        for column, weight in enumerate(matrix[row]):
            box = f'x="{edge + _CELL * column}" y="{y}" width="{_CELL}" height="{_CELL}"'
            parts.append(
                f'<rect {box} fill="{to_hex(colormaps["Blues"](weight / largest))}">'
                f"<title>{names[row]}, {names[column]}: {weight:.3f}</title></rect>"
            )
            if governors[row] == column:
                outlines.append(f'<rect {box} fill="none" stroke="#c44e00" stroke-width="2"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="attention-matrix" '
        f'width="{max(size, 240)}" height="{size + 20}" font-family="Arial, sans-serif" '
        f'font-size="12" style="max-width: none; background: #fff">'
        f"{''.join(parts + outlines)}</svg>"
    )
