"""Pronouns that are written onto a verb, found by their closed class and a dictionary's verbs."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import regex

from ...corpus.dictionary import dictionary_for
from .expansions import Expansion, in_case_of
from .lexicon import Lexicon

Words = tuple[str, ...]

_HYPHENATED = regex.compile(r"\p{L}+(?:-[lmt]'|-\p{L}+)*")

_SPANISH = re.compile(r"(\w{2,}?)(se)?(te|os)?(me|nos)?(l[aeo]s?)?")
_SPANISH_SHORT = re.compile(
    r"(?:d[aá]|d[ií]|dé)(?:me|nos|les?|lo|(?:me|te|se|nos)l[aeo]s?)|vete"
    r"|(?:h[aá]z|p[oó]n|t[eé]n)(?!se$)(?:me|te|se|nos|l[aeo]s?)+"
)
_UNACCENTED = str.maketrans("áéíóúêô", "aeioueo")

_ITALIAN = re.compile(r"(?:([mtscv]e|glie)(l[aeio]|ne)|([mtscv]i|gli|l[aeio]|ne))")
# A short imperative doubles the pronoun's consonant. "Dallo" and "fatti" are other words.
_ITALIAN_SHORT = re.compile(
    r"(?!fatti$|ditte)(di|da|fa|sta|va)(?:([mtcn]|(?<=i)l)(?=\2)|(?<!da)(?=gli)|(?=glie))"
)
# The end of a verb form that takes pronouns, and their start: an infinitive or a gerund, a
# participle, or an imperative. Very many nouns end as "portale" and "cantine" do.
_ITALIAN_JOINT = re.compile(
    r"(?:[aeiou]r|ndo|ecco) |[ts][aeio] si$"
    r"|(?:[aei]te|iamo) (?!si)|a (?!l[ei]$|ne$|si)|i (?![ln]e$|si)"
)

_PORTUGUESE_PRONOUN = r"me|te|se|nos|vos|lhes?|(?:[lnmt]|lh)?[oa]s?"
_PORTUGUESE = re.compile(
    rf"(\w\w[\w-]*?)((?:-(?:{_PORTUGUESE_PRONOUN}))+)(?:-(ei|ás?|emos|eis|ão|ia[sm]?|íamos|íeis))?"
)
_PORTUGUESE_PAIR = re.compile(r"(m|t|lh)([oa]s?)")

_FRENCH_PRONOUN = re.compile(
    r"(?i:(?:-t)?-(?:ils?|elles?|on)\b|-(?:je|tu|nous|vous|ce|moi|toi|lui|leur|les?|la|en|y)\b|-[lmt]')"
)
_FRENCH = re.compile(rf"(\w[\w-]*?){_FRENCH_PRONOUN.pattern}+")
_FRENCH_NOUNS = re.compile(r"(?i)rendez-vous|chez-\w+|.*-à-\w+")

# Pronouns by which a treebank shows that it splits them off.
_TELLING = {"es": ("se", "lo", "le"), "it": ("si", "lo", "ci"), "pt": ("se", "lhe", "me")}
_TELLING_IN_FRENCH = ("-il", "-t-il", "-elle", "-ce", "-vous", "-on")


def splits_clitics(lang: str, expansions: Mapping[str, Expansion], lexicon: Lexicon) -> bool:
    """Whether the language has such pronouns, and the treebank makes words of them."""
    if lang == "fr":
        return any(pronoun in lexicon.words for pronoun in _TELLING_IN_FRENCH)
    pronouns = _TELLING.get(lang, ())
    return any(len(form) > 4 and found.words[-1] in pronouns for form, found in expansions.items())


def verbs_with_clitics(chunk: str, lang: str) -> Iterator[tuple[int, int]]:
    """Yield where each verb with its pronouns is, in a language that makes one token of them."""
    return (found.span() for found in _HYPHENATED.finditer(chunk) if clitic_words(found[0], lang))


@lru_cache(2**12)
def clitic_words(form: str, lang: str) -> Words:
    """The verb and the pronouns that a token is made of, or nothing."""
    words = _ANALYSERS[lang](form.lower()) if lang in _ANALYSERS else ()
    return tuple(in_case_of(form, words)) if words else ()


def french_cuts(chunk: str) -> dict[int, bool]:
    """Whether a token ends at each place of a hyphenated word: only before a verb's pronouns."""
    cuts: dict[int, bool] = {}
    for found in _HYPHENATED.finditer(chunk):
        word, start = found[0], found.start()
        if "-" not in word:
            continue
        verb = _FRENCH.fullmatch(word)
        if verb and not _FRENCH_NOUNS.fullmatch(word) and verb[1].lower() in dictionary_for("fr"):
            starts = {p.start() for p in _FRENCH_PRONOUN.finditer(word, verb.end(1))}
            cuts |= {start + place: place in starts for place in range(1, len(word))}
            cuts |= {found.end(): True} if word[-1] == "'" and chunk[found.end() :] else {}
        elif not word.endswith(("-ci", "-là", "'")) and not chunk.startswith("'", found.end()):
            cuts |= {start + place: False for place in range(1, len(word))}
    return cuts


