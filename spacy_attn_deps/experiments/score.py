"""Score a parser on a treebank, from its words or from its raw text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..errors import AttnDepsError
from ..formats.conllu import parse_conllu
from ..formats.ledger import SCORE
from ..formats.manifest import make_manifest
from ..formats.multiword import OPENS_PARAGRAPH, written_tokens
from ..formats.output import record_text, staged_folder
from ..formats.sentence import Sentence
from ..formats.sources import Reader, Text, tell_notes
from ..formats.tags import TAG_COLUMNS
from ..formats.treebank import Treebank, collect
from ..formats.vetting import held_out
from ..pipeline.attn_parser import AttnParser
from ..scoring.parse_score import ParseScore, score_parses
from .parse import last_component
from .prediction import parse_sentences

_FIGURES = {"upos": "UPOS", "feats": "UFeats", "lemma": "Lemmas"}


def score_pipeline(
    gold: Treebank,
    nlp: Language,
    reader: Reader,
    output: Path | None,
    manifest: dict[str, Any],
    *,
    raw: bool,
    progress: bool,
) -> ParseScore:
    component = last_component(nlp)
    if not isinstance(component, AttnParser):
        raise AttnDepsError(
            "The pipeline has no attn_parser, and so gives no relations. Give the output of "
            "`attn-deps fit`, or score single heads with `attn-deps evaluate`."
        )
    fix = "Score it on trees that it has not learned."
    unseen = held_out(gold, component.parser.learned, "the parser's training data", fix)
    notes = [*unseen.notes, *_caveats(gold, component)]
    tell_notes(replace(gold, notes=tuple(notes)))

    def parse(sentences: Sequence[Sentence]) -> tuple[str, Sequence[Sentence]]:
        if raw:
            text = Text(gold.name, [line for part in _paragraphs(sentences) for line in (part, "")])
            words = replace(reader, skip_invalid=False).sentences(text, nlp).sentences
        else:
            words = list(map(_words_alone, sentences))
        parsed = parse_sentences(nlp, words, progress=progress)
        found = parse_conllu(parsed.split("\n"), "the parser's output")
        return parsed, collect(gold.name, found, max_words=reader.max_words).sentences

    parsed, predicted = parse(gold.sentences)
    spec, settings = component.parser.scorer.spec, {"raw": raw, **manifest}
    subject = {"model": spec.model, "weights_hash": spec.weights_hash, "data_hash": gold.digest}
    manifest = make_manifest(subject | settings, {"treebank": gold}, settings)
    score = score_parses(gold.sentences, predicted, manifest, notes)
    if unseen is not gold:
        kept = set(unseen.positions)
        own = (p for p, at in zip(predicted, gold.positions, strict=True) if at in kept)
        headline = parse(unseen.sentences)[1] if raw else list(own)
        score = replace(
            score_parses(unseen.sentences, headline, manifest, notes), all_figures=score.figures
        )
    if output:
        with staged_folder(output, SCORE) as folder:
            (folder / "score.json").write_text(record_text(score.to_record(), output), "utf-8")
            (folder / "predictions.conllu").write_bytes(parsed.encode())
    return score


def _caveats(gold: Treebank, component: AttnParser) -> Iterator[str]:
    parser = component.parser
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
