"""From running text to sentences of words, by a spaCy tokenizer and a window at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import regex
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import DataError
from .boundaries import sentences_of
from .docs import sentence_from_span
from .hyphenation import Dehyphenator
from .prose import WINDOW, SentenceIds, SplitOptions, TextBlock
from .scripts import has_unspaced
from .sentence import Sentence

_BLOCKS_AT_ONCE = 256
_WORDS_KEPT = 20_000  # spaCy is quicker on words that it has kept, and the first are the commonest
Zone = Callable[[Language], AbstractContextManager[object]]


@dataclass
class SentenceSplitter:
    """Cuts one text into sentences and words.

    zone: a context that is entered for as long as any Doc is in use.
    """

    nlp: Language
    split_options: SplitOptions
    ids: SentenceIds
    zone: Zone = nullcontext
    _unfinished: TextBlock | None = None
    _dehyphenator: Dehyphenator = field(init=False)

    def __post_init__(self) -> None:
        self._dehyphenator = Dehyphenator(str(self.nlp.lang))

    def sentences(
        self, items: Iterable[TextBlock | DataError | None]
    ) -> Iterator[Sentence | DataError | None]:
        """The sentences of these blocks, with each error and each pause in its place."""
        group: list[TextBlock] = []
        length = 0
        for item in items:
            if isinstance(item, TextBlock) and not self.split_options.by_line:
                item = self._dehyphenator.joined(item)
            if item is not None:
                group += self._after_unfinished(item)
            if isinstance(item, TextBlock):
                length += len(item.text)
                if not item.ahead and len(group) < _BLOCKS_AT_ONCE and length < WINDOW:
                    continue
            yield from self._cut(group)
            group, length = [], 0
            if not isinstance(item, TextBlock):
                yield item
        yield from self._cut(group)

    def _after_unfinished(self, item: TextBlock | DataError) -> list[TextBlock]:
        """What to cut for an item: its text, after any sentence that the last window cut off."""
        begun, self._unfinished = self._unfinished, None
        if isinstance(item, DataError):
            return [replace(begun, ahead="")] if begun else []
        return [begun.followed_by(item, is_spaced=begun.ahead[0] == " ") if begun else item]

    def _cut(self, group: Sequence[TextBlock]) -> list[Sentence | DataError]:
        if self.split_options.pretokenized:
            return list(map(self._sentence_of_given_words, group))
        tokenize = getattr(self.nlp.tokenizer, "pipe", partial(map, self.nlp.tokenizer))
        with self.zone(self.nlp):
            docs = tokenize(block.text + block.ahead for block in group)
            return [
                sentence
                for block, doc in zip(group, docs, strict=True)
                for sentence in self._sentences_of_doc(block, _keep_characters_whole(doc))
            ]

    def _sentences_of_doc(self, block: TextBlock, doc: Doc) -> Iterator[Sentence | DataError]:
        limit, end = self.split_options.max_words, len(block.text)
        for span in [doc[:]] if self.split_options.by_line else sentences_of(doc):
            if span.start_char >= end:
                return
            text = block.part(span.start_char, min(span.end_char, end))
            if span.end_char <= end:
                text = replace(text, ahead="")
            elif len(span) <= limit:
                self._unfinished = text
                return
            sentence = sentence_from_span(span, text.origin_at(0), self._comments(text, span.text))
            is_long = len(sentence) > limit or text.ahead
            yield text.past_limit(len(sentence), "words", limit) if is_long else sentence

    def _sentence_of_given_words(self, line: TextBlock) -> Sentence:
        words = line.text.split(" ")
        spaces = [*_spaces_between(words), True]
        rows = [
            [str(number), word, *"_______", "_" if is_spaced else "SpaceAfter=No"]
            for number, (word, is_spaced) in enumerate(zip(words, spaces, strict=True), 1)
        ]
        text = "".join(word + " " * space for word, space in zip(words, spaces, strict=True))
        return Sentence.from_rows(rows, self._comments(line, text[:-1]), line.origin_at(0))

    def _comments(self, sentence: TextBlock, text: str) -> list[str]:
        opening = ["# newpar"] if sentence.opens_paragraph else []
        return [*opening, f"# sent_id = {self.ids.next_for(text)}", f"# text = {text}"]


def _spaces_between(words: Sequence[str]) -> list[bool]:
    """Whether the text has a space between each two of these given words.

    In a script that has no spaces, they only mark the words, except between foreign ones.
    """
    is_native = [has_unspaced(word) for word in words]
    foreign = sum(any(map(str.isalpha, word)) for word in words) - sum(is_native)
    if not any(is_native) or foreign > sum(is_native):
        return [True] * (len(words) - 1)
    meeting = (left[-1] + right[0] for left, right in pairwise(words))
    return [pair.isalnum() and not has_unspaced(pair) for pair in meeting]


def _keep_characters_whole(doc: Doc) -> Doc:
    """Join the tokens of one written character: an emoji with its joiners and selectors."""
    text = doc.text
    if text.isascii():
        return doc
    whole = {found.start() for found in regex.finditer(r"\X", text)}
    starts = [t.i for t in doc if t.idx in whole or doc[t.i - 1].whitespace_]
    with doc.retokenize() as retokenizer:
        for start, end in zip(starts, [*starts[1:], len(doc)], strict=True):
            if end - start > 1:
                retokenizer.merge(doc[start:end])
    return doc


def forgetting_words(nlp: Language) -> AbstractContextManager[object]:
    """A zone after which spaCy forgets its new words, so that memory does not grow with a corpus.

    No Doc that is made inside it can be used afterwards.
    """
    return nullcontext() if len(nlp.vocab) < _WORDS_KEPT else nlp.memory_zone()
