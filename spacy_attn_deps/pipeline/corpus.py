"""A spaCy corpus reader that keeps a treebank's words."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from spacy.language import Language
from spacy.training import Example

from ..core.trees import UNANNOTATED
from ..errors import DataError
from ..formats.docs import annotated_sentences, doc_from_sentence
from ..formats.sentence import Sentence
from ..formats.treebank import Treebank, load_treebank


class ConlluCorpus:
    """Gives one Example for each sentence of a file, a folder or a named treebank."""

    def __init__(
        self, path: str | Path | None, *, limit: int = 0, skip_invalid: bool = False
    ) -> None:
        if path is None:
            raise DataError("The corpus has no path. Set it, as in --paths.train FILE.conllu.")
        self.path, self.limit, self.skip_invalid = path, limit, skip_invalid

    @cached_property
    def treebank(self) -> Treebank:
        treebank = load_treebank(
            self.path, limit=self.limit or None, skip_invalid=self.skip_invalid
        )
        for message in treebank.skipped:
            warnings.warn(f"Skipped {message}", stacklevel=2)
        return treebank

    def __call__(self, nlp: Language) -> Iterator[Example]:
        for sentence in self.treebank.sentences:
            reference = doc_from_sentence(nlp.vocab, sentence, gold=True)
            yield Example(doc_from_sentence(nlp.vocab, sentence), reference)


def gold_sentences(examples: Iterable[Example]) -> list[Sentence]:
    """The references' sentences that have at least one annotated word."""
    return [
        sentence
        for number, example in enumerate(examples, 1)
        if example.reference.has_annotation("DEP")
        for sentence in annotated_sentences(example.reference, f"Example {number}")
        if (sentence.governors != UNANNOTATED).any()
    ]
