"""`explore`: one page with every head's tree for the user's own sentences."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..corpus.languages import choose_language
from ..corpus.multiword import written_tokens
from ..corpus.reader import Data, Reader, Text
from ..corpus.treebank import Treebank, collect
from ..corpus.vetting import vet
from ..errors import AttnDepsError, DataError, note
from ..explorer.setup import EXPLORED_WORDS, Setup, language_by_script
from ..models.reference import Model, ModelRef
from ..output.files import OutputFile
from .options import Count, EncodingOption, ExplorerOptions, Limit, Output, folders_of
from .signature import take, verb


class Options(ExplorerOptions, EncodingOption, total=False):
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
    **options: Unpack[Options],
) -> str:
    """Make one offline HTML page with every head's tree for each sentence.

    A notebook shows the page when it is a cell's last value, or is given to `display`. A page holds
    at most 20 MB of attention.

    Args:
        text: Text, a text file, a treebank or, in Python, Docs. Any trees in them are the gold.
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
    reader = Reader(skip_invalid, max(max_words, MAX_WORDS), options.get("encoding"), drafts)
    if isinstance(text, str) and not text.strip():
        raise AttnDepsError("There is nothing to explore. Give some text.")
    content = reader.words(text, by_line=lines)
    files = list(content.files)
    if gold is not None:
        content = _same_text(content, reader.treebank(gold).require_arcs())
    told = choose_language(setup.lang, content.name) or _language_of_docs(text)
    lang = told or (language_by_script(content) if setup.pipeline is None else None)
    if target := OutputFile.at(output, overwrite, "the explorer is an HTML page"):
        target.check([*files, *content.files, *ref.folders, *folders_of(setup.pipeline)])

    from ..explorer.page import Page, explorer_page
    from ..explorer.session import Explorers
    from ..explorer.words import words_to_draw

    explorer = Explorers(replace(setup, lang=lang)).speaking(lang)
    read = words_to_draw(explorer.nlp, content, reader, lang, is_told=told is not None)
    # Only the sentences that are shown must be short enough.
    kept = collect(
        read.name, read.sentences, limit=limit, skip_invalid=skip_invalid, max_words=max_words
    )
    shown = replace(read, sentences=kept.sentences, skipped=[*read.skipped, *kept.skipped])
    drawn = explorer.read(vet(shown, drafts=drafts) if len(shown.gold.arcs) else shown)
    note(*drawn["notes"])
    page = explorer_page(drawn)
    return Page(target.write_page(page)) if target else page


def _language_of_docs(data: Data) -> str | None:
    """English tells nothing, since a blank English pipeline is used for any text."""
    first = data[0] if isinstance(data, list | tuple) else data
    lang = getattr(getattr(first, "vocab", None), "lang", None)
    return lang if lang and lang != "en" else None


def _same_text(content: Treebank | Text, gold: Treebank) -> Treebank:
    def letters(parts: Iterable[str]) -> str:
        return unicodedata.normalize("NFC", "".join("".join(parts).split()))

    def written(treebank: Treebank) -> str:
        return letters(token.form for s in treebank.sentences for token in written_tokens(s))

    if written(gold) != (letters(content.lines) if isinstance(content, Text) else written(content)):
        raise DataError("gold has other words than the text. Give it alone, in place of the text.")
    return gold
