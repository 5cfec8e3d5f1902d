"""Read a few sentences with every head of a model, for `explore` and for `serve`."""

import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import regex
from spacy.language import Language
from spacy.util import compile_infix_regex

from ..about import MAX_WORDS
from ..core.ensemble import Member
from ..core.heads import Grid, Head
from ..core.trees import Attender
from ..corpus.conllu import parse_conllu
from ..corpus.named import SAMPLE
from ..corpus.reader import Reader, Text
from ..corpus.sentence import Sentence
from ..corpus.text import split_lines
from ..corpus.tokenising import blank_pipeline
from ..corpus.treebank import Treebank, collect, load_treebank
from ..errors import AttnDepsError, DataError, note
from ..models.pieces import describe_unknown
from ..models.request import Request, passages_of
from ..parser.naming import public_name
from ..pipeline.attn_parser import AttnParser, note_if_not_english
from ..pipeline.building import build_pipeline, choose_pipeline, last_component
from ..pipeline.default_heads import ShippedHeads, shipped_heads
from ..pipeline.extensions import get_confidence, get_label_confidence
from ..pipeline.prediction import parsed_docs, read_prediction
from ..pipeline.source import AttentionSource
from ..scoring.best_heads import best_ensemble
from ..scoring.readings import Parsed, Reference, Subject, decode_reading
from ..views.explore import Content, check_size, content_data
from .setup import Setup

_UNSPACED = "[\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"  # kana and Chinese characters
_BY_CHARACTER = (
    "Chinese and Japanese have no spaces, so each character is read as a word. To choose "
    "the words, put spaces between them, or give --lang or --pipeline."
)


