"""Word-level matrices from any method, checked and made ready for our decoders."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ...core.decoding import WordAttention
from ...core.heads import Grid
from ...core.pooling import Units
from ...corpus.sentence import Sentence
from ...corpus.treebank import Treebank
from ...errors import DataError, note
from ...wording import counted
from ..accuracy.tally import tally_parts
from ..manifest import Architecture
from ..plan import Plan
from ..protocols import Stream
from .assembly import assemble_run
from .run import Run

_SENTENCES_PROBED = 20


@dataclass(frozen=True, repr=False)
class SentenceAttention:
    """One sentence's attention, as `read_attention` gives it.

    Attributes:
        words: The sentence's words.
        weights: (layers, heads, attending word, attended word). A causal model's are not
            mirrored. A word that the model cannot see has zeros.
        outside: (layers, heads, words), the weight on special tokens.
        layers: The model's own number of each layer.
        causal: Whether each word sees only those before it.
        hidden: With `hidden=True`, the (layers + 1, words, width) hidden states, of which the
            first are the embeddings. A word that the model cannot see has zeros.
    """

    words: list[str]
    weights: np.ndarray
    outside: np.ndarray
    layers: tuple[int, ...] = field(default=())
    causal: bool = False
    hidden: np.ndarray | None = None

    @classmethod
    def of(
        cls, words: Sequence[str], attention: WordAttention, grid: Grid, states: int = 0
    ) -> "SentenceAttention":
        """Turn units into words. states: how many layers of hidden states were read."""
        hidden = None
        if states:
            hidden = np.zeros((len(words), attention.hidden.shape[1]), np.float32)
            hidden[attention.units.first] = attention.hidden
            hidden = np.ascontiguousarray(hidden.reshape(len(words), states, -1).swapaxes(0, 1))
        outside = np.zeros((grid.size, len(words)), np.float32)
        outside[:, attention.units.first] = attention.outside.clip(0)
        weights = attention.units.word_matrix(attention.weights)
        return cls(
            list(words),
            weights.reshape(*grid.shape, len(words), len(words)),
            outside.reshape(*grid.shape, -1),
            grid.numbers,
            attention.causal,
            hidden,
        )

    def __repr__(self) -> str:
        return f"SentenceAttention({' '.join(self.words)!r}, weights of shape {self.weights.shape})"


def evaluate_matrices(
    name: str,
    scored: Treebank,
    matrices: Iterable[object],
    dev: Treebank | None,
    dev_matrices: Iterable[object],
    causal: bool | None,
    plan: Plan,
    output: Path | None,
) -> Run:
    """Do the work of `score_matrices`: score them as heads, save the run and tell its notes."""
    grid, causal, stream = open_matrices(scored.pick(matrices), scored.sentences, causal)
    streams, parts = [stream], [scored.sentences]
    if dev:
        dev_grid, _, stream = open_matrices(dev.pick(dev_matrices), dev.sentences, causal)
        if dev_grid != grid:
            raise DataError(
                "The dev matrices are stacked in another shape. Give the same for both."
            )
        streams.append(stream)
        parts.append(dev.sentences)
    tallies, method = tally_parts(streams, parts, grid, plan), _describe_method(name, grid, causal)
    run = _note_if_reversed(
        assemble_run(method, scored, dev, tallies, None, plan, {"device": "cpu"})
    )
    if output:
        run.save(output)
    note(*run.notes)
    return run


def _describe_method(name: str, grid: Grid, causal: bool) -> dict[str, object]:
    """What the manifest says in place of a model."""
    architecture: Architecture = {
        "type": "matrices",
        "layers": grid.layers,
        "heads": grid.heads,
        "width": None,
        "causal": causal,
    }
    if grid.is_hybrid:
        architecture["attention_layers"] = list(grid.numbers)
    return {"model": name, "revision": None, "model_hash": None, "architecture": architecture}


def open_matrices(
    matrices: Iterable[object], sentences: Sequence[Sentence], causal: bool | None
) -> tuple[Grid, bool, Stream]:
    """Start to read a method's matrices.

    Returns the grid of the first sentence, whether the method is causal, and all sentences in turn.
    """
    items = iter(matrices)
    first = list(islice(items, _SENTENCES_PROBED))
    arrays = _checked(chain(first, items), sentences)
    probed = list(islice(arrays, _SENTENCES_PROBED))
    grid = Grid(len(probed[0]), probed[0].shape[1], getattr(first[0], "layers", ()))
    if causal is None:
        causal = getattr(first[0], "causal", _looks_causal(probed))
    stream: Stream = (
        (index, {"mean": _as_attention(array.reshape(-1, *array.shape[2:]), bool(causal))})
        for index, array in enumerate(chain(probed, arrays))
    )
    return grid, bool(causal), stream


def _note_if_reversed(run: Run) -> Run:
    """The run, with a note if its trees avoid the gold arcs, as those of distances do."""
    gold, uuas = run.gold, run.heldout.mst.uuas
    # A random tree over n words holds any one pair of them with probability 2/n.
    chance = float(np.mean(2 / gold.lengths[gold.sentence[gold.arcs]]))
    standard_error = (chance * (1 - chance) / len(gold.arcs)) ** 0.5
    if uuas >= min(2 / 3 * chance, chance - 3 * standard_error):
        return run
    message = (
        f"{run.manifest['model']} scores {100 * uuas:.1f} UUAS, far below the {100 * chance:.1f} "
        "that random trees get by chance. A larger value must mean a closer link, so if these "
        "matrices are distances, where smaller means closer, negate them or subtract them from "
        "their maximum."
    )
    return replace(run, metrics={**run.metrics, "notes": [message, *run.metrics["notes"]]})


def _checked(matrices: Iterator[object], sentences: Sequence[Sentence]) -> Iterator[np.ndarray]:
    """Check each sentence's matrices, and give them as (layers, heads, words, words).

    A plain stack is one layer.
    """
    leading = None
    for index, sentence in enumerate(sentences):
        text = " ".join(sentence.words[:8]) + " …" * (len(sentence) > 8)
        where, words = f"Sentence {index + 1} ({sentence.origin}, {text!r})", len(sentence)
        item = next(matrices, None)
        if item is None:
            raise DataError(
                f"{where} has no matrix: {index} came for {counted(len(sentences), 'sentence')}. "
                "Give one for each sentence, in order."
            )
        array = _as_array(item, where)
        if not 2 <= array.ndim <= 4 or array.shape[-2:] != (words, words) or not array.size:
            raise DataError(
                f"{where} has {counted(words, 'word')}, and its matrices have shape {array.shape}. "
                f"Give (k, {words}, {words}), over words and without special tokens."
            )
        if (leading := leading or array.shape[:-2] or (1,)) != (array.shape[:-2] or (1,)):
            raise DataError(
                f"{where} has matrices of shape {array.shape}, and the first sentence has a stack "
                f"of {leading}. Give every sentence the same number."
            )
        if not np.isfinite(array).all():
            raise DataError(f"{where} has NaN or infinity in its matrices. Give finite numbers.")
        yield array.reshape((1,) * (4 - array.ndim) + array.shape)
    if next(matrices, None) is not None:
        raise DataError(
            f"There are more matrices than the {counted(len(sentences), 'sentence')}, of which the "
            f"last is {sentences[-1].origin}. Give one for each sentence, in order."
        )


def _as_array(item: object, where: str) -> np.ndarray:
    item = item.weights if isinstance(item, SentenceAttention) else item
    if hasattr(item, "detach"):  # a tensor, perhaps on a GPU or with a gradient
        item = item.detach().cpu().double()
    try:
        array = np.asarray(item)
        return array if array.dtype == np.float32 else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"{where} has matrices that are no array of numbers.") from error


def _looks_causal(arrays: Sequence[np.ndarray]) -> bool:
    """Whether the matrices are dense below the diagonal and empty above it.

    Words that share a piece may have weight just above it.
    """
    weighted = [array.any((0, 1)) for array in arrays if array.shape[-1] > 3]
    dense = [np.tril(w).sum() > 0.45 * w.size and not np.triu(w, 3).any() for w in weighted]
    return 2 * sum(dense) > len(dense)


def _as_attention(weights: np.ndarray, causal: bool) -> WordAttention:
    """Make one sentence's matrices ready to decode.

    Among words that attend to themselves, one with no weight at all was never seen.
    """
    seen = np.asarray(weights.any(0))
    leads = np.asarray(seen.any(0) | seen.any(1))
    if not leads.any() or not seen.diagonal()[leads].all():
        leads[:] = True
    units, nothing = Units.led_by(leads), np.zeros((0, 0))
    weights = weights if leads.all() else weights[:, leads][:, :, leads]
    return WordAttention(units, weights, nothing, nothing, causal)
