"""What `parse` is asked to do, as one value that is light to import and can go to a worker."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..corpus.document import Reading
from ..models.reference import ModelRef

if TYPE_CHECKING:
    from spacy.language import Language


@dataclass(frozen=True)
class Parsing:
    """component: the one that a new pipeline gets, where none is given."""

    reading: Reading
    ref: ModelRef
    pipeline: "Language | str | os.PathLike[str] | None" = None
    component: str = "attn_deps"
    lang: str | None = None
    precision: str | None = None
    least_certain_first: bool = False
