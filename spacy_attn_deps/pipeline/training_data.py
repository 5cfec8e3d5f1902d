"""A spaCy corpus reader that keeps a treebank's words."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from spacy.language import Language
from spacy.training import Example

from ..core.trees import UNANNOTATED
from ..corpus.docs import annotated_sentences, doc_from_sentence
from ..corpus.drafts import is_unlabelled
from ..corpus.reader import load_treebank
from ..corpus.sentence import Sentence
from ..corpus.treebank import Treebank, collect, tell_notes
from ..corpus.validation import validate_gold
from ..errors import DataError


class ConlluCorpus:
    """Gives one Example for each sentence of a file, a folder or a named treebank."""

    def __init__(
        self,
        path: str | Path | None,
        *,
        limit: int = 0,
        skip_invalid: bool = False,
        encoding: str | None = None,
        drafts: str | None = None,
    ) -> None:
        if path is None:
            raise DataError("The corpus has no path. Set it, as in --paths.train FILE.conllu.")
        self.path, self.limit, self.skip_invalid = path, limit, skip_invalid
        self.encoding, self.drafts = encoding, drafts

    @cached_property
    def treebank(self) -> Treebank:
        treebank = load_treebank(
            self.path,
            limit=self.limit or None,
            skip_invalid=self.skip_invalid,
            encoding=self.encoding,
            drafts=self.drafts,
        )
        treebank = (
            validate_gold(treebank, drafts=self.drafts) if len(treebank.gold.arcs) else treebank
        )
        tell_notes(treebank)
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


def validated(sentences: Sequence[Sentence], *, learning: bool) -> list[Sentence]:
    """Check examples from any reader. Those with no relations at all teach heads alone."""
    learning = learning and not all(
        map(is_unlabelled, (s for s in sentences if (s.governors >= 0).any()))
    )
    treebank = validate_gold(
        collect("the examples", sentences, max_words=max(map(len, sentences))), learning=learning
    )
    tell_notes(treebank)
    return [s for s in treebank.sentences if (s.governors != UNANNOTATED).any()]
