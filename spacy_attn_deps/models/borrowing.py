"""Running a model that others use too: another thread, another pipe, or its owner's training."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch.nn import Module
from transformers import PreTrainedModel

from ..errors import ModelError
from .adapters import check_changes_weights
from .devices import device_hooks
from .survey import Survey
from .widening import Widening

_FUSED = ("sdpa", "flash", "flex", "paged", "kernels")
_CAPTURING = "_output_capturing_hooks_installed"
_locks: WeakKeyDictionary[object, AbstractContextManager[bool]] = WeakKeyDictionary()


def lock_of(owner: object) -> AbstractContextManager[bool]:
    """An object's lock, which is kept apart so that the object can still be pickled."""
    return _locks.setdefault(owner, threading.RLock())


def gives_weights(implementation: str | None) -> bool:
    """Whether an attention function returns its weights, as fused kernels do not."""
    return implementation is not None and not any(name in implementation for name in _FUSED)


def unwrap(model: Any, name: str) -> PreTrainedModel:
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
def borrowed(survey: Survey) -> Iterator[None]:
    """Lend a model to one thread, in evaluation mode and with readable attention.

    The caller holds its lock. All is undone afterwards, also after an error.
    """
    module = survey.module
    with ExitStack() as undo, torch.no_grad():
        for part in survey.training:
            undo.callback(setattr, part, "training", True)
            part.training = False
        if not gives_weights(module.config._attn_implementation):
            undo.enter_context(keeping_configs(module))
            module.set_attn_implementation("eager")
            # A layer that peft replicated has a copy of the config, which that does not reach.
            for part in survey.parts:
                own = vars(part).get("config")
                if type(own) is type(module.config) and own is not module.config:
                    undo.callback(setattr, own, "_attn_implementation", own._attn_implementation)
                    own._attn_implementation = module.config._attn_implementation
        if not _is_capturing(survey):
            undo.callback(_stop_capturing, survey)
        for kind in ("cpu", "cuda", "mps"):
            if torch.is_autocast_enabled(kind):
                undo.enter_context(torch.autocast(kind, enabled=False))
        yield


def _is_capturing(survey: Survey) -> bool:
    return any(_CAPTURING in vars(model) for model in survey.models)


def _stop_capturing(survey: Survey) -> None:
    if _is_capturing(survey):
        remove_capture_hooks(survey.module)


@contextmanager
def minding_offload(survey: Survey, widening: Widening | None) -> Iterator[None]:
    """Let accelerate's hooks see the weights as they are, and finish what a pass left halfway.

    Those hooks give a weight the type that it seems to have, and put it away only on a return.
    """
    thread, entered = threading.get_ident(), list[Module]()

    def unwidened() -> AbstractContextManager[None]:
        return widening.paused() if widening else nullcontext()

    def enter(fetch: Callable[..., Any], part: Module, *inputs: Any, **named: Any) -> Any:
        if threading.get_ident() != thread:
            return fetch(part, *inputs, **named)
        entered.append(part)
        with unwidened():
            moved = fetch(part, *inputs, **named)
        if widening and any(hook.offload and hook.offload_buffers for hook in device_hooks(part)):
            widening.add_buffers(part.buffers())
        return moved

    def leave(put_away: Callable[..., Any], part: Module, output: object) -> Any:
        if threading.get_ident() != thread:
            return put_away(part, output)
        entered.remove(part)
        with unwidened():
            return put_away(part, output)

    with ExitStack() as undo:
        for hook in {vars(part)["_hf_hook"] for part in survey.dispatched}:
            undo.enter_context(shadowed(hook, "pre_forward", partial(enter, hook.pre_forward)))
            undo.enter_context(shadowed(hook, "post_forward", partial(leave, hook.post_forward)))
        try:
            yield
        finally:
            for part in entered[::-1]:
                vars(part)["_hf_hook"].post_forward(part, None)


@contextmanager
def shadowed(owner: object, method: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Within it, one object has another method."""
    own = vars(owner).get(method)
    vars(owner)[method] = replacement
    try:
        yield
    finally:
        if own is None:
            del vars(owner)[method]
        else:
            vars(owner)[method] = own


def remove_capture_hooks(module: Module) -> None:
    """Make a used model picklable: transformers leaves local functions hooked to it.

    It installs them again when it next needs them.
    """
    for part in module.modules():
        for key, hook in list(part._forward_hooks.items()):
            if is_capture_hook(hook):
                del part._forward_hooks[key]
        vars(part).pop(_CAPTURING, None)


def restore_capture(module: PreTrainedModel) -> None:
    """Let an unpickled model give its attention. transformers learns how as it builds one."""
    with torch.device("meta"):
        type(module)(module.config)


def is_capture_hook(hook: object) -> bool:
    return getattr(hook, "__module__", "") == "transformers.utils.output_capturing"


@contextmanager
def keeping_configs(module: PreTrainedModel) -> Iterator[None]:
    """Restore a model's configs, to which switching the attention and saving both write."""
    configs = [part.config for part in module.modules() if isinstance(part, PreTrainedModel)]
    configs += [getattr(config, key) for config in configs for key in config.sub_configs]
    states = [(config, dict(vars(config))) for config in configs if config is not None]
    try:
        yield
    finally:
        for config, state in states:
            vars(config).clear()
            vars(config).update(state)
