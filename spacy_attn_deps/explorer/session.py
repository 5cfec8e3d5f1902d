"""Read a few sentences with every head of a model, for `explore` and for `serve`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from spacy.language import Language

from ..about import DEFAULT_LANGUAGE, MULTILINGUAL_MODEL
from ..corpus.conllu import parse_conllu
from ..corpus.document import sample_of
from ..corpus.languages import language_name
from ..corpus.reader import Input
from ..corpus.sentence import Sentence
from ..corpus.text import split_lines
from ..corpus.treebank import Treebank, collect
from ..corpus.validation import validate_gold
from ..errors import note
from ..models.naming import public_name
from ..models.pieces import describe_unknown
from ..models.request import Request, passages_of
from ..output.files import OutputFile
from ..parser.component.attn_parser import AttnParser
from ..parser.pipelines.building import build_pipeline, last_component
from ..parser.pipelines.by_language import Pipelines
from ..parser.pipelines.prediction import parsed_docs, read_prediction
from ..parser.shipped import learned_languages
from ..pipeline.display import unlearned_warning
from ..pipeline.extensions import get_confidence, get_label_confidence
from .automatic import likely_languages
from .heads import ShownHeads
from .page import Content, Page, check_size, content_data, explorer_page
from .readings import Parsed, Reference, decode_reading
from .setup import Setup


@dataclass(frozen=True)
class Explorer:
    """Reads sentences of one language. Its pipelines serve one thread at a time.

    nlp: its tokenizer and any parser are the language's.
    """

    setup: Setup
    nlp: Language
    heads: ShownHeads
    lang: str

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
        if self._parser and (warning := unlearned_warning(self._parser, self.lang)):
            notes.append(warning)
        ordered = [readings[index] for index in range(len(sentences))]
        return content_data(subject, ordered, self.lang, self._answered(), notes)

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
        said = f"Read as {language_name(self.lang)} by {self.heads.subject.name}"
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
                unlearned_warning(parser, self.lang),
            )


class Explorers:
    """Gives the explorer of any language. Languages with the same model share its heads."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.pipelines = setup, Pipelines(setup.choice)
        self._heads: dict[str, ShownHeads] = {}
        given = self.pipelines.given
        if given is not None and not isinstance(last_component(given), AttnParser):
            note("The pipeline has no attn_parser, so the page shows no parser's tree.")

    def for_language(self, lang: str) -> Explorer:
        setup, nlp = self.setup, self.pipelines.for_language(lang)
        has_pipeline = setup.pipeline is not None
        name = "" if has_pipeline else setup.choice.ref_for(lang).name
        if name not in self._heads:
            has_other_model = has_pipeline and setup.has_model
            reading = build_pipeline("attn_deps", setup.ref) if has_other_model else nlp
            self._heads[name] = ShownHeads(reading, setup)
        return Explorer(setup, nlp, self._heads[name], lang)


def _doubts_about_english(found: Input) -> Iterator[str]:
    """A text that is too short to tell is read as English, even if it looks like something else."""
    likeliest = likely_languages(sample_of(found.documents).text, learned_languages())[0]
    if likeliest != DEFAULT_LANGUAGE:
        yield (
            f"The text is read as English, but it may be {language_name(likeliest)}. If it is, "
            f"give --lang {likeliest}."
        )


def explore_input(
    setup: Setup,
    found: Input,
    limit: int | None,
    max_words: int,
    target: OutputFile | None,
) -> str:
    """The explorer's page for an input. Only the sentences that are shown must be short enough."""
    explorers, options = Explorers(setup), found.documents[0].options
    lang, read = explorers.pipelines.prepare(found)
    kept = collect(
        read.name,
        read.sentences,
        limit=limit,
        skip_invalid=options.skip_invalid,
        max_words=max_words,
    )
    shown = replace(read, sentences=kept.sentences, skipped=[*read.skipped, *kept.skipped])
    if len(shown.gold.arcs):
        shown = validate_gold(shown, drafts=options.drafts)
    if found.is_text and explorers.pipelines.language_of(found.documents).basis == "default":
        shown = replace(shown, notes=(*shown.notes, *_doubts_about_english(found)))
    content = explorers.for_language(lang).read(shown)
    note(*content["notes"])
    page = explorer_page(content)
    return Page(target.write_page(page)) if target else page
