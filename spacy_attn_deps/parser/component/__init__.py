"""`attn_parser` as a spaCy component, with its tokenizer, its noun chunks and its scores."""
