"""A pipeline and its language: what cuts its text into words, and whether a text is its own."""

from collections.abc import Iterable

from spacy.language import Language

from ..about import ANY_LANGUAGE, DEFAULT_MODEL, UNSPACED_LANGUAGES
from ..corpus.languages import (
    is_unspaced,
    language_name,
    likeliest_language,
    other_language,
    sample_of,
)
from ..corpus.tokenising import blank_pipeline
from ..errors import AttnDepsError, note
from ..output.credit import give_credit
from ..parser.shipped import CREDIT, read_multilingual
from .attn_deps import AttnDeps
from .attn_parser import AttnParser
from .tokenizer import LearnedTokenizer, use_segmenter


def learned_languages() -> list[str]:
    """The codes of the languages that the shipped multilingual parser has learned."""
    return sorted(read_multilingual().languages)


def give_words(nlp: Language) -> None:
    """Give a pipeline the shipped tokenizer, if its own cannot find the words of its script."""
    if nlp.lang not in UNSPACED_LANGUAGES or not _is_helpless(nlp):
        return
    if segmenter := read_multilingual().for_language(str(nlp.lang)).segmenter:
        use_segmenter(nlp, segmenter)
        give_credit(nlp, CREDIT)


def _is_helpless(nlp: Language) -> bool:
    """spaCy's plain tokenizer goes by spaces, and its Chinese one by characters unless set up."""
    is_plain = nlp.config["nlp"]["tokenizer"]["@tokenizers"] == "spacy.Tokenizer.v1"
    is_by_character = getattr(nlp.tokenizer, "segmenter", None) == "char"
    is_own = not type(nlp.tokenizer).__module__.startswith("spacy.")
    return (is_plain or is_by_character) and not is_own


def cutter_for(nlp: Language, lang: str | None) -> Language:
    """The pipeline whose tokenizer cuts text in `lang`. One that was learned is always kept."""
    if isinstance(nlp.tokenizer, LearnedTokenizer) or lang in (None, nlp.lang):
        return nlp
    cutter = blank_pipeline(str(lang))
    give_words(cutter)
    return cutter


def check_language(
    nlp: Language, texts: Iterable[str], lang: str | None, *, has_words: bool = False
) -> None:
    """Refuse text that the defaults would plainly misread, and note what the user's choice may.

    lang: what the user gave, or the data's name told. has_words: the text need not be cut.
    """
    sample, pipes = sample_of(texts), [pipe for _, pipe in nlp.pipeline]
    parser = next((pipe for pipe in reversed(pipes) if isinstance(pipe, AttnParser)), None)
    if not has_words and is_unspaced(sample):
        _check_cut(cutter_for(nlp, lang), sample)
    if parser and (complaint := parser.other_language(sample)):
        if lang is None and parser.is_shipped:
            raise AttnDepsError(f"{complaint} To parse it as it is, give --lang {nlp.lang}.")
        parser.note_language(complaint)
    is_english = any(isinstance(p, AttnDeps) and p.source.own.name == DEFAULT_MODEL for p in pipes)
    if not parser and is_english and lang is None and (found := other_language(sample, ["en"])):
        note(
            f"The text seems to be {language_name(found)}, and {DEFAULT_MODEL} knows only English. "
            f"Give --lang {found}, which chooses a multilingual model."
        )


def _check_cut(cutter: Language, sample: str) -> None:
    if isinstance(cutter.tokenizer, LearnedTokenizer):
        can_cut = cutter.tokenizer.segmenter.lang != "en"
    else:
        can_cut = not _is_helpless(cutter)
    if not can_cut:
        found = likeliest_language(sample)
        code = found if found in UNSPACED_LANGUAGES else "zh"
        whose = "any language" if cutter.lang == ANY_LANGUAGE else language_name(str(cutter.lang))
        raise AttnDepsError(
            f"The text has no spaces between its words, and the tokenizer for {whose} cannot find "
            f"them. Give --lang {code} if it is {language_name(code)}, or cut it yourself and "
            "give `parse` --pretokenized."
        )
