"""Which words a multiword token stands for."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...corpus.multiword import Written, written_tokens
from ...corpus.sentence import UPOS, Sentence
from .contractions import CONTRACTIONS, FIRST_TAG, HOMOGRAPHS

_DOUBTFUL_SHARE = 0.1


class Expansion(NamedTuple):
    """A token that is also a word of its own has tags by which to tell the two apart.

    split_tag: the part of speech of its first word. whole_tag: that of the word of its own.
    """

    words: Sequence[str]
    split_tag: str | None = None
    whole_tag: str | None = None


def expand(form: str, expansions: Mapping[str, Expansion]) -> Expansion | None:
    """With the words in the token's letter case."""
    if (found := expansions.get(form.lower())) is None:
        return None
    words, start = list(found.words), 0
    if "".join(words) == form.lower() and len(form.lower()) == len(form):
        for position, word in enumerate(found.words):
            words[position], start = form[start : start + len(word)], start + len(word)
    elif form.isupper() and len(form) > 1:
        words = [word.upper() for word in words]
    elif form[0].isupper():
        words[0] = words[0].capitalize()
    return found._replace(words=words)


def learn_expansions(
    sentences: Sequence[Sentence], lang: str, start: Mapping[str, Expansion]
) -> dict[str, Expansion]:
    readings: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    tags: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for token, tag in _tagged_tokens(sentence):
            form = token.form.lower()
            readings[form][tuple(word.lower() for word in token.words)] += 1
            tags[form, len(token.words) > 1][tag] += 1
    known, homographs = CONTRACTIONS.get(lang, {}), HOMOGRAPHS.get(lang, {})
    if not any(words in readings.get(form, ()) for form, words in known.items()):
        known = {}  # this treebank does not split contractions, or splits them otherwise
    expansions = {**{form: Expansion(words) for form, words in known.items()}, **start}
    for form, counts in readings.items():
        whole, split = counts.pop((form,), 0), counts.total()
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
        expansions[form] = Expansion(known[form], FIRST_TAG, homographs[form])
    return dict(sorted(expansions.items()))


def unsplit(sentence: Sentence) -> Sentence | None:
    """The sentence as it is read before its tokens are expanded, if that differs.

    A token has its first word's part of speech, from which the tagger learns to tell homographs.
    """
    tagged = list(_tagged_tokens(sentence))
    if all(token.is_spelled for token, _ in tagged):
        return None
    rows = [
        [str(number), token.form, "_", tag, *"_____", "_" if token.space_after else "SpaceAfter=No"]
        for number, (token, tag) in enumerate(tagged, 1)
    ]
    return Sentence.from_rows(rows, (), sentence.origin)


def _tagged_tokens(sentence: Sentence) -> Iterator[tuple[Written, str]]:
    tags, position = sentence.column(UPOS), 0
    for token in written_tokens(sentence):
        yield token, tags[position]
        position += len(token.words)
