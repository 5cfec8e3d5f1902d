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
    """Make one offline HTML page with every head's tree for each sentence.

    A notebook shows the page when it is a cell's last value, or is given to `display`. A page holds
    at most 20 MB of attention.

    Args:
        text: Text, a file, a folder, named data or, in Python, Docs. Any trees are the gold.
        model: The model whose heads are shown. By default it is the pipeline's, or else
            BERT-base for English and XLM-R base for any other language.
        output: The file to write the page to.
        gold: The text's gold trees. Their words are the ones that are read.
        lines: Each line of text is one sentence.
        limit: Show only the first so many sentences.
        skip_invalid: Leave out invalid sentences, and list them.
        max_words: Refuse to show a sentence with more words.
        drafts: `accept` a parser's untouched sentences as gold, or `skip` them.
        overwrite: Replace the output even if it is not our own untouched page.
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
