"""`score`: a parser against a treebank, from its words or from its raw text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from ..about import PRECISIONS, default_model
from ..corpus.conllu import parse_conllu
from ..corpus.languages import choose_language
from ..corpus.multiword import OPENS_PARAGRAPH, written_tokens
from ..corpus.reader import Data, Reader, Text
from ..corpus.sentence import Sentence
from ..corpus.tags import TAG_COLUMNS
from ..corpus.treebank import Treebank, collect
from ..corpus.vetting import held_out
from ..errors import AttnDepsError, check_choice, note
from ..models.reference import ModelRef
from ..output.folders import check_folder, write_folder
from ..output.ledger import PREDICTIONS, SCORE
from ..output.records import make_manifest
from ..parser.evaluation.parse_score import ParseScore, score_parses
from ..progress import Progress
from .options import (
    GoldOptions,
    Limit,
    LoadOptions,
    Pipeline,
    Place,
    ShowProgress,
    folders_of,
    path_or_none,
)
from .signature import take, verb

if TYPE_CHECKING:
    from ..parser.inference import Parser

_FIGURES = {"upos": "UPOS", "feats": "UFeats", "lemma": "Lemmas"}


class Options(LoadOptions, GoldOptions, total=False):
    pass


@verb
def score(
    treebank: Data,
    *,
    pipeline: Pipeline = None,
    parser: bool = False,
    lang: str | None = None,
    raw: bool = False,
    output: Place | None = None,
    limit: Limit = None,
    precision: str | None = None,
    progress: ShowProgress = False,
    **options: Unpack[Options],
) -> ParseScore:
    """Score a parser as UD's `udeval` does, and count its commonest errors.

    The figures are over the sentences that the parser has not learned.

    Args:
        treebank: The gold trees.
        pipeline: A saved pipeline, as from `fit` or, in Python, a loaded one.
        parser: Score the shipped parser.
        lang: The treebank's language. By default a UD file's name tells it, and otherwise it is
            the pipeline's, or English.
        raw: Start from the treebank's text, and not from its words and sentences.
        output: A folder for `score.json` and `predictions.conllu`.
        limit: Score only the first so many sentences.
        precision: `float32`, `bfloat16` or `int8`. By default it is the pipeline's.
        progress: Show a progress bar.
    """
    if parser == (pipeline is not None):
        raise AttnDepsError(
            "Name one parser to score: --pipeline DIR, or --parser for the shipped one."
        )
    check_choice("--precision", precision or "float32", PRECISIONS)
    reader, folder = take(Reader, options), path_or_none(output)
    gold = reader.gold(treebank, limit)
    lang = choose_language(lang, gold.name)
    if folder:
        check_folder(folder, SCORE, [*gold.files, *folders_of(pipeline)])

    from ..pipeline.attn_parser import AttnParser
    from ..pipeline.building import choose_pipeline, in_precision, last_component
    from ..pipeline.languages import check_language, cutter_for
    from ..pipeline.prediction import parse_sentences

    ref = take(ModelRef, options, source=default_model(lang))
    nlp = choose_pipeline(pipeline, "attn_parser", ref, reader.max_words, lang)
    if not isinstance(component := last_component(nlp), AttnParser):
        raise AttnDepsError(
            "The pipeline has no attn_parser, and so gives no relations. Give the output of "
            "`attn-deps fit`, or score single heads with `attn-deps evaluate`."
        )
    check_language(nlp, _paragraphs(gold.sentences), lang, has_words=not raw)
    fix = "Score it on trees that it has not learned."
    unseen = held_out(gold, component.parser.learned, "the parser's training data", fix)
    notes = [*unseen.notes, *_caveats(gold, component.parser)]
    note(*notes)

    def predict(sentences: Sequence[Sentence]) -> tuple[str, Sequence[Sentence]]:
        if raw:
            text = Text(gold.name, [line for part in _paragraphs(sentences) for line in (part, "")])
            cutter = cutter_for(nlp, lang)
            words = replace(reader, skip_invalid=False).sentences(text, cutter).sentences
        else:
            words = list(map(_words_alone, sentences))
        with in_precision(nlp, precision):
            conllu = parse_sentences(nlp, words, Progress(progress))
        found = parse_conllu(conllu.split("\n"), "the parser's output")
        return conllu, collect(gold.name, found, max_words=reader.max_words).sentences

    spec = component.parser.scorer.spec
    settings = {
        "parser": "shipped" if parser else next(map(str, folders_of(pipeline)), None),
        "lang": nlp.lang,
        "raw": raw,
        "limit": limit,
        "precision": precision or component.precision,
    }
    subject = {"model": spec.model, "weights_hash": spec.weights_hash, "data_hash": gold.digest}
    manifest = make_manifest({**subject, **settings}, {"treebank": gold}, settings)
    conllu, predicted = predict(gold.sentences)
    result = score_parses(gold.sentences, predicted, manifest, notes)
    if unseen is not gold:
        # From raw text, a predicted sentence may reach into a learned one, so it is parsed again.
        pairs = zip(predicted, gold.positions, strict=False)
        own = (
            predict(unseen.sentences)[1]
            if raw
            else [p for p, at in pairs if at not in unseen.left_out]
        )
        headline = score_parses(unseen.sentences, own, manifest, notes)
        result = replace(headline, all_figures=result.figures)
    if folder:
        write_folder(folder, SCORE, {PREDICTIONS: conllu}, result.to_record())
    return result


def _caveats(gold: Treebank, parser: "Parser") -> Iterator[str]:
    if not parser.learned:
        yield "The parser has no record of its trees. Check that none of them is scored here."
    for column, figure in _FIGURES.items():
        if all(cell == "_" for s in gold.sentences for cell in s.column(TAG_COLUMNS[column])):
            yield f"{gold.name} has no {figure} annotated, so that figure means nothing."
        elif column not in parser.columns:
            yield f"The parser has not learned {figure}, so that figure means nothing."


def _paragraphs(sentences: Sequence[Sentence]) -> Iterator[str]:
    """Only `# newpar` and `# newdoc` start one. Nothing else shows where a sentence ends."""
    parts: list[str] = []
    for sentence in sentences:
        if parts and any(map(OPENS_PARAGRAPH.match, sentence.comments)):
            yield "".join(parts)
            parts = []
        parts += (token.form + " " * token.space_after for token in written_tokens(sentence))
    yield "".join(parts)


def _words_alone(sentence: Sentence) -> Sentence:
    """`parse` would pass the gold of any column through that the parser has not learned."""
    rows = (line.split("\t") for line in sentence.rows)
    blank = [[*row[:2], *"_______", row[-1]] for row in rows]
    return Sentence.from_rows(blank, sentence.comments, sentence.origin)
