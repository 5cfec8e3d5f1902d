"""Cuts passages into word pieces, and chooses the start token of a causal model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from ..core.alignment import Window, link_offsets
from ..corpus.scripts import has_unspaced
from ..errors import ModelError
from .request import Passage

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedTokenizerBase

# What pretraining puts before or between documents. A chat model's vocabulary still has it.
_DOCUMENT_MARK = re.compile(
    r"<s>|<bos>|<BOS_TOKEN>|<[|｜](begin|start|end)[_▁]?of[_▁]?(text|sentence)[|｜]>"
)
_TURN_MARK = re.compile(r"im_(start|end)|eo[tm]|turn|header|user|assistant|INST|\|(end|start)\|")
_SPACE_MARK = "▁"  # SentencePiece's


@dataclass(frozen=True)
class Pieces:
    """A passage's word pieces, with every word read as the text that it is.

    unknown: how many words have a piece that the vocabulary lacks.
    mended: whether these differ from what the tokenizer makes of the text by itself.
    """

    ids: list[int]
    links: Window
    unknown: int
    mended: bool


def cut_pieces(
    tokenizer: "PreTrainedTokenizerBase", passages: Sequence[Passage], *, own_pieces: bool = False
) -> list[Pieces]:
    """Each passage's word pieces, linked to its words. own_pieces: no two words share one."""
    found = _encode(tokenizer, passages)
    for index, pieces in enumerate(found):
        if own_pieces and _sharing(pieces.links):
            found[index] = _unshared(tokenizer, passages[index], pieces)
        # WordPiece gives up on a whole unspaced run if it is long, or has one unknown character.
        elif pieces.unknown > 1 and (joins := _inside_unknown(pieces, tokenizer.unk_token_id)):
            (parted,) = _encode(tokenizer, [passages[index].parted(joins)])
            found[index] = replace(parted, mended=True)
    return found


def _encode(tokenizer: "PreTrainedTokenizerBase", passages: Sequence[Passage]) -> list[Pieces]:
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
    tokenizer: "PreTrainedTokenizerBase",
    text: str,
    ids: list[int],
    spans: list[tuple[int, int]],
    special: set[int],
) -> tuple[list[int], list[tuple[int, int]]]:
    """Cut up a special token in the text, which XLM-R's vocabulary would leave whole."""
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


def _sharing(links: Window) -> set[int]:
    """The words that share a piece with the next word."""
    return set(links.words[:-1][links.pieces[:-1] == links.pieces[1:]].tolist())


def _unshared(tokenizer: "PreTrainedTokenizerBase", passage: Passage, pieces: Pieces) -> Pieces:
    """Cut the passage again, with a space wherever a piece ran on from one word into the next."""
    parted: set[int] = set()
    while shared := _sharing(pieces.links) - parted:
        parted |= shared
        (pieces,) = _encode(tokenizer, [passage.parted(parted)])
    owners = np.full(len(pieces.ids), -1)
    owners[pieces.links.pieces] = pieces.links.words
    ids, words = list[int](), list[int]()
    for word, group in groupby(zip(owners.tolist(), pieces.ids, strict=True), itemgetter(0)):
        own = [piece for _, piece in group]
        own = _without_space(tokenizer, own) if word - 1 in parted else own
        ids, words = ids + own, words + [word] * len(own)
    linked = np.flatnonzero(np.array(words) >= 0)
    links = Window(linked, np.array(words)[linked], np.ones(len(linked), bool))
    return Pieces(ids, links, pieces.unknown, mended=True)


def _without_space(tokenizer: "PreTrainedTokenizerBase", ids: list[int]) -> list[int]:
    """A word's pieces without the mark of an added space, where the model has seldom met one."""
    model = tokenizer.backend_tokenizer.model
    first, *rest = map(model.id_to_token, ids)
    if first == _SPACE_MARK and rest:
        return ids[1:]
    if first.startswith(_SPACE_MARK) and has_unspaced(first) and tokenizer.unk_token_id not in ids:
        return [token.id for token in model.tokenize("".join([first[1:], *rest]))]
    return ids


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


def start_ids(
    name: str, config: "PreTrainedConfig", tokenizer: "PreTrainedTokenizerBase", prefix: list[int]
) -> list[int]:
    """The pieces that a causal model reads before a sentence, the same for all of one family.

    The first piece can attend only to itself, and all others pile their weight on it. Tuning for
    chat gives the roles of `bos_token` and `eos_token` to the markers of turns, so the roles
    cannot decide. prefix: the pieces that the tokenizer puts there itself.
    """
    if prefix and not any(map(_TURN_MARK.search, tokenizer.convert_ids_to_tokens(prefix))):
        return prefix
    special = {piece: text for text, piece in tokenizer.get_added_vocab().items()}
    if (separator := tokenizer.backend_tokenizer.token_to_id("<|endoftext|>")) is not None:
        special[separator] = "<|endoftext|>"
    config = config.get_text_config()
    begins, ends = (_listed(getattr(config, f"{role}_token_id", None)) for role in ("bos", "eos"))
    # Tuning adds its tokens at the end, so the lowest mark is that of pretraining.
    marks = sorted(piece for piece, text in special.items() if _DOCUMENT_MARK.fullmatch(text))
    ranked = [*(piece for piece in begins if piece in marks), *marks, *begins, *ends]
    ranked += [*prefix, tokenizer.bos_token_id, tokenizer.eos_token_id]
    if not (known := [piece for piece in ranked if piece in special]):
        raise ModelError(f"{name} is causal and has no start token. Set its tokenizer's bos_token.")
    return [next((piece for piece in known if not _TURN_MARK.search(special[piece])), known[0])]


def chosen_start_ids(name: str, tokenizer: "PreTrainedTokenizerBase", token: str) -> list[int]:
    """The pieces that `--start-token` names: one of the vocabulary, or none."""
    if token.lower() == "none":
        return []
    if (piece := tokenizer.backend_tokenizer.token_to_id(token)) is not None:
        return [piece]
    pieces = tokenizer(token, add_special_tokens=False)["input_ids"]
    if len(pieces) != 1 or pieces[0] == tokenizer.unk_token_id:
        raise ModelError(
            f"--start-token {token!r} is not one token of {name}. Give a token of its vocabulary, "
            "or `none`."
        )
    return list(pieces)


def _listed(ids: int | list[int] | None) -> list[int]:
    return [ids] if isinstance(ids, int) else list(ids or ())
