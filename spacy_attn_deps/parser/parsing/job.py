"""What `parse` is asked to do."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path

from ...about import __version__
from ...corpus.document import Wanted
from ...corpus.reader import Reader
from ...corpus.text import reading
from ..pipelines.choice import PipelineChoice, holds_loaded_part


@dataclass(frozen=True)
class ParseJob:
    """The settings of one `parse` command, as a value that can go to a worker."""

    reader: Reader
    choice: PipelineChoice
    precision: str | None = None
    keep_annotation: bool = False
    least_certain_first: bool = False

    @property
    def wanted(self) -> Wanted:
        return "annotation" if self.keep_annotation else "words"

    @property
    def options(self) -> dict[str, bool]:
        """The switches that make another corpus out of the same text and model."""
        return {
            "--parser": self.choice.parser,
            "--lines": self.reader.lines and not self.reader.pretokenized,
            "--pretokenized": self.reader.pretokenized,
            "--keep-annotation": self.keep_annotation,
            "--least-certain-first": self.least_certain_first,
        }

    @property
    def is_automatic(self) -> bool:
        return not (self.reader.lang or self.choice.has_model) and self.choice.pipeline is None

    def stamp(self, inputs: Iterable[tuple[str, Path]]) -> str | None:
        """A hash of this command and of these named files, which needs no model to be loaded.

        It is None where the model is live, since that can change unseen.
        """
        if self._settings is None:
            return None
        digest = hashlib.sha256(self._settings.encode())
        for name, path in inputs:
            with reading(path), path.open("rb") as file:
                digest.update(json.dumps(name).encode())
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:32]

    @cached_property
    def _settings(self) -> str | None:
        choice, ref = self.choice, self.choice.ref
        if choice.is_live or holds_loaded_part(ref):
            return None
        named = (ref.source if choice.has_model else None, ref.tokenizer, choice.saved_name)
        names = [None if n is None or os.path.isdir(n) else os.fspath(n) for n in named]
        files = [list(map(_status_of, sorted(folder.rglob("*")))) for folder in choice.folders]
        options = [astuple(self.reader), self.options, self.precision]
        return json.dumps([__version__, names, ref.revision, files, options])


def _status_of(path: Path) -> tuple[str, int, int] | None:
    if not path.is_file():
        return None
    status = path.stat()
    return path.name, status.st_size, status.st_mtime_ns
