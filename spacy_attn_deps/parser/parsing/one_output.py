"""Parses documents into one file or stream. All that can be checked is, before the first tree."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, TypeVar

from ...corpus.document import Document, changed_meanwhile, guess_short_texts
from ...corpus.inputs import STDIN, Data, places_in
from ...corpus.language_choice import LanguageChoice, tell_languages
from ...errors import AttnDepsError, DataError, naming, note
from ...output.files import OutputFile
from ...output.provenance import ParseRecord, Provenance
from ...progress import Progress
from .corpus_parser import CorpusParser
from .job import ParseJob
from .replacing import Decision, EarlierOutput, source_name

if TYPE_CHECKING:
    from .documents import DocumentParser

T = TypeVar("T")
Write = Callable[[str], None]
_LINES_AT_ONCE = 20_000


def parse_into_one(
    job: ParseJob, data: Data, target: OutputFile | None, write: Write, progress: Progress
) -> None:
    """Give `write` the CoNLL-U of each batch, and write it to `target` too."""
    found = job.reader.open(data, job.wanted)
    note(*found.notes)
    documents, file = found.documents, None
    with ExitStack() as stack:
        if job.least_certain_first or (target and not target.is_stream):  # nobody waits for these
            near = target.path if target else None
            documents = [stack.enter_context(document.spooled(near)) for document in documents]
        if target and not target.is_stream:
            file = _File(target, job, data, documents)
            if file.is_done:
                progress.tell(f"Already done: {target.path}")
                return file.read_out(write)
        run = _CheckedRun.checked(job, documents)
        sinks = [write]
        if file:
            sinks.insert(0, stack.enter_context(file.replaced_by(run)))
        elif target:
            sinks.insert(0, stack.enter_context(target.opened()))
        run.parse(sinks, progress)


@dataclass
class _CheckedRun:
    """Documents that have passed every check, with their languages."""

    parser: CorpusParser
    documents: Sequence[Document]
    languages: Sequence[LanguageChoice]

    @classmethod
    def checked(cls, job: ParseJob, documents: Sequence[Document]) -> "_CheckedRun":
        parser = CorpusParser(job)
        _for_each(documents, [document.check for document in documents])
        if job.choice.pipeline is not None:
            parser.load()
        found = _for_each(documents, [partial(parser.language_of, d) for d in documents])
        languages = guess_short_texts(found, documents)
        tell_languages(zip((d.name for d in documents), languages, strict=True))
        parser.for_language(languages[0])  # what is wrong with the pipeline is told only once

        def check(document: Document, language: LanguageChoice) -> None:
            parser.for_language(language).check(document)

        pairs = zip(documents, languages, strict=True)
        _for_each(documents, [partial(check, *pair) for pair in pairs])
        return cls(parser, documents, languages)

    def work(self) -> Iterator[tuple["DocumentParser", Document]]:
        return zip(map(self.parser.for_language, self.languages), self.documents, strict=True)

    def parse(self, sinks: Sequence[Callable[[str], None]], progress: Progress) -> None:
        from ...models.pieces import describe_unknown
        from .documents import write_drafts

        sizes = [document.summary.characters for document in self.documents]
        total, unknown = None if None in sizes else sum(filter(None, sizes)), Counter[str]()

        def write_all(text: str) -> None:
            for sink in sinks:
                sink(text)

        def counted_work() -> Iterator[tuple["DocumentParser", Document]]:
            for parser, document in self.work():
                yield parser, document
                unknown[parser.model_name] += parser.unknown_words

        with progress.bar("Parsing", total, "characters") as advance:
            write_drafts(self.parser.job, counted_work(), write_all, advance)
        note(*(describe_unknown(count, model) for model, count in unknown.items() if count))


class _File:
    """An output file, with the record beside it. Opening it refuses what needs no model."""

    def __init__(
        self, target: OutputFile, job: ParseJob, data: Data, documents: Sequence[Document]
    ) -> None:
        self._job, self._places, self._documents = job, places_in(data) or [], documents
        self._path = target.path.resolve()
        self._record = ParseRecord(self._path.parent)
        self._target = replace(target, is_ours=lambda _: not self._earlier.has_user_edits)
        self._target.check([*(file for d in documents for file in d.files), *job.choice.folders])
        self._stamp, earlier = self._take_stamp(), self._earlier
        self._refuse(earlier.other_options(job.options))
        self.is_done = earlier.has_stamp(self._stamp) and not target.overwrite

    @property
    def _earlier(self) -> EarlierOutput:
        return EarlierOutput.at(self._record, self._path.name)

    def read_out(self, write: Write) -> None:
        with self._path.open(encoding="utf-8", newline="\n") as lines:
            blocks: list[str] = []
            for line in lines:
                blocks.append(line)
                if line == "\n" and len(blocks) >= _LINES_AT_ONCE:
                    write("".join(blocks))
                    blocks = []
            if blocks:
                write("".join(blocks))

    def replaced_by(self, run: _CheckedRun) -> AbstractContextManager[Write]:
        """Refuse to replace other work, or else open the file."""
        from .documents import reproduces

        job, checksums = self._job, " ".join(str(d.summary.checksum) for d in self._documents)
        if self._take_stamp() != self._stamp:
            raise changed_meanwhile("An input")
        sources = [source_name(self._path.parent, place) for place in self._places]
        made = Provenance(
            self._stamp,
            None,
            sources or [self._documents[0].name],
            sha256(checksums.encode()).hexdigest()[:32],
            job.options,
            {language.code: run.parser.model_for(language) for language in run.languages},
            job.is_automatic,
        )
        if not self._target.overwrite:
            compare = partial(reproduces, job, run.work())
            self._refuse(self._earlier.judge(made, self._documents, compare))
        return self._record.writing(self._path.name, self._target, made)

    def _take_stamp(self) -> str | None:
        if self._places in ([], [STDIN]) or not all(d.files[0].is_file() for d in self._documents):
            return None
        named = (
            (d.title.name if d.title else d.files[0].name, d.files[0]) for d in self._documents
        )
        return self._job.stamp(named)

    def _refuse(self, decision: Decision | None) -> None:
        if decision and decision.reason and not self._target.overwrite:
            raise AttnDepsError(
                f"{self._target.path} {decision.reason}. Choose another output, or give "
                "--overwrite to replace it."
            )


def _for_each(documents: Sequence[Document], steps: Sequence[Callable[[], T]]) -> list[T]:
    """Take one step for each document. Of several documents, the error names all the bad ones."""
    results, causes = [], []
    for document, step in zip(documents, steps, strict=True):
        try:
            results.append(step())
        except AttnDepsError as error:
            if len(documents) == 1:
                raise
            causes.append(naming(document.name, str(error)))
    if causes:
        raise DataError(
            "\n".join(causes)
            + "\nNothing was parsed. With a folder as --output, the other files are."
        )
    return results
