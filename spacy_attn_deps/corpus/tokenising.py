"""From running text to sentences of words, by a spaCy tokenizer."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import cast

import regex
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, get_lang_class

from ..about import MAX_WORDS
from ..errors import AttnDepsError, DataError, cause_of
from .boundaries import sentences_of
from .docs import sentence_from_span
from .generic import CODE, UNSPACED_INFIXES, generic_language
from .prose import document_id, stretches
from .sentence import Sentence

# spaCy's tokenizers for these languages need other packages.
_NEEDING_PACKAGES = ("ja", "ko", "th", "vi")


def blank_pipeline(lang: str) -> Language:
    """A pipeline for any ISO 639 code, whose tokenizer needs no further package."""
    try:
        language = get_lang_class(lang)
    except ImportError as error:
        if not CODE.fullmatch(lang):
            raise AttnDepsError(
                f"{lang!r} is no language code. Give --lang an ISO 639 code, such as en or de."
            ) from error
        language = generic_language(lang)
    if language.lang not in _NEEDING_PACKAGES:
        try:
            return language.from_config({})
        except ImportError as error:
            raise missing_tokenizer(f"for {lang!r}", error) from error
    nlp = language.from_config({"nlp": {"tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}}})
    infixes = compile_infix_regex([*UNSPACED_INFIXES, *(language.Defaults.infixes or ())])
    cast(Tokenizer, nlp.tokenizer).infix_finditer = infixes.finditer
    return nlp


def missing_tokenizer(whose: str, error: ImportError) -> AttnDepsError:
    return AttnDepsError(
        f"spaCy has no tokenizer ready {whose}: {cause_of(error)} Install what it needs, or give "
        "--lang a code such as en or de, or xx for any language."
    )


def text_sentences(
    lines: Sequence[str],
    name: str,
    nlp: Language,
    *,
    by_line: bool = False,
    pretokenized: bool = False,
    max_words: int = MAX_WORDS,
) -> Iterator[Sentence | DataError]:
    """Text is cut at blank lines and then by the tokenizer or by rule, or else at each line.

    pretokenized: the words are what stands between spaces.
    """
    document, count = document_id(lines, name), 0
    parts = list(stretches(lines, name, by_line=by_line, max_words=max_words))
    texts = (part.text for part in parts if not isinstance(part, DataError))
    if pretokenized:
        docs = (_split_at_spaces(nlp, text) for text in texts)
    else:
        tokenize = getattr(nlp.tokenizer, "pipe", partial(map, nlp.tokenizer))
        docs = (_keep_characters_whole(doc) for doc in tokenize(texts))
    for stretch in parts:
        if isinstance(stretch, DataError):
            yield stretch
            continue
        doc = next(docs)
        for span in [doc[:]] if by_line else sentences_of(doc):
            count += 1
            comments = ["# newpar"] if stretch.opens_paragraph and not span.start else []
            comments += [f"# sent_id = {document}-{count}", f"# text = {span.text}"]
            text = stretch.part(span.start_char, span.end_char)
            sentence = sentence_from_span(span, text.origin_at(0), comments)
            is_long = len(sentence) > max_words
            yield text.past_limit(str(len(sentence)), "words", max_words) if is_long else sentence


def _split_at_spaces(nlp: Language, text: str) -> Doc:
    words = text.split(" ")
    return Doc(nlp.vocab, words=words, spaces=[True] * (len(words) - 1) + [False])


def _keep_characters_whole(doc: Doc) -> Doc:
    """Join the tokens of one written character: an emoji with its joiners and selectors."""
    text = doc.text
    if text.isascii():
        return doc
    whole = {found.start() for found in regex.finditer(r"\X", text)}
    starts = [t.i for t in doc if t.idx in whole or doc[t.i - 1].whitespace_]
    with doc.retokenize() as retokenizer:
        for start, end in zip(starts, [*starts[1:], len(doc)], strict=True):
            if end - start > 1:
                retokenizer.merge(doc[start:end])
    return doc


def ud_code(name: str) -> str | None:
    """The language with which the name of a UD file starts, as in de_pud or de_gsd-ud-dev."""
    code = re.match("([a-z]{2,3})_(pud$|[a-z0-9_]+-ud-)", Path(name).name)
    return code[1] if code else None
