"""The parsers that come with the package, and the start that a user names."""

from dataclasses import replace
from pathlib import Path

from ..about import ANY_LANGUAGE, DATA_DIR, DEFAULT_MODEL, MULTILINGUAL_MODEL
from ..errors import DataError, ModelError
from ..models.encoder import Encoder
from ..models.identity import Hashes
from ..output.credit import Credit
from ..output.journal import recover
from .inference import Parser
from .weights import WEIGHTS_FILE, read_parser, read_spec

SHIPPED = {
    DEFAULT_MODEL: DATA_DIR / "parser-en.safetensors",
    "google-bert/bert-base-multilingual-cased": DATA_DIR / "parser-mbert.safetensors",
    MULTILINGUAL_MODEL: DATA_DIR / "parser-xlmr.safetensors",
}
CREDIT = Credit(
    "Universal Dependencies, through the shipped parser of spacy-attn-deps (see its NOTICE.md)",
    "https://universaldependencies.org",
    "CC BY-SA 4.0",
    "The Universal Dependencies contributors",
)


def read_shipped(path: Path) -> Parser:
    return replace(read_parser(path), credit=CREDIT)


def read_multilingual() -> Parser:
    return read_shipped(SHIPPED[MULTILINGUAL_MODEL])


def shipped_for(name: str, hashes: Hashes) -> Path:
    """The shipped parser for a transformer, found by its weights so that a copy serves too."""
    for path in SHIPPED.values():
        spec = read_spec(path)
        if hashes.matches(spec.fingerprint, spec.weights_hash):
            return path
    raise ModelError(
        f"The shipped parser weights belong to {', '.join(SHIPPED)}, and the weights of {name} "
        "differ from each. Use one of those models, or train a parser for this one with "
        "`attn-deps fit`, without --start shipped."
    )


def read_start(source: str | Path, encoder: Encoder) -> Parser:
    if source == "shipped":
        return read_shipped(shipped_for(encoder.name, encoder.hashes))
    return read_parser(locate_start(source))


def model_of_start(source: str | None) -> str | None:
    """The model that a user's own start was fitted on, if it is one that we know by name."""
    if source in (None, "shipped"):
        return None
    name = read_parser(locate_start(str(source))).scorer.spec.model
    return name if name in SHIPPED else None


def language_of_start(source: str) -> str | None:
    """The language of a user's own start, if it has learned just one."""
    if source == "shipped":
        return None
    start = read_parser(locate_start(source))
    return None if start.languages or start.lang == ANY_LANGUAGE else start.lang


def start_files(source: str | Path | None) -> list[Path]:
    if source == "shipped":
        return list(SHIPPED.values())
    return [locate_start(source)] if source else []


def locate_start(source: str | Path) -> Path:
    """The weights file of a start: that file itself, or a saved pipeline with one parser."""
    path = Path(source)
    recover(path)
    files = [path] if path.is_file() else list(path.glob(f"*/{WEIGHTS_FILE}"))
    if len(files) != 1:
        raise DataError(
            f"{source} holds {len(files)} parsers, and a start must be one. Give the output of "
            f"`attn-deps fit`, a {WEIGHTS_FILE} file, or shipped."
        )
    return files[0]


def learned_languages() -> list[str]:
    """The codes of the languages that the shipped multilingual parser has learned."""
    return sorted(read_multilingual().languages)
