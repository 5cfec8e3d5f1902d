"""Verbs that give trees for the user's own words."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..about import DEFAULT_MODEL, MAX_WORDS, PRECISIONS
from ..errors import AttnDepsError, check_choice, user_errors
from ..formats.drafts import is_replaceable, text_of
from ..formats.ledger import SCORE
from ..formats.output import OutputFile, check_folder, check_format
from ..formats.sources import Data, Reader, Text, tell_notes
from ..models.reference import Model, ModelRef, is_named
from .arguments import Output, path_or_none

if TYPE_CHECKING:
    from spacy.language import Language

    from ..scoring.parse_score import ParseScore


@user_errors()
def parse(
    file: Data,
    *,
    model: Model | None = None,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    pipeline: "Language | str | os.PathLike[str] | None" = None,
    parser: bool = False,
    lang: str | None = None,
    lines: bool = False,
    least_certain_first: bool = False,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    gpu_id: int = -1,
    progress: bool = False,
    pretokenized: bool = False,
    keep_annotation: bool = False,
    precision: str | None = None,
    overwrite: bool = False,
) -> str:
    """Return a tree for each sentence, as CoNLL-U.

    It uses `attn_deps`, unless `parser` or the pipeline brings `attn_parser`. Other arguments are
    as for `evaluate`.

    Args:
        file: Text, a text file, or a treebank whose words are kept.
        output: The file to write.
        pipeline: A pipeline or its folder, as from `fit`.
        parser: Use the shipped English parser, which gives labels and tags.
        lang: The tokenizer's language. By default it is the pipeline's, or `en`.
        lines: The input is text with one sentence a line.
        least_certain_first: Order the sentences by the parser's mean confidence.
        pretokenized: As `lines`, and the words are what stands between spaces.
        keep_annotation: Keep the treebank's heads, labels and tags, and fill in the rest.
        precision: `"float32"`, `"bfloat16"` or `"int8"`. By default it is the pipeline's.
    """
    if pipeline is not None and (model is not None or parser or revision or tokenizer):
        raise AttnDepsError(
            "A saved pipeline has its own model. Drop --model, --parser and their options."
        )
    ref = ModelRef(
        DEFAULT_MODEL if model is None else model, revision, tokenizer, trust_remote_code
    )
    check_choice("--precision", precision or "float32", PRECISIONS)
    reader, path = Reader(skip_invalid, max_words, encoding), path_or_none(output)
    content = reader.words(file, by_line=lines or pretokenized, trees=keep_annotation)
    if isinstance(content, Text):
        content = replace(content, pretokenized=pretokenized)
        if keep_annotation:
            raise AttnDepsError(
                f"{content.name} is read as text, which has no annotation to keep. Give CoNLL-U, "
                "without --lines or --pretokenized, or drop --keep-annotation."
            )
    kept = {text_of(s) for s in getattr(content, "sentences", ()) if keep_annotation}
    target = path and OutputFile(path, overwrite, partial(is_replaceable, kept=kept))
    if target:
        check_format(target.path, "`parse` writes CoNLL-U")
        target.check([*content.files, *ref.folders, *_folders(pipeline)])
    from ..experiments import parse as parsing
    from ..experiments.prediction import parse_sentences

    component = "attn_parser" if parser else "attn_deps"
    nlp = parsing.choose_pipeline(pipeline, component, ref, max_words=max_words, gpu_id=gpu_id)
    with parsing.in_precision(nlp, precision):
        treebank = parsing.words_for(nlp, content, reader, lang, is_english=parser)
        tell_notes(treebank)
        text = parse_sentences(
            nlp,
            treebank.sentences,
            least_certain_first=least_certain_first,
            progress=progress,
            keep_annotation=keep_annotation,
        )
    if target:
        target.write(text)
    return text


@user_errors()
def score(
    treebank: Data,
    *,
    pipeline: "Language | str | os.PathLike[str] | None" = None,
    parser: bool = False,
    raw: bool = False,
    output: Output = None,
    limit: int | None = None,
    precision: str | None = None,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    gpu_id: int = -1,
    progress: bool = False,
    drafts: str | None = None,
    trust_remote_code: bool = False,
) -> "ParseScore":
    """Score a parser as UD's `udeval` does, and count its commonest errors.

    Other arguments are as for `parse` and `evaluate`.

    Args:
        raw: Start from the treebank's text, and not from its words and sentences.
        output: A folder for `score.json` and `predictions.conllu`.
    """
    if parser == (pipeline is not None):
        raise AttnDepsError(
            "Name one parser to score: --pipeline DIR, or --parser for the shipped one."
        )
    check_choice("--precision", precision or "float32", PRECISIONS)
    reader, path = Reader(skip_invalid, max_words, encoding, drafts), path_or_none(output)
    gold = reader.gold(treebank, limit)
    if path:
        check_folder(path, SCORE, [*gold.files, *_folders(pipeline)])
    from ..experiments import parse as parsing
    from ..experiments.score import score_pipeline

    nlp = parsing.choose_pipeline(
        pipeline,
        "attn_parser",
        ModelRef(trust_remote_code=trust_remote_code),
        max_words=max_words,
        gpu_id=gpu_id,
    )
    if parser:
        parsing.note_if_not_english(parsing.ud_code(gold.name) or "en")
    name = "shipped" if parser else next(map(str, _folders(pipeline)), None)
    with parsing.in_precision(nlp, precision):
        manifest = {
            "parser": name,
            "limit": limit,
            "precision": parsing.last_component(nlp).precision,
        }
        return score_pipeline(gold, nlp, reader, path, manifest, raw=raw, progress=progress)


def _folders(pipeline: object) -> list[Path]:
    return [Path(pipeline)] if isinstance(pipeline, str | os.PathLike) else []


@user_errors()
def visualize(
    text: Data = "",
    *,
    file: Data | None = None,
    model: Model = DEFAULT_MODEL,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    method: str | None = None,
    lang: str | None = None,
    encoding: str | None = None,
    pipeline: "Language | str | os.PathLike[str] | None" = None,
    overwrite: bool = False,
) -> str:
    """Return the trees as an HTML page, or as an SVG if `output` ends in `.svg`.

    Other arguments are as for `parse`.

    Args:
        text: The text to draw, or a loaded treebank.
        file: Draw this text file or treebank instead. A treebank is drawn against its gold.
        method: `"mst"`, `"max"`, or `"parse"` for the parser. By default it is `"mst"`, unless the
            pipeline has a parser.
    """
    if pipeline is not None and (model != DEFAULT_MODEL or revision or tokenizer):
        raise AttnDepsError("A saved pipeline has its own model. Drop --model and its options.")
    check_choice("--method", method or "mst", ("mst", "max", "parse"))
    reader, ref, path = (
        Reader(encoding=encoding),
        ModelRef(model, revision, tokenizer, trust_remote_code),
        path_or_none(output),
    )
    if is_named(file) and not file or file is None:
        if isinstance(text, str) and not text.strip():
            raise AttnDepsError("There is nothing to draw. Give some text, or --file.")
        content = reader.text(text) if isinstance(text, str) else reader.content(text)
    else:
        content = reader.content(file)
    if path:
        check_format(path, "trees are drawn as .svg or .html", [".svg"])
        OutputFile(path, overwrite).check([*content.files, *ref.folders, *_folders(pipeline)])
    from ..experiments.visualize import draw_trees

    drawn = draw_trees(
        content, reader, ref, method, lang=lang, page=not _is_svg(path), pipeline=pipeline
    )
    return OutputFile(path, overwrite).write_page(drawn) if path else drawn


def _is_svg(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".svg"
