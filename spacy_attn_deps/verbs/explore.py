"""`explore`: one page with every head's tree for the user's own sentences."""

from typing import Unpack

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..errors import AttnDepsError
from ..explorer.setup import EXPLORED_WORDS, Setup, in_gold_words
from ..models.reference import Model, ModelRef
from ..output.files import OutputFile
from .options import Count, EncodingOption, ExplorerOptions, LanguageOption, Limit, Output
from .signature import take, verb


class ExploreOptions(ExplorerOptions, LanguageOption, EncodingOption, total=False):
    pass


@verb
def explore(
    text: Data,
    *,
    model: Model | None = None,
    output: Output = None,
    gold: Data | None = None,
    lines: bool = False,
    limit: Limit = None,
    skip_invalid: bool = False,
    max_words: Count = EXPLORED_WORDS,
    drafts: str | None = None,
    overwrite: bool = False,
    **options: Unpack[ExploreOptions],
) -> str:
    """Make one HTML page that shows every attention head's tree for each sentence.

    The page needs no server and no network. A notebook shows it when the call is last in its cell.

    Args:
        text: Text, a file, a folder, a name such as `en_pud` or, in Python, Docs. If it holds
            trees, the heads are compared with them.
        model: The model whose heads are shown. By default it is the pipeline's, or else
            BERT-base for English and XLM-R base for any other language.
        output: The file to write the page to.
        gold: A treebank with the correct trees of the text. The page shows the treebank's words.
        lines: Read each line of the text as one sentence.
        limit: Show at most this many sentences, from the start.
        skip_invalid: Leave out invalid sentences, and list them.
        max_words: The most words that a sentence may have.
        drafts: What to do with a parser's trees that nobody has corrected: `accept` them as
            gold, or `skip` them.
        overwrite: Replace the output file even if it was edited, or written by another program.
    """
    ref = take(ModelRef, options, source=DEFAULT_MODEL if model is None else model)
    setup = take(Setup, options, ref=ref, has_model=model is not None)
    settings = {"skip_invalid": skip_invalid, "drafts": drafts, "lines": lines}
    reader = take(Reader, options, max_words=max(max_words, MAX_WORDS), **settings)
    if isinstance(text, str) and not text.strip():
        raise AttnDepsError("There is nothing to explore. Give some text.")
    found = reader.checked(text)
    shown = found if gold is None else in_gold_words(found, reader, gold)
    if target := OutputFile.at(output, overwrite, "the explorer is an HTML page"):
        target.check([*found.files, *shown.files, *ref.folders, *setup.choice.folders])

    from ..explorer.session import explore_input

    return explore_input(setup, shown, limit, max_words, target)
