"""The CPU that a figure was measured on."""

import os
import platform
import re
from pathlib import Path

AVX2_ALONE = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
_FLAGS = ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8")


def describe() -> str:
    path = Path("/proc/cpuinfo")
    info = dict(re.findall(r"(.*?)\s*: (.*)", path.read_text())) if path.exists() else {}
    name = info.get("model name") or platform.processor() or platform.machine()
    flags = [flag for flag in _FLAGS if flag in info.get("flags", "").split()]
    threads = os.environ.get("OMP_NUM_THREADS")
    cores = f"{os.cpu_count()} cores" + (f", OMP_NUM_THREADS={threads}" if threads else "")
    return ", ".join([name, *flags, cores, f"Python {platform.python_version()}"])


def precisions() -> list[str]:
    """Those that can gain here. Without its instructions, bfloat16 is emulated and very slow."""
    import torch

    from spacy_attn_deps.models.fast.int8 import why_not_this_cpu
    from spacy_attn_deps.models.fast.linear import onednn_limit

    has_bfloat16 = torch.cpu._is_avx512_bf16_supported() and onednn_limit() == "DEFAULT"
    return ["float32", *["bfloat16"] * has_bfloat16, *["int8"] * (not why_not_this_cpu())]
