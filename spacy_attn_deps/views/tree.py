"""A displaCy renderer that stays legible on attention's trees, and can show gold below them.

Vertical lines stand only at words, and labels only in the gaps between words, which widen to fit
them. So no line crosses a label, however the arcs cross. templates/tree.js repeats this layout.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from spacy.displacy.render import DependencyRenderer

from ..core.trees import ROOT
from ..wording import printable
from .arcs import STYLES, Arc, direction_of
from .escape import for_markup

_LEVEL, _MARGIN, _WORD_ROW, _TAG_ROW = 22, 18, 30, 14
_LEAST_GAP, _CLEARANCE, _WORD_SIZE, _LABEL_SIZE = 58, 4, 16, 11
_WIDE, _NARROW = re.compile("[A-Zmw@%&#<>=+~^\u2e00-\U0010ffff]"), re.compile("[fijlrt.,:;'!| ]")


def text_width(text: str, size: int) -> int:
    """Estimate a text's width from above, since the reader's font is unknown."""
    shown = printable(text)
    hundredths = 64 * len(shown) + 38 * len(_WIDE.findall(shown)) - 22 * len(_NARROW.findall(shown))
    return math.ceil(size * hundredths / 100)


@dataclass
class _Placed:
    """An arc with its place in the drawing.

    level: its height. inset: how far from the governor's middle it leaves.
    """

    arc: Arc
    level: int = 0
    inset: float = 0

    @property
    def way(self) -> int:
        return 1 if self.arc.dependent > self.arc.governor else -1

    @property
    def label_gap(self) -> int:
        """The gap beside the dependent, where the label stands.

        Gap n lies between words n and n + 1.
        """
        return self.arc.dependent - (self.way > 0)


def _place(arcs: Sequence[Arc]) -> list[_Placed]:
    # displaCy's levels go through a set, so crossing arcs would swap places between runs.
    def gaps(item: _Placed) -> range:
        ends = item.arc.governor, item.arc.dependent
        return range(ends[1] - 1, ends[1] + 1) if ROOT in ends else range(*sorted(ends))

    placed, reached = list(map(_Placed, arcs)), defaultdict[int, int](int)
    fans = defaultdict[tuple[int, int], list[_Placed]](list)
    for item in sorted(placed, key=lambda item: (item.arc.governor == ROOT, len(gaps(item)))):
        item.level = 1 + max(reached[gap] for gap in gaps(item))
        reached.update(dict.fromkeys(gaps(item), item.level))
        if item.arc.governor != ROOT:
            fans[item.arc.governor, item.way].append(item)
    for fan in fans.values():  # arcs leave a word side by side, the highest innermost
        for higher, item in enumerate(reversed(fan)):
            item.inset = 8 + higher * min(4, 20 / len(fan))
    return placed


def _reaches(placed: Sequence[_Placed]) -> dict[tuple[int, int], float]:
    """By word and side, how far from the word's middle its lines stand."""
    reaches = defaultdict[tuple[int, int], float](lambda: _CLEARANCE)
    for item in placed:
        side = item.arc.governor, item.way
        reaches[side] = max(reaches[side], item.inset)
    return reaches


def _positions(widths: list[int], sides: Sequence[Sequence[_Placed]]) -> tuple[list[int], int]:
    """Each word's middle, from left to right, and the whole width."""
    halves = [0, *(width / 2 for width in widths), 0]
    gaps = {gap: halves[gap + 1] + halves[gap + 2] + 14 for gap in range(-1, len(widths))}
    gaps |= {gap: max(gaps[gap], _LEAST_GAP) for gap in range(len(widths) - 1)}
    for placed in sides:
        reaches = _reaches(placed)
        for item in placed:
            label, word = text_width(item.arc.label, _LABEL_SIZE), item.arc.dependent
            is_root = item.arc.governor == ROOT
            for gap in (word - 1, word) if is_root else (item.label_gap,):
                lines = reaches[gap, 1] + reaches[gap + 1, -1] + 2 * _CLEARANCE
                gaps[gap] = max(gaps[gap], lines + (label / 2 if is_root else label))
    *x, width = accumulate(map(math.ceil, gaps.values()))
    return x, width


