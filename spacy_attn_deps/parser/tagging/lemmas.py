"""Edits that turn a form into its lemma.

spaCy's edit trees are private, and keep only hashes, so they cannot be stored with our weights.
"""

import unicodedata
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

_CASES: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "keep": str,
    "title": str.capitalize,
    "upper": str.upper,
}
_WHOLE = "whole"
_LONGEST_AFFIX, _LONGEST_FORM, _MOST_CANDIDATES = 12, 100, 24


class Edit(NamedTuple):
    """Change the letter case, and then both ends. A `whole` edit fits only the form `old_end`."""

    case: str = "keep"
    old_start: str = ""
    new_start: str = ""
    old_end: str = ""
    new_end: str = ""

    @classmethod
    def between(cls, form: str, lemma: str) -> "Edit":
        edits = [cls(_WHOLE, old_end=form.lower(), new_end=lemma)]
        for case, change in _CASES.items():
            if (text := change(form)) == lemma:
                return cls(case)
            if len(text) + len(lemma) <= _LONGEST_FORM:
                a, b, size = SequenceMatcher(None, text, lemma, False).find_longest_match()
                if size > 1:
                    edits.append(
                        cls(case, text[:a], lemma[:b], text[a + size :], lemma[b + size :])
                    )
        return min(edits, key=lambda edit: sum(map(len, edit[1:])))

    def apply(self, form: str) -> str | None:
        if self.case == _WHOLE:
            return self.new_end if form.lower() == self.old_end else None
        text = _CASES[self.case](form)
        stem = text[len(self.old_start) : max(len(text) - len(self.old_end), 0)]
        if not stem or self.old_start + stem + self.old_end != text:
            return None
        return unicodedata.normalize("NFC", self.new_start + stem + self.new_end).strip() or None


class EditIndex:
    """Finds the edits that fit a form. edits: the one that changes nothing, then the commonest."""

    def __init__(self, edits: Sequence[Edit]) -> None:
        self.edits = edits
        self._by_end: dict[str, list[int]] = {}
        for number, edit in enumerate(edits):
            self._by_end.setdefault(edit.old_end.lower()[-_LONGEST_AFFIX:], []).append(number)

    def candidates(self, form: str) -> list[int]:
        """The commonest edits that fit a form."""
        text, fitting = form.lower()[-_LONGEST_AFFIX:], [0]
        for start in range(len(text) + 1):
            numbers = self._by_end.get(text[start:], [])
            fitting += islice((n for n in numbers if self.edits[n].apply(form)), _MOST_CANDIDATES)
        return sorted(set(fitting))[:_MOST_CANDIDATES]
