"""Whether the words after a quotation belong to it, where no small letter shows that."""

import re
from collections.abc import Sequence

# A quotation is the complement of these, so they never start a sentence.
_PARTICLES = {
    "ja": "と とは とか との という って など なんて を は に の も や へ",
    "ko": "고 라고 하고 하며 라며 라는 하는",
    "ug": "دەپ دېدى دېگەن دەيدۇ دەپتۇ دېدىم",
    "mr": "असे असं",
}
# The commonest verbs that say who spoke.
_VERBS = {
    "ar": "[وف]?(?:قال|سأل|صاح|أجاب|صرخ)ت?(?:ه|ها|ني)?",
    "en": "said|says|asked|asks|cried|shouted|replied|exclaimed|whispered|wondered|yelled|demanded",
    "fa": "(?:گفت|پرسید)(?:م|ند)?",
    "he": "(?:אמר|שאל|צעק|קרא)(?:ה|ו|תי)?|ענה|ענתה",
    "ka": "თქვა|იკითხა|ჰკითხა|უთხრა|უპასუხა",
    "vi": "hỏi|nói|đáp|bảo|kêu",
    "zh": ".?[说說问問喊答]道?|道",
}
_NEW_SUBJECTS = ("He", "She", "It", "We", "They", "The", "No", "Nobody")
LONGEST_TAG = 5


def is_particle(word: str, lang: str) -> bool:
    """Whether this word ties the quotation before it into a sentence, as Japanese と does."""
    return word in _PARTICLES.get(lang, "").split()


def is_speech_tag(clause: Sequence[str], lang: str) -> bool:
    """Whether these few words say who spoke, as "Mary asked" does."""
    if lang not in _VERBS or len(clause) > LONGEST_TAG or clause[0] in _NEW_SUBJECTS:
        return False
    return any(re.fullmatch(_VERBS[lang], word) for word in clause)
