"""What a parsed Doc adds to the CoNLL-U rows of its sentence."""

from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..core.trees import ROOT, UNANNOTATED
from ..errors import AttnDepsError, note
from ..formats.drafts import marked
from ..formats.given import Given
from ..formats.ordering import reorder
from ..formats.sentence import Sentence
from ..formats.tags import TAG_COLUMNS, join_features, split_features
from ..parser.rules import find_breaches
from ..pipeline.attn_deps import AttnDeps
from ..pipeline.attn_parser import AttnParser
from ..pipeline.extensions import get_confidence, get_governor, get_label_confidence
from .parse import last_component, parsed_docs
from .progress import progress_bar


class Prediction(NamedTuple):
    """The arguments of `Sentence.to_conllu`. confidence: that head and label are both right."""

    governors: list[int]
    relations: Sequence[str] = ()
    confidence: Sequence[float] = ()
    columns: dict[int, list[str]] | None = None
    enhanced: bool = False


def read_prediction(
    component: AttnDeps | AttnParser, doc: Doc, sentence: Sentence, *, keep: bool
) -> Prediction:
    """keep: the sentence's own cells stay, letter for letter."""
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
    is_whole = keep and UNANNOTATED not in sentence.governors
    return Prediction(tree, [token.dep_ for token in doc], confidence, columns, is_whole)


def note_given_breaches(sentences: Sequence[Sentence], rules: Collection[str]) -> None:
    found = [(s, b) for s in sentences for b in find_breaches(s.governors, s.relations, rules)]
    if found:
        places = (f"{s.word_origins()[breach.words[-1]]} ({breach})" for s, breach in found[:5])
        note(
            f"Given arcs that break a rule of UD, and are kept: {len(found)}. "
            f"See {', '.join(places)}."
        )


def parse_sentences(
    nlp: Language,
    sentences: Sequence[Sentence],
    *,
    least_certain_first: bool = False,
    progress: bool = False,
    keep_annotation: bool = False,
) -> str:
    component = last_component(nlp)
    if least_certain_first and not isinstance(component, AttnParser):
        raise AttnDepsError("Only attn_parser gives confidence. Use --parser, or `attn-deps fit`.")
    if keep_annotation and not isinstance(component, AttnParser):
        raise AttnDepsError("Only attn_parser keeps annotation. Use --parser, or `attn-deps fit`.")
    givens = list(map(Given.of, sentences)) if keep_annotation else []
    if isinstance(component, AttnParser) and givens:
        note_given_breaches(sentences, component.parser.rules)
    trees = []
    with progress_bar("Parsing", len(sentences), show=progress) as advance:
        for doc, sentence in zip(parsed_docs(nlp, sentences, givens), sentences, strict=True):
            trees.append(read_prediction(component, doc, sentence, keep=keep_annotation))
            advance(1)
    order = list(range(len(trees)))
    if least_certain_first:
        order.sort(key=lambda index: fmean(trees[index].confidence))
    placed = reorder(sentences, order) if least_certain_first else sentences
    return "".join(
        marked(
            sentence.to_conllu(**trees[index]._asdict()), kept=sentence if keep_annotation else None
        )
        for sentence, index in zip(placed, order, strict=True)
    )
