"""A process counts on no more memory than its cgroups and its share of them allow."""

from types import SimpleNamespace

import psutil
import pytest

from spacy_attn_deps import free_memory as module
from spacy_attn_deps import workers
from spacy_attn_deps.free_memory import free_memory, worker_environment

GB = 10**9
NO_LIMIT_V1 = 9223372036854771712
V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw,nsdelegate"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets up a machine with 500 GB free, on which this process holds 1 GB."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=500 * GB))
    monkeypatch.setattr(module, "_private_bytes", lambda: GB)
    monkeypatch.setattr(module, "_PROCESS", tmp_path)

    def set_up(membership, kind, files, root="/"):
        mount = tmp_path / "control groups"
        escaped = str(mount).replace("\\", "\\134").replace(" ", "\\040")
        (tmp_path / "cgroup").write_text(membership + "\n")
        (tmp_path / "mountinfo").write_text(
            "25 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
            f"36 25 0:32 {root} {escaped} rw,relatime shared:9 - {kind}\n"
        )
        for name, text in files.items():
            (mount / name).parent.mkdir(parents=True, exist_ok=True)
            (mount / name).write_text(f"{text}\n")

    return set_up


def test_slurm_limits_the_job_above_the_task(machine):
    files = {
        "slurm/memory.max": "max",
        "slurm/job_7/memory.max": 16 * GB,
        "slurm/job_7/memory.stat": f"anon {3 * GB}\nfile {12 * GB}\nshmem {GB}",
        "slurm/job_7/step_0/task_0/memory.max": "max",
        "slurm/job_8/memory.max": GB,
    }
    machine("0::/slurm/job_7/step_0/task_0", V2, files)
    assert free_memory() == 12 * GB


def test_slurm_with_the_first_version_of_cgroups(machine):
    stats = f"rss 0\nshmem 7\ntotal_rss {2 * GB}\ntotal_shmem {GB}\ntotal_cache {5 * GB}"
    files = {
        "memory.limit_in_bytes": NO_LIMIT_V1,
        "slurm/job_7/memory.limit_in_bytes": 8 * GB,
        "slurm/job_7/memory.stat": stats,
        "slurm/job_7/step_0/memory.limit_in_bytes": NO_LIMIT_V1,
        "other/memory.limit_in_bytes": GB,
    }
    machine("5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0\n0::/other", V1, files)
    assert free_memory() == 5 * GB


@pytest.mark.parametrize("others, free", [(2 * GB, 5 * GB), (18 * GB, 2 * GB), (21 * GB, 0)])
def test_the_tightest_of_systemds_limits_counts(machine, others, free):
    files = {
        "user.slice/memory.max": 20 * GB,
        "user.slice/memory.stat": f"anon {others}",
        "user.slice/run:1.scope/memory.max": 10 * GB,
        "user.slice/run:1.scope/memory.high": 6 * GB,
    }
    machine("0::/user.slice/run:1.scope", V2, files)
    assert free_memory() == free


@pytest.mark.parametrize(
    "membership, kind, root, files",
    [
        ("0::/", V2, "/", {"memory.max": 4 * GB}),
        ("4:memory:/docker/a", V1, "/docker/a", {"memory.limit_in_bytes": 4 * GB}),
        ("4:memory:/docker/a/job", V1, "/docker/a", {"job/memory.limit_in_bytes": 4 * GB}),
        ("4:memory:/pod/a", V1, "/pod/a", {"memory.stat": f"hierarchical_memory_limit {4 * GB}"}),
    ],
)
def test_a_container_sees_only_its_part_of_the_groups(machine, membership, kind, root, files):
    machine(membership, kind, files, root)
    assert free_memory() == 3 * GB


def test_without_a_limit_the_machine_decides(machine):
    assert free_memory() == 500 * GB  # as on a system without /proc
    machine("0::/user.slice", V2, {"user.slice/memory.max": "max"})
    assert free_memory() == 500 * GB


def test_a_worker_has_its_share_whether_or_not_the_others_have_loaded(machine, monkeypatch):
    machine("0::/job", V2, {"job/memory.max": 17 * GB})
    for name, value in worker_environment(4).items():
        monkeypatch.setenv(name, value)
    assert free_memory() == 3 * GB
    machine("0::/job", V2, {"job/memory.stat": f"anon {14 * GB}"})
    assert free_memory() == 3 * GB


def test_local_workers_are_given_their_shares(monkeypatch):
    memory = psutil.virtual_memory()
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory._replace(available=GB))
    with workers.open_runner(workers.Cluster(workers=2)) as runner:
        runner.submit(free_memory, "ticket", 0)
        ((_, free),) = runner.results()
    assert 0 < free <= GB // 2
