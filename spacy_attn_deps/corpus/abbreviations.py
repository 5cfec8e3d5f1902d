"""Which words a full stop abbreviates: spaCy's lists, the titles that they lack, and shape."""

import re
from collections.abc import Container
from functools import cache

import regex
from spacy.util import get_lang_class

from .aliases import usual_code

_SLAVIC_TITLES = "doc ing inž mag mgr mr prof sv tzv npr"
_CYRILLIC_TITLES = "акад ген доц инж напр проф св ул бул просп"
_NORDIC_TITLES = "dvs evt frk hr inkl jf jfr kl pga st"
# These lead on to another word, even to a name, so no sentence ends in one. Those that are also
# words of their own are listed in capitals, which is how they stand before a name.
_NEVER_LAST = {
    "af": "adv ds mej mev mnr",
    "be": f"{_CYRILLIC_TITLES} вул гл пр праф сп",
    "bg": f"{_CYRILLIC_TITLES} гр",
    "ca": "av dra sr sra srta",
    "cs": f"{_SLAVIC_TITLES} bc Gen judr mj mudr Nám např phdr plk popř resp rndr tj ul zejm",
    "da": _NORDIC_TITLES,
    "de": "bspw bzw dipl evtl Fr frl geb ggf hr hl ing inkl med sog st vgl zzgl",
    "el": "αγ βλ δηλ δρ κ καθ κκ οδ",
    "en": "approx asst esp excl incl v viz Capt Col Cpl Gen Gov Hon Lt Maj Messrs Mr Mrs Ms Pres "
    "Rep Rev Sen Sgt",
    "es": "arq av avda Cnel dña dra Gral ing lic mons pte sr sra sras sres srta sta sto",
    "fi": "em esim ks ns vrt",
    "fr": "av bd Me mgr MM mlle mme pr st ste",
    "ga": "tUas",
    "hr": f"{_SLAVIC_TITLES} dipl gđa gosp sc tj ul",
    "hu": "id ifj ill pl ún",
    "hy": "պրն պրոֆ տիկ",
    "id": "bpk dra drs hj ir jend jl kab kec Kol ny sdr tn",
    "is": "hr hv hæstv sbr skv sr",
    "it": "arch avv cav cfr comm dott egr gen gent geom ing mons On rag sen sig sigg spett",
    "ka": "პროფ წმ",
    "lt": "doc gerb kun pvz šv",
    "lv": "doc piem sv",
    "mr": "कु डॉ प्रा श्री सौ",
    "nb": _NORDIC_TITLES,
    "nl": "bijv bv dhr drs ds ing ir mevr mr mw st zgn",
    "nn": _NORDIC_TITLES,
    "pl": "abp al bp doc ds gen hab inż kard kpt ks mec mgr mjr np płk ppłk prez red św tj tzn tzw "
    "ul woj",
    "pt": "arq av dra eng exma exmo pe profa sr sra srta sta sto",
    "ro": "av bd conf dl dna Gen ing lect pr sf str",
    "ru": f"{_CYRILLIC_TITLES} оз пер пл пос тов",
    "sk": f"{_SLAVIC_TITLES} bc Gen judr mudr Nám napr phdr plk príp resp rndr tj ul",
    "sl": f"{_SLAVIC_TITLES} dipl gdč oz tj ul",
    "sr": f"{_SLAVIC_TITLES} dipl gđa tj ul {_CYRILLIC_TITLES} др нпр тзв тј",
    "sv": "dvs inkl jfr kl resp",
    "tr": "Av doç Gen Op örn sn uzm yrd",
    "uk": f"{_CYRILLIC_TITLES} вул ім пров смт",
    "vi": "bs gs pgs ths tp ts",
}
_NEVER_LAST_ANYWHERE = "cf Dr Prof vs"
_WITH_CAPITAL_TITLES = ("de", "en", "fr")  # "the prof" is a word
# These mean "and so on", and often end a sentence.
_ENDING_LISTS = re.compile(
    "apod|at[dď]|dll|dsb|dst|ecc|en[sz]|etc|it[dp]|jne|osv|usw|utt|vb|yms?|κλπ"
)
# Before a number, these are abbreviations and end no sentence.
_BEFORE_NUMBERS = re.compile(
    "(?i)figs?|tab|eqs?|nos?|nr|vols?|pp?|ch|chap|sec|sect|art|ex|ca|approx|abb|bd|kap|s|tel|ref"
    "|est|min|max|para|pt|pág|pag|núm|str|ok|godz|poz|ust|odst|рис|табл|стр|см|ст|ок"
)
_COMMON = re.compile(
    "(?i)abbr|abbrev|acc|addr|admin|anon|approx|appt|assn|assoc|asst|attn|ave|avg|bros|co|corp|dept"
    "|dist|div|doz|eds?|env|equiv|esp|est|excl|ext|gov|govt|ibid|illus|inc|incl|inst|intl"
    "|maj|max|min|misc|natl|opp|orig|oz|pres|prev|qty|ref|reg|rep|resp|rev|sec|sect|sep"
    "|supp|suppl|temp|trans|univ|usu|viz|vols?|yrs?"
)
# No word has no vowel, or ends as "Hauptstr" and "Kundennr" do, and few have a stop inside.
_SHAPE = regex.compile(
    r"(?i)[b-df-hj-np-tv-xzčćđłńřśšźżž]{2,5}|[бвгґджзклмнпрстфхцчшщ]{2,5}|[βγδζθκλμνξπρσςτφχψ]{2,5}"
    r"|\p{L}{3,}(?:str|[^\Waeiouh]nr|nnr)|(?:\p{L}{1,4}\.)+\p{L}{1,4}"
)
# Where r and l can be a syllable's vowel, as in "vlk" and "trg", or w can.
_WITHOUT_VOWELS = ("bs", "cs", "cy", "hr", "mk", "sk", "sl", "sr")
_SYLLABIC = re.compile(r"(?i)[^.]*[^.][rlwр][^.]+")


