"""Parse text or a treebank's words, and give CoNLL-U."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..errors import AttnDepsError, DataError, cause_of, note
from ..formats.commit import recover
from ..formats.docs import doc_from_sentence
from ..formats.given import Given
from ..formats.sentence import Sentence
from ..formats.sources import Reader, Text
from ..formats.tokenising import blank_pipeline, missing_tokenizer, text_sentences
from ..formats.treebank import Treebank
from ..models.devices import choose_device
from ..models.opening import open_encoder
from ..models.pieces import describe_unknown
from ..models.reference import Model, ModelRef, is_named
from ..pipeline.attn_deps import AttnDeps
from ..pipeline.attn_parser import AttnParser, note_if_not_english
from ..pipeline.consent import consenting
from ..pipeline.keeping import GIVEN
from ..pipeline.tokenizer import use_segmenter


def build_pipeline(
    component: str = "attn_deps",
    model: Model = DEFAULT_MODEL,
    *,
    lang: str = "en",
    max_words: int = MAX_WORDS,
    gpu_id: int = -1,
    **settings: Any,
) -> Language:
    nlp, ref = blank_pipeline(lang), ModelRef.of(model)
    config = {"model": {"name": ref.name}, "max_words": max_words, **settings}
    is_loaded = ref.is_live or not (ref.tokenizer is None or is_named(ref.tokenizer))
    origin = {"trust_remote_code": ref.trust_remote_code} if is_loaded else ref.record
    nlp.add_pipe(component, config={**origin, **config})
    if is_loaded:
        last_component(nlp).source.use(open_encoder(ref, gpu_id))
    else:
        last_component(nlp).source.move_to(choose_device(gpu_id))
    return nlp


def open_pipeline(
    path: str, *, max_words: int = MAX_WORDS, gpu_id: int = -1, trust_remote_code: bool = False
) -> Language:
    recover(Path(path))
    try:
        with consenting(trust_remote_code):
            nlp = spacy.load(path)
    except AttnDepsError:
        raise
    except ImportError as error:
        raise missing_tokenizer(f"for the pipeline {path}", error) from error
    except Exception as error:  # confection, srsly and msgpack each raise their own
        if not Path(path, "config.cfg").exists():
            problem = "is not a spaCy pipeline."
        else:
            problem = f"is a damaged pipeline, or needs code that is missing: {cause_of(error)}"
        raise DataError(
            f"{path} {problem} Give the whole output of `attn-deps fit` or nlp.to_disk."
        ) from error
    source = last_component(nlp).source
    source.max_words = max_words
    source.move_to(choose_device(gpu_id))
    return nlp


def choose_pipeline(
    given: Any, component: str, ref: ModelRef, *, max_words: int, gpu_id: int
) -> Language:
    """The pipeline that is given, as an object or as a folder, or else a new one."""
    if isinstance(given, Language):
        return given
    if given is not None:
        path, trust = os.fspath(given), ref.trust_remote_code
        return open_pipeline(path, max_words=max_words, gpu_id=gpu_id, trust_remote_code=trust)
    nlp = build_pipeline(component, ref, max_words=max_words, gpu_id=gpu_id)
    if isinstance(pipe := last_component(nlp), AttnParser) and pipe.parser.segmenter:
        use_segmenter(nlp, pipe.parser.segmenter)
    return nlp


@contextmanager
def in_precision(nlp: Language, precision: str | None) -> Iterator[None]:
    """The pipeline may be the caller's, so it gets its own setting back."""
    component = last_component(nlp)
    own, component.precision = component.precision, precision or component.precision
    try:
        yield
    finally:
        component.precision = own


def words_for(
    nlp: Language, content: Treebank | Text, reader: Reader, lang: str | None, *, is_english: bool
) -> Treebank:
    """is_english: the shipped parser will read them."""
    if is_english:
        note_if_not_english(lang if lang not in (None, "en") else ud_code(content.name) or "en")
    is_foreign = lang and lang != nlp.lang and isinstance(content, Text)
    return reader.sentences(content, blank_pipeline(str(lang)) if is_foreign else nlp)


def ud_code(name: str) -> str | None:
    """The language with which the name of a UD file starts, as in de_pud or de_gsd-ud-dev."""
    code = re.match("([a-z]{2,3})_(pud$|[a-z0-9_]+-ud-)", Path(name).name)
    return code[1] if code else None


def last_component(nlp: Language) -> AttnDeps | AttnParser:
    """The parser if there is one, since it alone gives labels."""
    for kind in (AttnParser, AttnDeps):
        for _, pipe in reversed(nlp.pipeline):
            if isinstance(pipe, kind):
                return pipe
    raise AttnDepsError("The pipeline has no attn_deps or attn_parser. Add one, or use --model.")


def split_text(
    lines: Sequence[str], name: str, nlp: Language, *, by_line: bool = False
) -> Iterator[Sentence]:
    """Running text is cut at blank lines and then by rule. CoNLL-U demands composed Unicode."""
    for item in text_sentences(lines, name, nlp, by_line=by_line, max_words=sum(map(len, lines))):
        if isinstance(item, DataError):
            raise item
        yield item


def as_treebank(
    content: Treebank | list[str],
    name: str,
    nlp: Language,
    *,
    by_line: bool = False,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
) -> Treebank:
    """Lines of text become unannotated sentences, by the pipeline's tokenizer."""
    words = content if isinstance(content, Treebank) else Text(name, content, by_line)
    return Reader(skip_invalid, max_words).sentences(words, nlp)


def parsed_docs(
    nlp: Language, sentences: Sequence[Sentence], givens: Sequence[Given] = ()
) -> Iterator[Doc]:
    """One Doc for each sentence, with exactly its words. Pipes that change tokens sit out."""
    source = last_component(nlp).source
    before, notes = source.unknown_words, source.notes_unknown
    changing = [name for name in nlp.pipe_names if nlp.get_pipe_meta(name).retokenizes]
    if changing:
        note(f"These pipes would change the words, and are not run: {', '.join(changing)}.")

    def make_doc(number: int) -> Doc:
        doc = doc_from_sentence(nlp.vocab, sentences[number])
        if givens:
            doc.user_data[GIVEN] = givens[number]
        return doc

    docs = nlp.pipe(map(make_doc, range(len(sentences))), disable=changing)
    source.notes_unknown = False  # the whole count is given below
    try:
        for sentence, doc in zip(sentences, docs, strict=True):
            if tuple(token.text for token in doc) != sentence.words:
                raise AttnDepsError(
                    f"{sentence.origin}: a pipe merged or split this sentence's words. Remove "
                    "that pipe from the pipeline."
                )
            yield doc
    finally:
        source.notes_unknown = notes
    if unknown := source.unknown_words - before:
        note(describe_unknown(unknown, source.current().name))
