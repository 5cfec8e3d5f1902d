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
from .flags import Flag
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
from .signature import take, verb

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
    """Parse text, and write a CoNLL-U tree for each sentence.

    By default the trees come from one attention head, and have no labels. For labels and tags,
    give `parser` or a pipeline from `fit`. Each sentence is marked as a draft. The function returns
    the CoNLL-U, unless you give `write` or a folder as the output.

    Args:
        file: Text files, treebanks, or folders of either. A treebank keeps its words. `-` is
            standard input. In Python you may also give the text itself.
        output: A file for all the trees, or a folder that gets one file for each input. With a
            folder, a second run goes on from where the first stopped. By default, or with `-`,
            the command prints the trees.
        pipeline: A saved pipeline to parse with, such as the output of `fit`. In Python it may
            also be a loaded pipeline.
        model: The transformer. By default it is BERT-base for English, and XLM-R base for other
            languages.
        parser: Use the parser that comes with this package, which gives labels, tags and lemmas.
        lang: The text's language. By default it is found from each file, or taken from the
            pipeline.
        lines: Read each line as one sentence.
        pretokenized: Read each line as one sentence, and split its words only at spaces.
        keep_annotation: Keep the governors, labels and tags that a treebank already has, and fill
            in the rest.
        least_certain_first: Sort the sentences, so that those which the parser is least sure of
            come first.
        precision: The number type that the transformer runs in: `float32`, `bfloat16` or `int8`.
            By default it is the pipeline's.
        overwrite: Replace an output even if you have edited it, or made it with other options.
        write: A function that is called with the CoNLL-U of each batch of sentences. Nothing is
            then kept in memory.
        progress: Show progress.
        log: A function that is called with a line of text for each file of an output folder.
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
