"""Parse text or a treebank's words, and give CoNLL-U."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

import spacy
from spacy.language import Language

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..core.trees import ROOT
from ..errors import AttnDepsError, DataError
from ..formats.docs import doc_from_sentence, sentence_from_span
from ..formats.sentence import Sentence
from ..formats.treebank import Treebank, collect
from ..models.loading import choose_device
from ..models.spans import rule_sentences
from ..pipeline.attn_deps import AttnDeps
from ..pipeline.attn_parser import AttnParser
from ..pipeline.extensions import get_confidence, get_governor
from .progress import progress_bar


def blank_pipeline(lang: str) -> Language:
    try:
        return spacy.blank(lang)
    except ImportError as error:
        cause = str(error).strip().splitlines()[0][:200]
        raise AttnDepsError(
            f"spaCy has no tokenizer ready for {lang!r}: {cause} Give --lang a code such as en or "
            "de, or xx for any language."
        ) from error


def build_pipeline(
    component: str = "attn_deps",
    model: str = DEFAULT_MODEL,
    *,
    lang: str = "en",
    max_words: int = MAX_WORDS,
    gpu_id: int = -1,
    **settings: Any,
) -> Language:
    nlp = blank_pipeline(lang)
    nlp.add_pipe(component, config={"model": {"name": model}, "max_words": max_words, **settings})
    last_component(nlp).source.move_to(choose_device(gpu_id))
    return nlp


def open_pipeline(path: str, *, max_words: int = MAX_WORDS, gpu_id: int = -1) -> Language:
    try:
        nlp = spacy.load(path)
    except OSError as error:
        raise DataError(
            f"{path} is not a spaCy pipeline. Give the output of `attn-deps fit` or nlp.to_disk."
        ) from error
    source = last_component(nlp).source
    source.max_words = max_words
    source.move_to(choose_device(gpu_id))
    return nlp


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
    count = 0
    numbered = enumerate(lines, 1)
    for _, group in groupby(numbered, key=lambda item: item[0] if by_line else not item[1].strip()):
        block = list(group)
        text = " ".join(word for _, line in block for word in line.split())
        doc = nlp.tokenizer(unicodedata.normalize("NFC", text))
        for span in [doc[:]] if by_line and len(doc) else rule_sentences(doc):
            count += 1
            comments = [f"# sent_id = {count}", f"# text = {span.text}"]
            yield sentence_from_span(span, f"{name}:{block[0][0]}", comments)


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
    if isinstance(content, Treebank):
        return content
    sentences = split_text(content, name, nlp, by_line=by_line)
    return collect(name, sentences, skip_invalid=skip_invalid, max_words=max_words)


def parse_sentences(
    nlp: Language,
    sentences: Sequence[Sentence],
    *,
    least_certain_first: bool = False,
    progress: bool = False,
) -> str:
    component = last_component(nlp)
    if least_certain_first and not isinstance(component, AttnParser):
        raise AttnDepsError("Only attn_parser gives confidence. Use --parser, or `attn-deps fit`.")
    blocks = []
    docs = nlp.pipe(doc_from_sentence(nlp.vocab, sentence) for sentence in sentences)
    with progress_bar("Parsing", len(sentences), show=progress) as advance:
        for sentence, doc in zip(sentences, docs, strict=True):
            if isinstance(component, AttnParser):
                heads: Any = [token.head for token in doc]
                labels = [token.dep_ for token in doc]
                confidence = [get_confidence(component.prefix, token) or 0.0 for token in doc]
            else:
                heads = [get_governor(component.prefix, "mst", token) for token in doc]
                labels, confidence = [], []
            tree = [ROOT if head.i == word else head.i for word, head in enumerate(heads)]
            if tree.count(ROOT) != 1:
                raise AttnDepsError(
                    f"{sentence.origin}: a pipe split this sentence. Remove the pipeline's "
                    "sentence splitter, or stop it from overwriting boundaries."
                )
            blocks.append((fmean(confidence or [0]), sentence.to_conllu(tree, labels, confidence)))
            advance(1)
    if least_certain_first:
        blocks.sort(key=lambda block: block[0])
    return "".join(text for _, text in blocks)
