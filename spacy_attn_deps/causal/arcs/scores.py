"""The log-probability of each arc's predicted word, and how the cut and its controls change it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from ...core.heads import Head
from ...corpus.sentence import Sentence
from ...models.language_model import LanguageModel
from ...models.rows import Ids, Row
from ...progress import Advance
from .cuts import Cut, cuts_of, own_pieces, predicting
from .masks import AttentionMasks

_SENTENCES_AT_ONCE = 64
SentenceCut = tuple[int, Ids, Cut]  # with its sentence's number and pieces


class _Prediction(NamedTuple):
    """One word to predict, in several passes.

    target: its positions in `ids`. hidden: for each pass, the positions that it cannot see.
    """

    ids: Ids
    target: list[int]
    hidden: tuple[list[int], ...]


class ArcScorer:
    """Scores the word that each arc of some relations helps to predict.

    Attributes:
        arcs: (arcs, 5), each one's sentence and the words that are its dependent, its target, its
            source and its control.
        left_out: How many arcs cannot be cut, by relation and cause.
        steps: The length of the bar for `scores`.
    """

    def __init__(
        self,
        model: LanguageModel,
        sentences: Sequence[Sentence],
        relations: Collection[str],
        heads: Sequence[Head],
    ) -> None:
        self._model, self._sentences, self._relations = model, sentences, relations
        self._masks = AttentionMasks(model, heads)
        self.left_out, self.steps, arcs = Counter[tuple[str, str]](), 0, []
        for chunk in self._chunks(self.left_out):
            arcs += [(n, cut.dependent, cut.target, cut.source, cut.control) for n, _, cut in chunk]
            for predictions in _predictions(chunk):
                self.steps += sum(len(p.target) * len(p.hidden) for p in predictions)
        self.arcs = np.array(arcs, int).reshape(-1, 5)

    def scores(self, advance: Advance) -> np.ndarray:
        """For each arc, as (arcs, 4): its target's log-probability, and three changes.

        They come from cutting the arc, its control, and the same offset from another target.
        Where no other target fits, the control stands in for that.
        """
        parts = []
        for chunk in self._chunks(Counter()):
            own, others = (self._score(part, advance) for part in _predictions(chunk))
            whole, without_arc, control = own.reshape(-1, 3).T
            before, after = others.reshape(-1, 2).T
            same_offset = control - whole
            same_offset[[cut.other_target is not None for *_, cut in chunk]] = after - before
            parts.append(
                np.column_stack([whole, without_arc - whole, control - whole, same_offset])
            )
        return np.vstack(parts)

    def _chunks(self, left_out: Counter[tuple[str, str]]) -> Iterator[list[SentenceCut]]:
        """The cuts, for a few sentences at a time."""
        model, causal = self._model, self._model.encoder.causal
        for start in range(0, len(self._sentences), _SENTENCES_AT_ONCE):
            sentences, chunk = self._sentences[start : start + _SENTENCES_AT_ONCE], []
            for offset, (ids, links) in enumerate(model.encode_words(sentences)):
                sentence, fits = sentences[offset], len(ids) <= model.encoder.window_pieces
                pieces = own_pieces(links, len(sentence), model.start_pieces) if fits else None
                cuts = cuts_of(sentence, pieces, self._relations, causal, left_out)
                chunk += [(start + offset, ids, cut) for cut in cuts]
            if chunk:
                yield chunk

    def _score(self, predictions: list[_Prediction], advance: Advance) -> np.ndarray:
        """The (predictions, passes) log-probabilities of the targets."""
        model, passes = self._model, max((len(p.hidden) for p in predictions), default=0)
        totals = np.zeros((len(predictions), passes))

        def score(batch: list[Row], step: Advance) -> None:
            reads, inputs, width = model.reads(batch), model.inputs(batch), len(batch[-1].ids)
            for number in range(passes):
                cells = torch.zeros(len(batch), width, width, dtype=torch.bool)
                for row, position, _, prediction in reads.tolist():
                    cells[row, position, predictions[prediction].hidden[number]] = True
                with self._masks.hiding(cells):
                    found = model.log_probabilities(reads, inputs)
                np.add.at(totals[:, number], reads[:, 3], found)
                step(len(reads))

        rows = [self._row(number, prediction) for number, prediction in enumerate(predictions)]
        model.each_batch(rows, score, advance, hooks=self._masks.installed, passes=passes)
        return totals

    def _row(self, number: int, prediction: _Prediction) -> Row:
        """The input that predicts the target: the sentence up to it, or with all of it hidden."""
        (ids, own, _), encoder = prediction, self._model.encoder
        places = zip(predicting(own, encoder.causal), own, strict=True)
        if encoder.causal:
            shown = list(ids[: own[-1]])
        else:
            shown = [encoder.tokenizer.mask_token_id if n in own else i for n, i in enumerate(ids)]
        return Row(shown, [], [1] * len(shown), [(at, ids[piece], number) for at, piece in places])


def _predictions(chunk: Sequence[SentenceCut]) -> tuple[list[_Prediction], list[_Prediction]]:
    """What to predict for these cuts: their own targets, and their other targets."""
    own, others = [], []
    for _, ids, (_, target, source, control, other, pieces) in chunk:
        own.append(_Prediction(ids, pieces[target], ([], pieces[source], pieces[control])))
        if other is not None:
            others.append(_Prediction(ids, pieces[other], ([], pieces[other + source - target])))
    return own, others
