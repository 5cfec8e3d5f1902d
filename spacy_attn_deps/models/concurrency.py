"""What lets several threads, or a forked process, use one model."""

import os
import threading
from contextlib import AbstractContextManager
from functools import cache
from weakref import WeakKeyDictionary

import torch

_locks: WeakKeyDictionary[object, AbstractContextManager[bool]] = WeakKeyDictionary()


def lock_of(owner: object) -> AbstractContextManager[bool]:
    """The lock that threads hold while they use an object.

    It is kept outside the object, so that the object can still be pickled.
    """
    return _locks.setdefault(owner, threading.RLock())


@cache
def use_one_thread_after_fork() -> None:
    """Keep torch from hanging in a forked child.

    The child inherits OpenMP's pool without its threads, and would wait for them for ever.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
