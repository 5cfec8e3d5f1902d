"""Replaces several files of a folder as one step, whenever the process may stop.

New files wait in `.unfinished/new`. A journal names them, each earlier file gets a second link in
`.unfinished/old`, and they move in one by one. The last move commits: until then, whoever comes
next puts the earlier files back. No other file of the folder is touched.

transformers opens a model's folder without us, so the files that it cannot do without leave first
and come last. It then finds a whole model, or none.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import AttnDepsError, check_version

UNFINISHED = ".unfinished"
_JOURNAL, _JOURNAL_VERSION = "journal.json", 1
_WAIT_SECONDS = 30
_OF_A_MODEL = re.compile(r"(.*/)?(config\.json|model[^/]*\.safetensors[^/]*)")


@contextmanager
def exclusive(place: Path) -> Iterator[Path]:
    """Give the scratch folder `place`, which nobody else holds meanwhile, and clear it after."""
    lock = _acquire(place, 0)
    if lock is None:
        raise AttnDepsError(
            f"Another command is writing to {place.parent}. Wait for it to end, or choose "
            "another output."
        )
    try:
        _settle(place)
        yield place
    finally:
        _leave(place, lock)


def recover(folder: Path) -> bool:
    """Undo a replacement that was cut short, before the folder is read. Says if there was one."""
    place = folder / UNFINISHED
    if not os.path.exists(place / _JOURNAL):
        return False
    try:
        lock = _acquire(place, _WAIT_SECONDS)
        if lock is None:
            raise AttnDepsError(f"Another command is writing to {folder}. Wait for it to end.")
        _leave(place, lock)
    except OSError as error:
        raise AttnDepsError(
            f"Writing {folder} was cut short, and the earlier files cannot be put back: "
            f"{error.strerror}. Make the folder writable, and try again."
        ) from error
    return True


def commit(place: Path, written: Sequence[str], removed: Sequence[str]) -> None:
    """Move `written` from `place/new` into the folder that holds `place`. The last stays last."""
    folder, new, old = place.parent, place / "new", place / "old"
    written = [*sorted(written[:-1], key=_is_of_a_model), written[-1]]
    (new / _JOURNAL).touch()
    for name in written:  # safetensors makes its files private, whatever the umask
        if (new / name).stat().st_mode != (new / _JOURNAL).stat().st_mode:
            shutil.copymode(new / _JOURNAL, new / name)
    replaced = [name for name in [*written, *removed] if (folder / name).is_file()]
    for name in replaced:
        (old / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(folder / name, old / name)
        except OSError:  # FAT and some network drives have no links
            shutil.copy2(folder / name, old / name)
        if name in written:
            shutil.copymode(folder / name, new / name)
    added = sorted(set(written) - set(replaced))
    journal = {"version": _JOURNAL_VERSION, "last": written[-1], "old": replaced, "added": added}
    (new / _JOURNAL).write_text(json.dumps(journal), encoding="utf-8")
    for name in [*written, _JOURNAL]:
        flush(new / name)
    os.replace(new / _JOURNAL, place / _JOURNAL)
    for name in filter(_is_of_a_model, replaced):
        (folder / name).unlink()
    for name in removed:
        _remove(folder, name)
    for name in written:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(new / name, folder / name)


def flush(path: Path) -> None:
    handle = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def _acquire(place: Path, seconds: float) -> FileLock | None:
    place.mkdir(parents=True, exist_ok=True)
    lock = FileLock(place / "lock")
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        return None
    return lock


def _leave(place: Path, lock: FileLock) -> None:
    try:
        _settle(place)
        with suppress(OSError):  # Windows removes a file only once it is closed
            (place / "lock").unlink()
    finally:
        lock.release()
    with suppress(OSError):
        place.rmdir()


def _settle(place: Path) -> None:
    """Roll back unless the last move was made. Doing this twice, or half, does no harm."""
    folder, new, old = place.parent, place / "new", place / "old"
    if (place / _JOURNAL).exists():
        journal = json.loads((place / _JOURNAL).read_bytes())
        check_version(f"The journal in {place}", journal.get("version"), _JOURNAL_VERSION)
        if (new / journal["last"]).exists():
            waiting = [n for n in filter(stays_inside, journal["old"]) if (old / n).exists()]
            for name in filter(_is_of_a_model, waiting):
                (folder / name).unlink(missing_ok=True)
            added = filter(stays_inside, journal["added"])
            for name in sorted(added, key=_is_of_a_model, reverse=True):
                if not (new / name).exists():
                    _remove(folder, name)
            for name in sorted(waiting, key=_is_of_a_model):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(old / name, folder / name)
        (place / _JOURNAL).unlink()
    for scratch in (new, old):
        shutil.rmtree(scratch, ignore_errors=True)


def _is_of_a_model(name: str) -> bool:
    return bool(_OF_A_MODEL.fullmatch(name))


def stays_inside(name: str) -> bool:
    """A folder that someone sent may name any file as its own."""
    return bool(name) and not Path(name).anchor and ".." not in Path(name).parts


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink(missing_ok=True)
    for parent in Path(name).parents[:-1]:
        with suppress(OSError):  # it holds other files
            (folder / parent).rmdir()
