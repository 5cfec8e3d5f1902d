"""Languages that have two codes. It is light to import."""

# Most Norwegian is Bokmål. UD calls it `no`, and spaCy and simplemma call it `nb`.
_USUAL_CODES = {"no": "nb"}


def usual_code(lang: str) -> str:
    """The code under which a language's rules and word lists are kept."""
    return _USUAL_CODES.get(lang, lang)
