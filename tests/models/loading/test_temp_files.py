"""Weights in temporary files take no private memory, and leave no file behind."""

import os
import pickle
import sys
from pathlib import Path

import psutil
import pytest
import torch

from spacy_attn_deps.models.encoder import Encoder
from spacy_attn_deps.models.loading import temp_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the maps in /proc")


def mapped_in(folder):
    return str(folder) in Path("/proc/self/maps").read_text()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(temp_files, "_temp_folder", lambda: str(tmp_path))
    return tmp_path


@pytest.fixture(params=["POSIX", "Windows"])
def either_system(request, folder, monkeypatch):
    if request.param == "POSIX":
        return
    unlink = os.unlink

    def unlink_unless_mapped(path, **options):
        if mapped_in(folder):
            raise PermissionError("The file is being used by another process")
        unlink(path, **options)

    monkeypatch.setattr(os, "unlink", unlink_unless_mapped)
    monkeypatch.setattr(temp_files, "_CAN_DELETE_MAPPED", False)


@pytest.mark.usefixtures("either_system")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64])
def test_a_file_lasts_as_long_as_its_tensor(folder, dtype):
    values = torch.arange(400 * 400).view(400, 400).to(dtype)
    row = temp_files.copy_to_temp_file(values)[7]
    assert torch.equal(row, values[7]) and mapped_in(folder)
    del row
    assert not mapped_in(folder) and not list(folder.iterdir())


@pytest.mark.usefixtures("either_system")
def test_random_weights_in_files_can_be_saved_and_pickled(tiny, folder, monkeypatch):
    encoder = Encoder.load(tiny())
    expected = encoder.randomised(3).hashes
    monkeypatch.setattr(temp_files, "_WORTH_A_FILE", 1000)
    random = encoder.randomised(3)
    assert mapped_in(folder) and not list(folder.iterdir())
    assert random.hashes == pickle.loads(pickle.dumps(random)).hashes == expected
    random.save(folder / "saved")
    assert Encoder.load(folder / "saved").hashes == expected


def test_many_weights_use_up_no_file_descriptors(folder):
    before = psutil.Process().num_fds()
    kept = [temp_files.empty_in_temp_file(torch.empty(400, 400)) for _ in range(20)]
    assert mapped_in(folder) and psutil.Process().num_fds() - before < len(kept)
