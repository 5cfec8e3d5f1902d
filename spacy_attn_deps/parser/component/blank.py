"""A language's tokenizer where no parser brings one: spaCy's, or ours if it has no spaces."""

from spacy.language import Language

from ...about import ICU_LANGUAGES, SEGMENTED_LANGUAGES
from ...corpus.tokenising import blank_pipeline
from ...output.credit import give_credit
from ..segmenting.lattice import ICU_ALONE
from ..segmenting.segmenter import Segmenter
from ..shipped import CREDIT, read_multilingual
from .tokenizer import use_segmenter


def word_pipeline(lang: str) -> Language:
    """A pipeline that does nothing but cut text into words."""
    nlp = blank_pipeline(lang)
    give_words(nlp)
    return nlp


def give_words(nlp: Language) -> None:
    """Give a pipeline our tokenizer, if its own cannot find the words of its script."""
    if nlp.lang not in SEGMENTED_LANGUAGES or not goes_by_spaces(nlp):
        return
    if nlp.lang in ICU_LANGUAGES:
        use_segmenter(nlp, Segmenter(str(nlp.lang), lattice=ICU_ALONE))
    elif segmenter := read_multilingual().for_language(str(nlp.lang)).segmenter:
        use_segmenter(nlp, segmenter)
        give_credit(nlp, CREDIT)


def goes_by_spaces(nlp: Language) -> bool:
    """Whether the tokenizer knows no words: spaCy's plain one, or its Chinese one by characters."""
    is_plain = nlp.config["nlp"]["tokenizer"]["@tokenizers"] == "spacy.Tokenizer.v1"
    is_by_character = getattr(nlp.tokenizer, "segmenter", None) == "char"
    is_own = not type(nlp.tokenizer).__module__.startswith("spacy.")
    return (is_plain or is_by_character) and not is_own
