"""A sentence's parts of speech, features and lemmas, as far as they are annotated."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .sentence import FEATS, LEMMA, UPOS, Sentence

UNIVERSAL_TAGS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
TAG_COLUMNS = {"upos": UPOS, "feats": FEATS, "lemma": LEMMA}
_FEATURE = re.compile(r"[^\s=|]+=[^\s=|]+")


class Tags(NamedTuple):
    """One word's. None is not annotated, and empty features are annotated as none."""

    upos: str | None = None
    feats: str | None = None
    lemma: str | None = None


def tags_of(sentence: Sentence) -> list[Tags]:
    """Each word's tags, as far as they are annotated.

    FEATS has `_` for both none and unknown, so it means none only beside a word that has some.
    A tag that is not universal, or features that are no Name=Value pairs, count as unknown.
    """
    upos, feats, lemmas = (sentence.column(column) for column in TAG_COLUMNS.values())
    none = "" if any(map(_are_features, feats)) else None
    return [
        Tags(
            tag.upper() if tag.upper() in UNIVERSAL_TAGS else None,
            none if features == "_" else features if _are_features(features) else None,
            None if lemma == "_" else lemma,
        )
        for tag, features, lemma in zip(upos, feats, lemmas, strict=True)
    ]


def describe_unlearned(sentences: Sequence[Sentence]) -> Iterator[str]:
    """A note for each column that has cells which `tags_of` takes for unknown."""
    checks = {
        UPOS: (lambda cell: cell.upper() in UNIVERSAL_TAGS, "UPOS is none of UD's 17 tags"),
        FEATS: (_are_features, "FEATS is not a list of Name=Value pairs"),
    }
    for column, (is_valid, fault) in checks.items():
        cells = ((s, word, cell) for s in sentences for word, cell in enumerate(s.column(column)))
        if odd := [item for item in cells if item[2] != "_" and not is_valid(item[2])]:
            sentence, word, cell = odd[0]
            yield (
                f"Words whose {fault}, and is not learned: {len(odd)}. The first is "
                f"{cell[:40]!r}, at {sentence.word_origins()[word]}."
            )


def split_features(features: str) -> dict[str, str]:
    return dict(item.partition("=")[::2] for item in features.split("|") if item)


def join_features(features: Mapping[str, str]) -> str:
    """Join features in UD's order, which ignores letter case. spaCy's does not."""
    pairs = (
        f"{name}={','.join(sorted(values.split(','), key=str.lower))}"
        for name, values in features.items()
    )
    return "|".join(sorted(pairs, key=str.lower))


def _are_features(cell: str) -> bool:
    return all(map(_FEATURE.fullmatch, cell.split("|")))


def is_tagged(sentence: Sentence) -> bool:
    return any(map(any, tags_of(sentence)))
