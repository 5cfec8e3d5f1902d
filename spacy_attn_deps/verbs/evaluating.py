"""Verbs that read or score attention."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..errors import UnreachableError, note, user_errors
from ..formats.commit import recover
from ..formats.ledger import RUN
from ..formats.named import SAMPLE
from ..formats.output import check_folder
from ..formats.sources import Data, Reader, tell_notes
from ..formats.treebank import Treebank
from ..formats.vetting import apart_from_dev
from ..models.reference import Model, ModelRef
from .arguments import Output, path_or_none, several

if TYPE_CHECKING:
    from ..scoring.matrices import SentenceAttention
    from ..scoring.protocols import Protocol
    from ..scoring.run import Run


@user_errors()
def evaluate(
    treebank: Data,
    *,
    model: Model = DEFAULT_MODEL,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    dev: Data | None = None,
    limit: int | None = None,
    random: bool = True,
    ensemble: int | None = None,
    leftward: bool = False,
    precision: str = "float32",
    protocols: "Sequence[Protocol] | None" = None,
    seed: int = 0,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    gpu_id: int = -1,
    progress: bool = False,
    drafts: str | None = None,
) -> "Run":
    """Score every attention head of a model against a treebank.

    Args:
        treebank: A name such as `en_pud`, a path, a `Treebank` or parsed Docs. `default` is
            `en_pud`, or the bundled sample where that cannot be fetched.
        model: A hub name, a folder, a PEFT adapter's folder or a live `PreTrainedModel`. A live
            model runs on its own device, and comes back as it was.
        revision: A branch, tag or commit of a model on the hub.
        tokenizer: A name, a folder or a live tokenizer, in place of the model's own.
        trust_remote_code: Run code that comes with the model.
        output: The run directory to write. Without it nothing is written.
        dev: Choose heads on this treebank, and not by cross-validation.
        limit: Score only the first so many sentences.
        random: Also score the same architecture with random weights.
        ensemble: Also choose so many heads, each with a direction and a weight, and score the
            one tree that they give together.
        leftward: Use only each word's weights on the words before it, as a causal model must.
        precision: `"float32"`, or the faster `"int8"` or `"bfloat16"`, which change a few arcs.
            Where int8 cannot gain, a note says so and float32 is used. `run.precision` tells.
        protocols: The protocols to score beside `heldout`. By default that is `paper`.
        seed: Seeds the random weights and the intervals.
        skip_invalid: Leave out invalid sentences, and list them.
        max_words: Refuse a sentence with more words.
        encoding: The files' encoding, where it is not UTF-8, UTF-16 or UTF-32.
        gpu_id: The GPU to load a named model on, or -1 for the CPU.
        progress: Show a progress bar.
    """
    reader, folder = Reader(skip_invalid, max_words, encoding, drafts), path_or_none(output)
    is_default = isinstance(treebank, str) and treebank == "default"
    scored = _default(reader, limit, folder) if is_default else reader.gold(treebank, limit)
    dev_data = None if dev is None else reader.gold(dev)
    scored = apart_from_dev(scored, dev_data)
    tell_notes(scored, dev_data)
    from ..experiments.evaluate import evaluate as score
    from ..scoring.protocols import PROTOCOLS

    run = score(
        scored,
        ModelRef(model, revision, tokenizer, trust_remote_code),
        path_or_none(output),
        dev=dev_data,
        random=random,
        ensemble=ensemble,
        leftward=leftward,
        precision=precision,
        seed=seed,
        gpu_id=gpu_id,
        progress=progress,
        protocols=PROTOCOLS if protocols is None else protocols,
    )
    return _with_notes_told(run, scored, dev_data)


@user_errors()
def score_matrices(
    treebank: Data,
    matrices: Iterable[Any],
    *,
    name: str = "matrices",
    output: Output = None,
    dev: Data | None = None,
    dev_matrices: Iterable[Any] = (),
    causal: bool | None = None,
    ensemble: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    drafts: str | None = None,
) -> "Run":
    """Score any method's word-by-word matrices, as `evaluate` scores a model's heads.

    The run has no `paper` protocol, since that needs word pieces. Other arguments are as for
    `evaluate`.

    Args:
        matrices: For each sentence in turn, an array or tensor of shape (k, attending word,
            attended word), whose matrices are named `0-0` to `0-(k-1)`. A larger value is a
            likelier arc, so negate distances. One matrix, a (layers, heads,
            words, words) array and what `read_attention` gives are accepted too.
        name: What reports call the method.
        dev_matrices: The same for the sentences of `dev`.
        causal: Whether words see only those before them, so that trees read each weight both
            ways. By default it is so if the matrices are dense below the diagonal and empty above.
    """
    reader = Reader(skip_invalid, max_words, encoding, drafts)
    scored, dev_data = reader.gold(treebank, limit), None if dev is None else reader.gold(dev)
    scored = apart_from_dev(scored, dev_data)
    matrices, dev_matrices = scored.pick(matrices), dev_data.pick(dev_matrices) if dev_data else ()
    tell_notes(scored, dev_data)
    if folder := path_or_none(output):
        check_folder(folder, RUN, [*scored.files, *(dev_data.files if dev_data else ())])
    from ..experiments.matrices import score_matrices as score

    on_dev = (dev_data, dev_matrices) if dev_data else None
    run = score((scored, matrices), on_dev, name=name, causal=causal, ensemble=ensemble, seed=seed)
    if folder:
        run.save(folder)
    return _with_notes_told(run, scored, dev_data)


@user_errors()
def read_attention(
    data: Data,
    *,
    model: Model = DEFAULT_MODEL,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    lang: str = "en",
    lines: bool = False,
    limit: int | None = None,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    gpu_id: int = -1,
) -> "Iterator[SentenceAttention]":
    """Stream each sentence's word-level attention, in order. Wrap it in `list` to keep it all.

    Pieces are pooled as under the `heldout` protocol. Other arguments are as for `evaluate`.

    Args:
        data: Text, a Doc, any iterable of texts or Docs, a `Treebank`, or the name or path of a
            treebank or a text file.
        lang: The language of the tokenizer that cuts text into words.
        lines: Each line of text is one sentence.
    """
    from ..experiments.matrices import passages_in, stream_attention
    from ..models.opening import open_encoder

    reader = Reader(skip_invalid, max_words, encoding)
    sentences = passages_in(data, reader, lang=lang, by_line=lines, limit=limit)
    return stream_attention(
        open_encoder(ModelRef(model, revision, tokenizer, trust_remote_code), gpu_id), sentences
    )


@user_errors()
def heads(
    treebank: Data = "en_ewt_dev",
    *,
    model: Model = DEFAULT_MODEL,
    revision: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    output: Output = None,
    encoding: str | None = None,
    gpu_id: int = -1,
    drafts: str | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Find a model's ensemble and its best head for each pooling and attender, or those of a list.

    The shipped defaults come from this. `output` is a JSON file, and other arguments are as for
    `evaluate`.
    """
    data = Reader(encoding=encoding, drafts=drafts).gold(treebank)
    from ..experiments.default_heads import choose_default_heads

    refs = [ModelRef(source, revision, tokenizer, trust_remote_code) for source in several(model)]
    return choose_default_heads(
        refs, data, path_or_none(output), gpu_id=gpu_id, overwrite=overwrite
    )


def _default(reader: Reader, limit: int | None, output: Path | None) -> Treebank:
    try:
        return reader.gold("en_pud", limit)
    except UnreachableError as error:
        if output and _holds_real_run(output):
            raise UnreachableError(
                f"{error} The run in {output} stays as it is. To score the bundled sample "
                "instead, choose another output."
            ) from error
        note(
            "WARNING: English PUD is not available, so this run scores the bundled, model-labelled "
            f"`sample` instead. {error} The next run tries PUD again."
        )
        return reader.gold(SAMPLE, limit)


def _holds_real_run(folder: Path) -> bool:
    recover(folder)
    try:
        return json.loads((folder / "metrics.json").read_bytes())["manifest"]["treebank"] != SAMPLE
    except (OSError, ValueError, KeyError, TypeError):
        return False  # whatever else is there is checked as for any output


def _with_notes_told(run: "Run", *told: Treebank | None) -> "Run":
    for message in run.notes:
        if not any(treebank and message in treebank.notes for treebank in told):
            note(message)
    return run
