"""The words that `visualize`, `explore` and `serve` draw, cut as their language asks."""

from dataclasses import replace

import regex
from spacy.language import Language

from ..corpus.languages import sample_of
from ..corpus.reader import Reader, Text
from ..corpus.treebank import Treebank
from ..errors import DataError
from ..pipeline.attn_parser import AttnParser
from ..pipeline.building import last_component
from ..pipeline.languages import check_language, cutter_for


def words_to_draw(
    nlp: Language, content: Treebank | Text, reader: Reader, lang: str | None, *, is_told: bool
) -> Treebank:
    """The content's sentences, with a note if they are not in the language of the parser.

    is_told: the user or the data's name gave `lang`, so the text is not refused for its language.
    """
    texts = content.lines if isinstance(content, Text) else _texts_of(content)
    if any(regex.search(r"\p{Cs}", text) for text in texts):
        raise DataError("The text holds bytes that are not Unicode. Remove or decode them.")
    check_language(nlp, texts, lang if is_told else None, has_words=isinstance(content, Treebank))
    found, component = reader.sentences(content, cutter_for(nlp, lang)), last_component(nlp)
    doubt = isinstance(component, AttnParser) and component.other_language(sample_of(texts))
    return replace(found, notes=(*found.notes, doubt)) if doubt else found


def _texts_of(treebank: Treebank) -> list[str]:
    return [
        "".join(word + " " * space for word, space in zip(s.words, s.spaces, strict=True))
        for s in treebank.sentences
    ]
