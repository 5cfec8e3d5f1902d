"""Verbs that train something."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..errors import check_choice, user_errors
from ..formats.glue import Task, load_task
from ..formats.sources import Data, Reader
from ..models.reference import Model, ModelRef
from .arguments import Output, path_or_none, several

if TYPE_CHECKING:
    from spacy.language import Language

    from ..experiments.finetune import Tuned


@user_errors()
def fit(
    treebank: Data,
    *,
    model: Model = DEFAULT_MODEL,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    sentences: int | None = None,
    seed: int = 0,
    features: str = "all",
    start: Output = None,
    raw: Data | None = None,
    lang: str | None = None,
    weights: Output = None,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    gpu_id: int = -1,
    progress: bool = False,
    small: bool = False,
    drafts: str | None = None,
    overwrite: bool = False,
) -> "Language":
    """Learn words, tags and labelled arcs from a few trees or many, and return a spaCy pipeline.

    `nlp.meta["fit"]` is the record that is saved as `fit.json`. Other arguments are as for
    `evaluate`.

    Args:
        output: The folder to save the pipeline in.
        sentences: Draw so many sentences, of 8 words or more while there are any.
        features: `"attention"`, or `"all"` to add hidden states.
        start: A parser to go on from: the output of `fit`, or `"shipped"`.
        raw: Text, or a treebank whose trees are not read, to self-train on.
        lang: The tokenizer's language. By default it is the UD code of the file's name, or `en`.
        weights: Also write the weights alone to this file, in half precision.
        small: Save the transformer's name and hash in place of the transformer.
    """
    check_choice("--features", features, ("attention", "all"))
    reader = Reader(skip_invalid, max_words, encoding, drafts)
    data, content = reader.gold(treebank, learning=True), None if raw is None else reader.words(raw)
    from ..experiments.fit import fit_pipeline, guess_language
    from ..formats.tokenising import blank_pipeline

    lang = lang or guess_language(data.name)
    return fit_pipeline(
        data,
        path_or_none(output),
        ModelRef(model, revision, tokenizer, trust_remote_code),
        sentences=sentences,
        seed=seed,
        features=features,
        start=None if start is None else os.fspath(start),
        raw=None if content is None else reader.sentences(content, blank_pipeline(lang)),
        lang=lang,
        weights=path_or_none(weights),
        max_words=max_words,
        gpu_id=gpu_id,
        progress=progress,
        small=small,
        overwrite=overwrite,
    )


@user_errors()
def curve(
    treebank: Data,
    *,
    sentences: int | Sequence[int] = 20,
    model: Model = DEFAULT_MODEL,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    test: Data | None = None,
    system: str | Sequence[str] = "all",
    start: Output = None,
    raw: Data | None = None,
    seeds: int = 3,
    encoding: str | None = None,
    gpu_id: int = -1,
    log: Callable[[str], None] = lambda message: None,
    limit: int | None = None,
    drafts: str | None = None,
) -> list[dict[str, Any]]:
    """Measure the parser at several training sizes, and return a row of scores for each fit.

    A sentence that a fit has learned is never scored. Other arguments are as for `fit`.

    Args:
        treebank: One treebank to learn from, or a list.
        sentences: One training size or a list. 0 is the whole treebank.
        test: Score on this treebank, and not on the sentences that were not drawn.
        system: Any of `all`, `attention`, `hidden`, `random` and `spacy`.
        start: Also measure a start from this parser.
        raw: Also measure self-training on this treebank's words.
        seeds: How many draws of each size.
        log: Is called with a line after each fit.
        limit: Use only the first sentences of each treebank to learn from.
    """
    reader = Reader(encoding=encoding, drafts=drafts)
    treebanks = [reader.gold(data, limit, learning=True) for data in several(treebank)]
    scored = None if test is None else reader.gold(test)
    unparsed = None if raw is None else reader.treebank(raw, trees=False)
    from ..experiments.curve import learning_curve

    return learning_curve(
        treebanks,
        scored,
        ModelRef(model, revision, tokenizer, trust_remote_code),
        path_or_none(output),
        sizes=[size or None for size in several(sentences)],
        systems=several(system or "all"),
        start=None if start is None else os.fspath(start),
        raw=unparsed,
        seeds=seeds,
        gpu_id=gpu_id,
        log=log,
    )


@user_errors()
def finetune(
    train: Task | str | os.PathLike[str],
    *,
    dev: Task | str | os.PathLike[str],
    model: Model = DEFAULT_MODEL,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    epochs: int = 3,
    batch_size: int = 32,
    learning_rate: float = 3e-5,
    bfloat16: bool | None = None,
    checkpoints: int = 0,
    seed: int = 0,
    encoding: str | None = None,
    gpu_id: int = -1,
    progress: bool = False,
) -> "Tuned":
    """Tune a copy of a model as a classifier, and return its `model`, `tokenizer` and `record`.

    Other arguments are as for `evaluate`.

    Args:
        train: A GLUE-style file, or `cola_train`.
        dev: The file to report a score on, or `cola_dev`. It chooses nothing.
        output: The folder to save the tuned model in.
        epochs: How often each example is learned.
        batch_size: The number of examples in one step.
        learning_rate: AdamW's peak rate, after warm-up and before linear decay.
        bfloat16: Use mixed precision. By default it is used where the hardware has it.
        checkpoints: Keep so many evenly spaced checkpoints in `output`, and one before any step.
    """
    training, development = (
        data if isinstance(data, Task) else load_task(os.fspath(data), encoding=encoding)
        for data in (train, dev)
    )
    from ..experiments.finetune import Tuning, tune

    return tune(
        training,
        development,
        path_or_none(output),
        ModelRef(model, revision, tokenizer, trust_remote_code),
        Tuning(epochs, batch_size, learning_rate, seed, bfloat16),
        checkpoints=checkpoints,
        gpu_id=gpu_id,
        progress=progress,
    )