@dataclass
class Explorer:
    """Reads sentences with every head of a model.

    The model loads on first use, so that what is wrong with the text is told first.

    parser: a pipeline with attn_parser. parser_name: as a caption calls it.
    tokenizer: the pipeline that cuts text, unless that is left to the text's script.
    """

    source: AttentionSource
    parser: Language | None
    parser_name: str
    tokenizer: Language | None
    layers: Sequence[int] | None
    ensemble: bool | list[dict[str, Any]]
    _lock: threading.Lock = field(
        default_factory=threading.Lock
    )  # a spaCy pipeline serves one thread

    @classmethod
    def open(cls, setup: Setup) -> "Explorer":
        ref, pipeline, parser, lang = setup.ref, setup.pipeline, setup.parser, setup.lang
        if parser:
            note_if_not_english(lang or "en")
        component = "attn_parser" if parser else "attn_deps"
        nlp = choose_pipeline(pipeline, component, ref, MAX_WORDS)
        name = "the shipped English parser's tree" if parser else "the parser's tree"
        if isinstance(pipeline, str | os.PathLike):
            name = f"the tree of the parser in {public_name(os.fspath(pipeline))}"
        parses, is_given = isinstance(last_component(nlp), AttnParser), pipeline is not None
        if is_given and not parses:
            note("The pipeline has no attn_parser, so there is no labelled tree to show.")
        reading = build_pipeline("attn_deps", ref) if is_given and setup.has_model else nlp
        tokenizer = nlp if lang or is_given else None
        if lang and lang != nlp.lang:
            tokenizer = blank_pipeline(lang)
        source = last_component(reading).source
        layers = [setup.layers] if isinstance(setup.layers, int) else setup.layers
        return cls(source, nlp if parses else None, name, tokenizer, layers, setup.ensemble)

    @cached_property
    def grid(self) -> Grid:
        whole = self.source.encoder().grid
        if self.layers is None:
            return whole
        if not self.layers or not set(self.layers) <= set(whole.numbers):
            raise AttnDepsError(
                f"--layers is {list(self.layers)}. Choose among the model's: {list(whole.numbers)}."
            )
        numbers = tuple(number for number in whole.numbers if number in self.layers)
        return Grid(len(numbers), whole.heads, numbers)

    @cached_property
    def subject(self) -> Subject:
        grid, encoder, shipped = self.grid, self.source.encoder(), shipped_heads(self.source)
        members, chosen_on = self._members(shipped)
        encoder.grid.expand([str(member.head) for member in members] or [str(grid.head(0))])
        table = shipped.tables["mean"] if shipped else {}
        ranked = sorted(table.items(), key=lambda item: -item[1].uuas)
        known: list[tuple[Head, Attender]] = [
            *((encoder.grid.expand([best.head])[0], attender) for attender, best in ranked),
            *((member.head, member.attender) for member in members if member.weight > 0),
            (grid.head(0), "dependent"),
        ]
        first = next(choice for choice in known if choice[0].layer in grid.numbers)
        return Subject(public_name(encoder.name), grid, encoder.causal, first, members, chosen_on)

    def sentences(self, content: Treebank | Text, reader: Reader) -> Treebank:
        if isinstance(content, Treebank):
            return content
        text = " ".join(content.lines)
        if regex.search(r"\p{Cs}", text):
            raise DataError("The text holds bytes that are not Unicode. Remove or decode them.")
        by_character = self.tokenizer is None and _is_unspaced(text)
        with self._lock:
            nlp = self._characters if by_character else self.tokenizer or self.source.host.joined
            found = reader.sentences(content, nlp)
        return replace(found, notes=(*found.notes, *[_BY_CHARACTER] * by_character))

    def read(self, treebank: Treebank) -> Content:
        """What the page draws of these sentences."""
        sentences, readings, unknown = treebank.sentences, {}, 0
        check_size(sentences, self.grid)
        with self._lock:
            subject, references = self.subject, list(self._references(treebank))
            read = self.source.encoder().read(passages_of(sentences), Request(subject.heads))
            for index, pooled in read:
                attention = pooled["mean"]
                unknown += attention.unknown
                readings[index] = decode_reading(
                    sentences[index], attention, subject, references[index]
                )
        notes = [*treebank.notes, *(f"Skipped {message}" for message in treebank.skipped)]
        notes = [message.replace(treebank.name, public_name(treebank.name)) for message in notes]
        notes += [describe_unknown(unknown, subject.name)] * bool(unknown)
        return content_data([readings[index] for index in range(len(sentences))], notes)

    @cached_property
    def _characters(self) -> Language:
        nlp: Any = blank_pipeline("en")
        infixes = [*nlp.Defaults.infixes, f"(?<={_UNSPACED})", f"(?={_UNSPACED})"]
        nlp.tokenizer.infix_finditer = compile_infix_regex(infixes).finditer
        return nlp

    def _members(self, shipped: ShippedHeads | None) -> tuple[list[Member], str | None]:
        if self.ensemble is not True:
            return list(map(Member.from_json, self.ensemble or [])), None
        if shipped:
            return shipped.ensemble, shipped.treebank
        members = best_ensemble(self.source.encoder(), load_treebank(SAMPLE).sentences)
        return members, "the small, model-labelled English sample"

    def _references(self, treebank: Treebank) -> Iterator[dict[str, Reference]]:
        is_docs = treebank.name == "Docs" and not treebank.files  # their heads may be anyone's
        name = (
            "the given Doc's tree" if is_docs else f"the gold tree of {public_name(treebank.name)}"
        )
        parses = list(self._parses(self.parser, treebank.sentences)) if self.parser else []
        for index, sentence in enumerate(treebank.sentences):
            found = {"gold": Reference(name, sentence)}
            yield found | ({"parser": parses[index]} if parses else {})

    def _parses(self, nlp: Language, sentences: Sequence[Sentence]) -> Iterator[Parsed]:
        """The parser's trees, with both confidences from the Doc: CoNLL-U has their product."""
        component = last_component(nlp)
        for doc, sentence in zip(parsed_docs(nlp, sentences), sentences, strict=True):
            prediction = read_prediction(component, doc, sentence, keep=False)
            lines = split_lines(prediction.to_conllu(sentence))
            yield Parsed(
                self.parser_name,
                collect("the parser's output", parse_conllu(lines, "parse")).sentences[0],
                [token.pos_ for token in doc],
                [get_confidence(component.prefix, token) or 0.0 for token in doc],
                [get_label_confidence(component.prefix, token) or 0.0 for token in doc],
            )


def _is_unspaced(text: str) -> bool:
    return bool(regex.search(_UNSPACED * 2, text)) and not regex.search(
        f"{_UNSPACED} +{_UNSPACED}", text
    )
