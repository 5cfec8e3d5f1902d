"""A cached kernel never outlives the code that was compiled into it."""

from ..helpers import python

KERNEL = """
from spacy_attn_deps.core.compiled import kernel
from helper import part

@kernel
def whole():
    return part()

print(whole(), len(whole.stats.cache_hits))
"""
HELPER = """
from spacy_attn_deps.core.compiled import kernel_part

@kernel_part
def part():
    return {}
"""


def test_a_changed_helper_in_another_file_runs(tmp_path):
    (tmp_path / "whole.py").write_text(KERNEL)
    printed = []
    for value in (1, 1, 22):
        (tmp_path / "helper.py").write_text(HELPER.format(value))
        printed.append(python(tmp_path / "whole.py").stdout.strip())
    assert printed == ["1 0", "1 1", "22 0"]
