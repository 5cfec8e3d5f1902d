"""How much more memory this process may take before the system kills it.

psutil sees only the machine's memory. SLURM, systemd and containers set their limits on a Linux
control group (cgroup), which may be the process's own group or any group above it.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_PROCESS = Path("/proc/self")
_SHARE_VARIABLE = "ATTN_DEPS_WORKER_MEMORY"
# Of cgroup v2 and v1. Above memory.high a process is not killed, but it nearly stands still.
_LIMIT_FILES = ("memory.max", "memory.high", "memory.limit_in_bytes")
# What a group holds that the system cannot drop, as it can the pages of files.
_HELD_V2, _HELD_V1 = ("anon", "shmem"), ("total_rss", "total_shmem")


def free_memory() -> int:
    """The bytes that are left on the machine, in every cgroup, and in this worker's share."""
    rooms = [psutil.virtual_memory().available]
    for group in _own_cgroups():
        rooms += _rooms_in(group)
    if (share := os.environ.get(_SHARE_VARIABLE, "")).isdecimal():
        rooms.append(int(share) - _private_bytes())
    return max(min(rooms), 0)


def worker_environment(workers: int) -> dict[str, str]:
    """The environment variables that give each of so many workers a share of the free memory.

    Workers load their models at the same time, so each would otherwise count on all of it.
    """
    return {_SHARE_VARIABLE: str(free_memory() // workers)}


def _own_cgroups() -> Iterator[Path]:
    """The folders of this process's memory cgroups, and of their ancestors that are mounted."""
    paths = {}
    for line in _lines_of(_PROCESS / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers:
            paths["cgroup2"] = PurePosixPath(path)
        elif "memory" in controllers.split(","):
            paths["cgroup"] = PurePosixPath(path)
    for kind, root, mount_point in _memory_mounts():
        yield mount_point
        # A container may mount only its own part of the hierarchy.
        if kind in paths and paths[kind].is_relative_to(root) and ".." not in paths[kind].parts:
            below = paths[kind].relative_to(root).parts
            yield from (mount_point.joinpath(*below[: n + 1]) for n in range(len(below)))


def _memory_mounts() -> Iterator[tuple[str, str, Path]]:
    """Each mount of cgroups that can limit memory: its type, its topmost group, and its folder."""
    for line in _lines_of(_PROCESS / "mountinfo"):
        mount, _, file_system = line.partition(" - ")
        kind, *_, options = file_system.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and "memory" in options.split(",")):
            root, mount_point = map(_unescape, mount.split(" ")[3:5])
            yield kind, root, Path(mount_point)


def _unescape(path: str) -> str:
    """Read a path of mountinfo, which writes spaces and backslashes in octal."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _rooms_in(group: Path) -> list[int]:
    """The bytes that are left under each of a cgroup's limits."""
    lines = (line.partition(" ") for line in _lines_of(group / "memory.stat"))
    stats = {name: int(value) for name, _, value in lines if value.isdecimal()}
    given = [line for name in _LIMIT_FILES for line in _lines_of(group / name)]
    limits = [int(limit) for limit in given if limit.isdecimal()]  # "max" means that there is none
    if "hierarchical_memory_limit" in stats:  # v1 also tells of groups that are not mounted
        limits.append(stats["hierarchical_memory_limit"])
    counted = _HELD_V1 if "total_rss" in stats else _HELD_V2
    held = sum(stats.get(name, 0) for name in counted) or _private_bytes()
    return [limit - held for limit in limits]


def _private_bytes() -> int:
    """The memory that this process holds without its mapped files. Only Linux tells it."""
    own = psutil.Process().memory_info()
    return own.rss - own.shared if hasattr(own, "shared") else 0


def _lines_of(path: Path) -> list[str]:
    with suppress(OSError):
        return [os.fsdecode(line) for line in path.read_bytes().splitlines()]
    return []
