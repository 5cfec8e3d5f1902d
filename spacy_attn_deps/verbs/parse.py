"""`parse`: trees for the user's own words, as CoNLL-U."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

from ..about import PRECISIONS, default_model
from ..corpus.collection import (
    Inputs,
    documents_of,
    entries_of,
    is_collection,
    language_of_all,
    places_in,
)
from ..corpus.document import Document, Reading
from ..corpus.drafts import is_replaceable
from ..corpus.languages import language_code
from ..corpus.prose import Cutting
from ..corpus.reader import Reader
from ..errors import AttnDepsError, DataError, check_choice, naming
from ..models.reference import Model, ModelRef
from ..output.files import OutputFile
from ..output.resuming import resumable_folder
from ..pipeline.parsing import Parsing
from ..progress import Progress
from ..workers import Cluster
from .options import (
    ClusterOptions,
    LogLines,
    ModelAndText,
    Pipeline,
    Place,
    ShowProgress,
    folders_of,
)
from .signature import Flag, take, verb

Write = Callable[[str], None]


class Options(ClusterOptions, ModelAndText, total=False):
    pass


@verb
def parse(
    file: Annotated[Inputs, Flag(file=True, several=True)],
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
    **options: Unpack[Options],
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
        lang: The text's language. By default the names of UD's files tell it, and otherwise it is
            the pipeline's, or English.
        lines: The input is text with one sentence a line.
        pretokenized: As `lines`, and the words are what stands between spaces.
        keep_annotation: Keep the treebank's heads, labels and tags, and fill in the rest.
        least_certain_first: Order the sentences by the parser's mean confidence.
        precision: `float32`, `bfloat16` or `int8`. By default it is the pipeline's.
        overwrite: Replace an output even if it holds more than our own untouched drafts.
        write: Is called with the CoNLL-U of each batch of sentences, which is then not kept.
        progress: Show how far the work is.
        log: Is called with a line for each file of an output folder.
    """
    reader, cluster = take(Reader, options), take(Cluster, options)
    cutting = Cutting(lines or pretokenized, pretokenized, reader.max_words)
    reading, places = Reading(reader, cutting, keep_annotation), places_in(file)
    lang = language_code(lang) if lang else language_of_all(places or [])
    ref = take(ModelRef, options, source=default_model(lang) if model is None else model)
    if pipeline is not None and (model is not None or parser or ref.revision or ref.tokenizer):
        raise AttnDepsError(
            "A saved pipeline has its own model. Drop --model, --parser and their options."
        )
    check_choice("--precision", precision or "float32", PRECISIONS)
    component = "attn_parser" if parser else "attn_deps"
    job = Parsing(reading, ref, pipeline, component, lang, precision, least_certain_first)
    shown, protected = Progress(progress, log), [*ref.folders, *folders_of(pipeline)]

    if output is not None and places and _is_folder(output, places):
        entries = entries_of(places, reading, Path(output))
        with resumable_folder(Path(output)) as folder:
            from ..jobs.folder_parse import FolderParse

            FolderParse(folder, job, cluster, shown, overwrite).run(entries, protected)
        return ""
    if cluster.is_dask:
        raise AttnDepsError(
            "Workers share out whole files. Give several, and a folder as --output, or drop "
            "--workers and --scheduler."
        )
    target = OutputFile.at(output, overwrite, "`parse` writes CoNLL-U")
    kept: list[str] = []
    _parse_into_one(
        documents_of(file, reading), job, target, write or kept.append, shown, protected
    )
    return "".join(kept)


def _is_folder(output: Place, places: Sequence[str | Path]) -> bool:
    """A new output is one if it ends in a slash, or if it has no ending and several inputs."""
    if os.path.exists(output):
        return os.path.isdir(output)
    is_plain = bool(os.fspath(output)) and not Path(output).suffix[1:].isalpha()
    return os.fspath(output).endswith(("/", os.sep)) or (is_plain and is_collection(places))


def _parse_into_one(
    documents: list[Document],
    job: Parsing,
    target: OutputFile | None,
    write: Write,
    progress: Progress,
    protected: Sequence[Path],
) -> None:
    """Whatever can be checked is checked before the first tree is written."""
    with ExitStack() as stack:
        if job.least_certain_first or (target and not target.is_stream):  # nobody waits for these
            near = target.path if target else None
            documents = [stack.enter_context(document.spooled(near)) for document in documents]
        _for_each(documents, lambda document: document.survey)
        if target:
            is_ours = partial(is_replaceable, kept=partial(_kept_texts, documents))
            target = replace(target, is_ours=is_ours)
            target.check([*(file for document in documents for file in document.files), *protected])

        from ..pipeline.corpus_parser import CorpusParser
        from ..pipeline.prediction import telling_unknown

        parser = CorpusParser(job)
        stack.enter_context(telling_unknown(parser.nlp))
        _for_each(documents, parser.check)
        sinks = [stack.enter_context(target.opened())] if target else []
        sizes = [document.survey.characters for document in documents]
        total = None if None in sizes else sum(filter(None, sizes))

        def write_all(text: str) -> None:
            for sink in [*sinks, write]:
                sink(text)

        with progress.bar("Parsing", total, "characters") as advance:
            parser.parse(documents, write_all, advance)


def _for_each(documents: Sequence[Document], check: Callable[[Document], object]) -> None:
    """Of several documents, the error names all the bad ones."""
    causes = []
    for document in documents:
        try:
            check(document)
        except AttnDepsError as error:
            if len(documents) == 1:
                raise
            causes.append(naming(document.name, str(error)))
    if causes:
        raise DataError(
            "\n".join(causes)
            + "\nNothing was parsed. With a folder as --output, the other files are."
        )


def _kept_texts(documents: Sequence[Document]) -> set[str]:
    return {text for document in documents for text in document.kept_texts()}
