"""The arcs of a tree, and how each stands against gold."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.trees import ROOT, UNANNOTATED
from .escape import for_markup

# Colours after Okabe and Ito, which colour-blind readers tell apart; the dashes say the same.
STYLES = {
    "plain": ("#222222", "none"),
    "right": ("#0072b2", "none"),
    "mislabelled": ("#a8467f", "9 3 2 3"),
    "reversed": ("#0072b2", "2 3"),
    "wrong": ("#c44e00", "7 4"),
    "gold": ("#666666", "none"),
}
_MEANINGS = {
    "right": "right",
    "mislabelled": "right governor, wrong label or subtype",
    "reversed": "right words, reversed",
    "wrong": "wrong arc or wrong root",
    "plain": "no gold to judge by",
    "gold": "gold, below the words",
}


@dataclass(frozen=True)
class Arc:
    """governor: ROOT for the mark on a root."""

    governor: int
    dependent: int
    label: str = ""
    style: str = "plain"


def arcs_of(
    links: Sequence[int],
    labels: Sequence[str] | None = None,
    gold: Sequence[int] | None = None,
    *,
    gold_labels: Sequence[str] | None = None,
    root: bool = False,
) -> list[Arc]:
    """One arc for each word that has a governor, judged against `gold` where that is known.

    gold_labels: judge the labels too. root: also mark the root.
    """

    def style(word: int, link: int) -> str:
        if gold is None:
            return "plain"
        if gold[word] == link:
            if labels and gold_labels and link != ROOT:
                return "right" if gold_labels[word] in (labels[word], "", "_") else "mislabelled"
            return "right"
        if link != ROOT and gold[link] == word:
            return "reversed"
        return "plain" if gold[word] == UNANNOTATED else "wrong"

    return [
        Arc(
            link,
            word,
            "root" if link == ROOT else labels[word] if labels else "",
            style(word, link),
        )
        for word, link in enumerate(links)
        if link >= 0 or (root and link == ROOT)
    ]


def gold_arcs(governors: Sequence[int], relations: Sequence[str]) -> list[Arc]:
    return [replace(arc, style="gold") for arc in arcs_of(governors, relations, root=True)]


def legend_of(*, labels: bool = False, gaps: bool = False) -> dict[str, str]:
    """What each style means. labels: they are judged. gaps: some words have no gold."""
    unused = ["mislabelled"] * (not labels) + ["plain"] * (not gaps)
    return {style: meaning for style, meaning in _MEANINGS.items() if style not in unused}


def direction_of(words: Sequence[str]) -> str:
    """By the script of most letters: a blank pipeline's language says little."""
    kinds = [unicodedata.bidirectional(character) for word in words for character in word]
    return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") else "ltr"


def displacy_arcs(arcs: Sequence[Arc]) -> list[dict[str, int | str]]:
    """displaCy leaves labels unescaped, and stacks two arcs only if their labels differ."""
    drawn: list[dict[str, int | str]] = []
    seen = set()
    for arc in arcs:
        start, end = sorted((arc.governor, arc.dependent))
        label = for_markup(arc.label)
        while (start, end, label) in seen:
            label += "\u200b"
        seen.add((start, end, label))
        side = "left" if arc.dependent == start else "right"
        drawn.append({"start": start, "end": end, "label": label, "dir": side})
    return drawn
