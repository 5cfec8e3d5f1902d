"""Parses files into a folder: which of them are still to do, and the task for each."""

import hashlib
import json
import threading
import uuid
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypeVar

import torch
from spacy.language import Language

from ..corpus.collection import Entry
from ..corpus.drafts import is_replaceable
from ..corpus.text import reading
from ..errors import (
    AttnDepsError,
    AttnDepsWarning,
    DataError,
    ModelError,
    naming,
    note,
    noting_once,
)
from ..models.pieces import describe_unknown
from ..output.files import OutputFile, inodes_of
from ..output.resuming import Parts, ResumableFolder
from ..pipeline.corpus_parser import CorpusParser
from ..pipeline.parsing import Parsing
from ..pipeline.prediction import counting_unknown
from ..progress import Advance, Progress
from ..wording import counted
from ..workers import Cluster, Runner, describe_failure, open_runner

T = TypeVar("T")
_FAILURES_LISTED = 10


@dataclass(frozen=True)
class _Task:
    """One file to parse. key: of all that decides its output. size: in bytes."""

    entry: Entry
    key: str
    size: int
    parts: Parts


@dataclass
class FolderParse:
    """Writes a CoNLL-U file into `folder` for each input, unless it is there already."""

    folder: ResumableFolder
    job: Parsing
    cluster: Cluster
    progress: Progress
    overwrite: bool = False
    _failures: dict[Entry, str] = field(default_factory=dict, init=False)
    _finished: int = field(default=0, init=False)
    _total: int = field(default=0, init=False)

    def run(self, entries: Sequence[Entry], protected: Sequence[Path]) -> None:
        """protected: the model's folders. An error at the end names each file that failed."""
        if self.cluster.is_dask and (
            self.job.ref.is_live or isinstance(self.job.pipeline, Language)
        ):
            raise AttnDepsError(
                "Workers load their own models. Save the live one, and give its folder."
            )
        entries = [replace(entry, path=entry.path.absolute()) for entry in entries]
        self._total = len(entries)
        inputs = inodes_of([*(entry.path for entry in entries), *protected])
        with open_runner(self.cluster) as runner:
            is_remote, threads = self.cluster.is_dask, self.cluster.threads
            call = _OnWorker(self.job, threads) if is_remote else _Here(CorpusParser(self.job))
            runner.submit(partial(call, _describe), None, 0)
            ((_, described),) = runner.results()
            identity, model = _value_of(described)
            tasks = [task for entry in entries if (task := self._plan(entry, identity, inputs))]
            if self._finished:
                self.progress.tell(f"Already done: {self._finished} of {self._files}")
            unknown = self._parse(runner, call, identity, tasks) if tasks else 0
        self.folder.tidy({task.key for task in tasks if task.entry in self._failures})
        if unknown:
            note(describe_unknown(unknown, model))
        self._raise_failures(entries)

    @property
    def _files(self) -> str:
        return counted(self._total, "file")

    def _plan(self, entry: Entry, identity: str, inputs: set[tuple[int, int]]) -> _Task | None:
        try:
            key = _key_for(entry, identity)
            is_done = self.folder.key_of(entry.output) == key
            is_edited = is_done and self.folder.was_edited(entry.output)
            if is_done and not (is_edited and self.overwrite):
                if is_edited:
                    note(f"{self.folder.path / entry.output} has been edited, and stays as it is.")
                self._finished += 1
                return None
            target = self._target(entry)
            if inodes_of([target.path]) & inputs:
                raise AttnDepsError(f"{target.path} is an input. Choose another output folder.")
            target.check()
            return _Task(entry, key, entry.path.stat().st_size, self.folder.parts(key))
        except (AttnDepsError, OSError) as error:
            self._fail(entry, error)
            return None

    def _target(self, entry: Entry) -> OutputFile:
        def is_ours(path: Path) -> bool:
            kept = entry.document(self.job.reading).kept_texts
            return not self.folder.was_edited(entry.output) and is_replaceable(path, kept)

        return OutputFile(self.folder.path / entry.output, self.overwrite, is_ours)

    def _parse(
        self, runner: Runner, call: "_Here | _OnWorker", identity: str, tasks: Sequence[_Task]
    ) -> int:
        """Returns how many words the model did not know."""
        unknown = 0
        with self.progress.bar("Parsing", sum(task.size for task in tasks), "bytes") as advance:
            shares = {task: _Share(task.size, advance) for task in tasks}
            for rank, task in enumerate(tasks):
                share = None if self.cluster.is_dask else shares[task]
                runner.submit(partial(call, _parse_file, identity, task, share), task, rank)
            for task, outcome in runner.results():
                try:
                    unknown += _value_of(outcome)
                    self.folder.finish(task.entry.output, task.key, self._target(task.entry))
                except Exception as error:  # one file's fault must not stop the others
                    self._fail(task.entry, error)
                else:
                    self._finished += 1
                    self.progress.tell(
                        f"{task.entry.given}: done, {self._finished} of {self._files}"
                    )
                shares[task].reach(1)
        return unknown

    def _fail(self, entry: Entry, error: Exception) -> None:
        self._failures[entry] = naming(entry.given, describe_failure(error))
        self.progress.tell(f"Failed: {self._failures[entry]}")

    def _raise_failures(self, entries: Sequence[Entry]) -> None:
        if causes := [self._failures[entry] for entry in entries if entry in self._failures]:
            more = len(causes) - _FAILURES_LISTED
            listed = [*causes[:_FAILURES_LISTED], *[f"And {more} more."] * (more > 0)]
            raise DataError(
                f"{len(causes)} of {self._files} could not be parsed. Any others are done, and a "
                "rerun tries only these again.\n" + "\n".join(listed)
            )


