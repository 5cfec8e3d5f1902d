"""Which ensemble `attn_deps` reads when `ensemble = true`."""

from collections.abc import Sequence

from spacy.util import logger

from ..core.ensemble import Member
from ..formats.named import SAMPLE
from ..formats.sentence import Sentence
from ..formats.treebank import load_treebank
from ..scoring.choosing import best_ensemble
from .head_choice import shipped_entry
from .source import AttentionSource


def ensemble_on(source: AttentionSource, sentences: Sequence[Sentence]) -> list[Member]:
    for sentence in sentences:
        source.check_length(len(sentence), sentence.origin)
    return best_ensemble(source.encoder(), sentences)


def default_ensemble(source: AttentionSource) -> list[Member]:
    if entry := shipped_entry(source):
        return [Member.from_json(member) for member in entry["ensemble"]]
    logger.warning(
        "No ensemble is shipped for %s, so attn_deps chose one on its small, model-labelled "
        "sample. Initialize with your own trees to choose otherwise.",
        source.current().name,
    )
    return best_ensemble(source.encoder(), load_treebank(SAMPLE).sentences)