def _spanish(form: str) -> Words:
    found = _SPANISH.fullmatch(form)
    if not found or not (pronouns := tuple(filter(None, found.groups()[1:]))):
        return ()
    host, plain = found[1], found[1].translate(_UNACCENTED)
    if _SPANISH_SHORT.fullmatch(form):
        return host if host == "dé" else plain, *pronouns
    # Any other verb form that takes a pronoun needs a written accent, as "cómelo" has.
    if host == plain and not re.search(r"(?:[aei]r|ndo) |[aei]d (?!os)", f"{host} {pronouns[0]}"):
        return ()
    known = dictionary_for("es")
    plain += "s" * (plain.endswith("mo") and pronouns[0] in ("nos", "se"))  # "vámonos"
    verb = host if host.endswith(("ír", "íd")) else plain
    # A dictionary gives one lemma, which for "cuenta" is the noun. "Cuentan" can only be the verb.
    others = (verb + "á", verb[:-2] + "ían") if verb.endswith("r") else (verb, verb + "n")
    lemmas = {known.get(other, "").removesuffix("se") for other in others}
    infinitives = {lemma for lemma in lemmas if re.search("[aeií]r$", lemma)}
    is_verb = verb in infinitives if verb.endswith("r") else bool(infinitives)
    whole = known.get(form)
    is_other_word = whole is not None and not (whole in infinitives or whole.endswith("rse"))
    return (verb, *pronouns) if is_verb and not is_other_word else ()


def _italian(form: str) -> Words:
    short = _ITALIAN_SHORT.match(form)
    if short and (found := _ITALIAN.fullmatch(form, short.end())):
        return short[1], *filter(None, found.groups())
    for place in range(max(len(form) - 6, 3), len(form) - 1):
        if (found := _ITALIAN.fullmatch(form, place)) and _is_italian_host(form, place):
            return form[:place], *filter(None, found.groups())
    return ()


def _is_italian_host(form: str, end: int) -> bool:
    host = form[:end]
    if not _ITALIAN_JOINT.search(f"{host} {form[end:]}"):
        return False
    known = dictionary_for("it")
    if host.endswith("r"):
        is_verb = any(known.get(verb) == verb for verb in (host + "e", host + "re"))
        return is_verb and known.get(form, "re").endswith(("re", "rsi"))
    is_verb = known.get(host, "").endswith("re") or host[-1] == "a" and host + "re" in known
    return (is_verb or host == "ecco") and form not in known


def _portuguese(form: str) -> Words:
    found = _PORTUGUESE.fullmatch(form)
    if not found:
        return ()
    host, pronouns, ending = found[1], found[2].split("-")[1:], found[3]
    if ending:  # "dir-lhe-ei" is "direi" around "lhe", and "fá-lo-ei" has lost its r
        host = host.translate(_UNACCENTED).removesuffix("r") + "r" + ending
    # Before "lo" and "nos", a verb drops its last consonant.
    forms = (host, host.translate(_UNACCENTED) + "r", host + "s", host + "z")
    if not any(verb in dictionary_for("pt") for verb in forms):
        return ()
    pairs = ((_PORTUGUESE_PAIR.fullmatch(pronoun), pronoun) for pronoun in pronouns)
    return host, *(
        word for pair, p in pairs for word in ((f"{pair[1]}e", pair[2]) if pair else (p,))
    )


_ANALYSERS: dict[str, Callable[[str], Words]] = {"es": _spanish, "it": _italian, "pt": _portuguese}