class TreeRenderer(DependencyRenderer):
    """Draws a tree in displaCy's classes, with words spaced by their length."""

    def draw(
        self,
        words: Sequence[str],
        arcs: Sequence[Arc],
        gold: Sequence[Arc] = (),
        tags: Sequence[str] = (),
        lang: str | None = None,
    ) -> str:
        """One SVG, whose size is then in `width` and `height`."""
        self.direction, above, below = direction_of(words, lang), _place(arcs), _place(gold)
        tags = tags if any(tags) else [""] * len(words)
        pairs = list(zip(words, tags, strict=True))
        widths = [max(text_width(w, _WORD_SIZE), text_width(t, _LABEL_SIZE)) for w, t in pairs]
        self._x, self.width = _positions(widths, [above, below])
        top = _MARGIN + _LEVEL * max((item.level for item in above), default=0)
        bottom = top + _WORD_ROW + _TAG_ROW * any(tags)
        self.height = bottom + _LEVEL * max((item.level for item in below), default=0) + _MARGIN
        parts = []
        for (word, tag), x in zip(pairs, map(self._flip, self._x), strict=True):
            parts.append(
                f'<text class="displacy-token" x="{x:g}" y="{top + 20}" font-size="{_WORD_SIZE}" '
                f'fill="{self.color}"><tspan class="displacy-word">{for_markup(word)}</tspan>'
                "</text>"
            )
            if tag:
                parts.append(_small_text("displacy-tag", x, top + 35, tag))
        parts += self._draw_arcs(above, top, -1) + self._draw_arcs(below, bottom, 1)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="displacy" role="img" '
            f'aria-label="{for_markup(" ".join(words))}" width="{self.width}" '
            f'height="{self.height}" viewBox="0 0 {self.width} {self.height}" '
            f'direction="{self.direction}" text-anchor="middle" font-family="{self.font}, '
            f'sans-serif" style="max-width: none; background: {self.bg}">{"".join(parts)}</svg>'
        )

    def _flip(self, x: float) -> float:
        return self.width - x if self.direction == "rtl" else x

    def _draw_arcs(self, placed: Sequence[_Placed], y: int, down: int) -> list[str]:
        x, reaches, parts = self._x, _reaches(placed), []
        for item in placed:
            arc, peak, gap = item.arc, y + down * item.level * _LEVEL, item.label_gap
            end = middle = self._flip(x[arc.dependent])
            if arc.governor == ROOT:
                peak -= down * 6
                kind, line = f"displacy-root root-{arc.style}", f"M{end:g},{peak}"
            else:
                start = self._flip(x[arc.governor] + item.way * item.inset)
                middle = (x[gap] + reaches[gap, 1] + x[gap + 1] - reaches[gap + 1, -1]) / 2
                middle, turn = self._flip(middle), 8 if end > start else -8
                kind, line = (
                    f"displacy-arrow arc-{arc.style}",
                    f"M{start:.1f},{y} V{peak - down * 8} q0,{down * 8} {turn},{down * 8} "
                    f"H{end - turn:g} q{turn},0 {turn},{-down * 8}",
                )
            (colour, dashes), baseline = STYLES[arc.style], peak + (13 if down > 0 else -4)
            arrow = f'<path class="displacy-arrowhead" d="M{end:g},{y} l-4,{down * 8} h8 z"/>'
            parts.append(
                f'<g class="{kind}" fill="{colour}"><path class="displacy-arc" fill="none" '
                f'stroke="{colour}" stroke-width="1.4" stroke-dasharray="{dashes}" '
                f'd="{line} V{y + down * 6 * arc.directed}"/>{arrow * arc.directed}'
                f"{_small_text('displacy-label', middle, baseline, arc.label)}</g>"
            )
        return parts


def _small_text(kind: str, x: float, y: int, text: str) -> str:
    return (
        f'<text class="{kind}" x="{x:.1f}" y="{y}" font-size="{_LABEL_SIZE}" direction="ltr">'
        f"{for_markup(text)}</text>"
    )
