"""Reads the attention that an earlier `transformer` pipe left in `Doc._.trf_data`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc, Span
from spacy_transformers import TransformerData
from thinc.api import xp2torch
from thinc.compat import has_cupy
from transformers import PreTrainedModel

from ..core.alignment import Window, link_offsets, share_out_words
from ..core.heads import Grid
from ..corpus.boundaries import rule_sentences
from ..corpus.docs import words_of
from ..errors import ModelError, note
from ..wording import counted
from .concurrency import lock_of
from .encoder import Encoder
from .fast.precision import describe_fallback
from .identity import HashCache, Hashes
from .loading.validation import check_config
from .memory import detach_from_files
from .patches import remove_capture_hooks, restore_capture
from .pieces import cut_pieces
from .request import Passage, Pooled, Request
from .running.engine import InferenceEngine
from .running.pooling import PieceOutput, SentencePooler, is_causal, to_cpu
from .running.structure import StructureCache

# These are known to pass the dry run, so that no model need run here.
_TRUSTED = ("bert", "roberta", "xlm-roberta", "camembert", "distilbert", "gpt2")


def move_pipe(pipe: Any, device: torch.device) -> None:
    """Put a `transformer` pipe's model on a device."""
    if device.type == "cuda" and not has_cupy:
        raise ModelError(
            f"The {pipe.name!r} pipe needs CuPy to run on a GPU. Install it, or leave out --gpu-id."
        )
    if pipe.model.transformer is not None:
        pipe.model.transformer.to(device)


@dataclass(frozen=True)
class _SpanInput:
    """One span that upstream read.

    positions: where each piece that it kept stands in the padded row.
    piece_spans: (pieces, 2) offsets into the Doc's text, with the truncated pieces at the end.
    """

    row: int
    positions: np.ndarray
    piece_spans: np.ndarray


