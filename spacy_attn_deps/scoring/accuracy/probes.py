"""Structural probes that are learned on some sentences, and decoded on others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.pooling import Units
from ...core.probe import ProbeExample, learn_probes, probe_tree, tree_distances
from ...core.spool import Spool
from ...core.trees import match_arcs
from ...corpus.sentence import Sentence
from ...corpus.validation import text_hash
from ...progress import Progress
from ..protocols import HELDOUT, Stream
from .folds import FOLDS, fold_of

_SET_ASIDE = 10  # one sentence in so many chooses the layer, and is not learned


@dataclass(frozen=True)
class HeldoutProbe:
    """The trees of probes that did not learn the scored sentences.

    trees: (words, layers) governors. layers: (FOLDS,), the layer that each fold chose.
    learned: the fewest sentences that a probe learned from.
    """

    trees: np.ndarray
    layers: np.ndarray
    learned: int

    def chosen_trees(self, sentence_of_word: np.ndarray) -> np.ndarray:
        """Each word's governor, from the layer that its sentence's fold chose."""
        return self.trees[np.arange(len(self.trees)), self.layers[fold_of(sentence_of_word)]]


class SpooledStates:
    """Every layer's hidden states for some sentences, kept in a temporary file."""

    def __init__(self, sentences: Sequence[Sentence], layers: int) -> None:
        self.sentences, self.layers = sentences, layers
        self._spool = Spool[int]()

    def keep(self, stream: Stream) -> Stream:
        """Store each sentence's states and gold distances as the stream passes."""
        for index, pooled in stream:
            units, hidden = pooled[HELDOUT.pooling].units, pooled[HELDOUT.pooling].hidden
            distances = tree_distances(self.sentences[index].governors)
            # Centring changes no distance. With each layer's exponent apart, none can overflow.
            states = (hidden - hidden.mean(0)).reshape(len(units), self.layers, -1).swapaxes(0, 1)
            _, exponents = np.frexp(np.abs(states).max((1, 2), initial=0))
            scaled = np.ldexp(states, -exponents[:, None, None])
            among_units = distances[np.ix_(units.first, units.first)]
            self._spool.write(index, units, [among_units, exponents, *scaled])
            yield index, pooled

    def units(self, index: int) -> Units:
        return self._spool.units(index)

    def read(self, layer: int, index: int) -> ProbeExample:
        distances, exponents, scaled = self._spool.read(index, [0, 1, 2 + layer])
        states = scaled.astype(np.float32) * np.float32(2.0 ** int(exponents[layer]))
        return ProbeExample(states, distances.astype(np.float32))

    def tree(self, layer: int, index: int, probe: np.ndarray) -> np.ndarray:
        return self.units(index).word_links(probe_tree(self.read(layer, index).states, probe))


def hold_out_probe(
    scored: SpooledStates, dev: SpooledStates | None, seed: int, progress: Progress
) -> HeldoutProbe:
    """Learn on `dev`, or else for each fold on the other folds, and decode all of `scored`.

    Each probe's layer is chosen on sentences that it neither learns nor is scored on.
    """
    source = dev or scored
    learns, chooses = _split(source.sentences, on_dev=dev is not None)
    numbers = np.arange(len(scored.sentences))
    probe_of = np.zeros_like(numbers) if dev else fold_of(numbers)
    trees, found = [], []
    with progress.bar("Probes, layer by layer", source.layers) as advance:
        for layer in range(source.layers):
            read = partial(source.read, layer)
            probes = learn_probes(read, learns, _spread(source, layer, learns), seed)
            found.append(_arcs_found(source, layer, probes, chooses))
            by_sentence = (
                scored.tree(layer, index, probes[own]) for index, own in enumerate(probe_of)
            )
            trees.append(np.concatenate(list(by_sentence), dtype=np.int16))
            advance(1)
    layers = np.resize(np.argmax(found, axis=0), FOLDS)
    return HeldoutProbe(np.stack(trees, 1), layers, int(learns.sum(0).min()))


def _split(sentences: Sequence[Sentence], *, on_dev: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which sentences each probe learns from, and which choose its layer, as (sentences, probes).

    Where too few are left to set any aside, those that it learns choose its layer.
    """
    allowed = np.array([[(sentence.governors >= 0).any()] for sentence in sentences])
    if not on_dev:  # a probe can memorise, so it learns no copy of a sentence of its fold
        _, text = np.unique(list(map(text_hash, sentences)), return_inverse=True)
        is_in_fold = np.zeros((len(sentences), FOLDS), bool)
        is_in_fold[text, fold_of(np.arange(len(sentences)))] = True
        allowed = allowed & ~is_in_fold[text]
    aside = allowed & (allowed.cumsum(0) % _SET_ASIDE == 0)
    learns = allowed & ~aside
    return learns, np.where(aside.any(0), aside, learns)


def _spread(source: SpooledStates, layer: int, learns: np.ndarray) -> np.ndarray:
    """The (probes, width) standard deviations of the states that each probe learns from."""
    squares, words = np.zeros(()), np.zeros(learns.shape[1])
    for index, is_learned in enumerate(learns):
        states = source.read(layer, index).states
        squares = squares + np.outer(is_learned, np.square(states, dtype=float).sum(0))
        words += is_learned * len(states)
    spread = np.sqrt(squares / words.clip(1)[:, None])
    return np.where(spread > 0, spread, 1)


def _arcs_found(
    source: SpooledStates, layer: int, probes: np.ndarray, chooses: np.ndarray
) -> np.ndarray:
    """How many gold arcs each probe finds in the sentences that choose its layer."""
    found = np.zeros(len(probes), int)
    for index, probe in np.argwhere(chooses).tolist():
        gold = source.sentences[index].governors
        same, opposite = match_arcs(source.tree(layer, index, probes[probe]), gold)
        found[probe] += (same | opposite)[gold >= 0].sum()
    return found
