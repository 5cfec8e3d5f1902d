"""Gives each of several input files a name of its own, for its output and its sentence ids."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from .inputs import OUTPUT_SUFFIX, InputFile, output_name


def with_outputs(
    files: Sequence[InputFile],
    earlier: Callable[[InputFile], InputFile | None] = lambda file: None,
    taken: Iterable[str] = (),
) -> list[InputFile]:
    """The files with their outputs' names. Namesakes keep what tells them apart.

    earlier: gives a file as an earlier run has named it, so that its output keeps its name.
    taken: the outputs of earlier runs, which no other file gets.
    """
    kept = {file: named for file in files if (named := earlier(file))}
    in_use = {output.casefold() for output in taken}
    new = {
        f: replace(f, output=output_name(f.name)) for f in files if f not in kept and not f.fault
    }
    for namesakes in _by_output(new).values():
        is_taken = new[namesakes[0]].output.casefold() in in_use
        if len(namesakes) > 1 or is_taken:
            new |= _told_apart(namesakes, is_taken)
    return [kept.get(file) or new.get(file, file) for file in files]


def failing_clashes(files: Sequence[InputFile], settled: Iterable[str]) -> list[InputFile]:
    """The files, with a fault for each whose output has the name of another's.

    settled: the outputs that exist. The file to which one belongs does not fail.
    """
    existing, faults = set(settled), {}
    for namesakes in _by_output({file: file for file in files if not file.fault}).values():
        owners = [file for file in namesakes if file.output in existing]
        for file in namesakes if len(namesakes) > 1 else ():
            if owners != [file]:
                other = next(namesake for namesake in namesakes if namesake is not file)
                faults[file] = f"{file.given} and {other.given} have one name. Rename one of them."
    return [replace(file, fault=faults[file]) if file in faults else file for file in files]


def _told_apart(namesakes: list[InputFile], keep_endings: bool) -> dict[InputFile, InputFile]:
    """Give namesakes outputs that differ.

    They keep as much of their paths as differs and, if that is not enough, their endings.
    """
    names = [file.name for file in namesakes]
    if len(set(names)) < len(names):
        paths = [Path(os.path.abspath(file.path)) for file in namesakes]
        names = [path.relative_to(os.path.commonpath(paths)).as_posix() for path in paths]
    outputs = list(map(output_name, names))
    if keep_endings or len({output.casefold() for output in outputs}) < len(names):
        outputs = [f"{name.removesuffix(OUTPUT_SUFFIX)}{OUTPUT_SUFFIX}" for name in names]
    return {
        file: replace(file, name=name, output=output)
        for file, name, output in zip(namesakes, names, outputs, strict=True)
    }


def _by_output(named: dict[InputFile, InputFile]) -> dict[str, list[InputFile]]:
    """Group the files by their output's name.

    Letter case does not count, as on macOS and Windows.
    """
    groups = defaultdict(list)
    for file, with_output in named.items():
        groups[with_output.output.casefold()].append(file)
    return groups
