"""What --gpu-id means."""

import torch

from ..errors import ModelError


def choose_device(gpu_id: int) -> torch.device:
    """CUDA, or else a Mac's GPU, as Thinc chooses."""
    if gpu_id < 0:
        return torch.device("cpu")
    if gpu_id < torch.cuda.device_count():
        return torch.device("cuda", gpu_id)
    has_mps = torch.backends.mps.is_available()
    if has_mps and gpu_id == 0:
        return torch.device("mps")
    raise ModelError(
        f"There is no GPU {gpu_id}: torch sees {torch.cuda.device_count() or int(has_mps)}. Leave "
        "out --gpu-id to use the CPU, or install a build of torch for your GPU."
    )
