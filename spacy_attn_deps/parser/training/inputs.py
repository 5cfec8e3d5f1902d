"""The languages, the model and the raw text of `fit` and `curve`, from their arguments."""

from collections.abc import Sequence
from dataclasses import replace

from ...about import ANY_LANGUAGE, default_model
from ...corpus.document import Document, guess_short_texts, language_of, sample_of, told_language_of
from ...corpus.inputs import Data
from ...corpus.language_choice import LanguageChoice, tell_languages
from ...corpus.languages import language_code
from ...corpus.reader import Reader
from ...corpus.treebank import Treebank
from ...errors import AttnDepsError
from ...wording import counted


def languages_to_learn(
    reader: Reader, treebanks: Sequence[Treebank], given: Sequence[str], start: str | None
) -> list[str]:
    """Each treebank's language. given: the user's, for all treebanks or for each."""
    codes = [language_code(code) for item in given for code in item.split(",") if code.strip()]
    if len(codes) not in (0, 1, len(treebanks)):
        raise AttnDepsError(
            f"--lang names {counted(len(codes), 'language')} for "
            f"{counted(len(treebanks), 'treebank')}. Give one for all, or one for each."
        )
    if ANY_LANGUAGE in codes and len(set(codes)) > 1:
        raise AttnDepsError(f"--lang {ANY_LANGUAGE} is no one language. Give each treebank's own.")
    documents = [
        replace(reader, lang=codes[number % len(codes)] if codes else None).document(treebank)
        for number, treebank in enumerate(treebanks)
    ]
    found = guess_short_texts([_language_to_learn(d, start) for d in documents], documents)
    tell_languages(zip((treebank.name for treebank in treebanks), found, strict=True))
    return [language.code for language in found]


def model_to_learn_on(languages: Sequence[str], start: str | None) -> str:
    """The start's model, or else that of the languages, where the user names none."""
    if start:
        from ..shipped import model_of_start

        if model := model_of_start(start):
            return model
    return default_model(*languages)


def raw_sentences(reader: Reader, raw: Data, lang: str) -> Treebank:
    """The sentences to self-train on, which must be in the language that is learned."""
    found = replace(reader, lang=lang).checked(raw)
    language_of(found.documents)
    if not found.is_text:
        return found.words()
    from ..component.blank import word_pipeline

    return found.words(word_pipeline(lang))


def _language_to_learn(document: Document, start: str | None) -> LanguageChoice:
    """Trees that state no language are in that of their start, unless they plainly are not."""
    if told := told_language_of([document]):
        return told
    if start:
        from ..shipped import language_of_start

        if (own := language_of_start(start)) and not sample_of([document]).foreign_to([own]):
            return LanguageChoice(own, "pipeline")
    return document.language
