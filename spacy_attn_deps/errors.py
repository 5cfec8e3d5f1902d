"""The errors that a user can fix, and the notes that a user must read."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The second form is a password with a slash in it, which a port and a path are not.
_USER = re.compile(r"(?<=://)(?:[^\s/?]*@|[^\s/:@]*:(?!\d+[/?])\S*@)")
_QUERY = re.compile(r"""((?:://|url: /)[^\s?]*)\?\S*[^\s'").,]""")
_told: ContextVar[set[str]] = ContextVar("told")


class AttnDepsError(ValueError):
    """Something that the user can fix. The message names the cause and the fix."""


class DataError(AttnDepsError):
    """An input file is missing, malformed or not the one expected."""


class UnreachableError(DataError):
    """Named data could not be fetched."""


class ModelError(AttnDepsError):
    """A transformer cannot be loaded, or cannot give what was asked of it."""


class StaleError(AttnDepsError):
    """An attribute describes tokens that have since been merged, split or cut away."""


class AttnDepsWarning(UserWarning):
    """A note that bears on a result, such as a count of sentences that were left out."""


def note(*messages: str) -> None:
    told = _told.get(set())
    for message in messages:
        if message not in told:
            told.add(message)
            warnings.warn(message, AttnDepsWarning, stacklevel=2)


@contextmanager
def noting_once() -> Iterator[None]:
    """Tell each note only once, so that an early one is not told again with the result."""
    token = _told.set(set())
    try:
        yield
    finally:
        _told.reset(token)


def without_credentials(text: str) -> str:
    """Text that is safe to show or store: its URLs lose their `name:password@` and their query."""
    return _QUERY.sub(r"\1", _USER.sub("", text))


def naming(file: str, message: str) -> str:
    """One of several files' messages, which must say whose it is."""
    return message if file in message else f"{file}: {message}"


def cause_of(error: BaseException) -> str:
    """Another library's message, whole and on one line."""
    text = " ".join(without_credentials(str(error)).split()) or type(error).__name__
    if isinstance(error, KeyError):
        text = f"{text} is missing"
    return text if text.endswith((".", "?", "!")) else f"{text}."


@contextmanager
def user_errors() -> Iterator[None]:
    """The boundary of every verb: what the machine refuses becomes an AttnDepsError."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise AttnDepsError(
            f"{where}{error.strerror or cause_of(error)}. Check the path, its permissions and the "
            "free space."
        ) from error
    except (MemoryError, RuntimeError) as error:
        signs = ("out of memory", "can't allocate memory")  # torch has no class for the CPU's
        if isinstance(error, RuntimeError) and not any(s in str(error).lower() for s in signs):
            raise
        raise AttnDepsError(
            "The memory ran out. Use a smaller model, shorter sentences or smaller batches."
        ) from error


def check_choice(setting: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        allowed = ", ".join(repr(choice) for choice in choices)
        raise AttnDepsError(f"{setting} is {value!r}. Use one of: {allowed}.")


def check_version(what: str, found: object, newest: int) -> None:
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise DataError(
            f"{what} has format version {found!r}, and this release reads up to {newest}. "
            "Upgrade spacy-attn-deps."
        )
