"""The explorer: every head's tree for a few sentences, as a file, in a notebook or from `serve`."""

import base64
import html
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np

from ..core.heads import Grid
from ..core.trees import ROOT
from ..corpus.drafts import marked
from ..corpus.sentence import Sentence
from ..errors import AttnDepsError
from ..views.scripted import (
    PageData,
    TreeData,
    WordsData,
    links_data,
    shared_data,
    tree_data,
    words_data,
)
from ..views.templating import render_template
from ..wording import printable
from .readings import Parsed, Reading, Reference, Subject

MAX_MEGABYTES = 20
_TEMPLATES = Path(__file__).parent / "templates"
_LEVELS = 2**16 - 1  # a weight travels as two bytes


class _ReferenceData(TreeData):
    name: str
    arcs: int
    found: dict[str, list[int]]


class _SentenceData(WordsData):
    weights: str
    step: float
    links: dict[str, str]
    references: dict[str, _ReferenceData]
    parse: PageData | None
    conllu: str


class Content(TypedDict):
    """The sentences that a page shows, as its scripts read them.

    subject: the model that read them. answered: a sentence that names it and any parser.
    """

    subject: PageData
    lang: str
    answered: str
    sentences: list[_SentenceData]
    notes: list[str]


class TooLargeError(AttnDepsError):
    """The attention of these sentences would not fit on a page."""


class Page(str):
    """A whole HTML page. A notebook shows it in a frame, so that several cannot clash."""

    def __repr__(self) -> str:
        return f"<An explorer page of {len(self) / 1e6:.1f} MB. Give output= to write it.>"

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Attention explorer" style="width: 100%; height: 800px; border: 0" '
            f'srcdoc="{html.escape(self)}"></iframe>'
        )


def check_size(sentences: Sequence[Sentence], grid: Grid) -> None:
    """Refuse, before the model runs, sentences whose attention would not fit on a page."""
    words = np.array([len(sentence) for sentence in sentences])

    def megabytes(layers: int) -> np.ndarray:
        """The page's size up to and including each sentence."""
        per_head = 8 / 3 * words * (words + 1) + 6 * words + 20
        return np.cumsum((layers * grid.heads + 1) * per_head + 300 * words) / 1e6

    if (needed := megabytes(grid.layers))[-1] <= MAX_MEGABYTES:
        return
    fix = "Leave out the first sentence, or split it"
    if fitting := (needed <= MAX_MEGABYTES).sum():
        fix = f"Show fewer sentences with --limit {fitting}"
    if layers := sum(megabytes(count)[-1] <= MAX_MEGABYTES for count in range(1, grid.layers)):
        fix += f", or choose at most {layers} of the layers with --layers"
    raise TooLargeError(
        f"The page would hold {needed[-1]:,.1f} MB of attention, and the limit is "
        f"{MAX_MEGABYTES} MB. {fix}."
    )


def explorer_page(content: Content, server: Mapping[str, object] | None = None) -> Page:
    """The explorer as one HTML page.

    server: what the text box needs, where there is one.
    """
    data = {**shared_data(), **content["subject"], "content": content, "server": server}
    return Page(render_template("explore.html", _TEMPLATES, title=data["model"], data=data))


def content_data(
    subject: Subject,
    readings: Sequence[Reading],
    lang: str,
    answered: str,
    notes: Sequence[str],
) -> Content:
    return {
        "subject": _subject_data(subject),
        "lang": lang,
        "answered": printable(answered),
        "sentences": [_reading_data(reading, lang) for reading in readings],
        "notes": list(map(printable, notes)),
    }


def _subject_data(subject: Subject) -> PageData:
    head, attender = subject.first
    return {
        "model": printable(subject.name),
        "layers": subject.grid.numbers,
        "heads": subject.grid.heads,
        "causal": subject.causal,
        "first": {"head": "ensemble" if head is None else str(head), "attender": attender},
        "members": [str(member.head) for member in subject.members],
        "chosenOn": subject.chosen_on,
    }


def _reading_data(reading: Reading, lang: str | None) -> _SentenceData:
    sentence, references = reading.sentence, reading.references
    weights = np.concatenate([reading.weights, reading.outside[..., None]], -1)
    step = max(float(weights.max()), 1) / _LEVELS
    levels = np.rint(weights.clip(0) / step).astype("<u2")
    return {
        **words_data(sentence.words, lang),
        "weights": base64.b64encode(levels.tobytes()).decode(),
        "step": step,
        "links": {decoding: links_data(links) for decoding, links in reading.links.items()},
        "references": {
            kind: _reference_data(reading, reference)
            for kind, reference in references.items()
            if (reference.tree.governors >= 0).any()
        },
        "parse": _parse_data(parse)
        if isinstance(parse := references.get("parser"), Parsed)
        else None,
        "conllu": sentence.to_conllu([ROOT] * len(sentence)),
    }


def _reference_data(reading: Reading, reference: Reference) -> _ReferenceData:
    return {
        "name": printable(reference.name),
        **tree_data(reference.tree.governors, reference.tree.relations),
        "arcs": int((reference.tree.governors >= 0).sum()),
        "found": {name: found.tolist() for name, found in reading.agreement(reference).items()},
    }


def _parse_data(parse: Parsed) -> PageData:
    tree = parse.tree
    return {
        "name": printable(parse.name),
        **tree_data(tree.governors, tree.relations),
        "confidence": np.round(parse.confidence, 4).tolist(),
        "labelConfidence": np.round(parse.label_confidence, 4).tolist(),
        "tags": parse.tags,
        "warning": parse.warning,
        "conllu": marked("\n".join([*tree.comments, *tree.rows])),
    }
