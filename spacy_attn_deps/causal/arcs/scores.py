"""Each arc's log-probabilities: in the whole model, with the arc cut, and with its control cut."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import torch

from ...core.heads import Head
from ...corpus.sentence import Sentence
from ...models.language_model import Ids, LanguageModel, Row
from ...progress import Advance
from .cuts import Cut, cuts_of, own_pieces
from .masks import AttentionMasks

_SENTENCES_AT_ONCE = 64
_PASSES = 3
SentenceCut = tuple[int, Ids, Cut]  # with its sentence's number and pieces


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
            self.steps += _PASSES * sum(len(cut.predicting) for *_, cut in chunk)
        self.arcs = np.array(arcs, int).reshape(-1, 5)

    def scores(self, advance: Advance) -> np.ndarray:
        """The (arcs, 3) log-probabilities of the targets: whole, cut, and with the control cut."""
        return np.vstack([self._score(chunk, advance) for chunk in self._chunks(Counter())])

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
            yield chunk

    def _score(self, chunk: list[SentenceCut], advance: Advance) -> np.ndarray:
        model, totals = self._model, np.zeros((len(chunk), _PASSES))

        def score(batch: list[Row], step: Advance) -> None:
            reads, inputs = model.reads(batch), model.inputs(batch)
            cuts, width = [chunk[row.reads[0][2]][2] for row in batch], len(batch[-1].ids)
            hidden = zip(*((None, cut.source, cut.control) for cut in cuts), strict=True)
            for column, words in enumerate(hidden):
                with self._masks.hiding(_cells(cuts, words, width)):
                    found = model.log_probabilities(reads, inputs)
                np.add.at(totals[:, column], reads[:, 3], found)
                step(len(reads))

        rows = [self._row(number, ids, cut) for number, (_, ids, cut) in enumerate(chunk)]
        model.each_batch(rows, score, advance, hooks=self._masks.installed, passes=_PASSES)
        return totals

    def _row(self, number: int, ids: Ids, cut: Cut) -> Row:
        """The input that predicts the target: the sentence up to it, or with all of it hidden."""
        own, encoder = cut.pieces[cut.target], self._model.encoder
        reads = [(at, ids[piece], number) for at, piece in zip(cut.predicting, own, strict=True)]
        if encoder.causal:
            shown = list(ids[: own[-1]])
        else:
            shown = [encoder.tokenizer.mask_token_id if n in own else i for n, i in enumerate(ids)]
        return Row(shown, [], [1] * len(shown), reads)


def _cells(cuts: Sequence[Cut], words: Sequence[int | None], width: int) -> torch.Tensor:
    """The (rows, attending, attended) cells from where each target is predicted to one word."""
    hidden = np.zeros((len(cuts), width, width), bool)
    for cells, cut, word in zip(hidden, cuts, words, strict=True):
        if word is not None:
            cells[np.ix_(cut.predicting, cut.pieces[word])] = True
    return torch.from_numpy(hidden)
