"""`parse`: trees for the user's own words, as CoNLL-U."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Unpack

from ..about import PRECISIONS
from ..corpus.inputs import Data, is_collection, places_in
from ..corpus.reader import Reader
from ..errors import AttnDepsError, check_choice
from ..models.reference import Model
from ..output.files import OutputFile
from ..parser.parsing.folder import parse_into_folder
from ..parser.parsing.job import ParseJob
from ..parser.parsing.one_output import parse_into_one
from ..progress import Progress
from ..workers import Cluster
from .options import (
    ClusterOptions,
    LanguageOption,
    LogLines,
    ModelAndText,
    Pipeline,
    Place,
    ShowProgress,
    pipeline_choice,
)
from .signature import Flag, take, verb

Write = Callable[[str], None]


class ParseOptions(ClusterOptions, LanguageOption, ModelAndText, total=False):
    pass


@verb
def parse(
    file: Annotated[Data, Flag(file=True, several=True)],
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
    write: Annotated[Write | None, Flag(python_only=True)] = None,
    progress: ShowProgress = False,
    log: LogLines = None,
    **options: Unpack[ParseOptions],
) -> str:
    """Give a tree for each sentence, as CoNLL-U.

    It uses `attn_deps`, unless `parser` or the pipeline brings `attn_parser`. Each sentence is
    marked as a draft. It returns the CoNLL-U, unless that goes to `write` or into a folder.

    Args:
        file: Text files, treebanks whose words are kept, or folders of either. It may also be `-`
            for standard input or, in Python, the text itself.
        output: The file to write, or a folder for a file for each input, where a rerun goes on
            from where it stopped. Without it, or with `-`, the command prints the trees.
        pipeline: A saved pipeline, as from `fit` or, in Python, a loaded one.
        model: Use this model. By default it is BERT-base for English, and else XLM-R base.
        parser: Use the shipped parser, which gives labels and tags.
        lang: The text's language. By default it is the pipeline's, or the one that each file is in.
        lines: The input is text with one sentence a line.
        pretokenized: As `lines`, and the words are what stands between spaces.
        keep_annotation: Keep the treebank's heads, labels and tags, and fill in the rest.
        least_certain_first: Order the sentences by the parser's mean confidence.
        precision: `float32`, `bfloat16` or `int8`. By default it is the pipeline's.
        overwrite: Replace an output that was edited, or that another model or option has made.
        write: Is called with the CoNLL-U of each batch of sentences, which is then not kept.
        progress: Show how far the work is.
        log: Is called with a line for each file of an output folder.
    """
    check_choice("--precision", precision or "float32", PRECISIONS)
    reader = take(Reader, options, lang=lang, lines=lines, pretokenized=pretokenized)
    choice, cluster = pipeline_choice(options, model, pipeline, parser), take(Cluster, options)
    job = ParseJob(reader, choice, precision, keep_annotation, least_certain_first)
    places, shown = places_in(file), Progress(progress, log)
    if output is not None and places and _is_folder(output, places):
        parse_into_folder(job, places, Path(output), cluster, shown, overwrite)
        return ""
    if cluster.is_dask:
        raise AttnDepsError(
            "Workers share out whole files. Give several, and a folder as --output, or drop "
            "--workers and --scheduler."
        )
    kept: list[str] = []
    target = OutputFile.at(output, overwrite, "`parse` writes CoNLL-U")
    parse_into_one(job, file, target, write or kept.append, shown)
    return "".join(kept)


def _is_folder(output: Place, places: Sequence[str | Path]) -> bool:
    """A new output is one if it ends in a slash, or if it has no ending and several inputs."""
    if os.path.exists(output):
        return os.path.isdir(output)
    is_plain = bool(os.fspath(output)) and not Path(output).suffix[1:].isalpha()
    return os.fspath(output).endswith(("/", os.sep)) or (is_plain and is_collection(places))
