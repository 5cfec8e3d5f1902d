"""`parse`: trees for the user's own words, as CoNLL-U."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Unpack

from ..about import DEFAULT_MODEL, PRECISIONS
from ..corpus.drafts import is_replaceable, text_of
from ..corpus.reader import Data, Reader, Text
from ..errors import AttnDepsError, check_choice
from ..models.reference import Model, ModelRef
from ..output.files import OutputFile
from ..progress import Progress
from .options import ModelAndText, Pipeline, Place, ShowProgress, folders_of
from .signature import Flag, take, verb


@verb
def parse(
    file: Annotated[Data, Flag(file=True)],
    *,
    output: Place | None = None,
    pipeline: Pipeline = None,
    model: Model | None = None,
    parser: bool = False,
    lang: str | None = None,
    lines: bool = False,
    pretokenized: bool = False,
    keep_annotation: bool = False,
    least_certain_first: bool = False,
    precision: str | None = None,
    overwrite: bool = False,
    progress: ShowProgress = False,
    **options: Unpack[ModelAndText],
) -> str:
    """Give a tree for each sentence, as CoNLL-U.

    It uses `attn_deps`, unless `parser` or the pipeline brings `attn_parser`. Each sentence is
    marked as a draft.

    Args:
        file: A text file, a treebank whose words are kept, `-` for standard input or, in Python,
            the text itself.
        output: The file to write. Without it, or with `-`, the command prints the trees.
        pipeline: A saved pipeline, as from `fit` or, in Python, a loaded one.
        model: Use this model, and not BERT-base.
        parser: Use the shipped English parser, which gives labels and tags.
        lang: The tokenizer's language. By default it is the pipeline's, or `en`.
        lines: The input is text with one sentence a line.
        pretokenized: As `lines`, and the words are what stands between spaces.
        keep_annotation: Keep the treebank's heads, labels and tags, and fill in the rest.
        least_certain_first: Order the sentences by the parser's mean confidence.
        precision: `float32`, `bfloat16` or `int8`. By default it is the pipeline's.
        overwrite: Replace the output even if it holds more than our own untouched drafts.
        progress: Show a progress bar.
    """
    reader = take(Reader, options)
    ref = take(ModelRef, options, source=DEFAULT_MODEL if model is None else model)
    if pipeline is not None and (model is not None or parser or ref.revision or ref.tokenizer):
        raise AttnDepsError(
            "A saved pipeline has its own model. Drop --model, --parser and their options."
        )
    check_choice("--precision", precision or "float32", PRECISIONS)
    content = reader.words(file, by_line=lines or pretokenized, trees=keep_annotation)
    kept = set()
    if isinstance(content, Text):
        content = replace(content, pretokenized=pretokenized)
        if keep_annotation:
            raise AttnDepsError(
                f"{content.name} is read as text, which has no annotation to keep. Give CoNLL-U, "
                "without --lines or --pretokenized, or drop --keep-annotation."
            )
    elif keep_annotation:
        kept = set(map(text_of, content.sentences))
    is_ours = partial(is_replaceable, kept=kept)
    if target := OutputFile.at(output, overwrite, "`parse` writes CoNLL-U", is_ours=is_ours):
        target.check([*content.files, *ref.folders, *folders_of(pipeline)])

    from ..pipeline.building import choose_pipeline, in_precision
    from ..pipeline.prediction import parse_sentences, words_for

    nlp = choose_pipeline(pipeline, "attn_parser" if parser else "attn_deps", ref, reader.max_words)
    with in_precision(nlp, precision):
        text = parse_sentences(
            nlp,
            words_for(nlp, content, reader, lang, is_english=parser).sentences,
            Progress(progress),
            least_certain_first=least_certain_first,
            keep_annotation=keep_annotation,
        )
    if target:
        target.write(text)
    return text
