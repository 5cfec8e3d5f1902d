"""Read a few sentences with every head of a model, for `explore` and for `serve`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from spacy.language import Language

from ..about import ANY_LANGUAGE, MAX_WORDS, MULTILINGUAL_MODEL
from ..corpus.conllu import parse_conllu
from ..corpus.languages import language_name
from ..corpus.sentence import Sentence
from ..corpus.text import split_lines
from ..corpus.treebank import Treebank, collect
from ..errors import note
from ..models.naming import public_name
from ..models.pieces import describe_unknown
from ..models.request import Request, passages_of
from ..pipeline.attn_parser import AttnParser
from ..pipeline.building import build_pipeline, choose_pipeline, last_component
from ..pipeline.extensions import get_confidence, get_label_confidence
from ..pipeline.prediction import parsed_docs, read_prediction
from .heads import ShownHeads
from .page import Content, check_size, content_data
from .readings import Parsed, Reference, decode_reading
from .setup import Setup

_LANGUAGES_KEPT = 6  # each holds a tokenizer and a parser, though no transformer of its own


@dataclass(frozen=True)
class Explorer:
    """Reads sentences of one language. Its pipelines serve one thread at a time.

    nlp: its tokenizer and any parser are the language's.
    lang: None where neither the user nor the text has told one.
    """

    setup: Setup
    nlp: Language
    heads: ShownHeads
    lang: str | None

    def read(self, treebank: Treebank) -> Content:
        """What the page draws of these sentences."""
        sentences, readings, unknown = treebank.sentences, {}, 0
        check_size(sentences, self.heads.grid)
        subject, references = self.heads.subject, list(self._references(treebank))
        for index, pooled in self.heads.encoder.read(
            passages_of(sentences), Request(subject.heads)
        ):
            attention = pooled["mean"]
            unknown += attention.unknown
            readings[index] = decode_reading(
                sentences[index], attention, subject, references[index]
            )
        notes = [*treebank.notes, *(f"Skipped {message}" for message in treebank.skipped)]
        notes = [message.replace(treebank.name, public_name(treebank.name)) for message in notes]
        notes += [describe_unknown(unknown, subject.name)] * bool(unknown)
        ordered, lang = [readings[i] for i in range(len(sentences))], self.lang or self.nlp.lang
        return content_data(subject, ordered, lang, self._answered(), notes)

    @property
    def _parser(self) -> AttnParser | None:
        component = last_component(self.nlp)
        return component if isinstance(component, AttnParser) else None

    def _parser_name(self, parser: AttnParser) -> str:
        if isinstance(self.setup.pipeline, str | os.PathLike):
            return f"the parser in {public_name(os.fspath(self.setup.pipeline))}"
        if not self.setup.parser:
            return "the parser"
        has_many = parser.source.own.name == MULTILINGUAL_MODEL or parser.parser.lang != "en"
        return f"the shipped {'multilingual' if has_many else 'English'} parser"

    def _answered(self) -> str:
        """Say which language the text was read as, and by which model and parser."""
        lang, model = self.lang or str(self.nlp.lang), self.heads.subject.name
        language = "any language" if lang == ANY_LANGUAGE else language_name(lang)
        said = f"Read as {language} by {model}"
        if self._parser is None:
            return f"{said}, with no parser."
        own = public_name(self._parser.source.current().name)
        where = "" if own == public_name(self.heads.encoder.name) else f", on {own}"
        return f"{said}, and parsed by {self._parser_name(self._parser)}{where}."

    def _references(self, treebank: Treebank) -> Iterator[dict[str, Reference]]:
        is_docs = treebank.name == "Docs" and not treebank.files  # their heads may be anyone's
        name = (
            "the given Doc's tree" if is_docs else f"the gold tree of {public_name(treebank.name)}"
        )
        parses = list(self._parses(self._parser, treebank.sentences)) if self._parser else []
        for index, sentence in enumerate(treebank.sentences):
            found = {"gold": Reference(name, sentence)}
            yield found | ({"parser": parses[index]} if parses else {})

    def _parses(self, parser: AttnParser, sentences: Sequence[Sentence]) -> Iterator[Parsed]:
        """The parser's trees, with both confidences from the Doc: CoNLL-U has their product."""
        whose = self._parser_name(parser)
        name = f"{whose}'s tree" if whose.endswith(" parser") else f"the tree of {whose}"
        for doc, sentence in zip(parsed_docs(self.nlp, sentences), sentences, strict=True):
            prediction = read_prediction(parser, doc, sentence, keep=False)
            lines = split_lines(prediction.to_conllu(sentence))
            yield Parsed(
                name,
                collect("the parser's output", parse_conllu(lines, "parse")).sentences[0],
                [token.pos_ for token in doc],
                [get_confidence(parser.prefix, token) or 0.0 for token in doc],
                [get_label_confidence(parser.prefix, token) or 0.0 for token in doc],
            )


class Explorers:
    """Gives the explorer of any language. Languages with the same model share one copy of it."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self._given = setup, None
        self._heads: dict[str, ShownHeads] = {}
        self.speaking = lru_cache(_LANGUAGES_KEPT)(self._open)
        if setup.pipeline is not None:
            self._given = choose_pipeline(setup.pipeline, "attn_deps", setup.ref, MAX_WORDS)
            if not isinstance(last_component(self._given), AttnParser):
                note("The pipeline has no attn_parser, so there is no labelled tree to show.")

    def _open(self, lang: str | None) -> Explorer:
        setup, given = self.setup, self._given
        ref = setup.ref if given else setup.ref_for(lang)
        known = self._heads.get(ref.name)
        loaded = replace(ref, source=known.encoder) if known and not given else ref
        component = "attn_parser" if setup.parser else "attn_deps"
        nlp = choose_pipeline(given, component, loaded, MAX_WORDS, lang)
        if known is None:
            has_other_model = given is not None and setup.has_model
            reading = build_pipeline("attn_deps", ref) if has_other_model else nlp
            known = self._heads[ref.name] = ShownHeads(reading, setup)
        return Explorer(setup, nlp, known, lang)
