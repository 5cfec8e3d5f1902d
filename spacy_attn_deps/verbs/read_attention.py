"""`read_attention`: a model's attention between words, as arrays."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..models.reference import Model
from .options import LanguageOption, Limit, ModelAndText, StartOption, pipeline_choice
from .signature import take, verb

if TYPE_CHECKING:
    from ..scoring.runs.matrices import SentenceAttention


class ReadAttentionOptions(LanguageOption, StartOption, ModelAndText, total=False):
    pass


@verb
def read_attention(
    data: Data,
    *,
    model: Model | None = None,
    lang: str | None = None,
    lines: bool = False,
    hidden: bool = False,
    limit: Limit = None,
    **options: Unpack[ReadAttentionOptions],
) -> "Iterator[SentenceAttention]":
    """Stream each sentence's word-level attention, in order. Wrap it in `list` to keep it all.

    Pieces are pooled as under the `heldout` protocol.

    Args:
        data: Text, a Doc, any iterable of texts or Docs, a `Treebank`, or named data, a file or a
            folder.
        model: A hub name, a folder, a PEFT adapter's folder or a live model. By default it is
            BERT-base for English, and XLM-R base for any other language.
        lang: The text's language. By default it is the one that the text is in.
        lines: Each line of text is one sentence.
        hidden: Also give each word's hidden states, which are the mean of its pieces'.
        limit: Read only the first so many sentences.
    """
    from ..explorer.attention import stream_attention

    inputs = take(Reader, options, lang=lang, lines=lines).stream(data)
    return stream_attention(inputs, pipeline_choice(options, model), limit, hidden=hidden)
