"""The three steps that each file of a folder goes through, in this process or on a worker."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

from ...about import __version__
from ...corpus.document import Document, changed_meanwhile, characters_in, guess_short_text
from ...corpus.inputs import InputFile
from ...corpus.language_choice import LanguageChoice
from ...corpus.sentence import Sentence
from ...errors import DataError, ModelError
from ...output.files import write_file
from ...output.provenance import Provenance
from .corpus_parser import CorpusParser
from .replacing import Decision, EarlierOutput


@dataclass(frozen=True)
class FileTask:
    """One input, with the stamp that it had and the output that it finds.

    source: what the record calls the input.
    """

    file: InputFile
    source: str
    stamp: str | None
    earlier: EarlierOutput


@dataclass(frozen=True)
class Inspection:
    """What a file's output is to be made from, and what becomes of the earlier one."""

    language: LanguageChoice
    made: Provenance
    decision: Decision

    def parts_name(self, output: str) -> str:
        """The folder of finished batches. Another model or release must not go on with them."""
        models = [[lang, *astuple(model)] for lang, model in self.made.models.items()]
        return _hash([__version__, output, models, self.made.options])


def read_language(parser: CorpusParser, task: FileTask) -> LanguageChoice:
    """Check the file, and tell its language. Only a user's own pipeline is loaded for that."""
    return parser.language_of(_document(parser, task))


def inspect_file(
    parser: CorpusParser, task: FileTask, language: LanguageChoice, others: Sequence[str]
) -> Inspection:
    """Check the file with its pipeline, and judge its earlier output.

    others: the languages of the folder's other files.
    """
    from .documents import reproduces

    job, document = parser.job, _document(parser, task)
    language = guess_short_text(language, document, others)
    (own := parser.for_language(language)).check(document)
    if task.stamp not in (None, job.stamp([(task.file.name, task.file.path)])):
        raise changed_meanwhile(task.file.given)
    made = Provenance(
        task.stamp,
        task.file.name,
        [task.source],
        str(document.summary.checksum),
        job.options,
        {language.code: parser.model_for(language)},
        job.is_automatic,
    )
    decision = task.earlier.judge(made, [document], partial(reproduces, job, [(own, document)]))
    return Inspection(language, made, decision)


def parse_file(
    parser: CorpusParser,
    task: FileTask,
    found: Inspection,
    parts: Path,
    reach: Callable[[float], None] | None,
) -> tuple[list[Path], dict[str, int]]:
    """Parse the batches that `parts` lacks. Each is named by its text, so none can be stale.

    It returns the file's parts in order, and by model how many words were unknown.
    reach: is told the fraction that is done.
    """
    from .documents import write_drafts

    if parser.model_for(found.language) != found.made.models[found.language.code]:
        raise ModelError(
            "Workers differ in their copy of the model or of spacy-attn-deps, or in their CPU. "
            "Give all of them the same."
        )
    if not parts.parent.is_dir():
        raise _not_shared()
    document, own = _document(parser, task), parser.for_language(found.language)
    if document.summary.checksum != found.made.text:
        raise changed_meanwhile(task.file.given)
    paths, done = list[Path](), 0

    def advance(characters: int) -> None:
        nonlocal done
        done += characters
        if reach:
            reach(done / (document.summary.characters or 1))

    if parser.job.least_certain_first:
        paths.append(parts / found.made.text)
        if not paths[0].is_file():
            write_drafts(parser.job, [(own, document)], partial(write_file, paths[0]), advance)
    else:
        for batch in own.batches(document):
            paths.append(parts / _name_of(batch))
            if not paths[-1].is_file():
                write_file(paths[-1], own.drafts(batch))
            advance(sum(map(characters_in, batch)))
    return paths, {own.model_name: own.unknown_words}


def _document(parser: CorpusParser, task: FileTask) -> Document:
    if not task.file.path.is_file():
        raise _not_shared()
    return task.file.document(parser.job.reader, parser.job.wanted)


def _not_shared() -> DataError:
    return DataError(
        "This file or the output folder has gone, or a worker cannot find it. Each worker needs "
        "both at the same paths."
    )


def _name_of(batch: Sequence[Sentence]) -> str:
    return _hash([[sentence.comments, sentence.rows] for sentence in batch])


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
