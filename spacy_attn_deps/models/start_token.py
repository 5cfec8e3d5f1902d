"""The token that a causal model reads before a sentence, the same for all of one family.

The first piece can attend only to itself, and all others pile their weight on it. Tuning for chat
gives the roles of `bos_token` and `eos_token` to the markers of turns, so the roles cannot decide.
"""

import re
from typing import Any

from ..errors import ModelError

# What pretraining puts before or between documents. A chat model's vocabulary still has it.
_DOCUMENT_MARK = re.compile(
    r"<s>|<bos>|<BOS_TOKEN>|<[|｜](begin|start|end)[_▁]?of[_▁]?(text|sentence)[|｜]>"
)
_TURN_MARK = re.compile(r"im_(start|end)|eo[tm]|turn|header|user|assistant|INST|\|(end|start)\|")


def start_ids(name: str, config: Any, tokenizer: Any, prefix: list[int]) -> list[int]:
    """The pieces to put before a sentence. prefix: those that the tokenizer puts there itself."""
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


def _listed(ids: int | list[int] | None) -> list[int]:
    return [ids] if isinstance(ids, int) else list(ids or ())
