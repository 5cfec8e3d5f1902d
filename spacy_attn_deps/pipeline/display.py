"""Draws a processed Doc: for displaCy, as SVG, as a page or in a notebook."""

from collections.abc import Iterable, Sequence
from typing import Any

from spacy.tokens import Doc, Span, Token
from spacy.util import is_in_jupyter

from ..core.trees import ROOT
from ..errors import AttnDepsError, check_choice
from ..formats.boundaries import sentences_of
from ..formats.docs import gold_governors, words_of
from ..views.escape import printable
from ..views.tree import LEGEND, arcs_of, direction_of, displacy_arcs, gold_arcs, stack_trees
from .extensions import get_governor, get_matrix, get_weight

METHODS = ("mst", "max", "parse")
_PAGE = (
    '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width"><title>Dependency trees</title></head>'
    '<body style="font-family: Arial, sans-serif">{}</body></html>\n'
)


def to_displacy(
    doc: Doc | Span, method: str | None = None, *, prefix: str = "attn"
) -> dict[str, Any]:
    """The input for `displacy.render(..., manual=True)`. `method` is as for `render`."""
    words = words_of(doc)
    texts = [word.text for word in words]
    language = doc.vocab.lang or "en"
    return {
        "words": [{"text": printable(text), "tag": ""} for text in texts],
        "arcs": displacy_arcs(arcs_of(*_read_links(words, method, prefix))),
        "settings": {"lang": language, "direction": direction_of(texts)},
    }


def render(
    docs: Doc | Span | Iterable[Doc | Span],
    method: str | None = None,
    *,
    gold: Doc | Span | Iterable[Doc | Span] | None = None,
    page: bool = False,
    jupyter: bool | None = None,
    prefix: str = "attn",
) -> str | None:
    """Draw trees as one SVG. In a notebook, show them and return nothing.

    Args:
        docs: Docs or sentences that a component has processed.
        method: `"mst"`, `"max"`, or `"parse"` for `token.head` and `token.dep_`. By default it
            is `"mst"`, or `"parse"` after `attn_parser` alone.
        gold: The same words with their gold heads, against which each arc is marked.
        page: Return a whole HTML page.
        jupyter: Whether to show it in a notebook. By default this is detected.
        prefix: The component's `prefix` setting.
    """
    sentences = _sentences(docs)
    references = [word for part in _parts(() if gold is None else gold) for word in words_of(part)]
    texts = [word.text for sentence in sentences for word in words_of(sentence)]
    if gold is not None and [word.text for word in references] != texts:
        raise AttnDepsError("gold has other words. Run the pipeline on a Doc of the gold words.")
    trees, start = [], 0
    for sentence in sentences:
        words = words_of(sentence)
        reference = references[start : start + len(words)]
        start += len(words)
        governors = None if gold is None else gold_governors(reference).tolist()
        below = gold_arcs(governors or [], [word.dep_ for word in reference])
        arcs = arcs_of(*_read_links(words, method, prefix), governors)
        trees.append(([word.text for word in words], arcs, below))
    svg = stack_trees(trees)
    return _present(svg, svg if gold is None else f"<p>{LEGEND}</p>{svg}", page, jupyter)


def show_attention(
    docs: Doc | Span | Iterable[Doc | Span],
    method: str = "mst",
    *,
    page: bool = False,
    jupyter: bool | None = None,
    prefix: str = "attn",
) -> str | None:
    """Show each sentence's word-level matrix beside its tree, or return that as HTML."""
    from ..views.matrix import draw_matrix  # matplotlib is slow to import

    rows = []
    for sentence in _sentences(docs):
        matrix, words = get_matrix(prefix, sentence), words_of(sentence)
        if matrix is None:
            raise AttnDepsError(
                "This sentence has no matrix. Add the component with "
                'config={"keep_attention": True}, and give whole sentences.'
            )
        texts, (links, labels) = [word.text for word in words], _read_links(words, method, prefix)
        rows.append(
            '<div style="display: flex; flex-wrap: wrap; gap: 24px; align-items: center">'
            f"{draw_matrix(texts, matrix, links)}"
            f"{stack_trees([(texts, arcs_of(links, labels), [])])}</div>"
        )
    return _present("".join(rows), "".join(rows), page, jupyter)


def _parts(docs: Doc | Span | Iterable[Doc | Span]) -> list[Doc | Span]:
    return [docs] if isinstance(docs, Doc | Span) else list(docs)


def _sentences(docs: Doc | Span | Iterable[Doc | Span]) -> list[Span]:
    nested = [sentences_of(part) if isinstance(part, Doc) else [part] for part in _parts(docs)]
    return [sentence for sentences in nested for sentence in sentences if words_of(sentence)]


def _read_links(
    words: Sequence[Token], method: str | None, prefix: str
) -> tuple[list[int], list[str]]:
    """Each word's governor and label. An arc that leaves these words is not drawn."""
    if method is None:
        is_parsed = words and words[0].has_head() and get_governor(prefix, "mst", words[0]) is None
        method = "parse" if is_parsed else "mst"
    check_choice("method", method, METHODS)
    position = {word.i: index for index, word in enumerate(words)}
    links, labels = [], []
    for word in words:
        if method == "parse":
            governor, label = word.head if word.has_head() else None, word.dep_
        else:
            governor = get_governor(prefix, method, word)
            label = f"{get_weight(prefix, method, word) or 0:.2f}"
        if governor is None:
            component = "attn_parser" if method == "parse" else f"attn_deps (prefix {prefix!r})"
            raise AttnDepsError(f"This Doc has no {method} heads. Run {component} on it first.")
        links.append(ROOT if governor.i == word.i else position.get(governor.i, ROOT))
        labels.append(label)
    return links, labels


def _present(bare: str, html: str, page: bool, jupyter: bool | None) -> str | None:
    if jupyter or (jupyter is None and not page and is_in_jupyter()):
        from IPython.display import HTML, display

        display(HTML(f'<div class="tex2jax_ignore" style="overflow-x: auto">{html}</div>'))
        return None
    return _PAGE.format(html) if page else bare
