"""A displaCy renderer that stays legible on attention's trees, and can show gold below them."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from spacy.displacy.render import DependencyRenderer

from ..core.trees import UNANNOTATED
from .escape import for_markup, printable

# Okabe and Ito's colours, which colour-blind readers tell apart; the dashes say the same.
STYLES = {
    "plain": ("#222222", "none"),
    "right": ("#0072b2", "none"),
    "reversed": ("#0072b2", "2 3"),
    "wrong": ("#c44e00", "7 4"),
    "gold": ("#666666", "none"),
}
LEGEND = (
    "Predicted arcs are above the words, and gold arcs below. Solid blue: right. "
    "Dotted blue: the right words, reversed. Dashed orange: wrong."
)
_LEVEL, _MARGIN, _WORD_ROW = 22, 14, 30


@dataclass(frozen=True)
class Arc:
    governor: int
    dependent: int
    label: str = ""
    style: str = "plain"


def arcs_of(
    links: Sequence[int], labels: Sequence[str] | None = None, gold: Sequence[int] | None = None
) -> list[Arc]:
    """One arc for each word that has a governor, judged against `gold` where that is known."""

    def style(word: int, link: int) -> str:
        if gold is None:
            return "plain"
        if gold[word] == link:
            return "right"
        if gold[link] == word:
            return "reversed"
        return "plain" if gold[word] == UNANNOTATED else "wrong"

    return [
        Arc(link, word, labels[word] if labels else "", style(word, link))
        for word, link in enumerate(links)
        if link >= 0
    ]


def direction_of(words: Sequence[str]) -> str:
    """By the script of most letters: a blank pipeline's language says little."""
    kinds = [unicodedata.bidirectional(character) for word in words for character in word]
    return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") else "ltr"


def displacy_arcs(arcs: Sequence[Arc]) -> list[dict[str, Any]]:
    """displaCy leaves labels unescaped, and stacks two arcs only if their labels differ."""
    drawn, seen = [], set()
    for arc in arcs:
        start, end = sorted((arc.governor, arc.dependent))
        label = for_markup(arc.label)
        while (start, end, label) in seen:
            label += "\u200b"
        seen.add((start, end, label))
        side = "left" if arc.dependent == start else "right"
        drawn.append({"start": start, "end": end, "label": label, "dir": side})
    return drawn


def _text_width(text: str, size: float) -> float:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return size * (0.62 * len(text) + 0.5 * wide)


class TreeRenderer(DependencyRenderer):
    """displaCy's classes, with words spaced by length and arcs that meet them."""

    def draw(self, words: Sequence[str], arcs: Sequence[Arc], gold: Sequence[Arc] = ()) -> str:
        """One SVG, whose size is then in `width` and `height`."""
        self.direction = direction_of(words)
        slots = [max(_text_width(printable(word), 16) + 16, 62) for word in words]
        self.width = round(sum(slots) + 2 * _MARGIN)
        ends = accumulate(slots)
        self._x = [_MARGIN + end - slot / 2 for end, slot in zip(ends, slots, strict=True)]
        if self.direction == "rtl":
            self._x = [self.width - x for x in self._x]
        above, below = self._levels(arcs), self._levels(gold)
        top = _MARGIN + _LEVEL * max(above, default=0)
        self.height = top + _WORD_ROW + _LEVEL * max(below, default=0) + _MARGIN
        parts = [
            f'<text class="displacy-token" x="{x:.0f}" y="{top + 20}" font-size="16" '
            f'fill="{self.color}" direction="{self.direction}">'
            f'<tspan class="displacy-word">{for_markup(word)}</tspan></text>'
            for word, x in zip(words, self._x, strict=True)
        ]
        parts += self._draw_arcs(arcs, above, top, -1)
        parts += self._draw_arcs(gold, below, top + _WORD_ROW, 1)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="displacy" role="img" '
            f'aria-label="{for_markup(" ".join(words))}" width="{self.width}" '
            f'height="{self.height}" viewBox="0 0 {self.width} {self.height}" '
            f'direction="{self.direction}" text-anchor="middle" font-family="{self.font}, '
            f'sans-serif" style="max-width: none; background: {self.bg}">{"".join(parts)}</svg>'
        )

    def _levels(self, arcs: Sequence[Arc]) -> list[int]:
        # displaCy's levels go through a set, so crossing arcs would swap places between runs.
        levels, reached = [0] * len(arcs), defaultdict[int, int](int)
        gaps = [range(*sorted((arc.governor, arc.dependent))) for arc in arcs]
        for i in sorted(range(len(arcs)), key=lambda i: (len(gaps[i]), arcs[i].dependent)):
            levels[i] = 1 + max((reached[gap] for gap in gaps[i]), default=0)
            reached.update(dict.fromkeys(gaps[i], levels[i]))
        return levels

    def _draw_arcs(self, arcs: Sequence[Arc], levels: list[int], y: int, down: int) -> list[str]:
        # Arcs leave a word side by side, the highest innermost, and never past the word's edge.
        fans = defaultdict(list)
        for arc, level in zip(arcs, levels, strict=True):
            fans[arc.governor, arc.dependent > arc.governor].append(level)
        parts = []
        for arc, level in zip(arcs, levels, strict=True):
            fan = fans[arc.governor, arc.dependent > arc.governor]
            end = self._x[arc.dependent]
            way = 1 if end > self._x[arc.governor] else -1
            inset = 8 + sum(other > level for other in fan) * min(4, 20 / len(fan))
            start, peak = self._x[arc.governor] + way * inset, y + down * level * _LEVEL
            colour, dashes = STYLES[arc.style]
            parts.append(
                f'<g class="displacy-arrow arc-{arc.style}" fill="{colour}">'
                f'<path class="displacy-arc" fill="none" stroke="{colour}" stroke-width="1.4" '
                f'stroke-dasharray="{dashes}" d="M{start:.1f},{y} V{peak - down * 8} '
                f"q0,{down * 8} {way * 8},{down * 8} H{end - way * 8:.1f} "
                f'q{way * 8},0 {way * 8},{-down * 8} V{y + down * 6}"/>'
                f'<path class="displacy-arrowhead" d="M{end:.1f},{y} l-4,{down * 8} h8 z"/>'
                f'<text class="displacy-label" x="{(start + end) / 2:.0f}" '
                f'y="{peak + (12 if down > 0 else -4)}" font-size="11" direction="ltr">'
                f"{for_markup(arc.label)}</text></g>"
            )
        return parts


def gold_arcs(governors: Sequence[int], relations: Sequence[str]) -> list[Arc]:
    return [replace(arc, style="gold") for arc in arcs_of(governors, relations)]


def stack_trees(trees: Sequence[tuple[Sequence[str], Sequence[Arc], Sequence[Arc]]]) -> str:
    """One SVG with each (words, arcs, gold arcs) under the one before."""
    renderer, parts, width, height = TreeRenderer(), [], 0, 0
    for tree in trees:
        svg = renderer.draw(*tree)
        if len(trees) == 1:
            return svg
        parts.append(f'<g transform="translate(0 {height})">{svg}</g>')
        width, height = max(width, renderer.width), height + renderer.height
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'style="max-width: none; background: {renderer.bg}">{"".join(parts)}</svg>'
    )
