"""What a drawing says of where its trees came from."""

from typing import TYPE_CHECKING, Any

from ..scoring.wording import listing

if TYPE_CHECKING:
    from spacy.language import Language

_METHODS = {
    "mst": "MST, the tree with the most attention",
    "max": "MAX, which links each word to the one that it attends to most",
}
_ATTENTION = "the attention between its two words"
_CHANCE = "the probability that the ensemble gives to that governor"


def caption_of(method: str, prefix: str, nlp: "Language | None") -> str:
    """A Doc does not record its model or its head, so only the pipeline can name them."""
    component = _component(nlp, "attn_parser" if method == "parse" else "attn_deps", prefix)
    model = component and component.source.current().name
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
    return (
        f"Arcs from {source}{attending}, by {_METHODS[method]}. Each arrow points from a governor "
        f"to its dependent, and its number is {weight}."
    )


def _component(nlp: "Language | None", factory: str, prefix: str) -> Any:
    """The last that wrote these attributes."""
    for name, pipe in reversed(nlp.pipeline) if nlp else ():
        if nlp and nlp.get_pipe_meta(name).factory == factory and vars(pipe)["prefix"] == prefix:
            return pipe
    return None
