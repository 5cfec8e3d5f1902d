"""A parser's score on a treebank, with its commonest errors."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ...corpus.sentence import Sentence
from .udeval import Alignment, Figure

SCHEMA = 1
_COMMONEST = 20
_INFLECTED = ("VERB", "NOUN")


@dataclass(frozen=True)
class RelationErrors:
    """Of a gold relation's `count` words, those that were `not_found`, and the others' errors.

    `wrong_label` counts only words whose head is right.
    """

    count: int
    not_found: int = 0
    wrong_head: int = 0
    wrong_label: int = 0

    @property
    def errors(self) -> int:
        return self.not_found + self.wrong_head + self.wrong_label


@dataclass(frozen=True)
class LemmaScore:
    """Of the gold's `count` words of one part of speech, the share that got the right lemma."""

    count: int
    accuracy: float


@dataclass(frozen=True)
class Confusion:
    """`count` words have `gold` in this `column`, and got `predicted`."""

    column: str
    gold: str
    predicted: str
    count: int


@dataclass(frozen=True, repr=False)
class ParseScore:
    """What `score` returns, and `score.json` holds.

    Attributes:
        figures: By `udeval`'s names, such as `LAS`. Each has `f1`, `precision` and `recall`.
            They are over the sentences that the parser has not learned.
        all_figures: The same over all sentences, which is what `udeval` gives.
        lemmas: For `VERB` and `NOUN`, the share of the gold's words that got the right lemma. A
            word that was not found counts as wrong, and a class with no lemmas is left out.
        relations: The errors of each gold relation, those with most first.
        confusions: The commonest wrong relations, parts of speech and lemmas.
        manifest: What was scored, and how.
        notes: What a reader of the figures must know.
    """

    figures: dict[str, Figure]
    all_figures: dict[str, Figure]
    lemmas: dict[str, LemmaScore]
    relations: dict[str, RelationErrors]
    confusions: list[Confusion]
    manifest: dict[str, Any]
    notes: list[str]

    def __repr__(self) -> str:
        figures = ", ".join(f"{name} {figure.f1:.2%}" for name, figure in self.figures.items())
        return f"ParseScore({figures})"

    def to_record(self) -> dict[str, Any]:
        record = {"schema": SCHEMA, **asdict(self)}
        for key in ("figures", "all_figures"):
            for name, figure in getattr(self, key).items():
                shares = {"precision": figure.precision, "recall": figure.recall, "f1": figure.f1}
                record[key][name] |= shares  # type: ignore[index]
        return record


def score_parses(
    gold: Sequence[Sentence],
    predicted: Sequence[Sentence],
    manifest: dict[str, Any],
    notes: list[str],
) -> ParseScore:
    """Score predicted sentences against the gold, and count their errors by relation."""
    alignment = Alignment(gold, predicted)
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    confusions: Counter[tuple[str, str, str]] = Counter()
    for position, word in enumerate(alignment.gold.words):
        tally = tallies[word.relation]
        tally["count"] += 1
        if position not in alignment.partners:
            tally["not_found"] += 1
            continue
        found = alignment.predicted.words[alignment.partners[position]]
        if not alignment.is_labelled(word):
            tally["wrong_label" if alignment.is_attached(word) else "wrong_head"] += 1
        for column, field in {"DEPREL": "relation", "UPOS": "upos", "LEMMA": "lemma"}.items():
            pair = getattr(word, field), getattr(found, field)
            if pair[0] != pair[1] and "_" not in pair:
                confusions[column, *pair] += 1
    relations = {name: RelationErrors(**tally) for name, tally in tallies.items() if name != "_"}
    figures = alignment.figures()
    return ParseScore(
        figures,
        figures,
        {upos: score for upos in _INFLECTED if (score := _lemma_score(alignment, upos))},
        dict(sorted(relations.items(), key=lambda item: (-item[1].errors, item[0]))),
        [Confusion(*kind, count) for kind, count in confusions.most_common(_COMMONEST)],
        manifest,
        notes,
    )


def _lemma_score(alignment: Alignment, upos: str) -> LemmaScore | None:
    found = {gold.position: word.lemma for gold, word in alignment.pairs()}
    words = [word for word in alignment.gold.words if word.upos == upos and word.lemma != "_"]
    right = sum(found.get(word.position) == word.lemma for word in words)
    return LemmaScore(len(words), right / len(words)) if words else None
