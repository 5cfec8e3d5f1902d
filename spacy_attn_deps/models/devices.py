"""Chooses the device that a model runs on, and finds the weights that accelerate offloaded."""

from collections.abc import Iterator

import torch
from accelerate.hooks import AlignDevicesHook, ModelHook
from torch.nn import Module

from ..errors import ModelError

CPU = torch.device("cpu")


def choose_device(gpu_id: int) -> torch.device:
    """The device that `--gpu-id` means: CUDA, or else a Mac's GPU, as Thinc chooses."""
    if gpu_id < 0:
        return CPU
    if gpu_id < torch.cuda.device_count():
        return torch.device("cuda", gpu_id)
    has_mps = torch.backends.mps.is_available()
    if has_mps and gpu_id == 0:
        return torch.device("mps")
    raise ModelError(
        f"There is no GPU {gpu_id}: torch sees {torch.cuda.device_count() or int(has_mps)}. Leave "
        "out --gpu-id to use the CPU, or install a build of torch for your GPU."
    )


def input_device(module: Module) -> torch.device:
    """The device that a model takes its input on. An offloaded model's own `device` is `meta`."""
    device = next(module.parameters()).device
    if device.type != "meta":
        return device
    places = (hook.execution_device for part in module.modules() for hook in device_hooks(part))
    return torch.device(next((place for place in places if place is not None), CPU))


def is_dispatched(module: Module) -> bool:
    """Whether accelerate has spread a model over devices, or offloaded it."""
    return any(map(device_hooks, module.modules()))


def accelerate_hook(part: Module) -> ModelHook | None:
    """The hook that accelerate has put on a module, if there is one."""
    return vars(part).get("_hf_hook")


def device_hooks(part: Module) -> list[AlignDevicesHook]:
    """The hooks by which accelerate brings a module its weights and its input."""
    hook = accelerate_hook(part)
    return [one for one in getattr(hook, "hooks", [hook]) if isinstance(one, AlignDevicesHook)]


def real_weights(module: Module) -> Iterator[tuple[str, torch.Tensor, torch.Tensor]]:
    """Each parameter with its name and its values, which for an offloaded one are fetched."""
    for name, weights in list(module.named_parameters()):
        if not weights.is_meta:
            yield name, weights, weights.detach()
            continue
        owner = name
        while owner:
            owner = owner.rpartition(".")[0]
            stores = [h.weights_map for h in device_hooks(module.get_submodule(owner)) if h.offload]
            if stores:
                yield name, weights, stores[0][name.removeprefix(owner).lstrip(".")].detach()
                break
        else:
            raise ModelError(
                f"The weight {name} is on the meta device, and has no values. Load the model with "
                "from_pretrained."
            )
