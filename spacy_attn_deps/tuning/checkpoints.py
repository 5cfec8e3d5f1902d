"""Finds a model's checkpoints, and puts them in the order of training by their names."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..errors import ModelError, note
from ..models.reference import ADAPTER_CONFIG, ModelRef
from ..wording import listing

_MULTIPLES = {"": 1, "k": 1_000, "m": 1_000_000}
# As in 500, 1_000, 500k and 1.5M.
_NUMBER = (
    r"(?P<digits>[0-9]{1,3}(?:[_,][0-9]{3})+|[0-9]+\.[0-9]+(?=[km])|[0-9]+)(?P<multiple>[km]?)"
    r"(?![a-z0-9]|\.[0-9])"
)
_STEP = re.compile(rf"(?:(?:steps?|checkpoint|ckpt|iter|iteration)[-_=]?|^(?=[0-9]+$)){_NUMBER}")
_LAST_NUMBER = re.compile(rf"{_NUMBER}$")
_STAGE = re.compile(r"(?:stage|phase)[-_=]?([0-9]+)")
_EPOCH = re.compile(r"epoch[-_=]?([0-9]+)")
_TOKENS = re.compile(r"(?:tokens[-_=]?)?[0-9.]+[kmbt](?![a-z0-9])")


@dataclass(frozen=True)
class Series:
    """Checkpoints in order, each under its step.

    numbered: the names give no steps on one scale, so the keys are only places, from 0.
    notes: what a reader of the trace must know about that.
    """

    refs: dict[int, ModelRef]
    numbered: bool = False
    notes: tuple[str, ...] = ()


class _Position(NamedTuple):
    """Where a name puts its checkpoint. Positions sort in the order of training.

    before, after: the other words around the step, which may tell one training run from another.
    """

    stage: int
    epoch: int
    step: int
    before: str
    after: str


def series_in_folder(folder: Path, like: ModelRef) -> Series:
    """The checkpoints in a Trainer's output folder."""
    paths = sorted(filter(_is_checkpoint, folder.iterdir())) if folder.is_dir() else []
    # Names such as `epoch-2` count only if none is like `checkpoint-500`, which has another scale.
    numbered = _positions_of(paths, _LAST_NUMBER)
    positions = _positions_of(paths, _STEP) or numbered
    if not positions:
        raise ModelError(
            f"{folder} holds no checkpoints. Give a Trainer's output folder, with subfolders such "
            "as checkpoint-500."
        )
    if not _is_one_run(list(positions.values())):
        raise ModelError(
            f"The names of {listing([path.name for path in positions])} in {folder} do not tell "
            "their order. Give a folder of one training run, with names such as checkpoint-500."
        )
    if others := [path.name for path in numbered if path not in positions]:
        note(f"Folders of {folder} that name no step, and are left out: {listing(others)}.")
    return _in_training_order([(at, _folder_ref(path, like)) for path, at in positions.items()])


def series_of_revisions(like: ModelRef, revisions: Sequence[str]) -> Series:
    """A model's revisions: in the order of training if their names tell it, and else as given.

    `main` tells no order: it is the end of pretraining, but the start of a later tuning.
    """
    refs = [replace(like, revision=r, label=f"{like.name}@{r}") for r in dict.fromkeys(revisions)]
    positions = [at for ref in refs if (at := _position(str(ref.revision), _STEP))]
    if len(positions) < len(refs):
        return _numbered(refs, "Not every revision names its step", "the order given")
    if not _is_one_run(positions):
        return _numbered(refs, "The revisions may be of several runs", "the order given")
    return _in_training_order(list(zip(positions, refs, strict=True)))


def _is_checkpoint(path: Path) -> bool:
    has_config = any((path / name).is_file() for name in ("config.json", ADAPTER_CONFIG))
    return has_config and not path.name.startswith(("tmp-", "."))


def _folder_ref(path: Path, like: ModelRef) -> ModelRef:
    """Name a checkpoint's folder as a model. If it has no tokenizer, it takes the one beside it."""
    beside = not any(path.glob("tokenizer*")) and any(path.parent.glob("tokenizer*.json"))
    tokenizer = str(path.parent) if like.tokenizer is None and beside else like.tokenizer
    return replace(like, source=os.fspath(path), tokenizer=tokenizer)


def _positions_of(paths: Sequence[Path], pattern: re.Pattern[str]) -> dict[Path, _Position]:
    """The folders whose names end in a step. One such as `checkpoint-500-merged` is a copy."""
    found = {path: _position(path.name, pattern) for path in paths}
    return {path: at for path, at in found.items() if at and not at.after}


def _position(name: str, pattern: re.Pattern[str]) -> _Position | None:
    """Read a name such as `stage2-step1000-tokens5B`, if `pattern` finds a step in it."""
    name = name.lower()
    if not (found := pattern.search(name)):
        return None
    step = int(Decimal(re.sub("[_,]", "", found["digits"])) * _MULTIPLES[found["multiple"]])
    before, after = name[: found.start()], name[found.end() :]
    stage, epoch = (part.search(f"{before} {after}") for part in (_STAGE, _EPOCH))
    return _Position(
        stage=int(stage[1]) if stage else -1,
        epoch=int(epoch[1]) if epoch else -1,
        step=step,
        before=_other_words(before),
        after=_other_words(_TOKENS.sub("", after)),
    )


def _other_words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _EPOCH.sub("", _STAGE.sub("", text))))


def _is_one_run(positions: Sequence[_Position]) -> bool:
    """Whether all names or none have a stage or an epoch, and those of a stage are else alike."""
    forms = {(at.stage >= 0, at.epoch >= 0) for at in positions}
    names = {(at.stage, at.before, at.after) for at in positions}
    return len(forms) == 1 and len(names) == len({at.stage for at in positions})


def _in_training_order(checkpoints: Sequence[tuple[_Position, ModelRef]]) -> Series:
    ordered = sorted(checkpoints, key=lambda checkpoint: checkpoint[0])
    for (at, first), (other, second) in pairwise(ordered):
        if at == other:
            raise ModelError(f"{first.name} and {second.name} are both step {at.step}. Keep one.")
    positions, refs = zip(*ordered, strict=True)
    # A later stage may count from zero again, and nothing says how long the earlier ones were.
    if any(a.stage != b.stage or a.step >= b.step for a, b in pairwise(positions)):
        return _numbered(refs, "The steps may start again in each stage or epoch", "order")
    return Series({at.step: ref for at, ref in ordered})


def _numbered(refs: Sequence[ModelRef], cause: str, order: str) -> Series:
    names = [f"{n} is {ref.revision or Path(ref.name).name}" for n, ref in enumerate(refs)]
    message = (
        f"{cause}, so the checkpoints are numbered in {order}, and each step in the results is "
        f"that number: {listing(names)}."
    )
    return Series(dict(enumerate(refs)), numbered=True, notes=(message,))
