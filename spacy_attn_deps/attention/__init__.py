"""From text to word-level attention: the only code that knows transformers."""