class Upstream:
    """A `transformer` pipe as a source of attention."""

    _told_of_float32 = False

    def __init__(self, pipe: Any) -> None:
        self.pipe = pipe
        if pipe.model.transformer is None:
            raise ModelError(
                f"The {pipe.name!r} pipe has not loaded its model. Call nlp.initialize() first."
            )
        if not self.module.config.output_attentions:
            raise self._lacks("attentions")
        check_config(self.name, self.module.config)
        with lock_of(self.module):
            detach_from_files(self.module)
        self._hashes, self._structures = HashCache(), StructureCache()

    def __getstate__(self) -> tuple[Any, Any]:
        remove_capture_hooks(self.module)
        return self.pipe, self.module

    def __setstate__(self, state: tuple[Any, Any]) -> None:
        self.pipe, module = state
        self._hashes, self._structures = HashCache(), StructureCache()
        restore_capture(module)

    @property
    def module(self) -> PreTrainedModel:
        return self.pipe.model.transformer

    @property
    def name(self) -> str:
        return str(self.pipe.model.attrs["name"])

    @property
    def grid(self) -> Grid:
        config = self.module.config
        if config.model_type not in _TRUSTED:
            return self.encoder.grid
        return Grid(config.num_hidden_layers, config.num_attention_heads)

    @property
    def hashes(self) -> Hashes:
        return self._hashes.of(self._structures.of(self.module))

    @cached_property
    def encoder(self) -> Encoder:
        """The same model, for sentences that the pipe has not read as we would."""
        return Encoder(self.name, InferenceEngine(self.module), self.pipe.model.tokenizer)

    @cached_property
    def _lacks_start(self) -> bool:
        """Whether the pipe gives a causal model no start token, so a word would be its sink."""
        config = self.module.config
        may_be_causal = config.model_type == "gpt2" or getattr(config, "is_decoder", False)
        if (config.model_type in _TRUSTED and not may_be_causal) or not self.encoder.causal:
            return False
        start = self.encoder.special_ids[0]
        with lock_of(self.module):
            return bool(self.pipe.model.tokenizer("a")["input_ids"][: len(start)] != start)

    def read(
        self, sentences: Sequence[Span], passages: Sequence[Passage], request: Request
    ) -> Iterator[tuple[int, Pooled]]:
        """Yield each sentence's position and attention. passages: the text that is wanted."""
        if request.precision == "bfloat16":
            raise ModelError('precision applies to a model of our own. Set source = "own".')
        if request.precision == "int8" and not self._told_of_float32:
            self._told_of_float32 = True
            reason = f'the {self.pipe.name!r} pipe runs it, unless you set source = "own"'
            note(describe_fallback(self.name, reason))
        request = replace(request, precision="float32")
        with lock_of(self.module):
            pieces = cut_pieces(self.pipe.model.tokenizer, passages, own_pieces=request.own_pieces)
        misread = [
            i
            for i, s in enumerate(sentences)
            if self._lacks_start or pieces[i].mended or self._differs(s, passages[i])
        ]
        if misread:
            for position, pooled in self.encoder.read([passages[i] for i in misread], request):
                yield misread[position], pooled
        skipped = set(misread)
        rest = (item for item in enumerate(sentences) if item[0] not in skipped)
        for _, group in groupby(rest, key=lambda item: id(item[1].doc)):
            numbered = list(group)
            doc = numbered[0][1].doc
            data = self._data_of(doc)
            with lock_of(self.module):
                spans, inputs = self._recover_inputs(doc, data)
            starts, ends = np.array([(span.start, span.end) for span in spans]).reshape(-1, 2).T
            for index, sentence in numbered:
                near = np.flatnonzero((starts < sentence.end) & (ends > sentence.start))
                pooler, causal = self._pool(sentence, [inputs[r] for r in near], data, request)
                yield index, pooler.finish(causal=causal, unknown=pieces[index].unknown)

    def _differs(self, sentence: Span, passage: Passage) -> bool:
        """Whether line breaks or decomposed letters gave the pipe other pieces."""
        if sentence.text == passage.text:
            return False
        with lock_of(self.module):
            raw, prepared = self.pipe.model.tokenizer([sentence.text, passage.text])["input_ids"]
        return bool(raw != prepared)

    def _lacks(self, output: str) -> ModelError:
        return ModelError(
            f"The {self.pipe.name!r} pipe keeps no {output}. Add this to its config:\n"
            f"  [components.{self.pipe.name}.model.transformer_config]\n"
            f"  output_{output} = true\n"
            f'In Python: {{"model": {{"transformer_config": {{"output_{output}": True}}}}}}. '
            'A saved pipeline ignores that override; there, set source = "own" on this component.'
        )

    def _data_of(self, doc: Doc) -> TransformerData:
        data = doc._.trf_data
        if not isinstance(data, TransformerData):
            raise ModelError(
                f"Doc._.trf_data holds nothing from the {self.pipe.name!r} pipe. Run that pipe "
                'just before this component, or set source = "own".'
            )
        if not data.model_output.get("attentions"):
            raise self._lacks("attentions")
        return data

    def _recover_inputs(
        self, doc: Doc, data: TransformerData
    ) -> tuple[list[Span], list[_SpanInput]]:
        """Tokenise upstream's spans again for their offsets: its own alignment can be wrong."""
        # A pipe in between may have set the sentence boundaries that the span getter lacked.
        for get_spans in (lambda d: self.pipe.model.attrs["get_spans"]([d])[0], rule_sentences):
            spans = list(get_spans(doc))
            if inputs := self._match(spans, data):
                return spans, inputs
        raise ModelError(
            f"Tokens or sentences have changed since the {self.pipe.name!r} pipe ran, so its "
            'attention no longer fits. Move this component earlier, or set source = "own".'
        )

    def _match(self, spans: list[Span], data: TransformerData) -> list[_SpanInput] | None:
        stored = _to_torch(data.wordpieces.input_ids).cpu().numpy()
        masks = _to_torch(data.wordpieces.attention_mask).cpu().numpy()
        if len(spans) != len(stored):
            return None
        encoded = self.pipe.model.tokenizer(
            [span.text for span in spans], return_offsets_mapping=True, verbose=False
        )
        inputs = []
        for row, span in enumerate(spans):
            positions = np.flatnonzero(masks[row])
            ids = encoded["input_ids"][row]
            kept = ids[: stored.shape[1]]
            if stored[row, positions].tolist() != kept:
                return None
            offsets = np.array(encoded["offset_mapping"][row], int).reshape(-1, 2)
            inputs.append(_SpanInput(row, positions, offsets + span.start_char))
        return inputs

    def _pool(
        self, sentence: Span, inputs: list[_SpanInput], data: TransformerData, request: Request
    ) -> tuple[SentencePooler, bool]:
        word_spans = np.array([(word.idx, word.idx + len(word)) for word in words_of(sentence)])
        seen, truncated = np.zeros((2, len(word_spans)), bool)
        windows, used = [], []
        for item in inputs:
            links = link_offsets(item.piece_spans, word_spans)
            kept = links.pieces < len(item.positions)
            truncated[links.words[~kept]] = seen[links.words[kept]] = True
            if kept.any():
                windows.append(Window(links.pieces[kept], links.words[kept], kept[kept]))
                used.append(item)
        self._check_coverage(sentence, seen, truncated)
        if len(windows) > 1:
            windows = share_out_words(windows, len(word_spans))
        pooler = SentencePooler(windows, len(word_spans), request)
        causal = False
        for number, item in enumerate(used):
            (output,) = to_cpu([self._output(data, item, request)])
            causal = causal or self._is_causal(data, item)
            pooler.add(number, output)
        return pooler, causal

    def _check_coverage(self, sentence: Span, seen: np.ndarray, truncated: np.ndarray) -> None:
        """Refuse a sentence with words that the pipe never read, since they have no attention."""
        unseen = [w.text for w, s in zip(words_of(sentence), seen, strict=True) if not s]
        if not unseen:
            return
        pieces = self.pipe.model.tokenizer(unseen, add_special_tokens=False, verbose=False)
        if lost := sum(map(bool, pieces["input_ids"])):
            cause = "truncated" if (truncated & ~seen).any() else "skipped"
            raise ModelError(
                f"The {self.pipe.name!r} pipe {cause} {counted(lost, 'word')} of the sentence that "
                f'starts at token {sentence.start}. Set source = "own", which reads sentences of '
                "any length, or give that pipe shorter spans that cover the text (strided_spans)."
            )

    def _is_causal(self, data: TransformerData, item: _SpanInput) -> bool:
        return is_causal(_rows(data.model_output["attentions"][0], item))

    def _output(self, data: TransformerData, item: _SpanInput, request: Request) -> PieceOutput:
        layers = data.model_output["attentions"]
        numbers = self.grid.numbers
        attention = [_rows(layers[numbers.index(n)], item)[h] for n, h in request.by_layer.items()]
        if not request.hidden_layers:
            return PieceOutput(torch.cat(attention))
        states = data.model_output.get("hidden_states")
        if not states:
            raise self._lacks("hidden_states")
        hidden = [_to_torch(states[k][item.row])[_extent(item)] for k in request.hidden_layers]
        return PieceOutput(torch.cat(attention), torch.cat(hidden, 1))


def _extent(item: _SpanInput) -> slice:
    return slice(item.positions[0], item.positions[-1] + 1)


def _rows(layer: Any, item: _SpanInput) -> torch.Tensor:
    """One span's attention in a layer, as (heads, pieces, pieces) without the padding."""
    return _to_torch(layer[item.row])[:, _extent(item), _extent(item)]


def _to_torch(array: Any) -> torch.Tensor:
    if isinstance(array, np.ndarray) and not array.flags.writeable:  # a Doc read from bytes
        array = array.copy()
    return xp2torch(array)
