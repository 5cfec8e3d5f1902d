"""The pipeline that a verb runs for each language, and its trees as CoNLL-U."""
