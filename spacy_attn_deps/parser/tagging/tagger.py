"""The tagger: a part of speech for each word and, given that, its features and its lemma's edit."""

import copy
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ...core.pooling import Units
from ...corpus.tags import UNIVERSAL_TAGS, Tags, join_features
from ..folding import fold_word
from ..neural.features import Features, FeatureSpec, word_vectors
from ..neural.layers import IMPOSSIBLE, Standardise, dropout
from ..segmenting.features import shape_of
from .candidates import UnknownWord
from .inventory import ANY_TAG, Inventory, lexicon_key
from .lemmas import lemma_form
from .lemmatiser import Lemmatiser, dictionary_lemma

NO_TAG = len(UNIVERSAL_TAGS)
_SPELLINGS, _SPELLING_WIDTH, _EDIT_WIDTH = 2**13, 16, 32
_RELATION_WEIGHT = 0.2  # chosen on EWT dev


@dataclass(frozen=True)
class TagRecipe:
    """The hyperparameters of a tagger and of its training."""

    steps: int
    batch_size: int
    input_dropout: float
    unit_dropout: float
    weight_decay: float
    learning_rate: float = 2e-3
    units: int = 224


class TaggerInput(NamedTuple):
    """The tagger's input: the words of some sentences, end to end.

    vectors: (words, size), from the transformer. spellings: (words, features) numbers.
    opens: (words,), whether each is the first of its sentence.
    """

    vectors: torch.Tensor
    spellings: torch.Tensor
    opens: torch.Tensor

    @classmethod
    def of(
        cls, forms: Sequence[Sequence[str]], vectors: Sequence[torch.Tensor], tagger: "Tagger"
    ) -> "TaggerInput":
        lang, device = tagger.inventory.lang, tagger.device
        spellings = np.array([_spell(form, lang) for sentence in forms for form in sentence])
        opens = [not position for sentence in forms for position in range(len(sentence))]
        return cls(
            torch.cat(list(vectors)).to(device, torch.float32),
            torch.from_numpy(spellings).to(device),
            torch.tensor(opens, device=device),
        )


@lru_cache(2**16)
def _spell(form: str, lang: str) -> tuple[int, ...]:
    """Number a form's shape and ends, which an uncased model and its word pieces hide."""
    form = fold_word(form, lang)
    text = form.lower()
    features = [shape_of(form[:20], 2), text, text[:2], text[-1], text[-2:], text[-3:], text[-4:]]
    return tuple(
        zlib.crc32(feature.encode(errors="replace"), number) % _SPELLINGS
        for number, feature in enumerate(features)
    )


