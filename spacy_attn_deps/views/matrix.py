"""A sentence's word-level attention as an SVG table of shades."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.image import imsave

from ..wording import printable
from .escape import for_markup

_CELL, _LONGEST_LABEL = 22, 16
_LONGEST_WITH_CELLS = 60  # beyond it the shades are one image, and have no tooltips


def draw_matrix(words: Sequence[str], matrix: np.ndarray, governors: Sequence[int]) -> str:
    """Draw a sentence's attention as SVG.

    matrix: [dependent, governor]. The cells of the tree's arcs are outlined.
    """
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
    shades = colormaps["Blues"](matrix / largest)
    if len(words) > _LONGEST_WITH_CELLS:
        parts.append(_image(shades, edge))

    def box(row: int, column: int) -> str:
        x, y = edge + _CELL * column, edge + _CELL * row
        return f'x="{x}" y="{y}" width="{_CELL}" height="{_CELL}"'

    outlines = []
    for row, word in enumerate(map(for_markup, shortened)):
        y = edge + _CELL * row
        parts.append(f'<text x="{edge - 6}" y="{y + 15}" text-anchor="end">{word}</text>')
        parts.append(f'<text transform="translate({y + 15} {edge - 6}) rotate(-90)">{word}</text>')
        for column, weight in enumerate(matrix[row] if len(words) <= _LONGEST_WITH_CELLS else ()):
            parts.append(
                f'<rect {box(row, column)} fill="{to_hex(shades[row, column])}">'
                f"<title>{names[row]}, {names[column]}: {weight:.3f}</title></rect>"
            )
        if governors[row] >= 0:
            outline = 'fill="none" stroke="#c44e00" stroke-width="2"'
            outlines.append(f"<rect {box(row, governors[row])} {outline}/>")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="attention-matrix" '
        f'width="{max(size, 240)}" height="{size + 20}" font-family="Arial, sans-serif" '
        f'font-size="12" style="max-width: none; background: #fff">'
        f"{''.join(parts + outlines)}</svg>"
    )


def _image(shades: np.ndarray, edge: int) -> str:
    png, size = io.BytesIO(), _CELL * len(shades)
    imsave(png, shades, format="png")
    return (
        f'<image x="{edge}" y="{edge}" width="{size}" height="{size}" '
        'style="image-rendering: pixelated" '
        f'href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>'
    )
