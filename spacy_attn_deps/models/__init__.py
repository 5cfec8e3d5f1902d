"""The only code that knows transformers: from text to word-level attention, and tuning."""
