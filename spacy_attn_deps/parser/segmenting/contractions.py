"""Contractions that twenty sentences are too few to show in full."""

from collections.abc import Mapping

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
    article: f"l{article}" for article in ("lo", "la", "le", "l'", "l’")
}
_PORTUGUESE_ARTICLES = ("o", "a", "os", "as")
_PORTUGUESE_POINTERS = [
    stem + ending for stem in ("est", "ess", "aquel", "el") for ending in ("e", "a", "es", "as")
] + ["isto", "isso", "aquilo"]

CONTRACTIONS: dict[str, Mapping[str, tuple[str, ...]]] = {
    lang: {form: tuple(words.split("+")) for form, words in (i.split("=") for i in row.split())}
    for lang, row in _ROWS.items()
}
CONTRACTIONS["it"] = {
    stem + ending: (preposition, article)
    for preposition, stem in _ITALIAN.items()
    for article, ending in _ITALIAN_ARTICLES.items()
}
CONTRACTIONS["pt"] = {
    **{
        stem + word: (preposition, word)
        for preposition, stem in (("de", "d"), ("em", "n"))
        for word in (*_PORTUGUESE_ARTICLES, *_PORTUGUESE_POINTERS)
    },
    **{f"pel{article}": ("por", article) for article in _PORTUGUESE_ARTICLES},
    **{"ao": ("a", "o"), "aos": ("a", "os"), "à": ("a", "a"), "às": ("a", "as")},
    **{"num": ("em", "um"), "numa": ("em", "uma")},
}
FIRST_TAG = "ADP"
# The part of speech of those that are also a word of their own.
HOMOGRAPHS = {"fr": {"des": "DET"}, "pt": {"nos": "PRON"}}
