"""Credits the treebanks that a pipeline was trained on, in the pipeline's `meta.json`."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from spacy.language import Language


class Credit(NamedTuple):
    """A parser's training data and its licence, as an entry of `sources` in spaCy's meta.json."""

    name: str
    url: str
    license: str
    author: str


def give_credit(nlp: "Language", credit: Credit) -> None:
    """Add the training data to the pipeline's meta. A licence that the user has set stays."""
    meta = nlp.meta
    meta["license"] = meta.get("license") or credit.license
    if credit._asdict() not in (sources := meta.get("sources") or []):
        meta["sources"] = [*sources, credit._asdict()]
