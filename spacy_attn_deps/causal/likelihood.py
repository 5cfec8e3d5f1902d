"""The log-probabilities of pairs of sentences, with the whole model or with some heads replaced."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from ..core.heads import Head
from ..errors import DataError
from ..models.language_model import Inputs, LanguageModel
from ..models.rows import Encoded, Row
from ..progress import Advance
from ..wording import counted
from .differences import differing_pieces, word_follows
from .interventions import HeadOutputs, Memory
from .pairs import Pair

_LEFT_OUT = {
    "unequal_length": "whose sentences differ in their number of word pieces",
    "nothing_follows": "in which no word follows the difference",
}


def describe_left_out(left_out: Mapping[str, int]) -> list[str]:
    return [
        f"Patching leaves out {counted(count, 'pair')} {_LEFT_OUT[cause]}."
        for cause, count in left_out.items()
        if count
    ]


class PairScorer:
    """Scores both sentences of each pair. `mode` says what a replaced head gives, and `at` where.

    Attributes:
        kept: The positions of the pairs that are scored. Only patching leaves any out.
        left_out: How many pairs are not, by the cause.
        unknown: How many sentences have a piece that the model does not know.
    """

    def __init__(
        self, model: LanguageModel, pairs: Sequence[Pair], mode: str = "zero", at: str = "all"
    ) -> None:
        self.model, self._mode, self._at = model, mode, at
        texts = [(text, pair.origin) for pair in pairs for text in (pair.good, pair.bad)]
        self._sentences, places, self.unknown = model.encode(texts)
        self._pairs = places.reshape(-1, 2)
        self.kept, self.left_out = list(range(len(pairs))), dict[str, int]()
        if mode == "patch":
            self._rows = self._patching_rows(pairs)
        else:
            if at == "difference":  # which depends on the pair, so no two pairs share a sentence
                self._sentences = [self._sentences[number] for number in places]
                self._pairs = np.arange(len(places)).reshape(-1, 2)
            longest = max((sentence.ids for sentence in self._sentences), key=len)
            self._groups = _groups(self._pairs, together=model.reads_trees(longest))
            self._rows = model.rows(self._sentences, self._groups)
            if at == "difference":
                self._mark_differences()
        self._steps = sum(len(row.reads) for row in self._rows)
        self._is_in_one_pair = np.bincount(self._pairs.ravel()) == 1

    def steps(self, sets: int) -> int:
        """The length of the bar for `replacing` with so many sets of heads."""
        return self._steps * (1 + sets + (self._mode != "zero"))

    def whole(self) -> np.ndarray:
        """The (pairs, 2) scores of the good and the bad sentences in the whole model."""
        totals = np.zeros(len(self._sentences))

        def score(batch: list[Row], step: Advance) -> None:
            self._add(totals, self.model.reads(batch), self.model.inputs(batch))

        self.model.each_batch(self._rows, score, lambda steps: None)
        return totals[self._pairs]

    def replacing(self, sets: Sequence[Sequence[Head]], advance: Advance) -> np.ndarray:
        """Score the pairs with the whole model, and then with each set of heads replaced.

        The result is (1 + sets, pairs, 2).
        After the first set, both scores may lack the words that the sentences start with, which
        cancel in the margin. A patched pair's bad sentence keeps the whole model's score.
        """
        model, is_patch = self.model, self._mode == "patch"
        layers = {head.layer for heads in sets for head in heads}
        starts = {min(heads).layer for heads in sets}
        outputs = HeadOutputs(model, starts)
        means = self._means(outputs, layers, advance) if self._mode == "mean" else None
        totals = np.zeros((1 + len(sets), len(self._sentences)))

        def score(batch: list[Row], step: Advance) -> None:
            reads, inputs, memory, values = model.reads(batch), model.inputs(batch), Memory(), means
            if is_patch:
                values = self._donate(batch, outputs, layers, totals[0])
                step(len(reads))
            with outputs.remembering(memory):
                self._add(totals[0], reads, inputs)
            step(len(reads))
            deciding = self._deciding(reads)
            where = _marked(batch) if self._at == "difference" else None
            for number, heads in enumerate(sets, 1):
                with outputs.replacing(heads, values, memory, where):
                    self._add(totals[number], reads if number == 1 else deciding, inputs)
                step(len(reads))

        passes, states = 1 + len(sets) + is_patch, len(starts) + is_patch * len(layers)
        model.each_batch(
            self._rows, score, advance, hooks=outputs.installed, passes=passes, states=states
        )
        scores = totals[:, self._pairs]
        if is_patch:
            scores[1:, :, 1] = scores[0, :, 1]
        return scores

    @property
    def differ_at_the_start(self) -> int:
        """How many pairs differ in a first piece that is not scored, for lack of a start token."""
        firsts = np.array([sentence.ids[0] for sentence in self._sentences])[self._pairs]
        return int((firsts[:, 0] != firsts[:, 1]).sum()) * self.model.encoder.causal

    def _mark_differences(self) -> None:
        """Mark each row's positions that predict a piece in which its sentence differs."""
        differing = {
            own: differing_pieces(self._sentences[own].ids, self._sentences[other].ids)
            for pair in self._pairs.tolist()
            for own, other in (pair, pair[::-1])
        }
        for row in self._rows:
            # A causal row reads each sentence in order, from its second piece.
            read = Counter[int]()
            for position, _, number in row.reads:
                read[number] += 1
                if (read[number] if self.model.encoder.causal else position) in differing[number]:
                    row.marked.append(position)

    def _add(self, totals: np.ndarray, reads: np.ndarray, inputs: Inputs) -> None:
        np.add.at(totals, reads[:, 3], self.model.log_probabilities(reads, inputs))

    def _deciding(self, reads: np.ndarray) -> np.ndarray:
        """The reads that a margin depends on.

        Those that a pair's sentences share are left out, if no other pair needs either sentence.
        """
        _, same, counts = np.unique(reads[:, :3], axis=0, return_inverse=True, return_counts=True)
        same = same.ravel()
        own = np.bincount(same, self._is_in_one_pair[reads[:, 3]])
        return reads[~((counts == 2) & (own == 2))[same]]

    def _means(
        self, outputs: HeadOutputs, layers: Collection[int], advance: Advance
    ) -> dict[int, torch.Tensor]:
        """These layers' (heads, size) mean outputs, over all pieces of the sentences."""
        model, sums = self.model, {layer: torch.zeros(()) for layer in layers}
        rows = model.rows(self._sentences, self._groups, to_the_end=True)

        def add_up(batch: list[Row], step: Advance) -> None:
            counts, reads = model.counts(batch), model.reads(batch)

            def see(layer: int, found: torch.Tensor) -> None:
                total = torch.einsum("rp,rphs->hs", counts.to(found.device), found.float())
                sums[layer] = sums[layer] + total

            with outputs.reading(layers, see):
                model.log_probabilities(reads[:1], model.inputs(batch))
            step(len(reads))

        model.each_batch(rows, add_up, advance, hooks=outputs.installed)
        pieces = sum(sum(row.counts) for row in rows)
        return {layer: total / pieces for layer, total in sums.items()}

    def _donate(
        self, batch: list[Row], outputs: HeadOutputs, layers: Collection[int], totals: np.ndarray
    ) -> dict[int, torch.Tensor]:
        """Score the bad sentences, and give these layers' outputs in them."""
        donors, values = [row.donor for row in batch if row.donor], dict[int, torch.Tensor]()

        def keep(layer: int, found: torch.Tensor) -> None:
            values[layer] = found.clone()

        with outputs.reading(layers, keep):
            self._add(totals, self.model.reads(donors), self.model.inputs(donors))
        return values

    def _patching_rows(self, pairs: Sequence[Pair]) -> list[Row]:
        """Each good sentence with its donor, read only after the last piece in which they differ.

        What is read depends on the pair, so from here on no two pairs share a sentence.
        """
        sentences, rows = list[Encoded](), []
        self.kept, self.left_out = [], {"unequal_length": 0, "nothing_follows": 0}
        for number, pair in enumerate(self._pairs.tolist()):
            good, bad = (self._sentences[side] for side in pair)
            if len(good.ids) != len(bad.ids):
                self.left_out["unequal_length"] += 1
            elif not (following := _following(good, bad) * word_follows(*pairs[number][:2])):
                self.left_out["nothing_follows"] += 1
            else:
                self.kept.append(number)
                sentences += [good, good._replace(ids=bad.ids)]
                own, donors = (
                    self._ending(sentences, len(sentences) - n, following) for n in (2, 1)
                )
                rows += [replace(row, donor=donor) for row, donor in zip(own, donors, strict=True)]
        if not rows:
            raise DataError(
                " ".join(["No pair can be patched.", *describe_left_out(self.left_out)])
                + " Give pairs such as 'The dogs run.' and 'The dog run.'"
            )
        self._sentences, self._pairs = sentences, np.arange(len(sentences)).reshape(-1, 2)
        return rows

    def _ending(self, sentences: Sequence[Encoded], number: int, pieces: int) -> list[Row]:
        """The inputs that read only a sentence's last so many pieces."""
        rows = self.model.rows(sentences, [[number]])
        return [replace(row, reads=row.reads[-pieces:]) for row in rows[-pieces:]]


def _groups(pairs: np.ndarray, *, together: bool) -> list[list[int]]:
    """Group the sentences into inputs, with each sentence once.

    together: a sentence joins the other one of the pair in which it first occurs.
    """
    groups, done = [], set[int]()
    for pair in pairs.tolist():
        new = [number for number in dict.fromkeys(pair) if number not in done]
        done.update(pair)
        groups += [new] if together else [[number] for number in new]
    return [group for group in groups if group]


def _marked(batch: Sequence[Row]) -> torch.Tensor:
    """The rows' marked positions, as a (rows, pieces) mask."""
    mask = torch.zeros(len(batch), max(len(row.ids) for row in batch), dtype=torch.bool)
    for positions, row in zip(mask, batch, strict=True):
        positions[row.marked] = True
    return mask


def _following(good: Encoded, bad: Encoded) -> int:
    """How many of two equally long sentences' own pieces follow their last difference."""
    last = max(differing_pieces(good.ids, bad.ids), default=len(good.ids))
    return sum(word >= 0 for word in good.words[last + 1 :])
