"""The tokenizer of the pipelines that `fit` writes: spaCy's, corrected by a treebank."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from spacy.vocab import Vocab

from ...corpus.docs import keep_boundaries
from ...corpus.multiword import pieces_of, record_multiword
from ...corpus.tags import UNIVERSAL_TAGS
from ...errors import DataError, cause_of, check_version
from ..folding import Folded, fold, fold_with_offsets
from ..segmenting.preprocessing import tokenize_apart
from ..segmenting.segmenter import Placed, Segmenter, pack_segmenter, unpack_segmenter
from .attn_parser import AttnParser
from .restoring import as_written

NAME = "attn_deps.LearnedTokenizer.v1"
FORMAT_VERSION = 3
_OWN = ("nlp", "base", "segmenter")


class LearnedTokenizer:
    """Splits words and sentences as a treebank does. Other attributes are those of `base`."""

    def __init__(self, nlp: Language, base: Any, segmenter: Segmenter | None = None) -> None:
        self.nlp, self.base, self.segmenter = nlp, base, segmenter or Segmenter(str(nlp.lang))

    def __getattr__(self, name: str) -> Any:
        if name in _OWN or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.base, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in _OWN:
            super().__setattr__(name, value)
        else:
            setattr(self.base, name, value)

    def __call__(self, text: str) -> Doc:
        return next(self.pipe([text]))

    def pipe(self, texts: Iterable[str], batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(texts, batch_size):
            forms = [fold_with_offsets(text, self.segmenter.lang) for text in batch]
            docs = [tokenize_apart(self.base, folded.text) for folded in forms]
            sentences = [
                list(self.segmenter.sentences(doc, folded.word_ends))
                for doc, folded in zip(docs, forms, strict=True)
            ]
            self._settle([s for doc in sentences for s in doc if any(t.ambiguous for t in s)])
            for folded, base, found in zip(forms, docs, sentences, strict=True):
                yield self._as_doc(folded, base, found)

    def _as_doc(self, folded: Folded, base: Doc, sentences: list[list[Placed]]) -> Doc:
        """A Doc of the user's text, from spaCy's Doc of the folded text and its sentences."""
        if (text := base.text) != folded.text:  # a few tokenizers rewrite their text
            folded = Folded(text, text)
        if folded.text != folded.written:
            sentences = as_written(sentences, folded)
        norms = {(folded.offset(token.idx), token.text): token.norm_ for token in base}
        return _rebuild(base.vocab, folded.written, sentences, norms, self.segmenter.lang)

    def _settle(self, sentences: list[list[Placed]]) -> None:
        """Expand each doubtful token, unless the tagger takes it for the word of its own."""
        pipes = (pipe for _, pipe in self.nlp.components if isinstance(pipe, AttnParser))
        parser = next(pipes, None) if sentences else None
        written = [[placed.token for placed in sentence] for sentence in sentences]
        scores = parser.score_tags(written) if parser else {}
        for number, sentence in enumerate(sentences):
            for position, (start, token, ambiguous) in enumerate(sentence):
                if ambiguous is None:
                    continue
                by_tag = (
                    dict(zip(UNIVERSAL_TAGS, scores[number][position], strict=True))
                    if number in scores
                    else {}
                )
                if by_tag.get(str(ambiguous.split_tag), 0) >= by_tag.get(
                    str(ambiguous.whole_tag), 0
                ):
                    sentence[position] = Placed(start, token._replace(words=tuple(ambiguous.words)))

    def to_bytes(self, **_options: object) -> bytes:
        record, arrays = pack_segmenter(self.segmenter)
        parts = {"base": self.base.to_bytes(exclude=["vocab"]), "record": record, "arrays": arrays}
        return bytes(srsly.msgpack_dumps({"version": FORMAT_VERSION, **parts}))

    def from_bytes(self, data: bytes, **_options: object) -> Self:
        return self._load(data, "The learned tokenizer")

    def to_disk(self, path: str | Path, **_options: object) -> None:
        Path(path).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, **_options: object) -> Self:
        return self._load(Path(path).read_bytes(), f"The tokenizer {path}")

    def _load(self, data: bytes, name: str) -> Self:
        try:
            parts = srsly.msgpack_loads(data)
            check_version(name, parts["version"], FORMAT_VERSION)
            self.segmenter = unpack_segmenter(parts["record"], parts["arrays"])
            self.base.from_bytes(parts["base"], exclude=["vocab"])
        except DataError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(
                f"{name} is damaged: {cause_of(error)} Copy or save it again."
            ) from error
        return self


def use_segmenter(nlp: Language, segmenter: Segmenter) -> None:
    """Wrap the pipeline's tokenizer in a learned one, or give a learned one this segmenter."""
    if isinstance(nlp.tokenizer, LearnedTokenizer):
        nlp.tokenizer.segmenter = segmenter
        return
    nlp.config["nlp"]["tokenizer"] = {"@tokenizers": NAME, "base": nlp.config["nlp"]["tokenizer"]}
    nlp.config["initialize"]["tokenizer"] = {}
    nlp.tokenizer = LearnedTokenizer(nlp, nlp.tokenizer, segmenter)


def _rebuild(
    vocab: Vocab,
    text: str,
    sentences: Sequence[Sequence[Placed]],
    known: Mapping[tuple[int, str], str],
    lang: str,
) -> Doc:
    """A Doc of these tokens. As in spaCy, all whitespace but a word's one space is a token.

    known: the norms that spaCy gave, by each token's offset and folded form.
    """
    end = 0
    words: list[str] = []
    spaces: list[bool] = []
    starts, norms = [], {}
    for sentence in sentences:
        starts.append(len(words))
        for start, token, _ in sentence:
            if start > end:
                words.append(text[end:start])
                spaces.append(False)
            pieces = pieces_of(token)
            for piece, word in zip(pieces, token.words, strict=False):
                is_respelled = len(pieces) > 1 and not token.is_spelled
                norm = known.get((start, fold(piece, lang)))
                norms[len(words)] = word.lower() if is_respelled else norm
                words.append(piece)
                spaces.append(False)
                start += len(piece)
            spaces[-1] = text[start : start + 1] == " "
            end = start + spaces[-1]
    rest = [text[end:]] if text[end:] else []
    doc = Doc(vocab, words=words + rest, spaces=spaces + [False] * len(rest))
    for position, norm in norms.items():
        if norm:
            doc[position].norm_ = norm
    for start, token, _ in (placed for sentence in sentences for placed in sentence):
        if len(token.words) > 1:
            record_multiword(doc, start, token)
    if len(doc):
        keep_boundaries(doc, starts or [0])
    return doc
