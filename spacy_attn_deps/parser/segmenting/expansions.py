"""Which words a multiword token stands for."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...corpus.multiword import Written, written_tokens
from ...corpus.sentence import UPOS, Sentence
from ..folding import folded_tokens

_DOUBTFUL_SHARE = 0.1

# Contractions that twenty sentences are too few to show in full.
_ROWS = {
    "fr": "au=à+le aux=à+les du=de+le des=de+les auquel=à+lequel auxquels=à+lesquels "
    "auxquelles=à+lesquelles duquel=de+lequel desquels=de+lesquels desquelles=de+lesquelles",
    "de": "am=an+dem ans=an+das aufs=auf+das beim=bei+dem durchs=durch+das fürs=für+das im=in+dem "
    "ins=in+das übers=über+das ums=um+das vom=von+dem zum=zu+dem zur=zu+der",
    "es": "al=a+el del=de+el",
    "ca": "al=a+el als=a+els del=de+el dels=de+els pel=per+el pels=per+els",
}
_ITALIAN = {"a": "a", "da": "da", "di": "de", "in": "ne", "su": "su"}
_ITALIAN_ARTICLES = {"il": "l", "i": "i", "gli": "gli"} | {
    article: f"l{article}" for article in ("lo", "la", "le", "l'")
}
_PORTUGUESE_ARTICLES = ("o", "a", "os", "as")
_PORTUGUESE_POINTERS = [
    stem + ending for stem in ("est", "ess", "aquel", "el") for ending in ("e", "a", "es", "as")
] + ["isto", "isso", "aquilo"]

_CONTRACTIONS: dict[str, Mapping[str, tuple[str, ...]]] = {
    lang: {form: tuple(words.split("+")) for form, words in (i.split("=") for i in row.split())}
    for lang, row in _ROWS.items()
}
_CONTRACTIONS["it"] = {
    stem + ending: (preposition, article)
    for preposition, stem in _ITALIAN.items()
    for article, ending in _ITALIAN_ARTICLES.items()
}
_CONTRACTIONS["pt"] = {
    **{
        stem + word: (preposition, word)
        for preposition, stem in (("de", "d"), ("em", "n"))
        for word in (*_PORTUGUESE_ARTICLES, *_PORTUGUESE_POINTERS)
    },
    **{f"pel{article}": ("por", article) for article in _PORTUGUESE_ARTICLES},
    **{"ao": ("a", "o"), "aos": ("a", "os"), "à": ("a", "a"), "às": ("a", "as")},
    **{"num": ("em", "um"), "numa": ("em", "uma")},
}
_FIRST_TAG = "ADP"
# The part of speech of those that are also a word of their own.
_HOMOGRAPHS = {"fr": {"des": "DET"}, "pt": {"nos": "PRON"}}


class Expansion(NamedTuple):
    """A multiword token's words. If it is also a word of its own, tags tell the two apart.

    split_tag: the part of speech of its first word. whole_tag: that of the word of its own.
    """

    words: Sequence[str]
    split_tag: str | None = None
    whole_tag: str | None = None


def expand(form: str, expansions: Mapping[str, Expansion]) -> Expansion | None:
    """The token's words, in its letter case, if it stands for several."""
    if (found := expansions.get(form.lower())) is None:
        return None
    return found._replace(words=in_case_of(form, found.words))


def in_case_of(form: str, small: Sequence[str]) -> list[str]:
    """A token's words, given in small letters, with the token's capitals."""
    words, start = list(small), 0
    if "".join(words) == form.lower() and len(form.lower()) == len(form):
        for position, word in enumerate(small):
            words[position], start = form[start : start + len(word)], start + len(word)
    elif form.isupper() and len(form) > 1:
        words = [word.upper() for word in words]
    elif form[0].isupper():
        words[0] = words[0].capitalize()
    return words


def learn_expansions(
    sentences: Sequence[Sentence], lang: str, start: Mapping[str, Expansion]
) -> dict[str, Expansion]:
    """Learn the words of each multiword token, adding to those that a start knows."""
    readings: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    tags: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for token, tag in _with_tags(folded_tokens(sentence, lang), sentence):
            form = token.form.lower()
            readings[form][tuple(word.lower() for word in token.words)] += 1
            tags[form, len(token.words) > 1][tag] += 1
    known, homographs = _CONTRACTIONS.get(lang, {}), _HOMOGRAPHS.get(lang, {})
    if not any(words in readings.get(form, ()) for form, words in known.items()):
        known = {}  # this treebank does not split contractions, or splits them otherwise
    certain = [form for form in start.keys() & readings.keys() if not start[form].whole_tag]
    if 2 * sum(set(readings[form]) == {(form,)} for form in certain) > max(len(certain), 2):
        start = {}  # these trees leave whole what the start splits
    expansions = {**{form: Expansion(words) for form, words in known.items()}, **start}
    for form, counts in readings.items():
        whole, split = counts.pop((form,), 0), counts.total()
        if form in start and _agrees(start[form], counts, whole):
            continue
        expansions.pop(form, None)
        if not split:
            continue
        ((words, _),) = counts.most_common(1)
        pair = [
            max(tags[form, s], key=tags[form, s].__getitem__, default="_") for s in (True, False)
        ]
        is_spelled, is_close = (
            "".join(words) == form,
            min(whole, split) >= _DOUBTFUL_SHARE * max(whole, split),
        )
        if is_close and not is_spelled and "_" not in pair and pair[0] != pair[1]:
            expansions[form] = Expansion(words, *pair)
        elif split > whole and not (is_spelled and whole):
            expansions[form] = Expansion(words)
    for form in known.keys() & homographs.keys():
        expansions[form] = Expansion(known[form], _FIRST_TAG, homographs[form])
    return dict(sorted(expansions.items()))


def _agrees(known: Expansion, splits: Counter[tuple[str, ...]], whole: int) -> bool:
    """Whether the trees' readings of a token fit the expansion that is known.

    A few trees often show only one reading of a homograph, which is no reason to forget it.
    """
    is_split_alike = not splits or splits.most_common(1)[0][0] == tuple(known.words)
    return is_split_alike and (bool(known.whole_tag) or not whole)


def unsplit(sentence: Sentence) -> Sentence | None:
    """The sentence as it is read before its tokens are expanded, if that differs.

    A token has its first word's part of speech, from which the tagger learns to tell homographs.
    """
    tagged = list(_with_tags(written_tokens(sentence), sentence))
    if all(token.is_spelled for token, _ in tagged):
        return None
    rows = [
        [str(number), token.form, "_", tag, *"_____", "_" if token.space_after else "SpaceAfter=No"]
        for number, (token, tag) in enumerate(tagged, 1)
    ]
    return Sentence.from_rows(rows, (), sentence.origin)


def _with_tags(tokens: Sequence[Written], sentence: Sentence) -> Iterator[tuple[Written, str]]:
    tags, position = sentence.column(UPOS), 0
    for token in tokens:
        yield token, tags[position]
        position += len(token.words)
