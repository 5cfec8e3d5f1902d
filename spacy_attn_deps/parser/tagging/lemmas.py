"""Edits that turn a form into its lemma.

spaCy's edit trees are private, and keep only hashes, so they cannot be stored with our weights.
"""

import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from ...corpus.scripts import has_unspaced
from ..folding import fold_word, visible

_CASES = ("lower", "keep", "title", "upper")
_WHOLE = "whole"
_LONGEST_AFFIX, _LONGEST_FORM, _MOST_CANDIDATES = 12, 100, 24
_WITH_DOTLESS_I = ("tr", "az", "crh", "gag", "ota", "qtd", "tt")


def lemma_form(word: str, lang: str) -> str:
    """The folded word. A mark that stands alone is its own lemma, and keeps its shape."""
    return fold_word(word, lang) if any(map(str.isalnum, word)) else visible(word) or word


class Casing(NamedTuple):
    """Changes letter case as a language does. Python is wrong for İ, and for Turkish I."""

    has_dotless_i: bool = False

    @classmethod
    def of(cls, lang: str) -> "Casing":
        return cls(lang in _WITH_DOTLESS_I)

    def change(self, text: str, case: str) -> str:
        if case == "lower":
            text = text.replace("I", "ı") if self.has_dotless_i else text
            return text.replace("İ", "i").lower()
        if case == "upper":
            return (text.replace("i", "İ") if self.has_dotless_i else text).upper()
        if case == "title":
            return self.change(text[:1], "upper") + self.change(text[1:], "lower")
        return text


_USUAL = Casing()


class Edit(NamedTuple):
    """A way from a form to its lemma: change the letter case, and then both ends.

    A `whole` edit fits only the form `old_end`.
    """

    case: str = "keep"
    old_start: str = ""
    new_start: str = ""
    old_end: str = ""
    new_end: str = ""

    @classmethod
    def between(cls, form: str, lemma: str, casing: Casing = _USUAL) -> "Edit":
        """The shortest edit that turns this form into this lemma."""
        edits = [cls(_WHOLE, old_end=casing.change(form, "lower"), new_end=lemma)]
        for case in _CASES:
            if (text := casing.change(form, case)) == lemma:
                return cls(case)
            if len(text) + len(lemma) <= _LONGEST_FORM:
                a, b, size = SequenceMatcher(None, text, lemma, False).find_longest_match()
                if size > 1 or has_unspaced(text[a : a + size]):  # a kanji is a whole stem
                    edits.append(
                        cls(case, text[:a], lemma[:b], text[a + size :], lemma[b + size :])
                    )
        return min(edits, key=lambda edit: sum(map(len, edit[1:])))

    def apply(self, form: str, casing: Casing = _USUAL) -> str | None:
        """The form's lemma, or None if the edit does not fit it."""
        if self.case == _WHOLE:
            return self.new_end if casing.change(form, "lower") == self.old_end else None
        text = casing.change(form, self.case)
        stem = text[len(self.old_start) : max(len(text) - len(self.old_end), 0)]
        if not stem or self.old_start + stem + self.old_end != text:
            return None
        return unicodedata.normalize("NFC", self.new_start + stem + self.new_end).strip() or None


class EditIndex:
    """Finds the edits that fit a form. edits: the one that changes nothing, then the commonest."""

    def __init__(self, edits: Sequence[Edit], casing: Casing = _USUAL) -> None:
        self.edits, self.casing = edits, casing
        self._by_end: dict[str, list[int]] = {}
        for number, edit in enumerate(edits):
            self._by_end.setdefault(self._end_of(edit.old_end), []).append(number)

    def candidates(self, form: str) -> list[int]:
        """The commonest edits that fit a form."""
        return self.fitting(form)[:_MOST_CANDIDATES]

    def fitting(self, form: str) -> list[int]:
        """The commonest edits of each of the form's endings."""
        text, fitting = self._end_of(form), [0]
        for start in range(len(text) + 1):
            numbers = self._by_end.get(text[start:], [])
            fitting += islice((n for n in numbers if self.apply(n, form)), _MOST_CANDIDATES)
        return sorted(set(fitting))

    def apply(self, number: int, form: str) -> str | None:
        return self.edits[number].apply(form, self.casing)

    def _end_of(self, text: str) -> str:
        return self.casing.change(text, "lower")[-_LONGEST_AFFIX:]