def _key_for(entry: Entry, identity: str) -> str:
    if entry.path.exists() and not entry.path.is_file():
        raise DataError(
            f"{entry.given} is a pipe. Save it as a file, or give a file as the output."
        )
    with reading(entry.given), entry.path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    made_from = json.dumps([identity, entry.name, entry.output, content])
    return hashlib.sha256(made_from.encode()).hexdigest()[:32]


@dataclass
class _Share:
    """One file's part of the bar."""

    size: int
    advance: Advance
    shown: int = 0

    def reach(self, fraction: float) -> None:
        before, self.shown = self.shown, round(self.size * min(fraction, 1))
        self.advance(self.shown - before)


def _describe(parser: CorpusParser) -> tuple[str, str]:
    return parser.identity, parser.component.source.current().name


def _parse_file(parser: CorpusParser, identity: str, task: _Task, share: _Share | None) -> int:
    """Add the parts that the file lacks. Returns how many words the model did not know."""
    if parser.identity != identity:
        raise ModelError(
            "Workers differ in their copy of the model or of spacy-attn-deps, or in their device. "
            "Give all of them the same."
        )
    if not (task.entry.path.is_file() and task.parts.folder.parent.is_dir()):
        raise DataError(
            "A worker cannot find this file or the output folder. Each needs both at this path."
        )
    document, done = task.entry.document(parser.job.reading), len(task.parts.paths)
    numbers, characters = count(done), 0

    def advance(more: int) -> None:
        nonlocal characters
        characters += more
        if share:
            share.reach(characters / (document.survey.characters or 1))

    with counting_unknown(parser.nlp) as unknown:
        parser.check(document)
        parser.parse(
            [document], lambda text: task.parts.put(next(numbers), text), advance, done=done
        )
        return unknown()


def _value_of(outcome: tuple[T, list[str]] | Exception) -> T:
    if isinstance(outcome, Exception):
        raise outcome
    note(*outcome[1])
    return outcome[0]


@dataclass(frozen=True)
class _Here:
    """Runs a function on the parser of this process, whose notes are told as they come."""

    parser: CorpusParser

    def __call__(self, work: Callable[..., T], *arguments: object) -> tuple[T, list[str]]:
        return work(self.parser, *arguments), []


_lock = threading.Lock()  # a pipeline serves one task at a time
_loaded: dict[str, CorpusParser] = {}


@dataclass(frozen=True)
class _OnWorker:
    """Runs a function on a worker's own parser, and brings its notes back.

    run: differs for each command, so that a lasting worker reads a changed model again.
    """

    job: Parsing
    threads: int | None
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __call__(self, work: Callable[..., T], *arguments: object) -> tuple[T, list[str]]:
        with _lock, noting_once(), warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always", AttnDepsWarning)
            if self.threads:
                torch.set_num_threads(self.threads)
            if self.run not in _loaded:
                _loaded.clear()
                _loaded[self.run] = CorpusParser(self.job)
            value = work(_loaded[self.run], *arguments)
        return value, [str(each.message) for each in told if each.category is AttnDepsWarning]
