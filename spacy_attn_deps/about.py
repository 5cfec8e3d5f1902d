"""Constants that every layer may import for free."""

from pathlib import Path

__version__ = "0.4.0"

DATA_DIR = Path(__file__).parent / "data"
DEFAULT_MODEL = "google-bert/bert-base-uncased"
MULTILINGUAL_MODEL = "FacebookAI/xlm-roberta-base"
DEFAULT_LANGUAGE = "en"
ANY_LANGUAGE = "xx"
# Languages without spaces that we cut into words: by ICU alone, or else by a shipped tokenizer.
ICU_LANGUAGES = ("km", "lo", "my")
SEGMENTED_LANGUAGES = ("ja", "th", "zh", *ICU_LANGUAGES)
MAX_WORDS = 2000
CONTROLS = 19  # the fewest against which a p of 0.05 is possible
WAIT_SECONDS = 30
SHARD_SENTENCES = 500
MAX_LABELS = 1000
FEATURE_SETS = ("all", "attention")  # what a parser may see of its transformer
PRECISIONS = ("float32", "bfloat16", "int8")


def default_model(*langs: str) -> str:
    """The transformer for text in these languages, where the user names none."""
    return DEFAULT_MODEL if set(langs) <= {DEFAULT_LANGUAGE} else MULTILINGUAL_MODEL
