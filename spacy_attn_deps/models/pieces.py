"""A passage's word pieces, with every word read as the text that it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.alignment import Window, link_offsets
from .request import Passage


@dataclass(frozen=True)
class Pieces:
    """unknown: how many words have a piece that the vocabulary lacks.

    mended: whether these differ from what the tokenizer makes of the text by itself.
    """

    ids: list[int]
    links: Window
    unknown: int
    mended: bool


def cut_pieces(tokenizer: Any, passages: Sequence[Passage]) -> list[Pieces]:
    found = _encode(tokenizer, passages)
    for index, pieces in enumerate(found):
        # WordPiece gives up on a whole unspaced run if it is long, or has one unknown character.
        if pieces.unknown > 1 and (joins := _inside_unknown(pieces, tokenizer.unk_token_id)):
            (parted,) = _encode(tokenizer, [passages[index].parted(joins)])
            found[index] = replace(parted, mended=True)
    return found


def _encode(tokenizer: Any, passages: Sequence[Passage]) -> list[Pieces]:
    if not passages:
        return []
    encoded = tokenizer(
        [passage.text for passage in passages],
        add_special_tokens=False,
        split_special_tokens=True,
        return_offsets_mapping=True,
        truncation=False,
        verbose=False,
    )
    special, unknown, found = set(tokenizer.all_special_ids), tokenizer.unk_token_id, []
    for passage, given, spans in zip(
        passages, encoded["input_ids"], encoded["offset_mapping"], strict=True
    ):
        ids = given
        if special.intersection(ids):
            ids, spans = _spell_out(tokenizer, passage.text, ids, spans, special)
        links = link_offsets(np.array(spans, int).reshape(-1, 2), passage.word_spans)
        lost = set(links.words[np.array(ids)[links.pieces] == unknown]) if unknown in ids else ()
        found.append(Pieces(ids, links, len(lost), ids != given))
    return found


def _spell_out(
    tokenizer: Any, text: str, ids: list[int], spans: list[tuple[int, int]], special: set[int]
) -> tuple[list[int], list[tuple[int, int]]]:
    """XLM-R's vocabulary holds `<s>` as a piece, so even split_special_tokens leaves it whole."""
    model, spelled = tokenizer.backend_tokenizer.model, list[tuple[int, tuple[int, int]]]()
    for piece, (start, end) in zip(ids, spans, strict=True):
        literal = text[start:end].strip()
        if piece not in special or len(literal) < 2 or literal != model.id_to_token(piece):
            spelled.append((piece, (start, end)))
            continue
        before, after = spelled[-1][1] if spelled else (-1, -1)
        has_marker = before == start or (after == start and text[before:after].isspace())
        marker = model.id_to_token(spelled.pop()[0]) if has_marker else ""
        for part in (marker + literal[0], literal[1:]):
            spelled += [(token.id, (start, end)) for token in model.tokenize(part)]
    return [piece for piece, _ in spelled], [span for _, span in spelled]


def _inside_unknown(pieces: Pieces, unknown: int) -> set[int]:
    """The words that share an unknown piece with the next word."""
    links = pieces.links
    shared = links.pieces[:-1] == links.pieces[1:]
    return set(links.words[:-1][shared & (np.array(pieces.ids)[links.pieces[:-1]] == unknown)])


def describe_unknown(count: int, model: str) -> str:
    return (
        f"Words that {model} reads wholly or partly as its unknown token: {count}. Their arcs "
        "rest on context alone. If they are many, use a model that knows their script."
    )
