"""One sentence of a treebank."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.trees import ROOT, UNANNOTATED

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
CONFIDENCE_KEY = "Confidence"
_CONFIDENCE = re.compile(rf"(?:^|\|){CONFIDENCE_KEY}=([01](?:\.[0-9]+)?)(?:$|\|)")
_OF_AN_EARLIER_TREE = (f"{CONFIDENCE_KEY}=", "PHead=", "PDeprel=")


@dataclass(frozen=True, slots=True)
class Sentence:
    """The words and their gold tree, with the CoNLL-U lines that they came from.

    spaces: whether a space follows each word in the text that the model reads.
    governors: positions from zero, ROOT or UNANNOTATED.
    origin: where to find the sentence, for messages.
    """

    words: tuple[str, ...]
    spaces: tuple[bool, ...]
    governors: np.ndarray
    relations: tuple[str, ...]
    comments: tuple[str, ...]
    rows: tuple[str, ...]
    origin: str

    def __len__(self) -> int:
        return len(self.words)

    @property
    def text(self) -> str:
        """The words as the model reads them."""
        return "".join(w + " " * space for w, space in zip(self.words, self.spaces, strict=True))

    @property
    def confidence(self) -> list[float | None]:
        """Each word's `Confidence` in MISC, where a parser has given one."""
        found = map(_CONFIDENCE.search, self.column(MISC))
        return [float(number[1]) if number else None for number in found]

    @classmethod
    def from_rows(
        cls, rows: Sequence[Sequence[str]], comments: Sequence[str], origin: str
    ) -> "Sentence":
        """Build from valid ten-column rows."""
        words = [row for row in rows if row[ID].isdigit()]
        spaces = [_has_space_after(row) for row in words]
        for row in rows:
            if "-" in row[ID]:
                first, last = map(int, row[ID].split("-"))
                spelled = "".join(word[FORM] for word in words[first - 1 : last]) == row[FORM]
                spaces[first - 1 : last] = [not spelled] * (last - first) + [_has_space_after(row)]
        return cls(
            words=tuple(row[FORM] for row in words),
            spaces=(*spaces[:-1], False),
            governors=np.array(
                [UNANNOTATED if row[HEAD] == "_" else int(row[HEAD]) - 1 for row in words], np.int32
            ),
            relations=tuple(sys.intern(row[DEPREL]) for row in words),
            comments=tuple(comments),
            rows=tuple("\t".join(row) for row in rows),
            origin=origin,
        )

    def column(self, position: int) -> list[str]:
        """One cell for each word."""
        rows = (line.split("\t") for line in self.rows)
        return [row[position] for row in rows if row[ID].isdigit()]

    def word_origins(self) -> list[str]:
        """Where to find each word: its file and line, if the sentence came from a file."""
        name, _, line = self.origin.rpartition(":")
        if not line.isdigit():
            return [f"{self.origin}, word {number + 1}" for number in range(len(self))]
        rows = enumerate(self.rows, int(line))
        return [f"{name}:{number}" for number, row in rows if row.partition("\t")[0].isdigit()]

    def to_conllu(
        self,
        governors: Sequence[int] | np.ndarray,
        relations: Sequence[str] | None = None,
        confidence: Sequence[float] | None = None,
        columns: Mapping[int, Sequence[str]] | None = None,
        *,
        enhanced: bool = False,
    ) -> str:
        """The sentence with a predicted tree.

        columns: further ones to replace, by position.
        enhanced: keep the enhanced graph, which otherwise belongs to another tree.
        """
        lines = list(self.comments)
        for line in self.rows:
            row = line.split("\t")
            if "." in row[ID] and not enhanced:  # an empty node exists only in the enhanced graph
                continue
            if row[ID].isdigit():
                word, row[DEPS] = int(row[ID]) - 1, row[DEPS] if enhanced else "_"
                row[HEAD] = str(governors[word] + 1)
                for position, cells in (columns or {}).items():
                    row[position] = cells[word] or "_"
                label = relations[word] if relations else "dep"
                row[DEPREL] = "root" if governors[word] == ROOT else label
                row[MISC] = _with_confidence(row[MISC], confidence[word] if confidence else None)
            lines.append("\t".join(row))
        return "\n".join(lines) + "\n\n"


def _has_space_after(row: Sequence[str]) -> bool:
    return "SpaceAfter=No" not in row[MISC].split("|")


def _with_confidence(misc: str, confidence: float | None) -> str:
    items = [i for i in misc.split("|") if i != "_" and not i.startswith(_OF_AN_EARLIER_TREE)]
    if confidence is not None:
        items.append(f"{CONFIDENCE_KEY}={confidence:.3f}")
    return "|".join(items) or "_"
