"""The command that repeats a result, which its manifest holds."""

import os
import shlex
from collections.abc import Callable, Iterable
from contextvars import ContextVar


class CommandLine(str):
    """A command for a POSIX shell. In memory its paths are absolute, and in a file relative."""

    @classmethod
    def of(cls, words: Iterable[str]) -> "CommandLine":
        # A shell expands `~` only outside quotes.
        quoted = (f"~/{shlex.quote(w[2:])}" if w[:2] == "~/" else shlex.quote(w) for w in words)
        return cls(" ".join(quoted))

    def map_absolute_paths(self, move: Callable[[str], str]) -> "CommandLine":
        """The command with each absolute path changed by `move`."""
        return self.of(move(word) if os.path.isabs(word) else word for word in shlex.split(self))

    def map_relative_paths(self, move: Callable[[str], str]) -> "CommandLine":
        """The command with each path that a file holds changed by `move`."""
        words = shlex.split(self)
        return self.of(move(w) if w.split("/")[0] in (".", "..", "~") else w for w in words)


# That of the verb that is running. It is None if no command can take the verb's arguments.
running_command: ContextVar[CommandLine | None] = ContextVar("running_command", default=None)
