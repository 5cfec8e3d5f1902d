"""Constants that every layer may import for free."""

from pathlib import Path

__version__ = "0.1.0"

DATA_DIR = Path(__file__).parent / "data"
DEFAULT_MODEL = "google-bert/bert-base-uncased"
MAX_WORDS = 2000
SHARD_SENTENCES = 500
