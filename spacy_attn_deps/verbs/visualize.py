"""`visualize`: the trees of some text, or of a treebank against its gold."""

from pathlib import Path
from typing import Unpack

from ..about import DEFAULT_MODEL
from ..corpus.inputs import STDIN, Data
from ..corpus.named import is_name
from ..corpus.reader import Reader
from ..errors import AttnDepsError, check_choice
from ..models.reference import Model
from ..output.files import OutputFile
from .options import LanguageOption, Limit, ModelAndText, Output, Pipeline, pipeline_choice
from .signature import take, verb


class VisualizeOptions(LanguageOption, ModelAndText, total=False):
    pass


@verb
def visualize(
    text: Data = "",
    *,
    file: Data | None = None,
    model: Model | None = None,
    pipeline: Pipeline = None,
    output: Output = None,
    method: str | None = None,
    lang: str | None = None,
    limit: Limit = None,
    overwrite: bool = False,
    **options: Unpack[VisualizeOptions],
) -> str:
    """Draw trees: as an SVG if the output ends in `.svg`, and else as a page.

    Args:
        text: Text, a file, a folder, named data or, in Python, Docs. Any trees are the gold.
        file: Draw this file or folder instead. It is never taken for the text itself.
        model: The model whose head is drawn. By default it is BERT-base for English, and XLM-R
            base for any other language.
        pipeline: A saved pipeline, as from `fit` or, in Python, a loaded one.
        output: The file to write.
        method: `mst`, `max`, or `parse` for the parser. By default it is `mst`, unless the
            pipeline has a parser.
        lang: The text's language. By default it is the pipeline's, or the one that the text is in.
        limit: Draw only the first so many sentences.
        overwrite: Replace the output even if it is not our own untouched picture.
    """
    check_choice("--method", method or "mst", ("mst", "max", "parse"))
    if pipeline is not None and model == DEFAULT_MODEL:  # a project command always names it
        model = None
    choice = pipeline_choice(options, model, pipeline, method == "parse" and pipeline is None)
    data = text if file is None or file == "" else file
    if isinstance(data, str) and not data.strip():
        raise AttnDepsError("There is nothing to draw. Give some text, or --file.")
    is_file = data is file and isinstance(file, str) and file != STDIN and not is_name(file)
    found = take(Reader, options, lang=lang).checked(Path(str(file)) if is_file else data)
    if target := OutputFile.at(output, overwrite, "trees are drawn as .svg or .html", [".svg"]):
        target.check([*found.files, *choice.folders])

    from ..explorer.drawing import draw_trees

    return draw_trees(found, choice, method, limit, target)
