"""A model's checkpoints, in the order of their steps."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import ModelError, note
from ..models.reference import ADAPTER_CONFIG, ModelRef

Series = list[tuple[int, ModelRef]]


def series_in_folder(folder: Path, like: ModelRef) -> Series:
    """A Trainer's output. A checkpoint that has no tokenizer takes the one beside it."""
    series = []
    for path in folder.iterdir() if folder.is_dir() else ():
        step = re.fullmatch(r"(?!tmp-|\.).*?([0-9]+)", path.name)
        if step and any((path / name).is_file() for name in ("config.json", ADAPTER_CONFIG)):
            beside = not any(path.glob("tokenizer*")) and any(folder.glob("tokenizer*.json"))
            tokenizer = str(folder) if like.tokenizer is None and beside else like.tokenizer
            series.append(
                (int(step[1]), replace(like, source=os.fspath(path), tokenizer=tokenizer))
            )
    if not series:
        raise ModelError(
            f"{folder} holds no checkpoints. Give a Trainer's output folder, with subfolders such "
            "as checkpoint-500."
        )
    return _in_order(series)


def series_of_revisions(like: ModelRef, revisions: Sequence[str]) -> Series:
    """Revisions such as step1000 say their step. Others are numbered in the order given."""
    refs = [replace(like, revision=r, label=f"{like.name}@{r}") for r in dict.fromkeys(revisions)]
    pattern = re.compile(r"(?:step|checkpoint|ckpt|iter)[-_]?([0-9]+)(k?)|^([0-9]+)$", re.I)
    found = [pattern.search(str(ref.revision)) for ref in refs]
    steps = [int(m[1] or m[3]) * (1000 if m[2] else 1) for m in found if m]
    if len(steps) < len(refs):
        note("Not every revision names its step, so they are numbered in the order given.")
        steps = list(range(len(refs)))
    return _in_order(list(zip(steps, refs, strict=True)))


def _in_order(series: Series) -> Series:
    series = sorted(series, key=lambda item: item[0])
    for (step, first), (other, second) in zip(series, series[1:], strict=False):
        if step == other:
            raise ModelError(f"{first.name} and {second.name} are both step {step}. Keep one.")
    return series