def is_never_last(word: str, lang: str) -> bool:
    """Whether this is an abbreviation that no sentence ends in, as a title is.

    Here and below, the word is given without its final stop.
    """
    known = _never_last(lang)
    return word in known or (word.lower() in known and (lang == "vi" or not _is_acronym(word)))


def is_abbreviation(word: str, lang: str) -> bool:
    """Whether a full stop after this word is likely to be part of it."""
    if is_never_last(word, lang) or word in _listed_by_spacy(lang) or ends_a_list(word):
        return True
    if _is_acronym(word) or (lang in _WITHOUT_VOWELS and _SYLLABIC.fullmatch(word)):
        return False
    is_common = lang == "en" and bool(_COMMON.fullmatch(word))
    return is_common or bool(_SHAPE.fullmatch(word)) or word.lower() in _listed_by_spacy(lang)


def _is_acronym(word: str) -> bool:
    return len(word) > 1 and word.isalpha() and word.isupper()


def ends_a_list(word: str) -> bool:
    """Whether this abbreviates "and so on"."""
    return bool(_ENDING_LISTS.fullmatch(word))


def stands_before_numbers(word: str) -> bool:
    """Whether this is an abbreviation if a number follows, though it may be a word elsewhere."""
    return bool(_BEFORE_NUMBERS.fullmatch(word))


def keeps_stops(words: Container[str], lang: str) -> bool:
    """Whether a treebank with these words, in small letters, leaves an abbreviation its stop."""
    return sum((f"{word}." in words) - (word in words) for word in _never_last(lang)) >= 0


@cache
def _never_last(lang: str) -> frozenset[str]:
    own = _NEVER_LAST.get(usual_code(lang), "")
    shared = _NEVER_LAST_ANYWHERE if lang in _WITH_CAPITAL_TITLES else _NEVER_LAST_ANYWHERE.lower()
    return frozenset(f"{own} {shared}".split())


@cache
def _listed_by_spacy(lang: str) -> frozenset[str]:
    """The abbreviations among the tokenizer's exceptions, but for single letters."""
    try:
        exceptions = get_lang_class(lang).Defaults.tokenizer_exceptions or {}
    except ImportError:
        return frozenset()
    return frozenset(form[:-1] for form in exceptions if form.endswith(".") and len(form) > 2)
