"""The fits of a learning curve: what each one learns, what it is scored on, and each control."""

import json
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import spacy
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from ...core.trees import ROOT
from ...corpus.docs import doc_from_sentence
from ...corpus.sentence import Sentence
from ...corpus.treebank import Treebank
from ...corpus.vetting import hashes_of, held_out
from ...errors import note
from ...models.encoder import Encoder
from ...output.ledger import PIPELINE
from ..evaluation.attachment import score_attachment
from ..inference import Parse, Parser, parse_stored
from ..neural.features import FeatureSpec
from ..neural.store import FeatureStore
from ..shipped import locate_start
from ..training.trainer import Trainer, without_gold

_SPACY_BATCH, _SPACY_DROPOUT = 8, 0.2


@dataclass(frozen=True)
class Split:
    """One draw of training sentences.

    overlap: how many sentences are not scored, because some system has learned them.
    raw: the sentences to self-train on, without any that is learned or scored.
    """

    seed: int
    train: list[Sentence]
    scored: Treebank
    overlap: int
    raw: Sequence[Sentence]


def draw_splits(
    treebank: Treebank,
    test: Treebank | None,
    sizes: Sequence[int | None],
    seeds: int,
    learned: frozenset[int],
    raw: Treebank | None,
) -> Iterator[Split]:
    """Draw the sentences of each fit. A size of 0 is the whole treebank, which is drawn once.

    learned: the hashes of the sentences that a start knows.
    """
    for size in sizes:
        for seed in range(seeds if size else 1):
            drawn = treebank.draw(size or None, seed)
            train = [treebank.sentences[index] for index in drawn]
            fix = "Give --test other sentences, or draw fewer."
            scored = held_out(
                test or treebank, hashes_of(train) | learned, "the training data", fix
            )
            candidates = len(test.sentences) if test else len(treebank.sentences) - len(train)
            unparsed = without_gold(raw, [*train, *scored.sentences]) if raw else []
            yield Split(seed, train, scored, candidates - len(scored.sentences), unparsed)


def learned_by(start: str, parser: Parser, sources: Sequence[Treebank]) -> frozenset[int]:
    """The hashes of a start's training sentences. Its oldest format has them only by position."""
    if parser.learned:
        return parser.learned
    try:
        record = json.loads((locate_start(start).parent.parent / str(PIPELINE.record)).read_bytes())
        same = (source for source in sources if source.digest == record["data_hash"])
        return hashes_of(
            source.sentences[index] for source in same for index in record["sentences"]
        )
    except (OSError, ValueError, KeyError):
        note(f"{start} has no record of its trees. Check that none of them is scored here.")
        return frozenset()


def make_system(
    name: str, encoder: Encoder, start: Parser | None, lang: str
) -> Callable[[Split], list[Parse]]:
    """A function that fits this system as `fit` would, and parses the scored sentences."""
    if name == "spacy":
        return lambda split: _parse_with_spacy(split.train, split.scored.sentences, split.seed)
    source = encoder.randomised(0) if name == "random" else encoder
    spec = FeatureSpec.of(source, "attention" if name in ("attention", "random") else "all")
    store = FeatureStore(replace(spec, attention=name != "hidden"))
    own_start = start.for_language(lang) if start and name == "start" else None

    def parse(split: Split) -> list[Parse]:
        trainer = Trainer(source, store, own_start, split.seed, lang=lang)
        parser = trainer.fit_arcs(split.train, split.raw if name == "raw" else ())
        store.add(source, split.scored.sentences)
        return parse_stored(parser, store, split.scored.sentences)

    return parse


def _parse_with_spacy(
    train: Sequence[Sentence], test: Sequence[Sentence], seed: int
) -> list[Parse]:
    """Train spaCy's own parser from scratch, and parse with it.

    It has its default settings, except that rare labels are kept, and is given the boundaries.
    """
    fix_random_seed(seed)
    nlp = spacy.blank("xx")
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    examples = [
        Example(doc_from_sentence(nlp.vocab, s), doc_from_sentence(nlp.vocab, s, gold=True))
        for s in train
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(int(np.clip(4000 // len(examples), 10, 60))):
        random.shuffle(examples)
        for batch in minibatch(examples, _SPACY_BATCH):
            nlp.update(batch, drop=_SPACY_DROPOUT, sgd=optimizer)
    parses = []
    for doc in nlp.pipe(doc_from_sentence(nlp.vocab, sentence) for sentence in test):
        governors = np.array([ROOT if word.head == word else word.head.i for word in doc])
        parses.append(
            Parse(
                governors,
                ["root" if word.head == word else word.dep_ for word in doc],
                *np.zeros((2, len(doc))),
            )
        )
    return parses


def score_parses(
    scored: Treebank, parses: Sequence[Parse], *, has_confidence: bool
) -> dict[str, float]:
    confidence = np.concatenate([[parse.confidence, parse.label_confidence] for parse in parses], 1)
    return score_attachment(
        scored.gold,
        np.concatenate([parse.governors for parse in parses]),
        [relation for parse in parses for relation in parse.relations],
        confidence if has_confidence else None,
    )
