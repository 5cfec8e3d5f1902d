"""`heads`: the head and the ensemble that a model's component should read."""

from typing import Annotated, Any, Unpack

from ..about import DEFAULT_MODEL
from ..corpus.reader import Data, Reader
from ..models.reference import Model, ModelRef
from ..output.files import OutputFile
from .options import ModelAndGold, Output, several
from .signature import Flag, take, verb


@verb
def heads(
    treebank: Annotated[Data, Flag(option=True)] = "en_ewt_dev",
    *,
    model: Annotated[Model | list[Model], Flag(several=True)] = DEFAULT_MODEL,
    output: Output = None,
    overwrite: bool = False,
    **options: Unpack[ModelAndGold],
) -> dict[str, Any]:
    """Find each model's ensemble, and its best head for each pooling and attender.

    The shipped defaults come from this.

    Args:
        treebank: The treebank to choose on.
        model: One model or several.
        output: The JSON file to write.
        overwrite: Replace that file even if it is not this command's untouched output.
    """
    data = take(Reader, options).gold(treebank)
    refs = [take(ModelRef, options, source=source) for source in several(model)]
    if target := OutputFile.at(output, overwrite, "the heads are written as JSON"):
        target.check([*data.files, *(folder for ref in refs for folder in ref.folders)])

    from ..scoring.best_heads import find_best_heads

    return find_best_heads(refs, data, target)
