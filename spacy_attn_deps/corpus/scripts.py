"""The scripts that are written without spaces between words. It is light to import."""

import regex

# These three are the insides of a character class, for the `regex` module.
CHINESE_AND_JAPANESE = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc"
# The weights of stored segmenters depend on this list, so a new script belongs in the next one.
SEGMENTED = CHINESE_AND_JAPANESE + r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Yi}"
UNSPACED = SEGMENTED + r"\p{Bopomofo}"

_CHARACTER = regex.compile(f"[{UNSPACED}]")
_RUN = regex.compile(f"[{UNSPACED}]{{4,}}")

# spaCy's tokenizer compiles its rules with `re`, which knows scripts only as ranges.
_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HIRAGANA, _KATAKANA = "\u3041-\u309f", "\u30a1-\u30fa\u30fc-\u30ff"
_SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"
_WIDE_MARKS = "\u3001-\u3004\u3008-\u3020\u30fb！（）：；？"
# Tokenizer rules that cut at each mark, each Han character and each change of script.
UNSPACED_INFIXES = (
    f"(?<=[{_HAN}{_WIDE_MARKS}])(?=.)|(?=[{_HAN}{_WIDE_MARKS}])",
    *(
        f"(?<=[{script}])(?=[^{script}])|(?<=[^{script}])(?=[{script}])"
        for script in (_HIRAGANA, _KATAKANA, _SOUTHEAST_ASIAN)
    ),
)


def is_unspaced(text: str) -> bool:
    """Whether much of a text is in a script that sets no spaces between its words."""
    return 3 * sum(map(len, _RUN.findall(text))) > len(text)


def has_unspaced(text: str) -> bool:
    """Whether a character, or any character of a text, is in a script without spaces."""
    return bool(_CHARACTER.search(text))
