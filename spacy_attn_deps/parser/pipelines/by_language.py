"""The pipeline for each language that a verb meets, and whether it can read a text."""

from collections.abc import Sequence
from dataclasses import replace

from spacy.language import Language

from ...about import ANY_LANGUAGE, SEGMENTED_LANGUAGES
from ...corpus.document import Document, language_of, sample_of, told_language_of
from ...corpus.language_choice import ESCAPE, LanguageChoice, TextSample, tell_languages
from ...corpus.languages import language_name
from ...corpus.reader import Input
from ...corpus.scripts import is_unspaced
from ...corpus.treebank import Treebank
from ...errors import AttnDepsError, DataError, note
from ...pipeline.source import AttentionSource
from ..component.attn_parser import AttnParser
from ..component.blank import goes_by_spaces, word_pipeline
from ..component.tokenizer import LearnedTokenizer
from .building import for_language, last_component, new_pipeline, open_pipeline
from .choice import PipelineChoice

_LANGUAGES_KEPT = 6  # each holds a tokenizer and a parser, though no transformer of its own


class Pipelines:
    """Gives the pipeline of any language. Languages with the same model share one copy of it."""

    def __init__(self, choice: PipelineChoice) -> None:
        self.choice = choice
        self.given = choice.pipeline if isinstance(choice.pipeline, Language) else None
        if choice.saved_name is not None:
            self.given = open_pipeline(choice.saved_name, choice.ref, choice.max_words)
        self._sources: dict[str, AttentionSource] = {}
        self._recent: dict[str, tuple[Language, Language]] = {}

    def language_of(self, documents: Sequence[Document]) -> LanguageChoice:
        """The documents' own, except that a pipeline for one language stands in for their text."""
        if self.given is None:
            return language_of(documents)
        own = LanguageChoice(str(self.given.lang), "pipeline")
        if not (learned := _languages_learned_together(self.given)):
            return told_language_of(documents) or own
        found = language_of(documents)
        return found if found.is_told or (found.basis == "text" and found.code in learned) else own

    def prepare(self, found: Input, limit: int | None = None) -> tuple[str, Treebank]:
        """The one language of an input, and its sentences, for a verb that holds them all."""
        language = self.language_of(found.documents)
        tell_languages([(found.name, language)])
        notes = self.check(found.documents, language, has_words=not found.is_text)
        treebank = found.words(self.word_pipeline_for(language.code), limit)
        return language.code, replace(treebank, notes=(*treebank.notes, *notes))

    def for_language(self, lang: str) -> Language:
        return self._pair(lang)[0]

    def word_pipeline_for(self, lang: str) -> Language:
        """The pipeline whose tokenizer cuts text in this language."""
        return self._pair(lang)[1]

    def expected_languages(self, language: LanguageChoice) -> list[str]:
        """What a text may be in. A pipeline without a parser reads any."""
        if language.basis != "pipeline":
            return [language.code]
        parser = _parser_of(self.for_language(language.code))
        return parser.languages if parser else [ANY_LANGUAGE]

    def check(
        self,
        documents: Sequence[Document],
        language: LanguageChoice,
        *,
        has_words: bool = False,
        refuses: bool = True,
    ) -> list[str]:
        """Refuse text that would plainly be misread, and note where the user has asked for that.

        It returns the notes that it has told.
        has_words: the text need not be cut into words.
        refuses: false where a parser for another language is never more than a note.
        """
        parser, sample = _parser_of(self.for_language(language.code)), sample_of(documents)
        if not documents[0].options.language_check:
            return []
        if not has_words:
            self.check_words(documents, language.code)
        if parser is None or (parser.parser.lang == language.code and language.basis != "pipeline"):
            return []
        if (foreign := sample.foreign_to(parser.languages)) is None:
            return []
        cause = f"{foreign.describe(sample.name)}, and this parser is for "
        cause += f"{language_name(parser.languages[0])}."
        fix = "The shipped multilingual parser is chosen by --parser, with no model or pipeline."
        if refuses and not language.is_told:
            raise DataError(f"{cause} {fix} To parse it as it is, give {ESCAPE}.")
        note(f"{cause} {fix}")
        return [f"{cause} {fix}"]

    def check_words(self, documents: Sequence[Document], lang: str) -> None:
        """Refuse text without spaces, if the language's tokenizer cannot find its words."""
        if is_unspaced((sample := sample_of(documents)).text):
            _check_cut(self.word_pipeline_for(lang), sample)

    def _pair(self, lang: str) -> tuple[Language, Language]:
        pair = self._recent.pop(lang, None) or self._open(lang)
        self._recent[lang] = pair
        if len(self._recent) > _LANGUAGES_KEPT:
            del self._recent[next(iter(self._recent))]
        return pair

    def _open(self, lang: str) -> tuple[Language, Language]:
        if self.given is None:
            nlp = self._build(lang)
        elif lang != self.given.lang and _languages_learned_together(self.given):
            nlp = for_language(self.given, lang)
        else:
            nlp = self.given
        if parser := _parser_of(nlp):
            parser.characters_to_check = 0
        keeps_its_words = isinstance(nlp.tokenizer, LearnedTokenizer) or lang == nlp.lang
        return nlp, nlp if keeps_its_words else word_pipeline(lang)

    def _build(self, lang: str) -> Language:
        name = self.choice.ref_for(lang).name
        loaded = self._sources[name].encoder() if name in self._sources else None
        nlp = new_pipeline(self.choice, lang, loaded)
        self._sources.setdefault(name, last_component(nlp).source)
        return nlp


def _parser_of(nlp: Language) -> AttnParser | None:
    component = last_component(nlp)
    return component if isinstance(component, AttnParser) else None


def _languages_learned_together(nlp: Language) -> list[str]:
    """The languages of the pipeline's parser, if it has learned several."""
    return list(parser.weights.languages) if (parser := _parser_of(nlp)) else []


def _check_cut(nlp: Language, sample: TextSample) -> None:
    if isinstance(nlp.tokenizer, LearnedTokenizer):
        segmenter = nlp.tokenizer.segmenter
        can_cut = bool(segmenter.lattice or (segmenter.cuts and segmenter.lang != "en"))
    else:
        can_cut = not goes_by_spaces(nlp)
    if not can_cut:
        found = sample.main_language
        own = f"Give --lang {found} if it is {language_name(found)}, or cut"
        raise AttnDepsError(
            f"{sample.name} has no spaces between its words, and the tokenizer for "
            f"{language_name(str(nlp.lang))} cannot find them. "
            f"{own if found in SEGMENTED_LANGUAGES else 'Cut'} it yourself and give `parse` "
            "--pretokenized."
        )
