"""The heads and the ensemble that do best on some trees, for a component to use."""

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..about import SHARD_SENTENCES
from ..core.ensemble import Member
from ..core.gold import Gold
from ..core.pooling import POOLINGS, Pooling
from ..core.trees import ATTENDERS
from ..corpus.sentence import Sentence
from ..corpus.treebank import Treebank
from ..models.reference import ModelRef
from ..output.files import OutputFile
from ..output.ownership import SEAL
from ..output.records import make_manifest, record_text
from .accuracy.ensembles import SHIPPED_SIZE, SpooledFeatures, choose_members, draw_sample
from .accuracy.hits import Hits
from .accuracy.tally import read_all_heads, tally_stream
from .protocols import HELDOUT, Protocol

if TYPE_CHECKING:
    from ..models.encoder import Encoder

_SCHEMA = 1


def find_best_heads(
    refs: Sequence[ModelRef], data: Treebank, target: OutputFile | None
) -> dict[str, Any]:
    """Do the work of `heads`: find each model's best heads and ensemble, and write them."""
    from ..models.resolve import open_encoder  # which imports torch

    table = {}
    for ref in refs:
        encoder = open_encoder(ref)
        table[ref.name] = {
            "fingerprint": encoder.hashes.fingerprint,
            "weights_hash": encoder.hashes.weights,
            **best_heads(encoder, data.sentences),
            "ensemble": [member.to_json() for member in best_ensemble(encoder, data.sentences)],
        }
    if target:
        manifest = make_manifest({}, {"treebank": data}, {})
        record = {"schema": _SCHEMA, "treebank": data.name, "manifest": manifest, "models": table}
        target.write_sealed(record_text({**record, "checksum": SEAL}, target.path.parent))
    return table


def best_heads(
    encoder: "Encoder", sentences: Sequence[Sentence], poolings: tuple[Pooling, ...] = POOLINGS
) -> dict[str, dict[str, dict[str, str | float]]]:
    """The head whose free-rooted trees find most arcs, and its UUAS, by pooling and attender."""
    protocols, grid = [Protocol(pooling, pooling) for pooling in poolings], encoder.grid
    stream = read_all_heads(encoder, sentences, protocols, len(sentences))
    tally = tally_stream(stream, sentences, grid, protocols, keep_links=False)
    gold = Gold.join([s.governors for s in sentences], [s.relations for s in sentences])
    table: dict[str, dict[str, dict[str, str | float]]] = {}
    for protocol, marks in tally.marks.items():
        hits = Hits(protocol, gold, grid, marks)
        scores = {attender: hits.found(gold.arcs, attender).mean(0) for attender in ATTENDERS}
        table[protocol.name] = {
            attender: {"head": str(grid.head(uuas.argmax())), "uuas": float(uuas.max())}
            for attender, uuas in scores.items()
        }
    return table


def best_ensemble(encoder: "Encoder", sentences: Sequence[Sentence]) -> list[Member]:
    """The ensemble that `evaluate` chooses with these sentences as its dev data."""
    sample = [sentences[index] for index in draw_sample(sentences, encoder.grid)]
    kept = SpooledFeatures(sample, encoder.grid)
    deque(kept.keep(read_all_heads(encoder, sample, [HELDOUT], SHARD_SENTENCES)), maxlen=0)
    return choose_members(kept, min(SHIPPED_SIZE, len(ATTENDERS) * encoder.grid.size))
