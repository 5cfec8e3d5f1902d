"""Runs a parser on a treebank's words or on its text, and scores what it has not learned."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, filterfalse, groupby, pairwise
from pathlib import Path

from ...corpus.conllu import parse_conllu
from ...corpus.document import Document
from ...corpus.language_choice import tell_languages
from ...corpus.multiword import OPENS_PARAGRAPH, written_tokens
from ...corpus.reader import Input, Reader
from ...corpus.scripts import has_unspaced
from ...corpus.sentence import Sentence
from ...corpus.sources import text_source
from ...corpus.tags import TAG_COLUMNS
from ...corpus.treebank import Treebank, collect
from ...corpus.validation import held_out
from ...errors import AttnDepsError, DataError, note
from ...output.folders import write_folder
from ...output.ledger import PREDICTIONS, SCORE
from ...output.records import Manifest, make_manifest
from ...progress import Progress
from ..component.attn_parser import AttnParser
from ..evaluation.parse_score import ParseScore, score_parses
from ..inference import Parser
from ..rules import base_relation
from .building import in_precision, last_component
from .by_language import Pipelines
from .choice import PipelineChoice
from .prediction import Prediction, counting_unknown, parse_sentences, predictions

_FIGURES = {"upos": "UPOS", "feats": "UFeats", "lemma": "Lemmas"}
# No parser gets so many words right: all but 1% of a treebank's first ones, or any in a row.
_FEWEST_WORDS, _FIRST_WORDS, _MOST_WRONG, _WORDS_IN_A_ROW = 200, 600, 0.01, 500


class ParserScoring:
    """Scores one parser on one treebank. raw: it starts from the text, and not from the words."""

    def __init__(
        self,
        reader: Reader,
        gold: Treebank,
        choice: PipelineChoice,
        raw: bool,
        precision: str | None,
        progress: Progress,
    ) -> None:
        self._reader, self._gold, self._choice = reader, gold, choice
        self._raw, self._precision, self._progress = raw, precision, progress
        pipelines, documents = Pipelines(choice), [reader.document(gold)]
        language = pipelines.language_of(documents)
        tell_languages([(gold.name, language)])
        self._nlp = pipelines.for_language(language.code)
        self._word_pipeline = pipelines.word_pipeline_for(language.code)
        if not isinstance(component := last_component(self._nlp), AttnParser):
            raise AttnDepsError(
                "The pipeline has no attn_parser, and so gives no relations. Give the output of "
                "`attn-deps fit`, or score single heads with `attn-deps evaluate`."
            )
        self._component = component
        # A parser's score in another language is a true figure, so that gets only a note.
        self._notes = pipelines.check(documents, language, has_words=not raw, refuses=False)

    def run(self, folder: Path | None) -> ParseScore:
        gold, parser = self._gold, self._component.parser
        fix = "Score it on trees that it has not learned."
        unseen = held_out(gold, parser.learned, "the parser's training data", fix)
        self._check_start_is_not_own(unseen.sentences)
        notes = [*unseen.notes, *self._notes, *_caveats(gold, parser)]
        note(*notes)
        conllu, predicted = self._predict(gold.sentences)
        manifest = self._manifest()
        result = score_parses(gold.sentences, predicted, manifest, notes)
        if not self._raw:
            pairs = zip(predicted, gold.positions, strict=True)
            predicted = [tree for tree, position in pairs if position not in unseen.left_out]
            self._check_no_run_is_own(unseen.sentences, predicted)
        elif unseen is not gold:  # a predicted sentence may reach into a learned one
            predicted = self._predict(unseen.sentences)[1]
        if unseen is not gold:
            headline = score_parses(unseen.sentences, predicted, manifest, notes)
            result = replace(headline, all_figures=result.figures)
        if folder:
            write_folder(folder, SCORE, {PREDICTIONS: conllu}, result.to_record())
        return result

    def _predict(self, sentences: Sequence[Sentence]) -> tuple[str, Sequence[Sentence]]:
        name, limit = self._gold.name, self._reader.max_words
        words: Sequence[Sentence]
        if self._raw:
            source = replace(text_source("\n\n".join(_paragraphs(sentences))), name=name)
            text = Input(name, [Document(source, Reader(max_words=limit))])
            words = text.words(self._word_pipeline).sentences
        else:
            words = list(map(_words_alone, sentences))
        with in_precision(self._nlp, self._precision):
            conllu = parse_sentences(self._nlp, words, self._progress)
        found = parse_conllu(conllu.split("\n"), "the parser's output")
        return conllu, collect(name, found, max_words=limit).sentences

    def _check_start_is_not_own(self, sentences: Sequence[Sentence]) -> None:
        """Refuse a treebank that starts with the parser's own drafts.

        Drafts that have lost their marks are known by the parser's getting them all right.
        """
        apart = list(filterfalse(_has_joined_words, sentences))
        sentences = apart if sum(map(len, apart)) >= _FEWEST_WORDS else sentences
        before = accumulate(map(len, sentences), initial=0)
        first = [s for s, words in zip(sentences, before, strict=False) if words < _FIRST_WORDS]
        words = sum(map(len, first))
        if self._reader.drafts == "accept" or words < _FEWEST_WORDS:
            return
        with in_precision(self._nlp, self._precision), counting_unknown(self._nlp):
            predicted = list(predictions(self._nlp, first))
        if sum(map(_wrong_arcs, first, predicted)) <= _MOST_WRONG * words:
            raise self._own_drafts(first)

    def _check_no_run_is_own(
        self, sentences: Sequence[Sentence], predicted: Sequence[Sentence]
    ) -> None:
        every = zip(sentences, predicted, strict=True)
        pairs = (pair for pair in every if not _has_joined_words(pair[0]))
        for is_right, run in groupby(pairs, lambda pair: not _wrong_arcs(*pair)):
            own = [sentence for sentence, _ in run]
            is_long = sum(map(len, own)) >= _WORDS_IN_A_ROW
            if is_right and is_long and self._reader.drafts != "accept":
                raise self._own_drafts(own)

    def _own_drafts(self, sentences: Sequence[Sentence]) -> DataError:
        return DataError(
            f"{self._gold.name} seems to hold this parser's own drafts, and not gold trees: from "
            f"{sentences[0].origin} on, it gets {sum(map(len, sentences))} words right with next "
            "to no error. Score it on trees that someone has corrected. If you have checked these, "
            "give --drafts accept."
        )

    def _manifest(self) -> Manifest:
        gold, spec = self._gold, self._component.parser.scorer.spec
        saved = self._choice.saved_name
        settings = {
            "parser": "shipped" if self._choice.parser else saved and str(Path(saved)),
            "lang": self._nlp.lang,
            "raw": self._raw,
            "limit": gold.limit,
            "precision": self._precision or self._component.precision,
        }
        subject = {"model": spec.model, "weights_hash": spec.weights_hash, "data_hash": gold.digest}
        return make_manifest({**subject, **settings}, {"treebank": gold}, settings)


def _has_joined_words(sentence: Sentence) -> bool:
    """Whether two words touch with letters, as `de` and `le` do after `spacy convert`.

    The model then reads another text than it did for a draft, and may give another tree.
    """
    neighbours = zip(pairwise(sentence.words), sentence.spaces, strict=False)
    meeting = (left[-1] + right[0] for (left, right), space in neighbours if not space)
    return any(letters.isalpha() and not has_unspaced(letters) for letters in meeting)


def _wrong_arcs(gold: Sentence, predicted: Sentence | Prediction) -> int:
    """How many words differ in their head or their relation. Subtypes do not count."""
    arcs = zip(
        gold.governors, gold.relations, predicted.governors, predicted.relations, strict=True
    )
    return sum(
        head != other_head or base_relation(label) != base_relation(other_label)
        for head, label, other_head, other_label in arcs
    )


def _caveats(gold: Treebank, parser: Parser) -> Iterator[str]:
    if not parser.learned:
        yield "The parser has no record of its trees. Check that none of them is scored here."
    for column, figure in _FIGURES.items():
        if all(cell == "_" for s in gold.sentences for cell in s.column(TAG_COLUMNS[column])):
            yield f"{gold.name} has no {figure} annotated, so that figure means nothing."
        elif column not in parser.columns:
            yield f"The parser has not learned {figure}, so that figure means nothing."


def _paragraphs(sentences: Sequence[Sentence]) -> Iterator[str]:
    """The text of the sentences, a paragraph at a time.

    Only `# newpar` and `# newdoc` start one. Nothing else shows where a sentence ends.
    """
    parts: list[str] = []
    for sentence in sentences:
        if parts and any(map(OPENS_PARAGRAPH.match, sentence.comments)):
            yield "".join(parts)
            parts = []
        parts += (token.form + " " * token.space_after for token in written_tokens(sentence))
    yield "".join(parts)


def _words_alone(sentence: Sentence) -> Sentence:
    """The sentence without its annotation.

    `parse` would pass the gold of any column through that the parser has not learned.
    """
    rows = (line.split("\t") for line in sentence.rows)
    blank = [[*row[:2], *"_______", row[-1]] for row in rows]
    return Sentence.from_rows(blank, sentence.comments, sentence.origin)
