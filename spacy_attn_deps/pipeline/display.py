"""Draws a processed Doc: for displaCy, as SVG, as a page or in a notebook."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from spacy.tokens import Doc, Span, Token
from spacy.util import is_in_jupyter

from ..about import ANY_LANGUAGE
from ..core.trees import ROOT, UNANNOTATED
from ..corpus.boundaries import sentences_of
from ..corpus.docs import gold_governors, words_of
from ..corpus.languages import language_name
from ..corpus.multiword import group_words
from ..errors import AttnDepsError, check_choice
from ..models.naming import public_name
from ..views.arcs import NO_ARROWS, arcs_of, direction_of, displacy_arcs, gold_arcs, legend_of
from ..views.drawings import Drawing, Drawings
from ..wording import listing, printable
from .extensions import get_governor, get_matrix, get_weight

if TYPE_CHECKING:
    from spacy.language import Language

METHODS = ("mst", "max", "parse")
_METHODS = {
    "mst": "MST (maximum spanning tree), the tree with the most attention",
    "max": "MAX (maximum attention), which links each word to the one that it attends to most",
}
_ATTENTION = "the attention between its two words"
_CHANCE = "the probability that the ensemble gives to that governor"


def to_displacy(
    doc: Doc | Span, method: str | None = None, *, prefix: str = "attn"
) -> dict[str, object]:
    """The input for `displacy.render(..., manual=True)`. `method` is as for `render`.

    displaCy gives every arc an arrow, so use `render` for the heads of a causal model.
    """
    words = words_of(doc)
    texts, method = _texts(words), _method_for(words, method, prefix)
    tags = _tags(words, method)
    language = doc.vocab.lang or "en"
    return {
        "words": [
            {"text": printable(text), "tag": tag} for text, tag in zip(texts, tags, strict=True)
        ],
        "arcs": displacy_arcs(arcs_of(*_read_links(words, method, prefix))),
        "settings": {"lang": language, "direction": direction_of(texts, language)},
    }


def render(
    docs: Doc | Span | Iterable[Doc | Span],
    method: str | None = None,
    *,
    gold: Doc | Span | Iterable[Doc | Span] | None = None,
    page: bool = False,
    jupyter: bool | None = None,
    prefix: str = "attn",
    nlp: "Language | None" = None,
    lang: str | None = None,
) -> str | None:
    """Draw trees, with a caption, as one SVG. In a notebook, show them and return nothing.

    Args:
        docs: Docs or sentences that a component has processed.
        method: `"mst"`, `"max"`, or `"parse"` for `token.head` and `token.dep_`. By default it
            is `"mst"`, or `"parse"` after `attn_parser` alone.
        gold: The same words with their gold heads, against which each arc and the root are
            marked. With `"parse"` the labels are marked too, subtypes included.
        page: Return a whole HTML page, on which each sentence scrolls alone.
        jupyter: Whether to show it in a notebook. By default this is detected.
        prefix: The component's `prefix` setting.
        nlp: The pipeline that processed them, so that the caption can name its model and head.
        lang: The text's language, which sets a tree's direction. By default it is the Doc's.
    """
    sentences = _sentences(docs)
    references = [word for part in _parts(() if gold is None else gold) for word in words_of(part)]
    every = [word for sentence in sentences for word in words_of(sentence)]
    if gold is not None and _texts(references) != _texts(every):
        raise AttnDepsError("gold has other words. Run the pipeline on a Doc of the gold words.")
    method, trees, start, known = _method_for(every, method, prefix), {}, 0, set[bool]()
    directed = _is_directed(sentences, method, prefix)
    for number, sentence in enumerate(sentences, 1):
        words = words_of(sentence)
        reference = references[start : (start := start + len(words))]
        governors, relations = gold_governors(reference).tolist(), [w.dep_ for w in reference]
        known |= {governor != UNANNOTATED for governor in governors}
        arcs = arcs_of(
            *_read_links(words, method, prefix),
            governors or None,
            gold_labels=relations if method == "parse" else None,
            root=bool(governors) and method != "max",
            directed=directed,
        )
        texts, tags, below = _texts(words), _tags(words, method), gold_arcs(governors, relations)
        trees[number] = Drawing.of(texts, arcs, below, tags, lang=lang or sentence.vocab.lang)
    legend = legend_of(labels=method == "parse", gaps=False in known, directed=directed)
    caption = _caption(method, prefix, nlp, directed=directed)
    lang = lang or (sentences[0].vocab.lang if sentences else "")
    if method == "parse" and (parser := _component(nlp, "attn_parser", prefix)):
        caption = f"{caption} {unlearned_warning(parser, lang)}".strip()
    drawings = Drawings(trees, caption, legend if True in known else {}, lang)
    if not (page or _in_notebook(jupyter)):
        return drawings.to_svg()
    return _present(drawings, page, jupyter)


def show_attention(
    docs: Doc | Span | Iterable[Doc | Span],
    method: str = "mst",
    *,
    page: bool = False,
    jupyter: bool | None = None,
    prefix: str = "attn",
    nlp: "Language | None" = None,
) -> str | None:
    """Show each sentence's word-level matrix beside its tree, or return that as HTML.

    The arguments are as for `render`.
    """
    from ..views.matrix import draw_matrix  # matplotlib is slow to import

    trees, sentences, method = {}, _sentences(docs), _method_for([], method, prefix)
    directed = _is_directed(sentences, method, prefix)
    for number, sentence in enumerate(sentences, 1):
        matrix, words = get_matrix(prefix, sentence), words_of(sentence)
        if matrix is None:
            raise AttnDepsError(
                "This sentence has no matrix. Add the component with "
                'config={"keep_attention": True}, and give whole sentences.'
            )
        texts, (links, labels) = _texts(words), _read_links(words, method, prefix)
        arcs, beside = arcs_of(links, labels, directed=directed), draw_matrix(texts, matrix, links)
        trees[number] = Drawing.of(texts, arcs, beside=beside, lang=sentence.vocab.lang)
    caption = _caption(method, prefix, nlp, directed=directed)
    return _present(Drawings(trees, caption), page, jupyter)


def unlearned_warning(parser: Any, lang: str) -> str:
    """What to tell a reader if this attn_parser was not trained on the language, or else ""."""
    learned = parser.languages
    if lang in (*learned, ANY_LANGUAGE, "") or not parser.parser.lang:
        return ""
    return (
        f"The parser never learned {language_name(lang)}. Its tree may be wrong even where its "
        "confidence is high."
    )


def _parts(docs: Doc | Span | Iterable[Doc | Span]) -> list[Doc | Span]:
    return [docs] if isinstance(docs, Doc | Span) else list(docs)


def _sentences(docs: Doc | Span | Iterable[Doc | Span]) -> list[Span]:
    nested = [sentences_of(part) if isinstance(part, Doc) else [part] for part in _parts(docs)]
    return [sentence for sentences in nested for sentence in sentences if words_of(sentence)]


def _method_for(words: Sequence[Token], method: str | None, prefix: str) -> str:
    if method is None:
        is_parsed = words and words[0].has_head() and get_governor(prefix, "mst", words[0]) is None
        return "parse" if is_parsed else "mst"
    check_choice("method", method, METHODS)
    return method


def _is_directed(sentences: Sequence[Span], method: str, prefix: str) -> bool:
    """Whether the arcs say which word governs, as those of a causal model's heads do not.

    A Doc does not name its model. But only such heads leave a word without a MAX link while they
    give one to other words: the first word sees no other.
    """

    def is_causal(part: Span) -> bool:
        words = words_of(part.sent if part.doc.has_annotation("SENT_START") else part)
        links = [(word, get_governor(prefix, "max", word)) for word in words]
        has_unlinked = any(link is not None and link.i == word.i for word, link in links)
        return has_unlinked and any(get_weight(prefix, "max", word) for word in words)

    return method == "parse" or not any(map(is_causal, sentences))


def _texts(words: Sequence[Token]) -> list[str]:
    """The words as a treebank spells them: a Doc holds "de le" as the "d" and "u" of "du"."""
    texts: list[str] = []
    for token, parts in group_words(words):
        texts += token.words if len(parts) == len(token.words) else [token.form]
    return texts


def _tags(words: Sequence[Token], method: str) -> list[str]:
    return [word.pos_ if method == "parse" else "" for word in words]


def _read_links(words: Sequence[Token], method: str, prefix: str) -> tuple[list[int], list[str]]:
    """Each word's governor and label. An arc that leaves these words is not drawn."""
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
        links.append(ROOT if governor.i == word.i else position.get(governor.i, UNANNOTATED))
        labels.append(label)
    return links, labels


