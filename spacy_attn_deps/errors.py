"""The errors that a user can fix. The command line prints them without a traceback."""

from collections.abc import Collection


class AttnDepsError(ValueError):
    """Base class. The message names the cause and the fix."""


class DataError(AttnDepsError):
    """An input file is missing, malformed or not the one expected."""


class UnreachableError(DataError):
    """Named data could not be fetched."""


class ModelError(AttnDepsError):
    """A transformer cannot be loaded, or cannot give what was asked of it."""


class StaleError(AttnDepsError):
    """An attribute describes tokens that have since been merged, split or cut away."""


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
