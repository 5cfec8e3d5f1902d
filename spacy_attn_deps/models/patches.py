"""Every change that we make to another library's objects, each with its reason.

None of these libraries has a supported way to do the same. tests/models/test_patches.py checks
each reason against the installed release, so it fails when a patch stops working or can go.
"""

import copy
import json
import logging
import re
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
import transformers
from accelerate.hooks import ModelHook, remove_hook_from_module
from accelerate.utils import patch_environment
from torch.nn import Module
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel

from .concurrency import lock_of, use_one_thread_after_fork
from .devices import accelerate_hook, device_hooks
from .memory import HALF_FLOATS

if TYPE_CHECKING:
    from spacy.tokens import Doc
    from spacy_transformers import FullTransformerBatch, Transformer

# Options that load only the model from a folder that also holds an adapter. transformers has no
# switch for that, so it is told to look for the adapter where there is none. Left alone, it would
# apply the adapter, and report on that one's weights and not on the model's.
IGNORE_ADAPTER = {"adapter_kwargs": {"subfolder": "no adapter here"}}

_CAPTURING = "_output_capturing_hooks_installed"
_LOADING_MARKS = ("peft_config", "_hf_peft_config_loaded", "_weight_conversions")
# Warnings of transformers that bear on no result of ours. Any other is shown.
_HARMLESS = re.compile(
    "LOAD REPORT"  # check_weights reads it, and the rest is about task heads
    "|incorrect regex pattern"  # load_tokenizer mends it, or checked_tokenizer says it
    "|fast path|[Ff]alling back to .*(torch|Torch|reference)"  # only about speed
    "|use_cache|loss_type|generation flags|`__call__` method is faster|PAD/BOS/EOS tokens"
)


