from collections.abc import Collection, Sequence

from ..formats.sentence import Sentence
from ..models.encoder import Encoder
from ..scoring.protocols import PROTOCOLS
from ..scoring.tally import Advance, Tally, read_all_heads, tally_stream

__all__ = ["Tally", "tally_shard"]


def tally_shard(
    encoder: Encoder,
    sentences: Sequence[Sentence],
    *,
    start: int = 0,
    show: Collection[int] = (),
    advance: Advance | None = None,
) -> Tally:
    """A tally keeps the links of every sentence, so `start` and `show` change nothing."""
    stream = read_all_heads(encoder, sentences, PROTOCOLS, len(sentences))
    return tally_stream(stream, sentences, encoder.grid, advance=advance)
