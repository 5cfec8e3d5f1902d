"""Single files: whether one may be replaced, and writing it whole or not at all."""

import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from ..errors import AttnDepsError
from .journal import flush
from .ownership import SEAL, holds_something, ownership_of, sealed

Inputs = Iterable[str | Path]
_FORMATS = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".svg", ".svgz"),
    *(".pdf", ".eps", ".ps", ".tex", ".docx", ".xlsx", ".pptx", ".spacy", ".zip", ".gz", ".xz"),
)


def _is_untouched(path: Path) -> bool:
    return ownership_of(path) == "untouched"


@dataclass(frozen=True)
class OutputFile:
    """A file that the user named. It is replaced only if it is ours, and as we left it.

    is_ours: tells whether it is. By default the file must fit the checksum that it carries.
    """

    path: Path
    overwrite: bool = False
    is_ours: Callable[[Path], bool] = _is_untouched

    @classmethod
    def at(
        cls,
        place: str | os.PathLike[str] | None,
        overwrite: bool,
        written: str,
        fitting: Sequence[str] = (),
        is_ours: Callable[[Path], bool] = _is_untouched,
    ) -> Self | None:
        """Refuse a name that promises another format than the one that is `written`."""
        if place is None:
            return None
        if (suffix := Path(place).suffix.lower()) in _FORMATS and suffix not in fitting:
            raise AttnDepsError(
                f"{place} is named as a {suffix} file, but {written}. Change its ending."
            )
        return cls(Path(place), overwrite, is_ours)

    def check(self, inputs: Inputs = ()) -> None:
        """Refuse before the work is done. An input that is a folder stands for all its files."""
        with writing(self.path):
            check_place(self.path, folder=False)
            check_not_input(self.path, [self.path], inputs)
            if self._holds_work():
                raise AttnDepsError(
                    f"{self.path} is not an untouched output of this command, and what it holds "
                    "would be lost. Choose another output, or give --overwrite to replace it."
                )

    def write(self, content: str | bytes) -> None:
        """Write the whole file."""
        self.check()  # someone may have edited it while the work ran
        write_file(self.path, content)

    @property
    def is_stream(self) -> bool:
        return _is_stream(self.path)

    @contextmanager
    def opened(self, label: str = "") -> Iterator[Callable[[str | bytes], None]]:
        """Write it in pieces. It takes its name at the end, if nobody has edited it by then."""
        with replacing(self.path, label) as write:
            yield write
            self.check()

    def write_sealed(self, text: str) -> str:
        """Write text that holds `SEAL`, and return it as it was written."""
        self.write(data := sealed(text.encode()))
        return data.decode()

    def write_page(self, markup: str) -> str:
        """As `write_sealed`, for HTML or SVG."""
        before, closing, after = markup.rpartition("</")
        return self.write_sealed(f"{before}<!-- {SEAL} -->{closing}{after}")

    def _holds_work(self) -> bool:
        return not self.overwrite and holds_something(self.path) and not self.is_ours(self.path)


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as write:
        write(content)


@contextmanager
def replacing(path: Path, label: str = "") -> Iterator[Callable[[str | bytes], None]]:
    """Write a file aside, and move it into place. Errors of the caller's own work pass through.

    label: for one who holds the folder's lock, a name under which to reuse what a kill has left.
    """
    target, aside = path.resolve(), f".partial-{label or uuid.uuid4().hex[:12]}"
    partial = None if _is_stream(path) else target.with_name(aside)

    def write(content: str | bytes) -> None:
        with writing(path):
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()

    with ExitStack() as stack:
        with writing(path):
            if partial:
                target.parent.mkdir(parents=True, exist_ok=True)
                stack.callback(partial.unlink, missing_ok=True)
            file = (partial or path).open("wb")
            stack.callback(_close, file)
            if partial and target.exists():
                shutil.copymode(target, partial)
        yield write
        with writing(path):
            file.close()
            if partial:
                flush(partial)
                os.replace(partial, target)


def _close(file: BinaryIO) -> None:
    with suppress(OSError):  # the full disk has been reported
        file.close()


def _is_stream(path: Path) -> bool:
    """Whether a path is a pipe or a device, which cannot be replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def write_stdout(text: str) -> None:
    """Write all of a text to standard output.

    An unbuffered stream may take only a part, and says so only by the count that it returns.
    """
    rest = memoryview(text.encode())
    try:
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AttnDepsError(
            f"Standard output was cut short: {error.strerror}. Free some space, or use --output."
        ) from error


def check_place(path: Path, *, folder: bool) -> None:
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise AttnDepsError(f"{path} is a {found}. Give a {wanted} as the output.")
    nearest = next(place for place in [path, *path.absolute().parents] if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise AttnDepsError(
            f"Cannot write {path}: {nearest} is not writable. Choose another output."
        )


def check_not_input(output: Path, doomed: Iterable[Path], inputs: Inputs) -> None:
    """Refuse to replace a file that is an input.

    Files are compared by inode, so that no spelling and no link hides one.
    """
    inodes = {_inode(path) for path in doomed if path.is_file()}
    for file in _files_in(inputs if inodes else ()):
        if _inode(file) in inodes:
            raise AttnDepsError(
                f"Writing {output} would destroy {file}, which is an input. Choose another output."
            )


def inodes_of(inputs: Inputs) -> set[tuple[int, int]]:
    return set(map(_inode, _files_in(inputs)))


def _files_in(inputs: Inputs) -> Iterator[Path]:
    for source in map(Path, inputs):
        yield from filter(os.path.isfile, source.rglob("*") if os.path.isdir(source) else [source])


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def writing(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AttnDepsError(
            f"Cannot write {output}: {error.strerror or error}. Earlier results are unchanged. "
            "Check the free space and the name, or choose another output."
        ) from error