def _in_notebook(jupyter: bool | None) -> bool:
    return is_in_jupyter() if jupyter is None else jupyter


def _present(drawings: Drawings, page: bool, jupyter: bool | None) -> str | None:
    if jupyter or (not page and _in_notebook(jupyter)):
        from IPython.display import HTML, display

        display(HTML(drawings.to_html(page=False)))
        return None
    return drawings.to_html(page=page)


def _caption(method: str, prefix: str, nlp: "Language | None", *, directed: bool) -> str:
    """Say what is drawn. Only a pipeline can name the model and the head: a Doc lacks them."""
    component = _component(nlp, "attn_parser" if method == "parse" else "attn_deps", prefix)
    model = component and public_name(component.source.current().name)
    if method == "parse":
        whose = f"attn_parser on {model}" if component else "the parser"
        return f"Labelled trees from {whose}. Each arrow points from a governor to its dependent."
    source, weight, attending = "attention", f"{_ATTENTION} (for an ensemble, a probability)", ""
    if component and component.ensemble:
        source, weight = f"an ensemble of {len(component.ensemble)} heads of {model}", _CHANCE
    elif component:
        is_one = len(component.heads) == 1 and "*" not in component.heads[0]
        source = (
            f"{'head' if is_one else 'the mean of heads'} {listing(component.heads)} of {model}"
        )
        weight = _ATTENTION
        attending = f", with the {component.attender if method == 'mst' else 'dependent'} attending"
    if directed:
        arcs = f"Each arrow points from a governor to its dependent. Its number is {weight}."
    else:
        arcs, attending = f"An arc's number is {_ATTENTION}. {NO_ARROWS}", ""
    if component and not component.ensemble:
        arcs += " Layers and attention heads count from zero."
    return f"Arcs from {source}{attending}, by {_METHODS[method]}. {arcs}"


def _component(nlp: "Language | None", factory: str, prefix: str) -> Any:
    """The last component that wrote these attributes."""
    for name, pipe in reversed(nlp.pipeline) if nlp else ():
        if nlp and nlp.get_pipe_meta(name).factory == factory and vars(pipe)["prefix"] == prefix:
            return pipe
    return None
