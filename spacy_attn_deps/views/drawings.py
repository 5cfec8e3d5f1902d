"""Several trees with their caption and legend: as one SVG, for a notebook, or as a page."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from ..wording import printable
from .arcs import STYLES, Arc
from .escape import for_markup
from .templating import render_template
from .tree import TreeRenderer

_LINE, _LEAST_WIDTH, _LETTER_WIDTH = 17, 420, 7


@dataclass(frozen=True)
class Drawing:
    """One sentence's tree as SVG.

    beside: another picture of the sentence, which only HTML shows.
    """

    svg: Markup
    width: int
    height: int
    direction: str
    beside: Markup = Markup()

    @classmethod
    def of(
        cls,
        words: Sequence[str],
        arcs: Sequence[Arc],
        gold: Sequence[Arc] = (),
        tags: Sequence[str] = (),
        beside: str = "",
        lang: str | None = None,
    ) -> "Drawing":
        renderer = TreeRenderer()
        svg = Markup(renderer.draw(words, arcs, gold, tags, lang))
        return cls(svg, renderer.width, renderer.height, renderer.direction, Markup(beside))


@dataclass(frozen=True)
class Drawings:
    """Some sentences' trees under one caption.

    trees: by the number of their sentence. legend: what each style of arc means.
    subject: goes into the name of a saved tree, as its language or its run does.
    """

    trees: dict[int, Drawing]
    caption: str
    legend: dict[str, str] = field(default_factory=dict)
    subject: str = ""

    def to_html(self, *, page: bool) -> str:
        return render_template("trees_page.html" if page else "trees_cell.html", drawings=self)

    def to_svg(self) -> str:
        width = max([_LEAST_WIDTH, *(tree.width for tree in self.trees.values())])
        parts, y = [], 0

        def write(text: str, x: int = 8) -> None:
            nonlocal y
            y += _LINE
            parts.append(f'<text x="{x}" y="{y}" font-size="12">{for_markup(text)}</text>')

        for line in textwrap.wrap(printable(self.caption), min(width, 900) // _LETTER_WIDTH):
            write(line)
        for style, meaning in self.legend.items():
            write(meaning, 44)
            parts.append(
                '<path d="M8,{} h30" stroke="{}" stroke-width="1.4" stroke-dasharray="{}"/>'.format(
                    y - 4, *STYLES[style]
                )
            )
        for number, tree in self.trees.items():
            if len(self.trees) > 1:
                y += _LINE
                write(f"Sentence {number}")
            parts.append(f'<g transform="translate(0 {y + 6})">{tree.svg}</g>')
            y += 6 + tree.height
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y}" '
            'font-family="Arial, sans-serif" style="max-width: none; background: #fff">'
            f"{''.join(parts)}</svg>"
        )