class Tagger(nn.Module):
    """Scores each word's part of speech and, given that, its features and its lemma's edit."""

    tag_mask: torch.Tensor
    feature_rows: torch.Tensor
    feature_mask: torch.Tensor

    def __init__(self, spec: FeatureSpec, inventory: Inventory, recipe: TagRecipe) -> None:
        super().__init__()
        self.inventory, self.recipe = inventory, recipe
        self.lemmatiser = Lemmatiser(inventory)
        size, units = sum(spec.sizes[1:]), recipe.units
        self.standardise = Standardise(size)
        self.read = nn.Linear(size, units)
        self.spellings = nn.Embedding(_SPELLINGS, _SPELLING_WIDTH)
        self.spelled = nn.Linear(
            len(_spell("a", inventory.lang)) * _SPELLING_WIDTH, units, bias=False
        )
        self.neighbours = nn.Linear(3 * units, units)
        self.tags = nn.Linear(units, len(UNIVERSAL_TAGS))
        self.given_tag = nn.Embedding(NO_TAG + 1, units)
        self.detail = nn.Linear(units, units)
        self.features = nn.Linear(units, len(self.feature_names) or 1)
        self.to_edit = nn.Linear(units, _EDIT_WIDTH)
        self.edits = nn.Embedding(len(inventory.edits), _EDIT_WIDTH)
        for table in (self.spellings, self.edits):
            table.weight.data *= 0.05
        self.given_tag.weight.data *= 0.5
        known = torch.tensor([tag in inventory.tags for tag in UNIVERSAL_TAGS])
        self.register_buffer("tag_mask", ~known, persistent=False)
        self._lay_out_features()

    @property
    def device(self) -> torch.device:
        return self.read.weight.device

    @property
    def feature_names(self) -> list[str]:
        """The name of each row of the `features` layer. "Name=" stands for not having it."""
        named = self.inventory.feature_values.items()
        return [f"{name}={value}" for name, values in named for value in values]

    def with_inventory(self, **changes: Any) -> "Tagger":
        """The same weights, with these fields of the inventory changed."""
        twin = copy.copy(self)
        twin.inventory = replace(self.inventory, **changes)
        return twin

    def _lay_out_features(self) -> None:
        """Make the table of features, where a value is open only to the tags that have had it."""
        named, row = self.inventory.feature_values, 0
        rows = torch.zeros(len(named), max(map(len, named.values()), default=1), dtype=torch.long)
        mask = torch.ones(NO_TAG + 1, *rows.shape, dtype=torch.bool)
        for number, (name, values) in enumerate(named.items()):
            for column, value in enumerate(values):
                having = self.inventory.features.get(f"{name}={value}", [ANY_TAG])
                is_open = [ANY_TAG in having or tag in having for tag in UNIVERSAL_TAGS]
                mask[:, number, column] = ~torch.tensor([*is_open, True])
                rows[number, column], row = row, row + 1
        self.register_buffer("feature_rows", rows, persistent=False)
        self.register_buffer("feature_mask", mask, persistent=False)

    def forward(self, words: TaggerInput) -> tuple[torch.Tensor, torch.Tensor]:
        """The (words, units) states, and the (words, universal tags) scores."""
        vectors = self._drop(self.standardise(words.vectors), self.recipe.input_dropout)
        spelled = self.spellings(words.spellings)
        spelled = spelled * self._drop(torch.ones_like(spelled[..., :1]), self.recipe.input_dropout)
        own = functional.gelu(0.3 * self.read(vectors) + self.spelled(spelled.flatten(1)))
        own, goes_on = self._drop(own, self.recipe.unit_dropout), ~words.opens[:, None]
        context = [own.roll(1, 0) * goes_on, own, (own * goes_on).roll(-1, 0)]
        states = own + functional.gelu(self.neighbours(torch.cat(context, 1)))
        states = self._drop(states, self.recipe.unit_dropout)
        return states, self.tags(states).masked_fill(self.tag_mask, IMPOSSIBLE)

    def details(
        self, states: torch.Tensor, tags: torch.Tensor, edits: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The (words, names, values) scores of features, and those of the (words, n) `edits`.

        tags: (words,) numbers, or NO_TAG. edits: numbers, padded with -1.
        """
        states = states + functional.gelu(self.detail(states) + self.given_tag(tags))
        features = self.features(states).index_select(1, self.feature_rows.flatten())
        features = features.view(len(states), *self.feature_rows.shape)
        fit = (self.edits(edits.clamp_min(0)) * self.to_edit(states)[:, None]).sum(-1)
        return (
            features.masked_fill(self.feature_mask[tags], IMPOSSIBLE),
            fit.masked_fill(edits < 0, IMPOSSIBLE),
        )

    def _drop(self, values: torch.Tensor, rate: float) -> torch.Tensor:
        return dropout(values, rate) if self.training else values


def tag_numbers(tags: Sequence[str | None], device: torch.device) -> torch.Tensor:
    """The (words,) numbers of parts of speech, with NO_TAG where there is none."""
    numbers = [UNIVERSAL_TAGS.index(tag) if tag in UNIVERSAL_TAGS else NO_TAG for tag in tags]
    return torch.tensor(numbers, device=device)


def padded(rows: Sequence[Sequence[int]], filler: int, device: torch.device) -> torch.Tensor:
    """Rows of different lengths as one (rows, longest) tensor."""
    table = np.full((len(rows), max(map(len, rows))), filler)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(table).to(device)


def _evaluated(tagger: Tagger, words: TaggerInput) -> tuple[torch.Tensor, torch.Tensor]:
    if tagger.training:
        tagger.eval()
    return tagger(words)


@torch.no_grad()
def score_tags(
    tagger: Tagger, forms: Sequence[str], units: Units, features: Features
) -> np.ndarray:
    """The (words, universal tags) scores of one sentence."""
    words = TaggerInput.of([forms], [word_vectors(units, *features[1:])], tagger)
    return _evaluated(tagger, words)[1].cpu().numpy()


@torch.no_grad()
def tag_words(
    tagger: Tagger,
    words: TaggerInput,
    forms: Sequence[str],
    relations: Sequence[str],
    given: Sequence[Tags],
    particles: Mapping[int, str],
) -> list[Tags]:
    """Fill in each word's tags, preferring a part of speech that suits its relation.

    particles: that of each verb which has a separate one, by the verb's position.
    """
    inventory, device = tagger.inventory, tagger.device
    states, scores = _evaluated(tagger, words)
    best = (scores.cpu().numpy() + _RELATION_WEIGHT * inventory.affinities(relations)).argmax(1)
    learned = inventory.columns
    upos = [
        tags.upos or (UNIVERSAL_TAGS[number] if "upos" in learned else None)
        for tags, number in zip(given, best, strict=True)
    ]
    known = [tag if "upos" in learned and tag in inventory.tags else None for tag in upos]
    spellings, offered = zip(*map(inventory.lemma_choices, forms, known), strict=True)
    features, edits = tagger.details(
        states, tag_numbers(known, device), padded(offered, -1, device)
    )
    chosen = zip(features.argmax(-1).tolist(), edits.log_softmax(-1).tolist(), strict=True)
    found = []
    for word, (values, edit_scores) in enumerate(chosen):
        _, feats, lemma = given[word]
        if feats is None and "feats" in learned:
            named = zip(inventory.feature_values.items(), values, strict=True)
            feats = join_features({name: row[value] for (name, row), value in named if value})
        if lemma is None and (lang := inventory.dictionary):
            lemma = dictionary_lemma(lemma_form(forms[word], lang), upos[word], lang)
        elif lemma is None and "lemma" in learned:
            tagged = UnknownWord(spellings[word], known[word] or ANY_TAG, feats or "")
            lemma = _lemma_of(tagger, tagged, dict(zip(offered[word], edit_scores, strict=False)))
            if word in particles and inventory.particle_joint is not None:
                prefix = lemma_form(particles[word], inventory.lang) + inventory.particle_joint
                lemma = prefix + lemma.removeprefix(prefix)
        found.append(Tags(upos[word], feats, lemma))
    return found


def _lemma_of(tagger: Tagger, word: UnknownWord, edits: dict[int, float]) -> str:
    """A learned word gets its best edit's lemma, and the lemmatiser chooses for any other.

    edits: the log-probability of each one that was offered.
    """
    inventory, index = tagger.inventory, tagger.inventory.edit_index
    if lexicon_key(word.form, word.upos) in inventory.lexicon or not inventory.lemma_weights:
        return index.apply(max(edits, key=edits.__getitem__), word.form) or word.form
    lemmas: dict[str, float] = {}
    for number, score in edits.items():
        lemma = index.apply(number, word.form) or word.form
        lemmas[lemma] = float(np.logaddexp(lemmas.get(lemma, -np.inf), score))
    return tagger.lemmatiser.choose(word, lemmas)
