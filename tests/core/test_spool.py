import errno
import tempfile

import numpy as np
import pytest

from spacy_attn_deps.core.pooling import Units
from spacy_attn_deps.core.spool import Spool, spooled_zeros
from spacy_attn_deps.errors import AttnDepsError

UNITS = Units.led_by(np.array([True, False, True]))


def test_arrays_come_back_in_half_precision_whatever_was_read_between_writes():
    spool, first = Spool(), [np.arange(12.0).reshape(3, 4).T, np.empty((2, 0)), np.full(2, 0.1)]
    spool.write("first", UNITS, first)
    spool.write("second", UNITS, [np.ones(3)])
    spool.read("first")
    spool.write("third", UNITS, [np.zeros(3)])
    for found, given in zip(spool.read("first"), first, strict=True):
        np.testing.assert_array_equal(found, given.astype(np.float16), strict=True)
    assert spool.read("second")[0].tolist() == [1, 1, 1]
    assert [array.shape for array in spool.read("first", [1, 2])] == [(2, 0), (2,)]
    assert spool.read("first", [2])[0][0] == np.float16(0.1)
    assert spool.units("third") is UNITS
    assert "third" in spool and "fourth" not in spool


def test_a_full_disk_names_the_folder_and_the_fix(monkeypatch):
    def no_room(data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", tempfile.NamedTemporaryFile)
    spool = Spool()
    spool._file.write = no_room
    with pytest.raises(AttnDepsError, match="No space left on device. Set TMPDIR"):
        spool.write("first", UNITS, [np.ones(3)])
    assert "first" not in spool


def test_a_large_array_is_mapped_from_a_file():
    small, large = (spooled_zeros((rows, 1024), np.int16) for rows in (8, 9000))
    large[-1] = 7
    assert small.base is None and isinstance(large.base, np.memmap)
    assert large.shape == (9000, 1024) and large.sum() == 7 * 1024
