"""Where tokens, words and sentences end, learned as differences from spaCy's tokenizer."""
