"""Parses files into a folder, with an output for each. A rerun does only what is left to do."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...corpus.inputs import InputFile, Place, input_files
from ...corpus.language_choice import tell_languages
from ...corpus.namesakes import failing_clashes, with_outputs
from ...errors import AttnDepsError, DataError, ModelError, naming, note
from ...output.files import OutputFile, check_place, inodes_of, writing
from ...output.journal import exclusive
from ...output.provenance import ParseRecord
from ...output.records import found_from
from ...progress import Advance, Progress
from ...wording import counted, listing
from ...workers import Cluster, Runner, describe_failure, on_worker, open_runner, value_of
from .corpus_parser import CorpusParser
from .file_tasks import FileTask, Inspection, inspect_file, parse_file, read_language
from .job import ParseJob
from .replacing import Decision, EarlierOutput, source_name

_SCRATCH, _LABEL = ".parsing", "parsing"
_LISTED = 10


def parse_into_folder(
    job: ParseJob,
    places: Sequence[Place],
    folder: Path,
    cluster: Cluster,
    progress: Progress,
    overwrite: bool,
) -> None:
    """Write a CoNLL-U file for each input. An error at the end names each file that failed."""
    if cluster.is_dask and job.choice.is_live:
        raise AttnDepsError(
            "Workers load their own models. Save the live one, and give its folder."
        )
    files, notes = input_files(places, job.reader, job.wanted, folder)
    note(*notes)
    with _locked(folder):
        _FolderRun(job, ParseRecord(folder), cluster, progress, overwrite).run(files)


class _FolderRun:
    """Checks every file, refuses to replace other work, and only then parses."""

    def __init__(
        self,
        job: ParseJob,
        record: ParseRecord,
        cluster: Cluster,
        progress: Progress,
        overwrite: bool,
    ) -> None:
        self._job, self._record, self._cluster = job, record, cluster
        self._progress, self._overwrite = progress, overwrite
        self._call = on_worker(partial(CorpusParser, job), cluster)
        self._failures: dict[str, str] = {}  # by input
        self._protected: dict[str, str] = {}  # likewise, where --overwrite would lift the failure
        self._done: list[EarlierOutput] = []
        self._total = 0

    def run(self, found: Sequence[InputFile]) -> None:
        files = self._named(found)
        self._total = len(files)
        inputs = inodes_of([*(file.path for file in files), *self._job.choice.folders])
        tasks = [task for file in files if (task := self._task_for(file, inputs))]
        options = self._job.options
        self._refuse_other_work([(task, task.earlier.other_options(options)) for task in tasks])
        if tasks:
            with open_runner(self._cluster) as runner:
                self._parse(runner, self._still_to_parse(self._inspect(runner, tasks)))
        else:
            self._tell_done()
        self._tidy()
        self._note_orphans(files)
        self._raise_failures(files)

    def _named(self, files: Sequence[InputFile]) -> list[InputFile]:
        """An input keeps the output that it has, whatever other files have come or gone."""
        latest = self._record.latest
        known = {output: made for output, made in latest.items() if made and made.name}
        by_source = {made.sources[0]: output for output, made in known.items()}
        sources = {file: self._source_of(file) for file in files}
        claimed = {by_source[source] for source in sources.values() if source in by_source}
        by_name = {made.name: output for output, made in known.items() if output not in claimed}

        def earlier(file: InputFile) -> InputFile | None:
            output = by_source.get(sources[file]) or by_name.pop(file.name, None)
            return replace(file, name=str(known[output].name), output=output) if output else None

        named = failing_clashes(with_outputs(files, earlier, known), latest)
        return [replace(file, path=file.path.absolute()) for file in named]

    def _source_of(self, file: InputFile) -> str:
        return source_name(self._record.folder, file.given)

    def _task_for(self, file: InputFile, inputs: set[tuple[int, int]]) -> FileTask | None:
        """What is to be done for a file, or None if it is done or has failed. No model loads."""
        try:
            if file.fault:
                raise DataError(file.fault)
            if file.path.exists() and not file.path.is_file():
                raise DataError(
                    f"{file.given} is a pipe. Save it as a file, or give a file as the output."
                )
            stamp = self._job.stamp([(file.name, file.path)])
            earlier = EarlierOutput.at(self._record, file.output)
            if inodes_of([earlier.path]) & inputs:
                raise AttnDepsError(f"{earlier.path} is an input. Choose another output folder.")
            check_place(earlier.path, folder=False)
        except (AttnDepsError, OSError) as error:
            self._fail(file, error)
            return None
        if not earlier.has_stamp(stamp):
            return FileTask(file, self._source_of(file), stamp, earlier)
        self._done.append(earlier)
        return None

    def _inspect(
        self, runner: Runner, tasks: Sequence[FileTask]
    ) -> list[tuple[FileTask, Inspection]]:
        if self._job.choice.pipeline is not None:
            runner.submit(partial(self._call, CorpusParser.load), None, 0)
            value_of(next(runner.results())[1])
        read = list(self._each(runner, read_language, [(task,) for task in tasks]))
        others = {language.code for _, language in read if language.basis != "default"}
        others.update(code for done in self._done if done.made for code in done.made.models)
        read.sort(key=lambda pair: (pair[1].code, pair[0].file.given))
        steps = [(task, language, sorted(others)) for task, language in read]
        inspected = list(self._each(runner, inspect_file, steps))
        inspected.sort(key=lambda pair: (pair[1].language.code, pair[0].file.given))
        return inspected

    def _still_to_parse(
        self, inspected: Sequence[tuple[FileTask, Inspection]]
    ) -> list[tuple[FileTask, Inspection]]:
        self._refuse_other_work([(task, found.decision) for task, found in inspected])
        left = []
        for task, found in inspected:
            if found.decision.action == "current":
                self._record.confirm(task.file.output, found.made)
                self._done.append(task.earlier)
            elif found.decision.action == "protected" and not self._overwrite:
                self._protected[task.file.given] = f"{task.earlier.path} {found.decision.reason}."
                self._progress.tell(f"Failed: {self._protected[task.file.given]}")
            else:
                left.append((task, found))
        tell_languages((task.file.given, found.language) for task, found in left)
        self._tell_done()
        return left

    def _refuse_other_work(self, decisions: Sequence[tuple[FileTask, Decision | None]]) -> None:
        other = [(t.earlier, v.reason) for t, v in decisions if v and v.action == "other work"]
        if not other or self._overwrite:
            return
        (first, reason), more = other[0], len(other) - 1
        message = f"{first.path} {reason}"
        message += f", and {counted(more, 'more file')} differ{'s' * (more == 1)} too" * (more > 0)
        message += (
            ". Nothing was changed. Give the earlier options, choose another output, or give "
            "--overwrite to parse again."
        )
        doomed = (task.earlier for task, decision in decisions if not decision or decision.reason)
        if edited := [str(earlier.path) for earlier in doomed if earlier.has_user_edits]:
            message += f" That would lose what was typed in {listing(edited)}."
        raise AttnDepsError(message)

    def _parse(self, runner: Runner, work: Sequence[tuple[FileTask, Inspection]]) -> None:
        if not work:
            return
        from ...models.pieces import describe_unknown

        scratch, unknown = self._record.folder.absolute() / _SCRATCH, Counter[str]()
        found = {task.file: inspection for task, inspection in work}
        parts = {file: scratch / found[file].parts_name(file.output) for file in found}
        sizes = {file: file.path.stat().st_size for file in found}
        with self._progress.bar("Parsing", sum(sizes.values()), "bytes") as advance:
            shares = {file: _Share(size, advance) for file, size in sizes.items()}
            is_here = not self._cluster.is_dask
            steps = [
                (task, inspection, parts[task.file], shares[task.file].reach if is_here else None)
                for task, inspection in work
            ]
            for task, (paths, counts) in self._each(runner, parse_file, steps):
                unknown.update(counts)
                if self._finish(task, found[task.file], paths):
                    shutil.rmtree(parts[task.file], ignore_errors=True)
                shares[task.file].reach(1)
        note(*(describe_unknown(count, model) for model, count in unknown.items() if count))

    def _finish(self, task: FileTask, found: Inspection, parts: Sequence[Path]) -> bool:
        """Join the parts into the file, unless someone has typed in it meanwhile."""
        name = task.file.output

        def is_ours(_path: Path) -> bool:
            return not EarlierOutput.at(self._record, name).has_user_edits

        may_lose = self._overwrite and task.earlier.has_user_edits
        target = OutputFile(task.earlier.path, may_lose, is_ours)
        try:
            with self._record.writing(name, target, found.made, _LABEL) as write:
                for path in parts:
                    write(path.read_bytes())
        except (AttnDepsError, OSError) as error:
            self._fail(task.file, error)
            return False
        self._done.append(task.earlier)
        self._progress.tell(f"{task.file.given}: done, {len(self._done)} of {self._files}")
        return True

    def _each(
        self, runner: Runner, step: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[FileTask, Any]]:
        """Take a step for each task. One file's fault stops no other, but a model's stops all."""
        for rank, given in enumerate(arguments):
            runner.submit(partial(self._call, step, *given), given[0], rank)
        for task, outcome in runner.results():
            try:
                value = value_of(outcome)
            except Exception as error:
                if isinstance(error, ModelError) and step is inspect_file:
                    raise
                self._fail(task.file, error)
            else:
                yield task, value

    @property
    def _files(self) -> str:
        return counted(self._total, "file")

    def _tell_done(self) -> None:
        for earlier in self._done:
            if earlier.ownership == "edited":
                note(f"{earlier.path} has been edited, and stays as it is.")
        if self._done:
            self._progress.tell(f"Already done: {len(self._done)} of {self._files}")

    def _fail(self, file: InputFile, error: Exception) -> None:
        self._failures[file.given] = naming(file.given, describe_failure(error))
        self._progress.tell(f"Failed: {self._failures[file.given]}")

    def _tidy(self) -> None:
        """Clear the finished batches away, and put the record in order.

        Finished batches stay only while a file has failed, since they may be that file's.
        """
        for parts in (self._record.folder / _SCRATCH).iterdir():
            if parts.is_dir() and not self._failures:
                shutil.rmtree(parts, ignore_errors=True)
        self._record.tidy(_LABEL)

    def _note_orphans(self, files: Sequence[InputFile]) -> None:
        folder, outputs = self._record.folder, {file.output for file in files}
        orphans = [
            name
            for name, made in sorted(self._record.latest.items())
            if name not in outputs and not (made and _has_input(folder, made.sources))
        ]
        if orphans:
            note(f"These outputs in {folder} have no input now, and stay: {', '.join(orphans)}.")

    def _raise_failures(self, files: Sequence[InputFile]) -> None:
        causes, protected = _in_order(self._failures, files), _in_order(self._protected, files)
        if not causes and not protected:
            return
        lines = causes[:_LISTED] + [f"And {len(causes) - _LISTED} more."] * (len(causes) > _LISTED)
        if protected:
            fix = "Move these away, or give --overwrite to lose them. It replaces no other file."
            lines += [*protected, fix]
        raise DataError(
            f"{len(causes) + len(protected)} of {self._files} could not be parsed. Any others are "
            "done, and a rerun tries only these again.\n" + "\n".join(lines)
        )


@dataclass
class _Share:
    """One file's part of the bar."""

    size: int
    advance: Advance
    shown: int = 0

    def reach(self, fraction: float) -> None:
        before, self.shown = self.shown, round(self.size * min(fraction, 1))
        self.advance(self.shown - before)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other commands from writing to the folder while the context lasts."""
    is_new = not folder.exists()
    with writing(folder):
        check_place(folder, folder=True)
    try:
        with exclusive(folder / _SCRATCH):
            yield
    finally:
        if is_new:
            with suppress(OSError):  # it is empty only after a failure
                folder.rmdir()


def _has_input(folder: Path, sources: Sequence[str]) -> bool:
    """Whether an output's input still exists.

    Only a path can have gone. Named data, a pipe and a string cannot.
    """
    paths = [source for source in sources if source.startswith((".", "~"))]
    return not paths or any(os.path.exists(found_from(folder, path)) for path in paths)


def _in_order(by_input: Mapping[str, str], files: Sequence[InputFile]) -> list[str]:
    return [by_input[file.given] for file in files if file.given in by_input]
