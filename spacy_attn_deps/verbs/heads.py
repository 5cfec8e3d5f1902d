"""`heads`: the head and the ensemble that a model's component should read."""

from typing import Annotated, Any, Unpack

from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..models.reference import Model, ModelRef
from ..output.files import OutputFile
from .flags import Flag
from .options import ModelAndGold, Output, several
from .signature import take, verb


@verb
def heads(
    treebank: Annotated[Data, Flag(option=True)] = "en_ewt_dev",
    *,
    model: Annotated[Model | list[Model] | None, Flag(several=True)] = None,
    output: Output = None,
    overwrite: bool = False,
    **options: Unpack[ModelAndGold],
) -> dict[str, Any]:
    """Find each model's ensemble, and its best head for each pooling and attender.

    The shipped defaults come from this.

    Args:
        treebank: The treebank to choose on.
        model: One model or several. By default it is BERT-base for English, and XLM-R base for any
            other language.
        output: The JSON file to write.
        overwrite: Replace that file even if it is not this command's untouched output.
    """
    reader = take(Reader, options)
    data = reader.gold(treebank)
    sources = several(reader.default_model_for(data) if model is None else model)
    refs = [take(ModelRef, options, source=source) for source in sources]
    if target := OutputFile.at(output, overwrite, "the heads are written as JSON"):
        target.check([*data.files, *(folder for ref in refs for folder in ref.folders)])

    from ..scoring.best_heads import find_best_heads

    return find_best_heads(refs, data, target)
