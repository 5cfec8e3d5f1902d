"""Constants that every layer may import for free."""

from pathlib import Path

__version__ = "0.3.0"

DATA_DIR = Path(__file__).parent / "data"
DEFAULT_MODEL = "google-bert/bert-base-uncased"
MAX_WORDS = 2000
CONTROLS = 19  # the fewest against which a p of 0.05 is possible
WAIT_SECONDS = 30
SHARD_SENTENCES = 500
MAX_LABELS = 1000
PRECISIONS = ("float32", "bfloat16", "int8")