@contextmanager
def _replacing(owner: object, method: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Give one object another method for a while. Its class is left alone."""
    own = vars(owner).get(method)
    vars(owner)[method] = replacement
    try:
        yield
    finally:
        if own is None:
            del vars(owner)[method]
        else:
            vars(owner)[method] = own


# re


@contextmanager
def reusing_character_sets() -> Iterator[None]:
    """Compile each set of characters once, however often the patterns repeat it.

    spaCy's French rules list all letters some 500 times in one pattern, which `re` would take
    seconds to compile. The compiled patterns are the same, so other threads come to no harm.
    """
    compiler: Any = getattr(re, "_compiler", None)
    optimise: Any = getattr(compiler, "_optimize_charset", None)
    known: dict[object, object] = {}

    def optimise_once(members: Sequence[object], *case_rules: object) -> object:
        key = tuple(members), *map(id, case_rules)
        if key not in known:
            known[key] = optimise(members, *case_rules)
        return known[key]

    with _replacing(compiler, "_optimize_charset", optimise_once) if optimise else nullcontext():
        yield


# torch


def wrapping_forward(layer: Module, wrapper: Callable[..., Any]) -> AbstractContextManager[None]:
    """Call `wrapper(forward, *inputs)` in place of a layer's `forward`, so that it can be skipped.

    torch's hooks can change a layer's input and output, but cannot keep the layer from running.
    """
    return _replacing(layer, "forward", partial(wrapper, layer.forward))


# transformers


@contextmanager
def quiet() -> Iterator[None]:
    """Hide transformers' progress bars, and those of its warnings that bear on no result.

    Its own setting of verbosity would also hide the warnings that matter.
    """

    def matters(record: logging.LogRecord) -> bool:
        return not (record.name.startswith(library.name) and _HARMLESS.search(record.getMessage()))

    library = transformers.logging.get_logger()
    handlers = list(library.handlers)
    if library.propagate:  # as it does wherever CI is set
        handlers += logging.getLogger().handlers
    bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    for handler in handlers:
        handler.addFilter(matters)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(matters)
        if bars:
            transformers.logging.enable_progress_bar()


@contextmanager
def keeping_saved_dtypes() -> Iterator[None]:
    """Make a model that is loaded as float32 keep each weight mapped, in its saved type.

    To ask transformers for the saved type would round a checkpoint of mixed types to one, and
    would compute the model's constants in that type too.
    """
    # A torch function mode holds for one thread, so the weights must be loaded in this one.
    with patch_environment(HF_DEACTIVATE_ASYNC_LOAD="1"), _NoUpcasting():
        yield


class _NoUpcasting(TorchFunctionMode):
    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        is_cast = function is torch.Tensor.to and kwargs.get("dtype") == torch.float32
        if is_cast and args[0].dtype in HALF_FLOATS:
            del kwargs["dtype"]
        return function(*args, **kwargs)


@contextmanager
def building_unigram_once() -> Iterator[None]:
    """Keep transformers from building a Unigram tokenizer twice, which for XLM-R takes a second.

    It builds the first only to read its settings. For other kinds it leaves out the vocabulary
    then, and so do we. The tokenizers are the same, so other threads come to no harm.
    """
    backend: Any = transformers.TokenizersBackend
    own = vars(backend)["convert_to_native_format"]
    backend.convert_to_native_format = classmethod(partial(_convert_unigram, own.__func__))
    try:
        yield
    finally:
        backend.convert_to_native_format = own


def _convert_unigram(convert: Callable[..., Any], kind: Any, /, **options: Any) -> Any:
    file = options.get("tokenizer_file")
    if getattr(kind.model, "__name__", "") != "Unigram" or not (file and Path(file).is_file()):
        return convert(kind, **options)
    content = json.loads(Path(file).read_bytes())
    pieces = content["model"].get("vocab")
    if not isinstance(pieces, list):
        return convert(kind, **options)
    content["model"].update(vocab=pieces[:1], unk_id=0)
    content["added_tokens"] = []
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "tokenizer.json")
        settings.write_text(json.dumps(content), encoding="utf-8")
        converted = convert(kind, **{**options, "tokenizer_file": str(settings)})
    if "tokenizer_file" in converted:  # this class reads the file itself
        return convert(kind, **options)
    return {**converted, "vocab": list(map(tuple, pieces))}


@contextmanager
def keeping_configs(module: PreTrainedModel) -> Iterator[None]:
    """Restore a model's configs afterwards, since saving and switching attention write to them."""
    configs = [part.config for part in module.modules() if isinstance(part, PreTrainedModel)]
    configs += [getattr(config, key) for config in configs for key in config.sub_configs]
    states = [(config, dict(vars(config))) for config in configs if config is not None]
    try:
        yield
    finally:
        for config, state in states:
            vars(config).clear()
            vars(config).update(state)


@contextmanager
def eager_attention(module: PreTrainedModel, parts: Iterable[Module]) -> Iterator[None]:
    """Switch a model and all its parts to the attention function that returns its weights.

    A layer that peft replicated has a copy of the config, which transformers' switch misses.
    """
    with keeping_configs(module), ExitStack() as undo:
        module.set_attn_implementation("eager")
        for part in parts:
            own = vars(part).get("config")
            if type(own) is type(module.config) and own is not module.config:
                undo.callback(setattr, own, "_attn_implementation", own._attn_implementation)
                own._attn_implementation = module.config._attn_implementation
        yield


def remove_capture_hooks(module: Module) -> None:
    """Make a model picklable again after a pass that returned its attention.

    For such a pass transformers hooks local functions to the model, and never removes them. It
    installs them again when it next needs them.
    """
    for part in module.modules():
        for key, hook in list(part._forward_hooks.items()):
            if is_capture_hook(hook):
                del part._forward_hooks[key]
        vars(part).pop(_CAPTURING, None)


def has_capture_hooks(model: PreTrainedModel) -> bool:
    return _CAPTURING in vars(model)


def is_capture_hook(hook: object) -> bool:
    return getattr(hook, "__module__", "") == "transformers.utils.output_capturing"


def restore_capture(module: PreTrainedModel) -> None:
    """Let a model that was unpickled in a new process return its attention.

    transformers registers where a class's attention comes out only as it builds such a model.
    """
    with torch.device("meta"):
        type(module)(module.config)


def forget_loading(module: PreTrainedModel) -> None:
    """Make a model whose adapter was merged save as a plain model.

    transformers marks a model that has loaded an adapter, and then saves only that adapter. It
    also reverses the renamings of the last load, which may be the adapter's.
    """
    for part in (module, module.base_model):
        for mark in _LOADING_MARKS:
            vars(part).pop(mark, None)


def arguments_on_one_device(device: torch.device) -> Any:
    """A class of training arguments that keeps the Trainer on this device.

    Left alone, the Trainer takes every GPU, starting from the first. The arguments set up
    accelerate's state when their device is first read, so that step is kept.
    """

    class OneDeviceArguments(transformers.TrainingArguments):
        n_gpu = property(lambda self: int(device.type != "cpu"))

        @property
        def device(self) -> torch.device:
            _ = self._setup_devices
            return device

    return OneDeviceArguments


# accelerate


@contextmanager
def guarding_offload_hooks(
    parts: Iterable[Module],
    around_hook: Callable[[], AbstractContextManager[None]] = nullcontext,
    on_buffers: Callable[[Iterable[torch.Tensor]], None] = lambda buffers: None,
) -> Iterator[None]:
    """Keep an offloaded model intact while this thread upcasts its weights, or stops a pass early.

    accelerate's hooks give a weight the type that it seems to have, so they run within
    `around_hook`, which pauses the upcasting. They put a weight away only when its module returns,
    so that is done here for a module that did not. accelerate's own way to add a hook would first
    load every weight.

    on_buffers: gets a part's buffers, each time that accelerate has fetched new copies of them.
    """
    thread, entered = threading.get_ident(), list[tuple[ModelHook, Module]]()

    def enter(
        hook: ModelHook, fetch: Callable[..., Any], part: Module, *inputs: Any, **named: Any
    ) -> Any:
        if threading.get_ident() != thread:
            return fetch(part, *inputs, **named)
        entered.append((hook, part))
        with around_hook():
            moved = fetch(part, *inputs, **named)
        if any(one.offload and one.offload_buffers for one in device_hooks(part)):
            on_buffers(part.buffers())
        return moved

    def leave(hook: ModelHook, put_away: Callable[..., Any], part: Module, output: object) -> Any:
        if threading.get_ident() != thread:
            return put_away(part, output)
        entered.remove((hook, part))
        with around_hook():
            return put_away(part, output)

    with ExitStack() as undo:
        for hook in {hook for part in parts if (hook := accelerate_hook(part))}:
            before, after = hook.pre_forward, hook.post_forward
            undo.enter_context(_replacing(hook, "pre_forward", partial(enter, hook, before)))
            undo.enter_context(_replacing(hook, "post_forward", partial(leave, hook, after)))
        try:
            yield
        finally:
            for hook, part in entered[::-1]:
                hook.post_forward(part, None)


def copy_without_offload(module: PreTrainedModel, copies: dict[int, object]) -> PreTrainedModel:
    """Copy a model without accelerate's hooks. copies: by id, the objects that are copied already.

    Those hooks hold the offloaded weights. A copy of them would hold all the weights again, and
    would load them as it is removed. So the copy gets hooks that do nothing, and those are removed.
    """
    hooks = [hook for part in module.modules() if (hook := accelerate_hook(part))]
    module = copy.deepcopy(module, copies | {id(hook): ModelHook() for hook in hooks})
    if hooks:
        remove_hook_from_module(module, recurse=True)
        vars(module).pop("hf_device_map", None)
        if len({weights.device for weights in module.parameters()}) > 1:
            Module.cpu(module)
    return module


# spacy-transformers


def patch_transformer_pipe(pipe: "Transformer") -> None:
    """Make a `transformer` pipe safe to share between threads, and to pickle.

    spacy-transformers has no hook around its forward pass, and needs three things there. It
    switches dropout on after each batch, also under a thread that is halfway, so threads take
    turns. It hands its results to numpy, which has no bfloat16. And the hooks that transformers
    leaves behind would keep the pipeline from being pickled.
    """
    if "predict" not in vars(pipe):
        pipe.predict = partial(_predict_locked, pipe.model, pipe)  # type: ignore[method-assign]


def _predict_locked(
    model: Any, pipe: "Transformer", docs: Iterable["Doc"]
) -> "FullTransformerBatch":
    module = model.transformer
    if module is None:
        return type(pipe).predict(pipe, docs)
    use_one_thread_after_fork()
    with lock_of(module):
        if module.dtype == torch.bfloat16:
            module.float()
        try:
            return type(pipe).predict(pipe, docs)
        finally:
            remove_capture_hooks(module)
