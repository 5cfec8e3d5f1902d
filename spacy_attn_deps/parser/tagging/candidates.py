"""The lemmas that an unknown word might have, and their features.

Stored weights depend on every string here.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os.path import commonprefix
from typing import NamedTuple

from ...corpus.dictionary import dictionary_for, guess_lemma
from .inventory import ANY_TAG, Inventory, lexicon_key

_COMPOUND_MARKS, _LEAST_SHARE_MARKED, _SHORTEST_PART = "#_+", 0.02, 3
_MOST_EDITS, _LONGEST_WORD = 10, 50


class UnknownWord(NamedTuple):
    """A folded form, with its part of speech and its features if it has any."""

    form: str
    upos: str = ANY_TAG
    feats: str = ""


class LemmaCandidate(NamedTuple):
    """A possible lemma. is_invented: it is no known word, though the dictionary knows the form."""

    lemma: str
    features: list[str]
    is_invented: bool


class LemmaProposer:
    """Proposes lemmas from a treebank's edits and from the language's dictionary.

    All counts leave out the word's own form, so that a learned word looks like an unknown one.
    """

    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._index = inventory, inventory.edit_index
        self._edits = Counter[tuple[str, int]]()
        self._forms: dict[str, set[tuple[str, str]]] = defaultdict(set)
        self._lemmas: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for key, numbers in inventory.lexicon.items():
            upos, _, form = key.partition(" ")
            for number in numbers:
                self._edits[upos, number] += 1
                lemma = self._index.apply(number, form) or form
                self._forms[lemma].add((upos, self._lower(form)))
                self._lemmas[self._lower(form)].add((upos, lemma))

    @cached_property
    def _dictionary(self) -> Mapping[str, str]:
        return dictionary_for(self._inventory.lang)

    @cached_property
    def _mark(self) -> str:
        """What the treebank writes between the parts of a compound's lemma, if anything."""
        counts = Counter(
            m for lemma in self._forms for m in _COMPOUND_MARKS if m in lemma[1:-1]
        ).most_common(1)
        least = _LEAST_SHARE_MARKED * len(self._forms)
        return next((mark for mark, count in counts if count > least), "")

    @cached_property
    def _marked(self) -> dict[str, list[str]]:
        """The treebank's lemmas of compounds, by their spelling without the mark."""
        marked = defaultdict(list)
        for lemma in self._forms:
            if self._mark in lemma:
                marked[self._unmarked(lemma)].append(lemma)
        return marked

    def of(self, word: UnknownWord, *suggested: str) -> list[LemmaCandidate]:
        """The word's possible lemmas, with any that are suggested."""
        form, lower = word.form, self._lower(word.form)
        cases = (form, lower, self._index.casing.change(form, "title"))
        listed = [self._dictionary.get(spelling) for spelling in cases]
        guess = None
        if not any(listed) and len(form) <= _LONGEST_WORD:
            guess = guess_lemma(form, self._inventory.lang)
        counts = self._by_edits(word)
        found = [lemma for lemma in (*listed, guess) if lemma]
        found += [self._dictionary.get(lemma, lemma) for lemma in found]  # a participle's verb
        found += [self._lower(lemma) for lemma in found]
        found += sorted(lemma for upos, lemma in self._lemmas.get(lower, ()) if upos != word.upos)
        lemmas = dict.fromkeys([*counts, form, lower, *found, *suggested], "")
        for lemma in list(lemmas) if self._mark and len(form) <= _LONGEST_WORD else ():
            if lemma in found or counts.get(lemma) or lemma == lower:
                lemmas |= dict(self._compounds(lemma, lower))
        return [
            self._describe(word, lemma, listed, guess, counts.get(lemma, 0), parts)
            for lemma, parts in lemmas.items()
        ]

    def _by_edits(self, word: UnknownWord) -> dict[str, int]:
        """The lemmas that edits give, each with the number of like words that had its edit."""
        own = self._inventory.lexicon.get(lexicon_key(word.form, word.upos), ())
        counts = Counter[str]()
        for number in self._index.fitting(word.form):
            if count := self._edits[word.upos, number] - (number in own):
                counts[self._index.apply(number, word.form) or word.form] += count
        by_worth = sorted(counts, key=lambda lemma: -counts[lemma] * self._worth(word, lemma))
        return {lemma: counts[lemma] for lemma in by_worth[:_MOST_EDITS]}

    def _worth(self, word: UnknownWord, lemma: str) -> float:
        """An edit that matches a long ending tells more, and so does one that gives a word."""
        is_word = lemma in self._dictionary or self._others(lemma, self._lower(word.form))
        kept = len(commonprefix([self._lower(word.form), self._lower(lemma)]))
        return float(3 ** min(len(word.form) - kept, 5) * (1000 if is_word else 1))

    def _compounds(self, lemma: str, form: str) -> Iterator[tuple[str, str]]:
        """Yield the lemma with a mark between two or three known words, and what those are like."""
        if self._mark in lemma:
            return
        for head, tail in self._splits(lemma):
            for parts in ((head, tail), *((*pair, tail) for pair in self._splits(head))):
                firsts = [self._dictionary.get(part) or part.removesuffix("s") for part in parts]
                yield self._mark.join([*firsts[:-1], tail]), self._parts(form, "lemmas", parts)
                yield self._mark.join(parts), self._parts(form, "forms", parts)
        if "-" in lemma[1:-1]:
            yield lemma.replace("-", self._mark), "hyphen"
        for known in self._marked.get(lemma, ()):
            if self._others(known, form):
                yield known, "known"

    def _splits(self, word: str) -> Iterator[tuple[str, str]]:
        for place in range(_SHORTEST_PART - 1, len(word) - _SHORTEST_PART + 1):
            head, tail = word[:place], word[place:]
            is_long = min(len(head), len(tail)) > _SHORTEST_PART
            if tail in self._dictionary and (is_long or head in self._dictionary):
                yield head, tail

    def _parts(self, form: str, kind: str, parts: Sequence[str]) -> str:
        sizes = [min(len(part), 5) for part in parts]
        is_lemma = self._dictionary.get(parts[-1]) == parts[-1]
        seen = [bool(self._others(part, form)) for part in (parts[0], parts[-1])]
        shape = f"{len(parts)} {min(sizes)} {is_lemma:d} {parts[0] in self._dictionary:d}"
        return f"{shape}/{sizes[0]} {sizes[-1]}/{seen[0]:d}{seen[1]:d}/{kind}"

    def _others(self, lemma: str, form: str) -> set[str]:
        """The parts of speech with which other forms than this one have had the lemma."""
        return {upos for upos, other in self._forms.get(lemma, ()) if other != form}

    def _describe(
        self,
        word: UnknownWord,
        lemma: str,
        listed: list[str | None],
        guess: str | None,
        count: int,
        parts: str,
    ) -> LemmaCandidate:
        """listed: the dictionary's lemma of the form as it is, in lower case and in title case."""
        form, upos, plain = self._lower(word.form), word.upos, self._unmarked(lemma)
        lower, entry = self._lower(plain), self._dictionary.get(plain)
        if any(listed):
            source = "".join("-" if not it else "=" if it == plain else "x" for it in listed)
            agrees = any(it and self._lower(it) == lower for it in listed)
            verdict = "listed" if agrees else "related" if entry and entry in listed else "other"
        else:
            source = verdict = "unlisted" if not guess else "guess" if guess == plain else "rival"
        kind = "lemma" if entry == plain else "form" if entry else "none"
        others = self._others(lemma, form)
        seen = "own" if upos in others else "else" if others else "new"
        kept = len(commonprefix([form, lower]))
        edit, is_same = f"{form[kept:]}>{lower[kept:]}", form == lower
        case = _case_of(word.form) + _case_of(lemma)
        general = [
            *(f"{verdict} {kind}", f"{verdict} {is_same:d} {seen}", f"{source} {case}", seen),
            *(f"count {count.bit_length()}", f"{verdict} {count > 0:d}", f"case {case} {kind}"),
            *(f"parts {n} {part}" for n, part in enumerate(parts.split("/"))),
            f"marks {lemma.count(self._mark) if self._mark else 0} {min(len(plain) // 3, 6)}",
        ]
        particular = [
            *(f"end {lower[-size:]}" for size in (1, 2, 3, 4)),
            *(f"{form[max(kept - size, 0) : kept]}|{edit}" for size in (0, 1, 2, 3)),
            *(f"{verdict} {edit}", f"{verdict} {is_same:d} {form[-2:]}"),
            *(f"part {part}" for part in lemma.split(self._mark or " ") if part != lemma),
        ]
        if lemma != plain:
            kept = len(commonprefix([form, lemma]))
            particular += [f"{form[max(kept - size, 0) :]}>{lemma[kept:]}" for size in (0, 1)]
        for feature in word.feats.split("|"):
            particular += [f"{feature} {edit}", f"{feature} {verdict} {is_same:d}"]
        is_word = entry or others or is_same or verdict == "listed" or parts
        is_invented = any(listed) and not is_word and upos != "PROPN"
        features = [*general, *(f"{upos} {feature}" for feature in (*general, *particular))]
        return LemmaCandidate(lemma, features, is_invented)

    def _lower(self, text: str) -> str:
        return self._index.casing.change(text, "lower")

    def _unmarked(self, lemma: str) -> str:
        return lemma.replace(self._mark, "") or lemma


def _case_of(text: str) -> str:
    return "U" if text.isupper() and len(text) > 1 else "T" if text[:1].isupper() else "l"
