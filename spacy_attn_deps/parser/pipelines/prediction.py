"""Runs a pipeline on a treebank's sentences, and gives their CoNLL-U."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ...core.trees import ROOT, UNANNOTATED
from ...corpus.constraints import Constraints
from ...corpus.docs import doc_from_sentence
from ...corpus.drafts import is_untouched, marked
from ...corpus.sentence import Sentence
from ...corpus.tags import TAG_COLUMNS, join_features, split_features
from ...errors import AttnDepsError, note
from ...models.pieces import describe_unknown
from ...pipeline.attn_deps import AttnDeps
from ...pipeline.extensions import get_confidence, get_governor, get_label_confidence
from ...progress import SILENT, Progress
from ..component.annotation import CONSTRAINTS
from ..component.attn_parser import AttnParser
from .building import last_component


class Prediction(NamedTuple):
    """What a component made of a sentence. confidence: that head and label are both right."""

    governors: list[int]
    relations: Sequence[str] = ()
    confidence: Sequence[float] = ()
    columns: dict[int, list[str]] | None = None
    enhanced: bool = False

    def to_conllu(self, sentence: Sentence) -> str:
        return sentence.to_conllu(**self._asdict())

    def to_draft(self, sentence: Sentence, *, keep: bool = False) -> str:
        return marked(self.to_conllu(sentence), kept=sentence if keep else None)


def read_prediction(
    component: AttnDeps | AttnParser, doc: Doc, sentence: Sentence, *, keep: bool
) -> Prediction:
    """Read a processed Doc. keep: the sentence's own cells stay, letter for letter."""
    prefix, is_parser = component.prefix, isinstance(component, AttnParser)
    heads: Any = [t.head if is_parser else get_governor(prefix, "mst", t) for t in doc]
    tree = [ROOT if head.i == word else head.i for word, head in enumerate(heads)]
    if tree.count(ROOT) != 1:
        raise AttnDepsError(
            f"{sentence.origin}: a pipe split this sentence. Remove the pipeline's sentence "
            "splitter, or stop it from overwriting boundaries."
        )
    if not isinstance(component, AttnParser):
        return Prediction(tree)
    found = {
        "upos": [token.pos_ for token in doc],
        "feats": [join_features(split_features(str(token.morph))) for token in doc],
        "lemma": [token.lemma_ for token in doc],
    }
    columns = {TAG_COLUMNS[name]: found[name] for name in component.parser.columns}
    for position, cells in columns.items() if keep else ():
        own = zip(sentence.column(position), cells, strict=True)
        columns[position] = [cell if given == "_" else given for given, cell in own]
    confidence = [
        (get_confidence(prefix, token) or 0.0) * (get_label_confidence(prefix, token) or 0.0)
        for token in doc
    ]
    if keep and is_untouched(sentence):  # the parser is sure of any arc that it is given
        confidence = [
            new if old is None else old
            for old, new in zip(sentence.confidence, confidence, strict=True)
        ]
    is_whole = keep and UNANNOTATED not in sentence.governors
    return Prediction(tree, [token.dep_ for token in doc], confidence, columns, is_whole)


def parse_sentences(
    nlp: Language, sentences: Sequence[Sentence], progress: Progress = SILENT
) -> str:
    drafts = []
    with telling_unknown(nlp), progress.bar("Parsing", len(sentences)) as advance:
        for tree, sentence in zip(predictions(nlp, sentences), sentences, strict=True):
            drafts.append(tree.to_draft(sentence))
            advance(1)
    return "".join(drafts)


def predictions(
    nlp: Language, sentences: Sequence[Sentence], *, keep: bool = False
) -> Iterator[Prediction]:
    component = last_component(nlp)
    docs = _docs(nlp, sentences, list(map(Constraints.of, sentences)) if keep else [])
    for doc, sentence in zip(docs, sentences, strict=True):
        yield read_prediction(component, doc, sentence, keep=keep)


def parsed_docs(nlp: Language, sentences: Sequence[Sentence]) -> Iterator[Doc]:
    """One Doc for each sentence, with exactly its words. Pipes that change tokens sit out."""
    with telling_unknown(nlp):
        yield from _docs(nlp, sentences, [])


@contextmanager
def counting_unknown(nlp: Language) -> Iterator[Callable[[], int]]:
    """Gives the number of words that the model has not known since. It says nothing of them."""
    source = last_component(nlp).source
    before, notes = source.unknown_words, source.notes_unknown
    source.notes_unknown = False
    try:
        yield lambda: source.unknown_words - before
    finally:
        source.notes_unknown = notes


@contextmanager
def telling_unknown(nlp: Language) -> Iterator[None]:
    with counting_unknown(nlp) as unknown:
        yield
    if unknown():
        note(describe_unknown(unknown(), last_component(nlp).source.current().name))


def _docs(
    nlp: Language, sentences: Sequence[Sentence], constraints: Sequence[Constraints]
) -> Iterator[Doc]:
    changing = [name for name in nlp.pipe_names if nlp.get_pipe_meta(name).retokenizes]
    if changing:
        note(f"These pipes would change the words, and are not run: {', '.join(changing)}.")

    def make_doc(number: int) -> Doc:
        doc = doc_from_sentence(nlp.vocab, sentences[number])
        if constraints:
            doc.user_data[CONSTRAINTS] = constraints[number]
        return doc

    docs = nlp.pipe(map(make_doc, range(len(sentences))), disable=changing)
    for sentence, doc in zip(sentences, docs, strict=True):
        if tuple(token.text for token in doc) != sentence.words:
            raise AttnDepsError(
                f"{sentence.origin}: a pipe merged or split this sentence's words. Remove that "
                "pipe from the pipeline."
            )
        yield doc
