import json
import multiprocessing
import os
import shutil
import socket
from multiprocessing import forkserver
from types import SimpleNamespace

import dask
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from transformers import BertModel

from spacy_attn_deps import AttnDepsError, read_run, sweep, workers
from spacy_attn_deps.scoring.sweeps.sweep import run_sweep

from ...helpers import SAMPLE, answering, cli, error_of, files_of

pytestmark = pytest.mark.usefixtures("no_figures")
SHARDS_OF_25 = {"random": False, "shard_size": 25}


@pytest.fixture
def forked_workers():
    """Workers fork from one process that has imported torch, which each would else do anew."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        yield
        return
    forkserver.set_forkserver_preload(["distributed", run_sweep.__module__, BertModel.__module__])
    forkserver.ensure_running()
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        yield


def test_a_cell_equals_evaluate(tiny, run_folders, tmp_path):
    (run,) = sweep("sample", model=tiny(), output=tmp_path, shard_size=30).runs.values()
    expected = read_run(run_folders[0])
    for part in ("counts", "baselines", "paper", "heldout"):
        assert run.metrics[part] == expected.metrics[part]
    (predictions,) = tmp_path.rglob("predictions.conllu")
    assert predictions.read_text() == (run_folders[0] / "predictions.conllu").read_text()


def test_a_killed_sweep_resumes_and_a_changed_input_reruns(tiny, tmp_path):
    model = str(shutil.copytree(tiny(), tmp_path / "model"))
    data = shutil.copy(SAMPLE, tmp_path / "data.conllu")

    def computed(**options):
        return sweep(data, model=model, output=tmp_path / "out", **SHARDS_OF_25, **options).computed

    def interrupt(message):
        if "3 of 4" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        computed(log=interrupt)
    next((tmp_path / "out").rglob("*-0.npz")).write_bytes(b"damaged")
    assert [computed(), computed()] == [2, 0]
    data.write_text(data.read_text().replace("\tcouncil\t", "\tboard\t"))
    assert computed() == 4
    shutil.copytree(tiny("bert", 1), model, dirs_exist_ok=True)
    assert computed() == 4
    assert computed(limit=30) == 2


def test_a_failing_cell_does_not_stop_the_rest(tiny, tmp_path):
    cells = ["--model", tiny("fnet"), tiny(), "--treebank", "sample", "missing.conllu"]
    result = cli("sweep", *cells, "--limit", 10, "--output", tmp_path, code=1)
    summary = json.loads((tmp_path / "sweep.json").read_text())
    assert [(cell["model"], cell["treebank"]) for cell in summary["cells"]] == [
        (os.path.relpath(tiny(), tmp_path), "sample")
    ]
    assert len(summary["failures"]) == 3
    assert "no attention" in result.stderr and "does not exist" in result.stderr
    assert "failed" in (tmp_path / "report.html").read_text()
    assert f"{100 * summary['cells'][0]['uuas']:.1f}" in (tmp_path / "table.csv").read_text()


@pytest.mark.usefixtures("forked_workers")
def test_two_workers_count_as_one_process_even_if_one_is_killed(tiny, tmp_path):
    models, data = [tiny(), tiny("gpt2")], shutil.copy(SAMPLE, tmp_path / "data.conllu")
    options = {"random": False, "shard_size": 2}
    expected = sweep(data, model=models, output=tmp_path / "alone", **options).runs
    victims = []
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:

        def kill_a_busy_worker(message):
            data.unlink(missing_ok=True)  # the client has read it, and workers must not need it
            busy = [worker for worker in cluster.scheduler.workers.values() if worker.processing]
            if ": 3 of" in message and not victims:
                victims.append(psutil.Process(busy[0].pid))
                victims[0].kill()

        options |= {"scheduler": cluster.scheduler_address, "log": kill_a_busy_worker}
        result = sweep(data, model=models, output=tmp_path / "dask", **options)
    assert len(victims) == 1 and not result.failures
    for cell, run in expected.items():
        for name, outcome in result.runs[cell].outcomes.items():
            assert np.array_equal(outcome.hits.marks, run.outcomes[name].hits.marks)
        assert result.runs[cell].metrics["heldout"] == run.metrics["heldout"]


@pytest.mark.usefixtures("forked_workers")
def test_local_workers(tiny, run_folders, tmp_path):
    cells = ["--model", tiny(), "--treebank", "sample", "--shard-size", 25, "--no-random"]
    before = dict(os.environ)
    cli("sweep", *cells, "--workers", 2, "--output", tmp_path)
    assert dict(os.environ) == before
    (cell,) = json.loads((tmp_path / "sweep.json").read_text())["cells"]
    assert (
        read_run(tmp_path / cell["folder"]).metrics["paper"]
        == (read_run(run_folders[0]).metrics["paper"])
    )


def test_only_this_process_can_send_code_to_its_local_workers():
    with workers.open_runner(workers.Cluster(workers=1)) as runner:
        address = runner._address
        for stranger in (address, address.replace("tls://", "tcp://")):
            with pytest.raises((OSError, TypeError)):
                Client(stranger, timeout=1, set_as_default=False).close()
        runner.submit(int, "ticket", 0)
        assert list(runner.results()) == [("ticket", 0)]


def test_an_absent_scheduler(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        options = ["--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}", "-o", tmp_path]
        result = cli("sweep", "--model", tiny(), "--treebank", "sample", *options, code=1)
    assert "No Dask scheduler" in result.stderr


def test_a_scheduler_without_workers_and_one_that_is_lost(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 1)
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **addresses) as cluster:
        options = ["--scheduler", cluster.scheduler_address, "--wait", 0.2, "-o", tmp_path]
        assert "no workers" in error_of(
            "sweep", "--model", tiny(), "--treebank", "sample", *options
        )
        with workers.open_runner(workers.Cluster(scheduler=cluster.scheduler_address)) as runner:
            runner.submit(int, "ticket", 0)
            cluster.close()
            with pytest.raises(AttnDepsError, match="was lost"):
                list(runner.results())


def test_a_failing_sweep_shows_no_credentials(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    cells = ["--model", tiny(), "--treebank", "sample", "en_pud", "--limit", 3, "--no-random"]
    with answering((404, b"")) as (address, _):
        monkeypatch.setenv("ATTN_DEPS_DATA", address.replace("://", "://ann:s3cret@"))
        result = cli("sweep", *cells, "--output", tmp_path / "out", code=1)
    assert "HTTP 404" in (tmp_path / "out" / "report.html").read_text()
    assert "s3cret" not in result.output
    assert not any(b"s3cret" in data for data in files_of(tmp_path).values())
