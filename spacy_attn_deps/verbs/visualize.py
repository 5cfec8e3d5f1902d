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
    """Draw one tree for each sentence, from an attention head or from the parser.

    The result is an HTML page, or one picture if the output's name ends in `.svg`.

    Args:
        text: Text, a file, a folder, a name such as `en_pud` or, in Python, Docs. If it holds
            trees, each arc is marked as right or wrong.
        file: A file or folder to draw, in place of `text`. It is an error if it does not exist.
        model: The model whose head is drawn. By default it is BERT-base for English, and XLM-R
            base for any other language.
        pipeline: A saved pipeline, such as `fit` writes. In Python it may be a loaded one.
        output: The file to write.
        method: `mst` draws the head's maximum spanning tree, `max` links each word to the one
            that it attends to most, and `parse` draws the parser's tree. The default is `parse`
            if the pipeline has a parser, and else `mst`.
        lang: The text's language. By default it is the pipeline's, or is found from the text.
        limit: Draw at most this many sentences, from the start.
        overwrite: Replace the output file even if it was edited, or written by another program.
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
