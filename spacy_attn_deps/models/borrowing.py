"""Running a model that others use too: another thread, another pipe, or its owner's training."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import torch
from transformers import PreTrainedModel

from ..errors import ModelError
from .adapters import check_changes_weights

_FUSED = ("sdpa", "flash", "flex", "paged", "kernels")
_CAPTURING = "_output_capturing_hooks_installed"
_OTHER_FLOATS = (torch.float16, torch.bfloat16, torch.float64)
_locks: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def lock_of(owner: Any) -> Any:
    """Locks are kept apart from their owners, which must stay picklable."""
    return _locks.setdefault(owner, threading.RLock())


def gives_weights(implementation: str | None) -> bool:
    """Fused kernels return no weights. A function that the user registered is the model's own."""
    return implementation is not None and not any(name in implementation for name in _FUSED)


def unwrap(model: Any, name: str) -> Any:
    """The PreTrainedModel inside what torch.compile, DataParallel or peft made of it."""
    for wrapper in ("_orig_mod", "module", "_orig_mod"):
        model = getattr(model, "_modules", {}).get(wrapper, model)
    if hasattr(model, "active_peft_config"):
        check_changes_weights(model.active_peft_config, name)
        model = model.get_base_model()
    if not isinstance(model, PreTrainedModel):
        raise ModelError(
            f"The model is of type {type(model).__name__}. Give a hub name, a folder, or a "
            "PreTrainedModel from transformers."
        )
    return model


@contextmanager
def borrowed(module: Any) -> Iterator[None]:
    """One thread at a time has it in evaluation mode, in float32 and with readable attention.

    All of that is undone afterwards, also after an error.
    """
    parts = list(module.modules())
    with lock_of(module), ExitStack() as undo, torch.no_grad():
        for part in parts:
            if part.training:
                undo.callback(setattr, part, "training", True)
                part.training = False
        # Asking the module for these would walk through it twice more, in each call.
        for tensor in (t for p in parts for t in (*p._parameters.values(), *p._buffers.values())):
            if tensor is not None and tensor.dtype in _OTHER_FLOATS:
                undo.callback(setattr, tensor, "data", tensor.data)
                tensor.data = tensor.data.float()
        if not gives_weights(module.config._attn_implementation):
            undo.enter_context(keeping_configs(module))
            module.set_attn_implementation("eager")
            # A layer that peft replicated has a copy of the config, which that does not reach.
            for part in parts:
                own = vars(part).get("config")
                if type(own) is type(module.config) and own is not module.config:
                    undo.callback(setattr, own, "_attn_implementation", own._attn_implementation)
                    own._attn_implementation = module.config._attn_implementation
        if not any(_CAPTURING in vars(part) for part in parts):
            undo.callback(remove_capture_hooks, module)
        if torch.amp.is_autocast_available(module.device.type):
            undo.enter_context(torch.autocast(module.device.type, enabled=False))
        yield


def remove_capture_hooks(module: torch.nn.Module) -> None:
    """transformers leaves local functions hooked to a used model, which then cannot be pickled.

    It installs them again when it next needs them.
    """
    for part in module.modules():
        for key, hook in list(part._forward_hooks.items()):
            if is_capture_hook(hook):
                del part._forward_hooks[key]
        vars(part).pop(_CAPTURING, None)


def restore_capture(module: Any) -> None:
    """transformers learns what a class can output as it builds one, and unpickling builds none."""
    with torch.device("meta"):
        type(module)(module.config)


def is_capture_hook(hook: Any) -> bool:
    return getattr(hook, "__module__", "") == "transformers.utils.output_capturing"


@contextmanager
def keeping_configs(module: Any) -> Iterator[None]:
    """Switching the attention and saving both write to a model's config."""
    configs = [part.config for part in module.modules() if isinstance(part, PreTrainedModel)]
    configs += [getattr(config, key) for config in configs for key in config.sub_configs]
    states = [(config, dict(vars(config))) for config in configs if config is not None]
    try:
        yield
    finally:
        for config, state in states:
            vars(config).clear()
            vars(config).update(state)
